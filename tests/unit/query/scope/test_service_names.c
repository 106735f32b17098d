/* A service as NAME, and the filter and the splits by service, on the history of one host. */
#include "tests/unit/query/asking.h"

#define POD(n) "container=nginx&namespace=shop&pod=front-" n "&service=shop/front/nginx"
#define ODD_NAME "/odd dir/a\\x2db:c@1"

static struct recording *new_host(const struct scratch *scratch)
{
	struct recording *r = recording_new(scratch, "a");
	r->target = "host";
	r->is_whole = true;
	return r;
}

/* In 4 slots, web runs throughout, db in the first two, and the others in the last. */
static void record_host(void **state)
{
	auto_free(recording) r = new_host(*state);
	for (int i = 0; i < 4; i++) {
		recording_add_service(r, "web", 1, 30, "main;serve;malloc");
		if (i < 2)
			recording_add_service(r, "db", 2, 10, "main;scan;malloc");
		if (i == 3) {
			recording_add_service(r, ODD_NAME, 3, 1, "main;odd");
			r->labels = POD("a");
			recording_add(r, 5, "main;proxy");
			r->labels = POD("b");
			recording_add(r, 7, "main;proxy");
		}
		recording_next(r);
	}
}

static const char *folded(const struct scratch *scratch, const char *more)
{
	g_autofree char *parameters =
		g_strconcat("'view': 'dump', 'format': 'folded', ", more, NULL);
	return ask_data(scratch, "", parameters);
}

static void a_service_is_a_name_however_it_is_spelled(void **state)
{
	record_host(state);
	assert_string_equal(folded(*state, "'target': 'db'"), "main;scan;malloc 20\n");
	assert_string_equal(folded(*state, "'target': 'db.service'"), "main;scan;malloc 20\n");
	assert_string_equal(folded(*state, "'target': '/odd dir/a\\\\x2db:c@1'"), "main;odd 1\n");
	assert_string_equal(folded(*state, "'target': 'shop/front/nginx'"), "main;proxy 12\n");
	assert_string_equal(folded(*state, "'target': 'front/nginx'"), "main;proxy 12\n");
	assert_string_equal(folded(*state, "'target': 'nginx'"), "main;proxy 12\n");
	assert_string_equal(folded(*state, "'target': 'front-a'"), "main;proxy 5\n");
	assert_string_equal(folded(*state, "'target': 'shop/front-b/nginx'"), "main;proxy 7\n");
}

static void a_name_that_was_cut_is_found_by_its_whole(void **state)
{
	auto_free(recording) r = new_host(*state);
	g_autofree char *name = g_strnfill(400, 'x');
	recording_add_service(r, name, 1, 3, "main");
	recording_next(r);
	g_autofree char *parameters = g_strdup_printf("'target': '%s'", name);
	assert_string_equal(folded(*state, parameters), "main 3\n");
}

static void an_unclear_name_gets_the_choices(void **state)
{
	auto_free(recording) r = new_host(*state);
	recording_add_service(r, "shop/front/nginx", 1, 1, "main");
	recording_add_service(r, "blog/front/nginx", 2, 1, "main");
	recording_add_service(r, "my postgres", 3, 1, "main");
	recording_next(r);
	assert_has(folded(*state, "'target': 'nginx'"),
		   "Name one: blog/front/nginx, shop/front/nginx.");
	assert_has(folded(*state, "'target': 'ngnix'"), "Did you mean blog/front/nginx");
	assert_has(folded(*state, "'target': 'postgres'"), "Did you mean 'my postgres'?");
}

static void the_figures_are_the_service_s_own(void **state)
{
	record_host(state);
	const char *text = ask(*state, "", "'view': 'dump', 'target': 'db'");
	assert_has(text, "db, slots 0-3 of host on a\n");
	assert_has(text, "20 samples at 100 Hz, 0 lost; the kernel counted 202 ms of CPU time\n");
	assert_lacks(text, "Time by service");
	assert_has(ask(*state, "", "'view': 'dump', 'target': 'db', 'range': {'newest': 1}"),
		   "db was idle in that range");
}

static void losses_and_estimates_are_not_passed_off_as_the_service_s(void **state)
{
	auto_free(recording) r = new_host(*state);
	r->is_whole = false;
	recording_add_service(r, "web", 1, 30, "main");
	recording_add_service(r, "db", 2, 10, "main");
	r->slot->summary.n_lost[LOSS_RING_FULL] = 60;
	recording_next(r);
	const char *text = ask(*state, "", "'view': 'dump', 'target': 'db'");
	assert_has(text, "60 lost in all services; that is about 100 ms of CPU time");
	assert_has(text, "Lost 60 samples of unknown services");
}

static void samples_without_labels_are_in_no_service(void **state)
{
	auto_free(recording) r = new_host(*state);
	recording_add(r, 9, "main;old");
	recording_next(r);
	recording_add_service(r, "web", 1, 3, "main;new");
	recording_next(r);
	assert_has(ask(*state, "", "'view': 'dump', 'target': 'web'"),
		   "warning: Left out 9 samples");
	assert_string_equal(folded(*state, "'filter': {'by': 'service'}"),
			    "[unknown service];main;old 9\nweb;main;new 3\n");
}

static void services_filter_and_split(void **state)
{
	record_host(state);
	assert_string_equal(
		folded(*state, "'filter': {'services': ['d?', 'shop/*'], 'by': 'service'}"),
		"db;main;scan;malloc 20\nshop/front/nginx;main;proxy 12\n");
	assert_string_equal(folded(*state, "'filter': {'services': ['*a\\\\x2d*']}"),
			    "main;odd 1\n");
	assert_string_equal(folded(*state, "'target': 'nginx', 'filter': {'by': 'container'}"),
			    "shop/front-a/nginx;main;proxy 5\nshop/front-b/nginx;main;proxy 7\n");
	assert_string_equal(
		ask_data(*state, "service container samples",
			 "'view': 'threads', 'format': 'json', 'target': 'nginx'"),
		"shop/front/nginx|shop/front-b/nginx|7\nshop/front/nginx|shop/front-a/nginx|5\n");
}

static void top_and_dump_say_which_service_the_time_is_in(void **state)
{
	record_host(state);
	assert_string_equal(ask_data(*state, "function service target self_samples",
				     "'view': 'top', 'format': 'json', 'options': {'rows': '2'}"),
			    "malloc|web|host|120\nmalloc|db|host|20\n");
	assert_has(ask(*state, "service core_percent", "'view': 'dump'"),
		   "Time by service\nweb|30\ndb|5\n");
}

static void one_service_opens_no_other_s_symbols(void **state)
{
	auto_free(recording) r = new_host(*state);
	recording_add_service(r, "web", 1, 3, "main");
	recording_add_service(r, "db", 2, 3, "?");
	recording_next(r);
	g_autofree char *path = g_build_filename(
		r->root, "profile-host/symbols/02000000000000000000000000000000.symbols", NULL);
	assert_true(g_file_set_contents(path, "damaged", -1, NULL));
	assert_has(ask(*state, "", "'view': 'dump', 'target': 'db'"), "warning: ");
	assert_lacks(ask(*state, "", "'view': 'dump', 'target': 'web'"), "warning: ");
}

static void explain_names_the_service_that_changed(void **state)
{
	auto_free(recording) r = new_host(*state);
	for (int i = 0; i < 20; i++) {
		/* The two run the same code, so only the threads tell them apart. */
		recording_add_service(r, "web", 1, 40, "main;work");
		recording_add_service(r, "my db", 2, i == 12 ? 100 : 5, "main;work");
		recording_next(r);
	}
	const char *rows = ask_data(*state, "first_slot target service command",
				    "'view': 'explain', 'format': 'json'");
	assert_has(rows, "12|host|my db|profctl diff host --service 'my db' --slots 12 ");
	assert_has(ask(*state, "", "'view': 'explain', 'target': 'my db'"),
		   "profctl diff 'my db' --slots 12 ");
	assert_has(ask(*state, "", "'view': 'explain', 'target': 'web'"), "Nothing stands out");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_service_is_a_name_however_it_is_spelled),
		scratch_test(a_name_that_was_cut_is_found_by_its_whole),
		scratch_test(an_unclear_name_gets_the_choices),
		scratch_test(the_figures_are_the_service_s_own),
		scratch_test(losses_and_estimates_are_not_passed_off_as_the_service_s),
		scratch_test(samples_without_labels_are_in_no_service),
		scratch_test(services_filter_and_split),
		scratch_test(top_and_dump_say_which_service_the_time_is_in),
		scratch_test(one_service_opens_no_other_s_symbols),
		scratch_test(explain_names_the_service_that_changed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

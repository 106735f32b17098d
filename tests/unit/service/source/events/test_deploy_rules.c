/* What is a deploy and what is none, on a made-up service. Times are in seconds. */
#include "tests/unit/unit.h"

#include "service/source/events/deploy_rules.h"

#define MAX_PROCESSES 16

struct service {
	struct deploy_state state;
	struct instance *unit;
	struct runner runners[MAX_PROCESSES];
	size_t n_runners;
	uint64_t now_ns;
	bool is_changing;
	GPtrArray *instances;
	GString *deploys;
};

static int set_up(void **state)
{
	struct service *s = *state = g_new0(struct service, 1);
	s->instances = g_ptr_array_new_with_free_func((GDestroyNotify)instance_unref);
	s->unit = instance_new(INSTANCE_UNIT, 1, "/web.service", "web", NULL);
	g_ptr_array_add(s->instances, s->unit);
	s->deploys = g_string_new(NULL);
	return 0;
}

static int tear_down(void **state)
{
	struct service *s = *state;
	g_ptr_array_unref(s->instances);
	g_string_free(s->deploys, TRUE);
	g_free(s);
	return 0;
}

static struct deploy_verdict look(struct service *s, enum look_reason reason,
				  const struct runner *started, double after_s)
{
	s->now_ns += (uint64_t)(after_s * 1e9);
	struct deploy_verdict v = deploy_rules_look(
		&s->state, &(struct deploy_look){reason, started, s->runners, s->n_runners, false,
						 s->is_changing, s->now_ns});
	if (v.deployed)
		g_string_append_printf(s->deploys, "%s#%d@%g ", v.deployed->version.family,
				       (int)v.deployed->version.content, (double)v.time_ns / 1e9);
	return v;
}

struct start {
	double at_s;
	const char *program; /* With its ancestors in the service, as "sh/app". */
	int build;
	double run_s; /* The start of the topmost ancestor, if that is not `at_s`. */
	const char *pod, *image;
	int copy;        /* Another file of the same build. */
	bool exits;      /* Before it is looked at. */
	bool is_unseen;  /* It was running when the recording began. */
	bool is_visitor; /* It runs in the container that was started last. */
	int n_looks;     /* It is stopped after so many. */
};

static void stop_all(struct service *s)
{
	s->n_runners = 0;
}

static void stop_build(struct service *s, int build)
{
	for (size_t i = s->n_runners; i-- > 0;)
		if (s->runners[i].version.content == (uint64_t)build)
			s->runners[i] = s->runners[--s->n_runners];
}

static bool describe(struct service *s, const struct start *how, struct runner *ret)
{
	uint64_t run_ns = (uint64_t)((how->run_s ?: how->at_s) * 1e9);
	g_auto(GStrv) names = g_strsplit(how->program, "/", -1);
	guint n = g_strv_length(names);
	struct program_record record = {.time_ns = s->now_ns,
					.process_start_ns = n > 1 ? s->now_ns : run_ns,
					.inode = 100 * how->copy + how->build,
					.size = 1000,
					.mtime_ns = 100 * how->copy + how->build};
	g_strlcpy(record.name, names[n - 1], sizeof(record.name));
	for (guint i = 0; i + 1 < n; i++) {
		record.ancestors[i] = (struct program_ancestor){"", run_ns, true};
		g_strlcpy(record.ancestors[i].name, names[n - 2 - i], PROGRAM_NAME_SIZE);
	}
	if (!runner_from_record(&record, 0, ret))
		return false;
	ret->instance = s->unit;
	if (how->pod) {
		if (!how->is_visitor)
			g_ptr_array_add(s->instances,
					instance_new(INSTANCE_CONTAINER, 2, "/c", how->pod, NULL));
		ret->instance = s->instances->pdata[s->instances->len - 1];
		g_strlcpy(ret->version.image, how->image, sizeof(ret->version.image));
	}
	return true;
}

/* Does what deploy_watch.c does about an exec. */
static void start_as(struct service *s, struct start how)
{
	s->now_ns = (uint64_t)(how.at_s * 1e9);
	struct runner started;
	if (!describe(s, &how, &started))
		return;
	if (!how.exits) {
		s->runners[s->n_runners] = started;
		s->runners[s->n_runners++].version.content = how.build;
	}
	if (how.is_unseen || deploy_rules_note_start(&s->state, &started) == DEPLOY_IGNORE)
		return;
	for (int n = 1; look(s, LOOK_AT_START, &started, 0.4 * n).wants_another_look; n++)
		if (n == (how.n_looks ?: 30))
			break;
}
#define start(s, ...) start_as(s, (struct start){__VA_ARGS__})
#define restart(s, ...) (stop_all(s), start(s, __VA_ARGS__))

static void found_running(struct service *s, const char *program)
{
	start(s, 1, program, 1, .is_unseen = true);
	look(s, LOOK_AT_FIRST, NULL, 9);
}

static void an_upgrade_and_a_rollback_are_deploys_and_a_restart_is_none(void **state)
{
	struct service *s = *state;
	found_running(s, "app-1.9");
	restart(s, 20, "app-1.9", 1);
	restart(s, 30, "app-1.9", 1, .copy = 1);
	restart(s, 40, "app-2.0", 2);
	restart(s, 50, "app-2.0", 2);
	restart(s, 60, "app-1.9", 1);
	assert_string_equal(s->deploys->str, "app#2@40 app#1@60 ");
}

static void a_new_version_that_crashes_at_once_is_one_deploy(void **state)
{
	struct service *s = *state;
	found_running(s, "app");
	for (int at_s = 20; at_s < 25; at_s++)
		restart(s, at_s, "app", 2, .exits = true);
	restart(s, 30, "app", 2);
	assert_string_equal(s->deploys->str, "app#0@20 ");
}

static void what_precedes_the_program_is_no_deploy_however_long_it_takes(void **state)
{
	struct service *s = *state;
	found_running(s, "app");
	for (int build = 1; build < 4; build++) {
		s->is_changing = true;
		restart(s, 1000 * build, "migrate", 10 + build);
		s->is_changing = false;
		restart(s, 1000 * build + 500, "check", 20 + build, .n_looks = 1);
		restart(s, 1000 * build + 501, "app", build < 3 ? 1 : 2);
	}
	assert_string_equal(s->deploys->str, "app#2@3501 ");
}

static void a_service_first_seen_in_its_prelude_is_known_by_its_program(void **state)
{
	struct service *s = *state;
	for (int run = 1; run < 4; run++) {
		restart(s, 100 * run, "sh/migrate", 10 + run, .n_looks = 4);
		restart(s, 100 * run + 9, "app", run < 3 ? 1 : 2, 100 * run);
	}
	assert_string_equal(s->deploys->str, "app#2@309 ");
}

static void a_program_that_crashed_early_is_not_taken_for_a_prelude(void **state)
{
	struct service *s = *state;
	restart(s, 10, "app", 1, .n_looks = 1);
	restart(s, 12, "migrate", 9, .n_looks = 1);
	restart(s, 14, "app", 1);
	restart(s, 100, "migrate", 9, .n_looks = 5);
	restart(s, 110, "app", 2);
	assert_string_equal(s->deploys->str, "app#2@110 ");
}

static void another_program_that_stays_is_a_deploy(void **state)
{
	struct service *s = *state;
	found_running(s, "old");
	start(s, 15, "reload", 7);
	restart(s, 20, "new", 2);
	assert_string_equal(s->deploys->str, "new#2@20 ");
}

static void a_wrapper_is_looked_through_and_its_own_upgrade_is_no_deploy(void **state)
{
	struct service *s = *state;
	found_running(s, "bash/app");
	restart(s, 20, "bash", 50);
	start(s, 21, "bash/sleep", 51, 20, .exits = true);
	start(s, 22, "bash/app", 1, 20);
	stop_build(s, 1);
	start(s, 30, "bash/app", 2, 20);
	assert_string_equal(s->deploys->str, "app#2@30 ");
}

static void jobs_and_builds_are_no_deploys(void **state)
{
	struct service *s = *state;
	found_running(s, "cron");
	for (int build = 2; build < 5; build++)
		start(s, 10 * build, "cron/sh/backup", build, 1);

	s->state = (struct deploy_state){0};
	for (int build = 2; build < 8; build++) {
		double run_s = build < 5 ? 100 : 200;
		restart(s, run_s + 10 * build, "sh/cc", 99, run_s, .exits = true);
		restart(s, run_s + 10 * build + 1, "sh/a.out", build, run_s);
	}

	s->state = (struct deploy_state){0};
	restart(s, 300, "perl", 1);
	start(s, 310, "perl/perl", 2, 300);
	assert_string_equal(s->deploys->str, "");
}

static void a_server_that_replaces_itself_is_a_deploy_and_a_command_to_it_is_none(void **state)
{
	struct service *s = *state;
	found_running(s, "nginx");
	start(s, 20, "nginx", 2, .exits = true);
	start(s, 30, "nginx/nginx", 2, 1);
	stop_build(s, 1);
	start(s, 40, "nginx/nginx", 1, 30);
	restart(s, 50, "nginx", 3, 30);
	assert_string_equal(s->deploys->str, "nginx#2@30 nginx#1@40 nginx#3@50 ");
}

static void a_rolling_update_is_one_deploy(void **state)
{
	struct service *s = *state;
	start(s, 10, "app", 1, 0, "a1", "app:1");
	start(s, 11, "app", 1, 0, "a2", "app:1");
	start(s, 100, "app", 2, 0, "b1", "app:2");
	start(s, 110, "app", 1, 0, "a3", "app:1");
	start(s, 120, "app", 2, 0, "b2", "app:2");
	stop_build(s, 1);
	start(s, 130, "app", 1, 0, "a2", "app:1");
	start(s, 135, "curl", 9, 0, "b2", "app:2", .exits = true);
	start(s, 140, "app", 2, 0, "b3", "app:2");
	stop_build(s, 1);
	assert_false(look(s, LOOK_AT_ROLLOUT, NULL, 10).is_mixed);
	start(s, 200, "app", 1, 0, "a4", "app:1");
	start(s, 210, "app", 2, 0, "b1", "app:2");
	assert_string_equal(s->deploys->str, "app#2@100 app#1@200 ");
}

static void a_rollout_that_is_undone_is_a_second_deploy(void **state)
{
	struct service *s = *state;
	start(s, 10, "app", 1, 0, "a1", "app:1");
	start(s, 100, "app", 2, 0, "b1", "app:2");
	stop_build(s, 2);
	for (int i = 0; i < 6; i++)
		look(s, LOOK_AT_ROLLOUT, NULL, i ? 10 : 9.6);
	assert_string_equal(s->deploys->str, "app#2@100 app#1@110 ");
}

static void an_image_is_new_by_its_tag_or_by_its_executable(void **state)
{
	struct service *s = *state;
	start(s, 10, "app", 1, 0, "web", "app:latest");
	restart(s, 20, "app", 1, 0, "web", "app:latest", .copy = 1);
	restart(s, 30, "app", 2, 0, "web", "app:latest");
	restart(s, 40, "app", 2, 0, "web", "app:2");
	restart(s, 50, "sh", 5, 0, "web", "app:3");
	assert_string_equal(s->deploys->str, "app#2@30 app#2@40 #5@50 ");
}

static void a_namesake_that_visits_a_container_is_no_deploy(void **state)
{
	struct service *s = *state;
	start(s, 10, "python3.12", 1, 0, "web", "app:1");
	start(s, 20, "python3.11", 2, 0, "web", "app:1", .is_visitor = true);
	look(s, LOOK_AT_FIRST, NULL, 1);
	stop_build(s, 2);
	restart(s, 30, "python3.12", 1, 0, "web", "app:1");
	assert_string_equal(s->deploys->str, "");
}

static void a_deploy_while_nothing_was_recorded_is_found_at_the_start(void **state)
{
	struct service *s = *state;
	found_running(s, "app");
	look(s, LOOK_AT_FIRST, NULL, 1);
	restart(s, 20, "app", 2, .is_unseen = true);
	look(s, LOOK_AT_FIRST, NULL, 10);
	look(s, LOOK_AT_FIRST, NULL, 10);
	assert_string_equal(s->deploys->str, "app#2@20 ");
}

#define service_test(f) cmocka_unit_test_setup_teardown(f, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		service_test(an_upgrade_and_a_rollback_are_deploys_and_a_restart_is_none),
		service_test(a_new_version_that_crashes_at_once_is_one_deploy),
		service_test(what_precedes_the_program_is_no_deploy_however_long_it_takes),
		service_test(a_service_first_seen_in_its_prelude_is_known_by_its_program),
		service_test(a_program_that_crashed_early_is_not_taken_for_a_prelude),
		service_test(another_program_that_stays_is_a_deploy),
		service_test(a_wrapper_is_looked_through_and_its_own_upgrade_is_no_deploy),
		service_test(jobs_and_builds_are_no_deploys),
		service_test(a_server_that_replaces_itself_is_a_deploy_and_a_command_to_it_is_none),
		service_test(a_rolling_update_is_one_deploy),
		service_test(a_rollout_that_is_undone_is_a_second_deploy),
		service_test(an_image_is_new_by_its_tag_or_by_its_executable),
		service_test(a_namesake_that_visits_a_container_is_no_deploy),
		service_test(a_deploy_while_nothing_was_recorded_is_found_at_the_start),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* `services` and `timeline` answer alike from slot files, from packs with sums, and from packs
 * without. Histories and questions are drawn from fixed seeds. */
#include "tests/unit/query/asking.h"

#include "base/clock.h"
#include "store/pack/pack_sums.h"
#include "store/slot/value_names.h"

#define N_SEEDS 6
#define N_SLOTS 150
#define N_QUESTIONS 60
/* Long slots make a history cross the grid of the sums often. */
#define SLOT_S 20
#define SECONDS(n) ((int64_t)(n) * (int64_t)NSEC_PER_SEC)
#define PICK(random, array) (array)[g_rand_int_range(random, 0, G_N_ELEMENTS(array))]

static const char *const instances[] = {
	"service=db",
	"service=kernel",
	"container=app&image=v1&namespace=shop&pod=web-a&service=web",
	"container=app&image=v2&namespace=shop&pod=web-b&service=web",
};

static bool one_in(GRand *random, int n)
{
	return g_rand_int_range(random, 0, n) == 0;
}

static void put(struct slot *s, const char *labels, const char *name, uint64_t value)
{
	slot_values_put(&s->values, &(struct slot_value){labels, name, UNIT_COUNT,
							 g_str_equal(name, VALUE_RSS), value});
}

static void draw_vitals(GRand *random, struct slot *s, const char *labels)
{
	static const char *const names[] = {VALUE_RSS, VALUE_THROTTLED, VALUE_IO_PRESSURE,
					    VALUE_DISK_READ};
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (!one_in(random, 4))
			put(s, labels, names[i], g_rand_int(random));
}

static void draw_instance(GRand *random, struct slot_tables *t, struct slot *s, const char *labels)
{
	static const char *const kinds[] = {EVENT_START, EVENT_EXIT, EVENT_EXIT, EVENT_DEPLOY};
	struct slot_thread thread = {1, g_str_hash(labels), .labels = slot_add_string(t, labels)};
	uint64_t n_samples = g_rand_int_range(random, 0, 5);
	for (uint64_t i = 0; i < n_samples; i++)
		slot_add_sample(s, &(struct slot_sample){0, s->summary.period_ns, 0,
							 slot_add_thread(t, &thread)});
	s->summary.cpu_ns += n_samples * s->summary.period_ns;
	if (!*labels)
		return;
	if (n_samples)
		put(s, labels, VALUE_SAMPLES, n_samples);
	if (!strstr(labels, "kernel") && !one_in(random, 5))
		put(s, labels, VALUE_CPU, n_samples * s->summary.period_ns + g_rand_int(random));
	draw_vitals(random, s, labels);
	while (one_in(random, 6))
		slot_values_add_event(&s->values, &(struct slot_event){labels, PICK(random, kinds),
								       "", g_rand_int(random)});
}

static struct slot *draw_slot(GRand *random, struct slot_tables *t, bool has_labels)
{
	struct slot *s = slot_new();
	uint64_t duration_ns = SECONDS(SLOT_S) + g_rand_int_range(random, 0, 1000);
	s->summary = (struct slot_summary){
		.duration_ns = duration_ns,
		.paused_ns = one_in(random, 50) ? duration_ns / g_rand_int_range(random, 1, 3) : 0,
		.period_ns = SECONDS(one_in(random, 50) ? 2 : 1),
		.n_lost = {one_in(random, 20)},
	};
	s->summary.active_ns = duration_ns - s->summary.paused_ns;
	if (!has_labels)
		draw_instance(random, t, s, "");
	for (size_t i = 0; has_labels && s->summary.active_ns && i < G_N_ELEMENTS(instances); i++)
		if (one_in(random, i ? 3 : 12))
			draw_instance(random, t, s, instances[i]);
	if (has_labels && one_in(random, 3))
		draw_vitals(random, s, "");
	return s;
}

/* It has gaps in numbers and in time, a clock that was wrong, and a first version without labels.
 */
static void draw_history(GRand *random, struct history *h)
{
	int64_t steady_s = 7, error_s = 0;
	uint64_t number = 0;
	for (int i = 0; i < N_SLOTS; i++, number++, steady_s += SLOT_S) {
		number += one_in(random, 60);
		steady_s += one_in(random, 60) ? 50 : 0;
		error_s = i == 60   ? g_rand_int_range(random, 3, 20) << 9 * one_in(random, 2)
			  : i == 90 ? 0
				    : error_s;
		int64_t offset_ns = SECONDS(RECORDING_START_S + error_s);
		assert_int_equal(
			history_set_time(
				h, &(struct clock_reading){"boot", SECONDS(steady_s), offset_ns}),
			0);
		auto_free(slot_tables) tables = slot_tables_new();
		auto_free(slot) s = draw_slot(random, tables, i >= 10);
		s->clock_offset_ns = offset_ns;
		s->summary.number = number;
		s->summary.start_wall_ns = SECONDS(steady_s) + offset_ns;
		assert_int_equal(history_add_slot(h, &(struct pack_label){"host", "a"}, tables, s),
				 0);
	}
}

static char *draw_question(GRand *random)
{
	static const char *const views[] = {
		"'view': 'services'",
		"'view': 'services'",
		"'view': 'timeline'",
		"'view': 'timeline', 'options': {'step': '1m'}",
		"'view': 'timeline', 'options': {'step': '5m'}",
		"'view': 'timeline', 'options': {'step': '7m'}",
		"'view': 'timeline', 'options': {'step': '20m'}",
	};
	static const char *const filters[] = {
		"'filter': {}",
		"'filter': {}",
		"'filter': {'by': 'container'}",
		"'filter': {'by': 'service'}",
		"'filter': {'services': ['web', 'db']}",
		"'target': 'web'",
		"'target': 'db'",
		"'target': 'web-a'",
	};
	int first = g_rand_int_range(random, 0, N_SLOTS),
	    last = g_rand_int_range(random, first, 200);
	g_autofree char *range =
		one_in(random, 4) ? g_strdup("")
		: one_in(random, 2)
			? g_strdup_printf("'first_slot': %d, 'last_slot': %d", first, last)
			: g_strdup_printf("'since_ns': %d000000000, 'until_ns': %d000000000",
					  RECORDING_START_S + first * SLOT_S,
					  RECORDING_START_S + last * SLOT_S);
	const char *view = PICK(random, views), *filter = PICK(random, filters);
	return g_strdup_printf("%s, %s, 'range': {%s}, 'format': '%s'", view, filter, range,
			       one_in(random, 4) ? "text" : "json");
}

/* Breaks the checksum of each pack's sums, so that its slots are read. Returns how many there were.
 */
static unsigned break_sums(const char *root)
{
	g_autofree char *folder = g_build_filename(root, "profile-host", NULL);
	g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
	unsigned n = 0;
	for (const char *name; (name = g_dir_read_name(dir));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		g_autofree char *bytes = NULL;
		gsize size;
		if (!g_str_has_prefix(name, "pack-") ||
		    !g_file_get_contents(path, &bytes, &size, NULL) ||
		    memcmp(bytes + 16, "SUMS", 4) != 0)
			continue;
		bytes[32] ^= 1;
		assert_true(g_file_set_contents_full(path, bytes, (gssize)size, 0, 0644, NULL));
		n++;
	}
	return n;
}

static void compare(const struct scratch *s, GPtrArray *questions, GPtrArray *answers)
{
	for (guint i = 0; i < questions->len; i++) {
		const char *answer = ask_json(s, questions->pdata[i]);
		if (i == answers->len)
			g_ptr_array_add(answers, g_strdup(answer));
		size_t at = 0;
		const char *expected = answers->pdata[i];
		while (answer[at] && answer[at] == expected[at])
			at++;
		size_t from = MAX(at, 300) - 300;
		if (answer[at] != expected[at])
			fail_msg("%s\nwas %.400s\nis  %.400s", (char *)questions->pdata[i],
				 expected + from, answer + from);
	}
}

static void check_seed(const struct scratch *s, uint32_t seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	auto_free(recording) r = recording_new(s, "a");
	draw_history(random, r->history);
	g_autoptr(GPtrArray) questions = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) answers = g_ptr_array_new_with_free_func(g_free);
	while (questions->len < N_QUESTIONS)
		g_ptr_array_add(questions, draw_question(random));
	compare(s, questions, answers);
	unsigned n_with_rows = 0;
	for (guint i = 0; i < answers->len; i++)
		n_with_rows += strstr(answers->pdata[i], "\"cells\"") != NULL;
	assert_true(n_with_rows > N_QUESTIONS * 3 / 4);

	while (history_pack(r->history, 1, INT64_MAX) > 0)
		continue;
	compare(s, questions, answers);
	assert_true(break_sums(r->root) >= N_SLOTS * SLOT_S / 300);
	compare(s, questions, answers);
}

static void packing_changes_no_answer(void **state)
{
	for (uint32_t seed = 1; seed <= N_SEEDS; seed++) {
		void *scratch;
		scratch_setup(&scratch);
		check_seed(scratch, seed);
		scratch_teardown(&scratch);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(packing_changes_no_answer)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

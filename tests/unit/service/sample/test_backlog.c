#include "tests/unit/unit.h"

#include "service/sample/backlog.h"

struct fixture {
	sd_event *event;
	struct backlog *backlog;
	struct processes processes;
	pid_t lacking; /* 1: processes with odd pids lack something. */
	GString *log;  /* Each recorded sample's first frame, with a "!" if it was forced. */
};

static bool record(void *fixture, const struct sample *s, bool must)
{
	struct fixture *f = fixture;
	bool lacks = f->lacking && s->process->pid % 2 == f->lacking && s->user.frames[0] != 'k';
	if (lacks && !must)
		return false;
	g_string_append_printf(f->log, "%c%s", (char)s->user.frames[0], lacks ? "!" : "");
	return true;
}

static void on_removal(void *context, struct process *p)
{
}

static int setup(void **state)
{
	struct fixture *f = g_new0(struct fixture, 1);
	assert_true(sd_event_new(&f->event) >= 0);
	f->backlog = backlog_new(f->event, 20000, record, f);
	processes_init(&f->processes, NULL, on_removal, NULL);
	f->lacking = 1;
	f->log = g_string_new(NULL);
	*state = f;
	return 0;
}

static int teardown(void **state)
{
	g_autofree struct fixture *f = *state;
	backlog_free(f->backlog);
	processes_clear(&f->processes);
	sd_event_unref(f->event);
	g_string_free(f->log, TRUE);
	return 0;
}

/* Each takes about 8 KiB while it waits. */
static void submit(struct fixture *f, pid_t pid, char label)
{
	uint64_t frames[1000] = {label};
	struct process *p = processes_get(&f->processes, pid);
	backlog_submit(f->backlog, &(struct sample){.process = p,
						    .space = p->space,
						    .user = {.frames = frames, .n_frames = 1000}});
}

static void a_process_that_waits_keeps_its_order_and_holds_up_no_other(void **state)
{
	struct fixture *f = *state;
	submit(f, 1, 'a');
	submit(f, 2, 'b');
	submit(f, 1, 'k');
	backlog_retry(f->backlog);
	assert_string_equal(f->log->str, "b");
	f->lacking = 0;
	backlog_retry(f->backlog);
	submit(f, 1, 'c');
	assert_string_equal(f->log->str, "bakc");
}

static void the_oldest_is_recorded_as_it_is_when_there_is_no_room(void **state)
{
	struct fixture *f = *state;
	for (const char *label = "abcd"; *label; label++)
		submit(f, 1, *label);
	assert_string_equal(f->log->str, "a!b!");
}

static void the_process_that_takes_the_most_room_makes_it(void **state)
{
	struct fixture *f = *state;
	submit(f, 3, 'x');
	for (const char *label = "abc"; *label; label++)
		submit(f, 1, *label);
	assert_string_equal(f->log->str, "a!b!");
}

static void the_mappings_that_a_sample_keeps_alive_count_as_its_own(void **state)
{
	struct fixture *f = *state;
	g_autofree char *path = g_strnfill(4000, 'p');
	submit(f, 3, 'x');
	for (uint64_t at = 1; at < 4; at++)
		processes_map(&f->processes, &processes_get(&f->processes, 1)->space,
			      (struct mapping){at, at + 1}, path, 1);
	submit(f, 1, 'a');
	assert_string_equal(f->log->str, "a!");
}

static void a_sample_that_has_waited_too_long_is_recorded_as_it_is(void **state)
{
	struct fixture *f = *state;
	submit(f, 1, 'a');
	/* Its time is the boot, so this waits at most on a host that has only just started. */
	assert_int_equal(sd_event_run(f->event, 2 * BACKLOG_MAX_WAIT_NS / NSEC_PER_USEC), 1);
	assert_string_equal(f->log->str, "a!");
}

#define backlog_test(f) cmocka_unit_test_setup_teardown(f, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		backlog_test(a_process_that_waits_keeps_its_order_and_holds_up_no_other),
		backlog_test(the_oldest_is_recorded_as_it_is_when_there_is_no_room),
		backlog_test(the_process_that_takes_the_most_room_makes_it),
		backlog_test(the_mappings_that_a_sample_keeps_alive_count_as_its_own),
		backlog_test(a_sample_that_has_waited_too_long_is_recorded_as_it_is),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

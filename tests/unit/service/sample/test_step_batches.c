/* Batches of steps on a simulated clock, with a worker that hangs until the test ends. */
#include "tests/unit/unit.h"

#include "service/sample/step_batches.h"
#include "tests/unit/simulated_time.h"

#define N_PROCESSES 5

static GQueue jobs;

void lane_push(struct lane *l, struct lane_job *job)
{
	g_queue_push_tail(&jobs, job);
}

static bool record(void *batches, const struct sample *sample, bool must)
{
	return must || !step_batches_want(batches, sample, &(struct unwind_state){0});
}

static void submit(struct step_batches *b, struct process *p)
{
	static const struct stack_copy copy;
	struct sample sample = {
		.process = p,
		.space = p->space,
		.user = {.time_ns = simulated.now_ns, .copy = &copy, .copy_size = sizeof(copy)},
	};
	backlog_submit(b->backlog, &sample);
	step_batches_start(b);
}

static void ignore_news(void *context)
{
}

static const struct runtime *find_stepping_runtime(void)
{
	const struct runtime *const *r = runtimes;
	while (!(*r)->prepare_code)
		r++;
	return *r;
}

static struct process *stepped_process(void)
{
	const struct runtime *runtime = find_stepping_runtime();
	struct process *p = g_new(struct process, 1);
	*p = (struct process){.n_refs = 1, .space = space_new(true)};
	struct runtime_file *file = g_rc_box_alloc0(sizeof(*file) + runtime->file_size);
	file->runtime = runtime;
	process_add_runtime(p, runtime)->file = file;
	return p;
}

static void stuck_batches_delay_samples_once_and_leave_room_for_others(void **state)
{
	simulated.now_ns = 1000 * NSEC_PER_SEC;
	struct control control = {0};
	struct program program = {.control = &control};
	struct runtime_set set = {.program = &program};
	struct step_batches b = {&set, .on_news = ignore_news};
	b.backlog = backlog_new(NULL, 1 << 20, record, &b);
	struct process *all[N_PROCESSES];
	for (size_t i = 0; i < N_PROCESSES; i++)
		submit(&b, all[i] = stepped_process());
	assert_int_equal(jobs.length, N_PROCESSES - 1);
	pass(BACKLOG_MAX_WAIT_NS);
	assert_true(backlog_is_empty(b.backlog));

	submit(&b, all[0]);
	assert_true(backlog_is_empty(b.backlog));
	submit(&b, all[N_PROCESSES - 1]);
	assert_int_equal(jobs.length, N_PROCESSES);

	for (struct lane_job *job; (job = g_queue_pop_head(&jobs));)
		job->done(job);
	step_batches_apply(&b);
	backlog_free(b.backlog);
	for (size_t i = 0; i < N_PROCESSES; i++)
		process_unref(all[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stuck_batches_delay_samples_once_and_leave_room_for_others),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

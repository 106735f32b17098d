/* The resolver on a simulated clock: when a sample waits, for what, and for how long. The sampled
 * process is this one, and its inspection is real, but the test decides when that runs. */
#include "tests/unit/unit.h"

#include <unistd.h>

#include "kernel/selectors.h"
#include "service/disk/symbol_saver.h"
#include "service/loop/lane.h"
#include "service/sample/backlog.h"
#include "service/sample/resolver.h"
#include "service/sample/table_loader.h"
#include "tests/unit/simulated_time.h"

static struct settings settings = {.memory_limit_bytes = 256 << 20};
static struct daemon_parts parts = {.settings = &settings};
static struct control control;
static struct program program = {.control = &control};
static struct elf_options options;
static struct draft_budget budget = {.max_bytes = 1 << 20};
static struct resolver *resolver;
static struct draft *draft;
static GQueue inspections;
static unsigned n_saved, n_published;

/* Stand-ins for the threads, for BPF's tables and for the disk. */

void symbol_saver_save_as(struct symbol_saver *saver, struct object *object, const char *target,
			  unsigned target_id, bool trusts_root)
{
	target_set_put(&object->saved, target_id, true);
	n_saved++;
}

/* clang-format off */
void symbol_saver_search_image(struct symbol_saver *saver, struct object *object,
			       const char *target, unsigned id, uint64_t home, pid_t pid) {}
struct instance *directory_find(struct directory *d, uint64_t cgroup_id) { return NULL; }
struct lane *lane_new(sd_event *event, const char *name, unsigned max_threads) { return NULL; }
void lane_free_or_leave(struct lane *l) {}
void lane_push(struct lane *l, struct lane_job *job) { g_queue_push_tail(&inspections, job); }
struct elf_options *helpers_take_options(struct helpers *h) { return &options; }
void helpers_drop_options(struct elf_options *dropped) {}
struct table_loader *table_loader_new(const struct table_loader_parts *from) { return NULL; }
void table_loader_free(struct table_loader *l) {}
void table_loader_load(struct table_loader *l, struct object *object) { fail(); }
void table_loader_expire(struct table_loader *l, uint64_t before_ns) {}
uint64_t table_loader_bytes(const struct table_loader *l) { return 0; }
uint64_t table_loader_n_evicted(const struct table_loader *l) { return 0; }
int mapping_publisher_init(struct mapping_publisher *p, struct program *to) { return 0; }
void mapping_publisher_clear(struct mapping_publisher *p) {}
void mapping_publisher_want(struct mapping_publisher *p, struct process *process) { n_published++; }
void mapping_publisher_flush(struct mapping_publisher *p, uint64_t mappings_ns) {}
void mapping_publisher_withdraw(struct mapping_publisher *p, struct process *process) {}
void mapping_lists_tick(struct mapping_lists *lists) {}
void selectors_limit_members(struct program *p, size_t max_bytes) {}
bool selectors_rescan_refused(struct program *p) { return false; }
/* clang-format on */

static void run_inspections(void)
{
	for (struct lane_job *job; (job = g_queue_pop_head(&inspections));) {
		job->run(job);
		job->done(job);
	}
}

void lane_free(struct lane *l)
{
	run_inspections();
}

static void settle(void *unused)
{
	resolver_settle(resolver, simulated.now_ns);
}

static int set_up(void **state)
{
	simulated.now_ns = 1000 * NSEC_PER_SEC;
	simulated.wall_offset_ns = g_get_real_time() * 1000 - simulated.now_ns;
	n_saved = n_published = 0;
	draft = draft_new(&budget);
	return resolver_open(&parts, &program, settle, NULL, &resolver);
}

static int tear_down(void **state)
{
	resolver_free(resolver);
	draft_free(draft);
	return simulated.alarms ? -1 : 0;
}

/* A stack of one frame, which BPF has found to be the root. So it needs no unwind table. */
static void sample_at(uint64_t address, bool is_wanted)
{
	struct sample_record record = {.end = WALK_ROOT,
				       .pid = getpid(),
				       .tid = getpid(),
				       .time_ns = simulated.now_ns,
				       .exec_id = 1};
	struct portion portion = {draft, .time_ns = record.time_ns, .weight_ns = 10 * MS};
	if (is_wanted)
		assert_true(draft_admit(draft, &record, &portion.thread));
	resolver_add(resolver, &(struct ring_sample){&record, .user = {&address, 1}}, &portion,
		     is_wanted);
	settle(NULL);
}

static void sample_here(void)
{
	sample_at((uintptr_t)sample_here, true);
}

/* The path of the file that the sample's leaf is in, or NULL if its code is unknown. */
static const char *file_of_sample(guint index)
{
	assert_true(index < draft->slot->samples->len);
	uint32_t node = g_array_index(draft->slot->samples, struct slot_sample, index).node;
	const struct slot_frame *leaf =
		slot_frame(draft->tables, slot_node(draft->tables, node)->frame);
	return leaf->kind == FRAME_NATIVE
		       ? slot_string(draft->tables, slot_object(draft->tables, leaf->object)->path)
		       : NULL;
}

static void the_first_samples_of_a_process_wait_for_one_inspection(void **state)
{
	sample_here();
	pass(10 * MS);
	sample_here();
	assert_int_equal(inspections.length, 1);
	assert_int_equal(draft->slot->samples->len, 0);
	assert_int_equal(draft->n_holds, 3);

	run_inspections();
	assert_true(resolver_is_idle(resolver));
	assert_int_equal(draft->n_holds, 1);
	assert_true(g_str_has_suffix(file_of_sample(0), "/service_test_resolver"));
	assert_string_equal(file_of_sample(1), file_of_sample(0));

	sample_here();
	assert_int_equal(draft->slot->samples->len, 3);
	assert_int_equal(inspections.length, 0);
}

static void an_inspection_that_hangs_delays_samples_only_once(void **state)
{
	sample_here();
	pass(BACKLOG_MAX_WAIT_NS - MS);
	assert_int_equal(draft->slot->samples->len, 0);
	pass(2 * NSEC_PER_SEC);
	assert_null(file_of_sample(0));
	assert_int_equal(draft->slot->summary.n_truncated, 1);

	sample_here();
	assert_null(file_of_sample(1));
	run_inspections();
	sample_here();
	run_inspections(); /* The first has read the mappings, and this one opens their files. */
	assert_non_null(file_of_sample(2));
}

static void a_symbol_file_is_saved_once_and_again_after_its_removal(void **state)
{
	sample_here();
	run_inspections();
	sample_here();
	assert_int_equal(n_saved, 1);
	resolver_forget_symbols(resolver, draft->target_id + 1, NULL);
	sample_here();
	assert_int_equal(n_saved, 1);
	resolver_forget_symbols(resolver, draft->target_id, NULL);
	sample_here();
	assert_int_equal(n_saved, 2);
}

static void a_sample_that_nobody_records_still_gets_bpf_its_mappings(void **state)
{
	sample_at((uintptr_t)sample_here, false);
	run_inspections();
	assert_true(n_published > 0);
	assert_int_equal(draft->slot->samples->len + n_saved, 0);
}

static void lost_side_band_records_are_counted(void **state)
{
	resolver_take_event(resolver,
			    &(struct side_event){SIDE_LOST, simulated.now_ns, .n_lost = 5});
	resolver_take_event(resolver,
			    &(struct side_event){SIDE_LOST, simulated.now_ns, .n_lost = 2});
	assert_int_equal(resolver_totals(resolver).n_side_band_lost, 7);
}

#define resolver_test(f) cmocka_unit_test_setup_teardown(f, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		resolver_test(the_first_samples_of_a_process_wait_for_one_inspection),
		resolver_test(an_inspection_that_hangs_delays_samples_only_once),
		resolver_test(a_symbol_file_is_saved_once_and_again_after_its_removal),
		resolver_test(a_sample_that_nobody_records_still_gets_bpf_its_mappings),
		resolver_test(lost_side_band_records_are_counted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

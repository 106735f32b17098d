#include "tests/unit/unit.h"

#include "service/slot/open_waits.h"

#define SLOT 1000
#define PERIOD 10
#define TID 7
#define MAX_SLOTS 64

/* One thread of one target. Slot n begins at (n + 1) * SLOT. */
struct rig {
	struct open_waits waits;
	struct draft_budget budget;
	GQueue drafts;
	unsigned n_opened, n_written;
	uint64_t blocked[MAX_SLOTS], runnable[MAX_SLOTS];
};

static void open_slot(struct rig *r)
{
	struct draft *d = draft_new(&r->budget);
	d->serial = ++r->n_opened;
	d->start_ns = d->serial * SLOT;
	d->waits_from_ns = d->start_ns - (d->serial > 1 ? PERIOD : 0);
	if (r->drafts.length)
		((struct draft *)r->drafts.tail->data)->end_ns = d->start_ns;
	g_queue_push_tail(&r->drafts, d);
}

static void write_slot(struct rig *r)
{
	struct draft *d = g_queue_pop_head(&r->drafts);
	open_waits_carry(&r->waits, d, g_queue_peek_head(&r->drafts));
	r->blocked[r->n_written] = d->slot->summary.blocked_ns;
	r->runnable[r->n_written++] = d->slot->summary.runnable_ns;
	draft_free(d);
}

static int setup(void **state)
{
	struct rig *r = *state = g_new0(struct rig, 1);
	r->budget.max_bytes = 1 << 24;
	open_waits_init(&r->waits);
	open_slot(r);
	return 0;
}

static int teardown(void **state)
{
	g_autofree struct rig *r = *state;
	g_queue_clear_full(&r->drafts, (GDestroyNotify)draft_free);
	open_waits_clear(&r->waits);
	return 0;
}

static void send_stack(struct rig *r, struct wait_info wait, uint64_t time_ns)
{
	static const struct user_stack user = {.n_frames = 1};
	struct sample_record record = {.pid = TID, .tid = TID, .time_ns = time_ns, .wait = wait};
	g_autoptr(GArray) portions = g_array_new(FALSE, FALSE, sizeof(struct portion));
	(wait.blocked_ns || wait.runnable_ns ? open_waits_end : open_waits_begin)(
		&r->waits, &r->drafts, &record, portions);
	for (guint i = 0; i < portions->len; i++)
		draft_add(&g_array_index(portions, struct portion, i),
			  &(struct draft_sample){{WAIT_REASON_LOCK}, &user});
}

static void end_wait(struct rig *r, uint64_t off_ns, uint64_t woken_ns, uint64_t on_ns)
{
	send_stack(r, (struct wait_info){off_ns, woken_ns, woken_ns - off_ns, on_ns - woken_ns},
		   on_ns);
}

/* Opens the next slot, and scans just after its start. With no off_ns, the scan finds nothing. */
static void tick(struct rig *r, uint64_t off_ns, uint64_t woken_ns)
{
	open_slot(r);
	uint64_t now_ns = (uint64_t)r->n_opened * SLOT + 1;
	if (off_ns)
		open_waits_see(&r->waits, &(struct waiting_thread){0, TID, off_ns, woken_ns},
			       now_ns);
	open_waits_sweep(&r->waits, now_ns);
}

#define assert_slots(times, ...) \
	assert_memory_equal(times, ((uint64_t[]){__VA_ARGS__}), sizeof((uint64_t[]){__VA_ARGS__}))

static void a_long_wait_is_in_each_slot_while_it_lasts(void **state)
{
	struct rig *r = *state;
	tick(r, 1700, 0);
	send_stack(r, (struct wait_info){1700}, 2002);
	write_slot(r);
	tick(r, 1700, 0);
	write_slot(r);
	assert_slots(r->blocked, 300, 1000);
	tick(r, 1700, 3400);
	write_slot(r);
	end_wait(r, 1700, 3400, 4250);
	tick(r, 0, 0);
	write_slot(r);
	assert_slots(r->blocked, 300, 1000, 400, 0);
	assert_slots(r->runnable, 0, 0, 600, 250);
}

static void a_stack_that_was_copied_after_the_wait_ended_is_not_used(void **state)
{
	struct rig *r = *state;
	tick(r, 1700, 0);
	end_wait(r, 1700, 2100, 2100);
	send_stack(r, (struct wait_info){1700}, 2200);
	assert_int_equal(((struct draft *)r->drafts.head->data)->open_stacks->len, 0);
	write_slot(r);
	tick(r, 0, 0);
	write_slot(r);
	assert_slots(r->blocked, 300, 100);
}

static void short_waits_after_the_last_slot_are_not_counted(void **state)
{
	struct rig *r = *state;
	((struct draft *)r->drafts.head->data)->end_ns = 1500;
	send_stack(r, (struct wait_info){1490, 1492, PERIOD}, 1493);
	send_stack(r, (struct wait_info){1510, 1512, PERIOD}, 1513);
	write_slot(r);
	assert_slots(r->blocked, PERIOD);
}

static void no_time_is_lost_or_doubled_however_late_slots_are_written(void **state)
{
	struct rig *r = *state;
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint64_t waited_ns = 0, recorded_ns = 0;
	for (uint64_t on_ns = SLOT; r->n_opened < MAX_SLOTS - 8;) {
		uint64_t off_ns = on_ns + g_rand_int_range(random, 1, 50);
		uint64_t woken_ns = off_ns + (1 << g_rand_int_range(random, 1, 12));
		on_ns = woken_ns + (1 << g_rand_int_range(random, 0, 11));
		bool has_stack = false;
		for (uint64_t scan_ns; (scan_ns = (r->n_opened + 1ULL) * SLOT + 1) <= on_ns;) {
			bool is_found = off_ns + PERIOD <= scan_ns;
			tick(r, is_found ? off_ns : 0, woken_ns < scan_ns ? woken_ns : 0);
			if (is_found && !has_stack)
				send_stack(r, (struct wait_info){off_ns}, scan_ns);
			has_stack |= is_found;
			while (r->drafts.length > 1 && g_rand_boolean(random))
				write_slot(r);
		}
		end_wait(r, off_ns, woken_ns, on_ns);
		waited_ns += on_ns - off_ns;
	}
	while (r->drafts.length)
		write_slot(r);
	for (unsigned i = 0; i < r->n_written; i++) {
		assert_in_range(r->blocked[i] + r->runnable[i], 0, SLOT + PERIOD);
		recorded_ns += r->blocked[i] + r->runnable[i];
	}
	assert_int_equal(recorded_ns, waited_ns);
}

#define rig_test(f) cmocka_unit_test_setup_teardown(f, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_long_wait_is_in_each_slot_while_it_lasts),
		rig_test(a_stack_that_was_copied_after_the_wait_ended_is_not_used),
		rig_test(short_waits_after_the_last_slot_are_not_counted),
		rig_test(no_time_is_lost_or_doubled_however_late_slots_are_written),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

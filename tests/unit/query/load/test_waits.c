#include "base/clock.h"
#include "tests/unit/query/asking.h"

#define WAITS "'view': 'waits', 'format': 'json'"
#define EXPLAIN "'view': 'explain', 'format': 'json'"
#define STALL_KEYS "first_slot last_slot kind reason function"

static void add_wait(struct recording *r, uint32_t tid, unsigned ms, const char *stack)
{
	r->tid = tid;
	r->wait_ns = ms * NSEC_PER_MSEC;
	recording_add(r, ms > 0, stack);
	r->wait_ns = 0;
}

/* Thread 1 works, and 2 and 3 are idle. From slot 1 on, 4 is in a deadlock. */
static void record_shop(const struct scratch *scratch)
{
	auto_free(recording) r = recording_new(scratch, "a");
	for (int i = 0; i < 3; i++) {
		add_wait(r, 1, 400, "main;nap;schedule_[k];!sleep");
		add_wait(r, 1, 150, "main;take;schedule_[k];!lock@holder:9");
		add_wait(r, 1, 50, "main;take;schedule_[k];!lock@guest:8");
		add_wait(r, 1, 100, "main;compute;!runnable");
		recording_add(r, 30, "main;compute");
		add_wait(r, 2, 1000, "pool;pthread_cond_wait;!lock");
		add_wait(r, 3, 1000, "pool;pthread_cond_wait;!lock");
		add_wait(r, 4, i ? 1000 : 0, "cross;pthread_mutex_lock;!lock");
		recording_next(r);
	}
}

static void the_reason_is_no_frame(void **state)
{
	record_shop(*state);
	assert_string_equal(ask_data(*state, "",
				     "'view': 'dump', 'format': 'folded', "
				     "'filter': {'measure': 'wall', 'threads': ['1']}"),
			    "main;compute 1200000\nmain;nap;schedule_[k] 1200000\n"
			    "main;take;schedule_[k] 600000\n");
	const char *json = ask_data(*state, "",
				    "'view': 'dump', 'format': 'json', 'options': {'samples': ''}, "
				    "'filter': {'measure': 'wait'}");
	assert_has(json, "\"reason\":\"lock\",\"waker\":\"holder\",\"waker_tid\":9");
}

static void waits_are_ranked_with_the_idle_last_and_a_deadlock_is_never_hidden(void **state)
{
	record_shop(*state);
	assert_string_equal(ask_data(*state, "state reason function threads waker wakers", WAITS),
			    "stuck|lock|pthread_mutex_lock|1|-|0\n"
			    "waiting|sleep|nap|1|-|0\n"
			    "waiting|lock|take|1|holder|2\n"
			    "waiting|runnable|compute|1|-|0\n"
			    "idle|lock|pthread_cond_wait|2|-|0\n");
	assert_string_equal(ask_data(*state, "state", WAITS ", 'options': {'limit': '100'}"),
			    "stuck\nidle\n");
	/* A filter does not make a thread look idle. */
	assert_string_equal(ask_data(*state, "state", WAITS ", 'filter': {'focus': 'nap'}"),
			    "waiting\n");
}

static void a_waker_is_named_for_one_long_wait_but_not_for_one_of_many(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (int i = 0; i < 20; i++) {
		add_wait(r, 1, i < 19 ? 1000 : 500, i < 19 ? "take;!lock" : "take;!lock@holder:9");
		add_wait(r, 2, 500, i < 19 ? "nap;!sleep" : "nap;!sleep@kill:8");
		recording_next(r);
	}
	assert_string_equal(ask_data(*state, "function waker", WAITS), "take|holder\nnap|-\n");
}

static void unknown_wakers_are_counted_and_do_not_outvote_a_known_one(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (int i = 0; i < 20; i++) {
		add_wait(r, 1, 500, i ? "take;!lock@?:0" : "take;!lock@holder:9");
		add_wait(r, 2, 400, "save;!disk@?:0");
		add_wait(r, 3, 300, "nap;!sleep");
		recording_next(r);
	}
	assert_string_equal(
		ask_data(*state, "function waker waker_tid wakers waker_unknown_samples", WAITS),
		"take|holder|9|1|19\nsave|-|-|0|20\nnap|-|-|0|0\n");
	const char *text = ask(*state, "function ended_by", "'view': 'waits'");
	assert_has(text, "save|?");
	assert_has(text, "Who ended the wait is unknown in 39 samples");
	assert_lacks(ask(*state, "", "'view': 'waits', 'filter': {'focus': 'nap'}"), "unknown");
	assert_has(ask_data(*state, "",
			    "'view': 'dump', 'format': 'json', 'options': {'samples': ''}, "
			    "'filter': {'measure': 'wait'}"),
		   "\"disk\",\"waker\":null,\"waker_tid\":null,\"waker_unknown\":true");
}

static void a_stall_that_nobody_was_seen_to_end_is_over_all_the_same(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (int i = 0; i < 12; i++) {
		recording_add(r, i < 10 ? 50 : 0, "main;compute");
		add_wait(r, 1, i < 10 ? 0 : 1000,
			 i < 11 ? "main;take;!lock" : "main;take;!lock@?:0");
		recording_next(r);
	}
	assert_string_equal(ask_data(*state, "state", WAITS), "waiting\n");
	const char *text = ask(*state, "", "'view': 'explain'");
	assert_has(text, "ended by: unknown");
	assert_lacks(text, "still waiting");
}

static void the_starts_of_waits_that_ended_unseen_do_not_outvote_a_waker(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (int i = 0; i < 19; i++) {
		add_wait(r, 1, 300, i ? "take;!lock@?:0" : "take;!lock@holder:9");
		add_wait(r, 1, 400, "take;!lock");
		for (int n = 0; n < 10; n++)
			add_wait(r, 2, 20, i % 10 ? "nap;!sleep@?:0" : "nap;!sleep");
		add_wait(r, 2, i ? 0 : 20, "nap;!sleep@kill:8");
		recording_next(r);
	}
	assert_string_equal(ask_data(*state, "function waker", WAITS), "take|holder\nnap|-\n");
}

/* Slots 20 and 21 are a stall, whose last moment is in slot 22. Many short waits lie around it. */
static const char *explain_stall(const struct scratch *scratch, const char *middle, const char *end)
{
	auto_free(recording) r = recording_new(scratch, "a");
	for (int i = 0; i < 60; i++) {
		recording_add(r, 50, "main;compute");
		add_wait(r, 1, i == 22 ? 1 : 0, end);
		add_wait(r, 1, i == 21 ? 0 : 30, "take;!lock@guest:8");
		add_wait(r, 1, i == 20 ? 900 : 0, middle);
		add_wait(r, 1, i == 21 ? 1000 : 0, "take;!lock");
		recording_next(r);
	}
	return ask(scratch, "", "'view': 'explain'");
}

static void a_stall_has_the_waker_of_its_own_wait(void **state)
{
	assert_has(explain_stall(*state, "take;!lock", "take;!lock@holder:9"),
		   "ended by: holder (9)\n");
}

static void a_stall_that_ended_unseen_is_not_blamed_on_another_waker(void **state)
{
	assert_has(explain_stall(*state, "take;!lock", "take;!lock@?:0"), "ended by: unknown");
}

static void a_stall_that_ended_partly_unseen_says_so(void **state)
{
	assert_has(explain_stall(*state, "take;!lock@holder:9", "take;!lock@?:0"),
		   "ended by: holder (9) where known");
}

static void a_stall_that_goes_on_was_ended_by_nobody(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (int i = 0; i < 12; i++) {
		add_wait(r, 1, i <= 9 ? 30 : 0, "take;!lock@guest:8");
		add_wait(r, 1, i < 9 ? 0 : i == 9 ? 900 : 1000, "take;!lock");
		recording_next(r);
	}
	const char *text = ask(*state, "", "'view': 'explain'");
	assert_has(text, "still waiting");
	assert_lacks(text, "ended by");
}

static void a_queue_for_a_lock_is_ended_by_its_holder(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	add_wait(r, 1, 500, "post;!lock@holder:9");
	add_wait(r, 2, 510, "post;!lock@teller:1");
	add_wait(r, 3, 520, "post;!lock@teller:2");
	add_wait(r, 4, 500, "fight;!lock@rival:5");
	add_wait(r, 5, 400, "fight;!lock@rival:4");
	add_wait(r, 5, 20, "fight;!lock@guest:8");
	recording_next(r);
	assert_string_equal(ask_data(*state, "function waker wakers", WAITS),
			    "post|holder|3\nfight|rival|3\n");
}

static void a_wait_is_in_the_caller_of_the_standard_library(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	add_wait(r, 1, 500,
		 "main;_ZSt1av;_ZSt1bv;post;_ZNSt5mutex4lockEv;__gthread_mutex_lock;!lock");
	add_wait(r, 2, 400, "_ZNSt6thread6_M_runEv;!lock");
	recording_next(r);
	assert_string_equal(ask_data(*state, "function", WAITS), "post\nstd::thread::_M_run\n");
	assert_has(ask(*state, "", "'view': 'waits'"), " main > ... > post > std::mutex::lock\n");
}

static void a_calm_range_without_waits_suggests_recording_them(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (int i = 0; i < 12; i++) {
		recording_add(r, 5, "main");
		recording_next(r);
	}
	assert_has(ask(*state, "", "'view': 'explain'"), "profctl enable web --wall");
	add_wait(r, 1, 10, "main;!sleep");
	recording_add(r, 5, "main");
	recording_next(r);
	assert_lacks(ask(*state, "", "'view': 'explain'"), "--wall");
}

static void the_timeline_has_each_state_whatever_the_measure(void **state)
{
	record_shop(*state);
	const char *keys = "cpu_percent runnable_percent blocked_percent";
	g_autofree char *whole = g_strdup(ask_data(*state, keys, "'view': 'timeline'"));
	assert_string_equal(whole, "30|10|260\n30|10|360\n30|10|360\n");
	assert_string_equal(
		ask_data(*state, keys, "'view': 'timeline', 'filter': {'measure': 'wait'}"), whole);
	assert_has(ask_data(*state, keys, "'view': 'timeline', 'filter': {'ignore': 'nap|pool'}"),
		   "30|10|20\n30|10|120\n");
}

static void slots_without_waits_are_told_of(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	recording_add(r, 5, "main");
	recording_next(r);
	assert_has(ask(*state, "", WAITS), "error: Waits were not recorded in the range (slot 0). "
					   "To record them: profctl enable web --wall");
	assert_has(ask(*state, "", "'view': 'functions', 'filter': {'measure': 'wall'}"),
		   "warning: This is CPU time alone.");
	add_wait(r, 1, 500, "main;!disk");
	recording_next(r);
	assert_has(ask(*state, "", WAITS), "warning: Waits were not recorded in 1 slot of");
	assert_string_equal(ask_data(*state, "slot blocked_percent", "'view': 'timeline'"),
			    "0|-\n1|50\n");
}

static void one_stalled_thread_is_found_among_idle_ones_without_a_cpu_sample(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (int i = 0; i < 12; i++) {
		unsigned ms = i == 4 ? 100 : i == 5 ? 1000 : i == 9 ? 500 : 0;
		add_wait(r, 1, ms, "main;save;fsync_[k];!disk");
		add_wait(r, 1, 1000 - ms, "main;epoll_wait;!poll");
		for (uint32_t tid = 2; tid < 200; tid++)
			add_wait(r, tid, 1000, "pool;pthread_cond_wait;!lock");
		recording_next(r);
	}
	assert_string_equal(ask_data(*state, STALL_KEYS, EXPLAIN),
			    "4|5|stall|disk|save\n9|9|stall|disk|save\n");
	const char *text = ask(*state, "", "'view': 'explain'");
	assert_has(text, "Threads waited 1.1 s for the disk, usually not at all.");
	assert_has(text, "Likewise in: 9.\n  profctl waits web --slots 4-5");
}

static void less_work_is_no_stall_but_a_lack_of_cpus_is(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (int i = 0; i < 12; i++) {
		add_wait(r, 1, i == 3 ? 900 : 100, "main;epoll_wait;!poll");
		add_wait(r, 2, i == 3 ? 900 : 100, "pool;pthread_cond_wait;!lock");
		add_wait(r, 2, i == 8 ? 150 : 0, "pool;a;!runnable");
		add_wait(r, 2, i == 8 ? 140 : 0, "pool;b;!runnable");
		recording_add(r, i == 3 ? 5 : 60, "pool;a");
		recording_next(r);
	}
	assert_string_equal(ask_data(*state, STALL_KEYS, EXPLAIN),
			    "8|8|stall|runnable|a\n3|3|low|-|a\n");
	assert_has(ask(*state, "", "'view': 'explain'"), "No thread stalled, so it had less work.");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(the_reason_is_no_frame),
		scratch_test(waits_are_ranked_with_the_idle_last_and_a_deadlock_is_never_hidden),
		scratch_test(a_waker_is_named_for_one_long_wait_but_not_for_one_of_many),
		scratch_test(unknown_wakers_are_counted_and_do_not_outvote_a_known_one),
		scratch_test(a_stall_that_nobody_was_seen_to_end_is_over_all_the_same),
		scratch_test(the_starts_of_waits_that_ended_unseen_do_not_outvote_a_waker),
		scratch_test(a_stall_has_the_waker_of_its_own_wait),
		scratch_test(a_stall_that_ended_unseen_is_not_blamed_on_another_waker),
		scratch_test(a_stall_that_ended_partly_unseen_says_so),
		scratch_test(a_stall_that_goes_on_was_ended_by_nobody),
		scratch_test(a_queue_for_a_lock_is_ended_by_its_holder),
		scratch_test(a_wait_is_in_the_caller_of_the_standard_library),
		scratch_test(a_calm_range_without_waits_suggests_recording_them),
		scratch_test(the_timeline_has_each_state_whatever_the_measure),
		scratch_test(slots_without_waits_are_told_of),
		scratch_test(one_stalled_thread_is_found_among_idle_ones_without_a_cpu_sample),
		scratch_test(less_work_is_no_stall_but_a_lack_of_cpus_is),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

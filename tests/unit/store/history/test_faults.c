/* The history under kills and failing system calls. This program's own write(), fsync(), renameat()
 * and unlinkat() stand in for libc's. Syncs are only noted: no test here cuts the power. */
#include "tests/unit/store/histories.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "store/folder/folder.h"

#define N_KILLS 200
#define PACK_AFTER_S 2
#define MAX_AGE_S 64
#define PIN_EVERY 20

static struct {
	bool armed;
	unsigned n_calls, first_bad, n_bad; /* Calls count from 0 while it is armed. */
	int error;
	GString *log;
} faults;

static bool fails(const char *call, const char *name)
{
	if (!faults.armed)
		return false;
	if (faults.log)
		g_string_append_printf(faults.log, "%s %s; ", call, name);
	bool bad = faults.n_calls++ - faults.first_bad < faults.n_bad;
	if (bad)
		errno = faults.error;
	return bad;
}

ssize_t write(int fd, const void *data, size_t size)
{
	return fd > STDERR_FILENO && fails("write", "file") ? -1
							    : syscall(SYS_write, fd, data, size);
}

int fsync(int fd)
{
	struct stat st;
	return fails("sync", fstat(fd, &st) == 0 && S_ISDIR(st.st_mode) ? "folder" : "file") ? -1
											     : 0;
}

int renameat(int from_fd, const char *from, int to_fd, const char *to)
{
	return fails("rename", to) ? -1 : (int)syscall(SYS_renameat2, from_fd, from, to_fd, to, 0);
}

int unlinkat(int dir_fd, const char *name, int flags)
{
	return fails("unlink", name) ? -1 : (int)syscall(SYS_unlinkat, dir_fd, name, flags);
}

enum phase {
	PHASE_OPENING,
	PHASE_ADDING,
	PHASE_PACKING,
	PHASE_RETENTION,
	N_PHASES,
};

/* What the writer has been told is on disk. It is shared with the process that gets killed. */
struct progress {
	_Atomic int phase;
	_Atomic uint64_t now_s, next_slot;
	_Atomic bool stored[1 << 16], pinned[1 << 16];
};

static struct progress *progress_new(void)
{
	return mmap(NULL, sizeof(struct progress), PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static struct history *open_limited(const struct scratch *s)
{
	struct history *h = open_history(s);
	history_set_limits(h, NULL, LIMITS(.max_age_ns = SECONDS(MAX_AGE_S)));
	return h;
}

/* One second of a daemon's life. Slot N ends at second N. */
static void live_a_second(struct history *h, struct progress *p, uint64_t number)
{
	p->now_s = number;
	p->phase = PHASE_ADDING;
	if (history_reserve(h, "web", number) == 0 &&
	    add(h, "web", number, (int64_t)number, 0) == 0) {
		p->stored[number] = true;
		p->next_slot = number + 1;
	}
	if (number % PIN_EVERY == 3 && pin(h, "web", number - 1, number) == 0)
		p->pinned[number - 1] = p->pinned[number] = true;
	p->phase = PHASE_PACKING;
	history_pack(h, SECONDS(PACK_AFTER_S), SECONDS(number));
	p->phase = PHASE_RETENTION;
	history_apply_retention(h, SECONDS(number));
}

/* Every slot that was stored before the call is there, once and whole, unless it has expired. */
static void assert_nothing_lost(const struct scratch *s, const struct progress *p)
{
	uint64_t end = p->next_slot;
	auto_close int fd = folder_open(s->fd, "profile-web");
	if (!end)
		return;
	g_autoptr(GArray) found = read_folder(fd);
	for (uint64_t n = 0; n < end; n++)
		if (p->stored[n] && (p->pinned[n] || n + MAX_AGE_S >= p->now_s) &&
		    ranges_skip(found, n) == n)
			fail_msg("slot %d is lost at second %d", (int)n, (int)p->now_s);
}

static void note_size(int dir_fd, const char *name, void *total)
{
	struct slot_file file;
	if (layout_parse_file_name(name, &file))
		*(uint64_t *)total += folder_file_bytes(dir_fd, name);
}

/* The books agree with the disk, so no file is left over either. */
static void assert_tidy(const struct scratch *s, const struct history *h)
{
	auto_close int fd = open_target(h, "web");
	uint64_t bytes = 0;
	assert_int_equal(folder_list(fd, note_size, &bytes), 0);
	assert_int_equal(history_extent(h, "web").disk_bytes, bytes);
}

static void run_until_killed(const struct scratch *s, struct progress *p)
{
	struct history *h = open_limited(s);
	if (history_extent(h, "web").next_slot < p->next_slot)
		_exit(1);
	history_resume(h, "web", 0);
	uint64_t number = history_extent(h, "web").next_slot;
	if (number < p->next_slot)
		_exit(1);
	for (uint64_t end = number + 16; number < end; number++)
		live_a_second(h, p, number);
	for (p->phase = PHASE_OPENING;;)
		pause();
}

static void kills_at_random_moments_lose_nothing(void **state)
{
	struct scratch *s = *state;
	struct progress *p = progress_new();
	g_autoptr(GRand) rand = g_rand_new_with_seed(7);
	unsigned n_kills[N_PHASES] = {0};
	for (int n = 0; n < N_KILLS || n_kills[PHASE_PACKING] < 20 || n_kills[PHASE_RETENTION] < 20;
	     n++) {
		assert_true(n < 10 * N_KILLS);
		p->phase = PHASE_OPENING;
		uint64_t goal = p->next_slot + g_rand_int_range(rand, 0, 4);
		pid_t pid = fork();
		if (pid == 0)
			run_until_killed(s, p);
		/* Or most kills would come while it is still starting. */
		while (p->next_slot < goal && waitpid(pid, NULL, WNOHANG) == 0)
			g_usleep(20);
		g_usleep(g_rand_int_range(rand, 0, 400));
		int status;
		assert_int_equal(kill(pid, SIGKILL), 0);
		assert_int_equal(waitpid(pid, &status, 0), pid);
		assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
		n_kills[p->phase]++;
		assert_nothing_lost(s, p);
	}
	auto_free(history) h = open_limited(s);
	assert_tidy(s, h);
	assert_files(s, "profile-web", ".tmp-*", "");
	assert_nothing_lost(s, p);
	munmap(p, sizeof(*p));
}

static void a_reader_beside_a_busy_writer_misses_nothing(void **state)
{
	struct scratch *s = *state;
	struct progress *p = progress_new();
	pid_t pid = fork();
	if (pid == 0) {
		struct history *h = open_limited(s);
		for (uint64_t number = 0; number < 1500; number++)
			live_a_second(h, p, number);
		_exit(0);
	}
	int status;
	while (waitpid(pid, &status, WNOHANG) == 0)
		assert_nothing_lost(s, p);
	assert_int_equal(status, 0);
	munmap(p, sizeof(*p));
}

/* The seconds under fault have slots, packs, merges, a pin, removals and a pack that is cut down.
 * Returns the number of calls that they made. */
static unsigned fail_and_recover(const struct scratch *s, unsigned first_bad, unsigned n_bad,
				 int error)
{
	static const uint64_t jump = 60;
	struct progress *p = progress_new();
	auto_free(history) h = open_limited(s);
	assert_int_equal(history_reset(h, "web"), 0);
	faults.n_calls = 0;
	faults.first_bad = first_bad;
	faults.n_bad = n_bad;
	faults.error = error;
	faults.armed = true;
	for (uint64_t number = 0; number < 12; number++)
		live_a_second(h, p, number);
	for (uint64_t number = 12 + jump; number < 20 + jump; number++)
		live_a_second(h, p, number);
	faults.armed = false;
	assert_nothing_lost(s, p);

	for (uint64_t number = 90; number < 100; number++)
		live_a_second(h, p, number);
	assert_true(p->stored[90]);
	assert_nothing_lost(s, p);
	assert_tidy(s, h);
	assert_files(s, "profile-web", "slot-000[0-8]*", "");
	assert_files(s, "profile-web", "slot-0009[0-5]*", "");
	auto_close int fd = open_target(h, "web");
	g_autoptr(GArray) found = read_folder(fd);
	assert_false(ranges_find(found, (struct slot_range){4, 11}, NULL));
	munmap(p, sizeof(*p));
	return faults.n_calls;
}

static void each_write_sync_rename_and_unlink_fails_in_turn(void **state)
{
	unsigned n_calls = fail_and_recover(*state, 0, 0, 0);
	assert_true(n_calls > 80);
	for (unsigned call = 0; call < n_calls; call++) {
		fail_and_recover(*state, call, 1, call % 2 ? ENOSPC : EIO);
		fail_and_recover(*state, call, UINT_MAX / 2, EROFS);
	}
}

static void a_pack_is_on_the_disk_before_its_slots_go(void **state)
{
	auto_free(history) h = open_history(*state);
	add_range(h, "web", 0, 1, 0);
	g_autoptr(GString) log = faults.log = g_string_new(NULL);
	faults.n_bad = 0;
	faults.armed = true;
	pack_old(h, 1, 100);
	history_set_limits(h, NULL, LIMITS(.max_age_ns = 1));
	retain(h, 100);
	faults.armed = false;
	faults.log = NULL;
	assert_string_equal(log->str,
			    "write file; sync file; rename pack-00000-00001.profile; sync folder; "
			    "unlink slot-00000.profile; unlink slot-00001.profile; "
			    "sync file; rename last-slot-00001; sync folder; "
			    "unlink pack-00000-00001.profile; ");
}

static void assert_calls(GString *log, const char *expected)
{
	assert_string_equal(log->str, expected);
	g_string_truncate(log, 0);
}

static void a_number_is_reserved_before_its_use_and_given_back_after_the_sync(void **state)
{
	auto_free(history) h = open_history(*state);
	g_autoptr(GString) log = faults.log = g_string_new(NULL);
	faults.n_bad = 0;
	faults.armed = true;
	for (uint64_t number = 0; number <= 60; number++)
		assert_int_equal(history_reserve(h, "web", number), 0);
	assert_calls(log, "sync folder; rename reserved-slot-00090; sync folder; ");
	assert_int_equal(history_reserve(h, "web", 61), 0);
	assert_calls(log, "rename reserved-slot-00151; sync folder; ");

	add_range(h, "web", 61, 62, 0);
	assert_null(strstr(log->str, "sync"));
	g_string_truncate(log, 0);
	for (int i = 0; i < 2; i++) {
		g_autoptr(GArray) unsynced = history_take_unsynced(h);
		assert_int_equal(history_sync(h, unsynced), 0);
		assert_calls(log, i ? "" : "sync file; sync file; sync folder; ");
	}
	add_range(h, "web", 63, 63, 0);
	g_string_truncate(log, 0);
	assert_int_equal(history_close(h), 0);
	assert_calls(log, "sync file; sync folder; unlink reserved-slot-00151; sync folder; ");
	faults.armed = false;
	faults.log = NULL;
	restart(*state, &h);
	assert_int_equal(history_extent(h, "web").next_slot, 64);
}

static void numbers_stay_reserved_if_the_last_sync_fails(void **state)
{
	auto_free(history) h = open_history(*state);
	assert_int_equal(history_reserve(h, "web", 0) | add(h, "web", 0, 0, 0), 0);
	faults.n_calls = faults.first_bad = 0;
	faults.n_bad = 1;
	faults.error = EIO;
	faults.armed = true;
	int r = history_close(h);
	faults.armed = false;
	assert_int_equal(r, -EIO);
	restart(*state, &h);
	assert_int_equal(history_extent(h, "web").next_slot, 91);
}

static void a_full_disk_still_takes_a_pin(void **state)
{
	auto_free(history) h = open_history(*state);
	add_range(h, "web", 0, 9, 0);
	faults.n_calls = faults.first_bad = 0;
	faults.n_bad = 1;
	faults.error = ENOSPC;
	faults.armed = true;
	int r = pin(h, "web", 2, 4);
	faults.armed = false;
	assert_int_equal(r, 0);
	restart(*state, &h);
	history_set_limits(h, NULL, LIMITS(.max_age_ns = 1));
	retain(h, 100);
	assert_slots(h, "web", "2-4");
}

static int add_on_a_full_disk(struct history *h, uint64_t number)
{
	faults.n_calls = faults.first_bad = 0;
	faults.n_bad = 1;
	faults.error = ENOSPC;
	faults.armed = true;
	int r = add(h, "web", number, (int64_t)number, 0);
	faults.armed = false;
	return r;
}

static void on_a_full_disk_a_slot_replaces_the_oldest_only_at_the_floor(void **state)
{
	auto_free(history) h = open_history(*state);
	add_range(h, "web", 0, 9, 0);
	uint64_t bytes = history_extent(h, "web").disk_bytes;
	history_set_limits(h, NULL, LIMITS(.min_free_bytes = 1, .min_bytes = 2 * bytes));
	assert_int_equal(add_on_a_full_disk(h, 10), -ENOSPC);
	history_set_limits(h, NULL, LIMITS(.min_bytes = bytes));
	assert_int_equal(add_on_a_full_disk(h, 11), -ENOSPC);
	assert_slots(h, "web", "0-9");
	history_set_limits(h, NULL, LIMITS(.min_free_bytes = 1, .min_bytes = bytes));
	assert_int_equal(add_on_a_full_disk(h, 12), 0);
	assert_slots(h, "web", "1-9 12");

	faults.n_calls = 0;
	faults.first_bad = 1; /* After the sync of the root. */
	faults.armed = true;
	int r = history_reserve(h, "web", 13);
	faults.armed = false;
	assert_int_equal(r, 0);
	assert_slots(h, "web", "2-9 12");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(kills_at_random_moments_lose_nothing),
		scratch_test(a_reader_beside_a_busy_writer_misses_nothing),
		scratch_test(each_write_sync_rename_and_unlink_fails_in_turn),
		scratch_test(a_pack_is_on_the_disk_before_its_slots_go),
		scratch_test(a_number_is_reserved_before_its_use_and_given_back_after_the_sync),
		scratch_test(numbers_stay_reserved_if_the_last_sync_fails),
		scratch_test(a_full_disk_still_takes_a_pin),
		scratch_test(on_a_full_disk_a_slot_replaces_the_oldest_only_at_the_floor),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

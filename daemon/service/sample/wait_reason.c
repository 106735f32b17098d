#include "service/sample/wait_reason.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "arch/kernel_facts.h"
#include "store/slot/slot.h"

#define CALLS(...) ((const int[]){__VA_ARGS__, -1})
#define SYS_FUTEX_WAIT 455
#define MAX_TID (4 << 20)

static const struct {
	const int *calls;
	const char *reason;
	/* If set, the reason when the sleep is uninterruptible, as it is for files but not for
	 * sockets and pipes. */
	const char *if_uninterruptible;
} table[] = {
	{CALLS(SYS_nanosleep, SYS_clock_nanosleep, SYS_rt_sigsuspend, SYS_rt_sigtimedwait),
	 WAIT_REASON_SLEEP},
	{CALLS(SYS_futex, SYS_futex_waitv, SYS_FUTEX_WAIT, SYS_flock, SYS_fcntl, SYS_semop,
	       SYS_semtimedop),
	 WAIT_REASON_LOCK},
	{CALLS(SYS_ppoll, SYS_pselect6, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_io_uring_enter,
	       SYS_accept, SYS_accept4, SYS_connect, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg,
	       SYS_sendto, SYS_sendmsg, SYS_sendmmsg, SYS_msgrcv, SYS_msgsnd, SYS_mq_timedreceive,
	       SYS_mq_timedsend),
	 WAIT_REASON_POLL},
	{CALLS(SYS_read, SYS_readv, SYS_write, SYS_writev, SYS_preadv2, SYS_pwritev2, SYS_sendfile,
	       SYS_splice, SYS_tee, SYS_openat, SYS_openat2, SYS_close),
	 WAIT_REASON_POLL, WAIT_REASON_DISK},
	{CALLS(SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev, SYS_fsync, SYS_fdatasync,
	       SYS_sync, SYS_syncfs, SYS_msync, SYS_sync_file_range, SYS_fallocate, SYS_truncate,
	       SYS_ftruncate, SYS_copy_file_range, SYS_fstat, SYS_newfstatat, SYS_statx,
	       SYS_getdents64, SYS_renameat, SYS_renameat2, SYS_unlinkat, SYS_mkdirat,
	       SYS_io_getevents, SYS_io_pgetevents),
	 WAIT_REASON_DISK},
	{CALLS(SYS_wait4, SYS_waitid, SYS_clone, SYS_clone3), WAIT_REASON_CHILD},
	/* These calls block on the lock of the process's address space. */
	{CALLS(SYS_mmap, SYS_munmap, SYS_mprotect, SYS_mremap, SYS_madvise, SYS_brk),
	 WAIT_REASON_LOCK},
};

/* Returns whether the call is a poll or select on no descriptors, which is how some programs
 * sleep. */
static bool polls_nothing(const struct wait_info *w, int call)
{
	return (call == SYS_pselect6 || call == SYS_ppoll) &&
	       (uint32_t)w->arguments[call == SYS_ppoll] == 0;
}

/* Returns whether the thread is joining another. The kernel wakes a joiner through a futex that is
 * not private and that holds the id of the exiting thread. Process-shared locks use the same
 * operation, but expect values below 4. */
static bool joins_thread(const struct wait_info *w)
{
	uint32_t operation = (uint32_t)w->arguments[1] & ~(uint32_t)FUTEX_CLOCK_REALTIME;
	uint32_t expected = (uint32_t)w->arguments[2];
	return w->system_call == SYS_futex && operation == FUTEX_WAIT_BITSET && expected > 3 &&
	       expected <= MAX_TID;
}

const char *wait_reason(const struct wait_info *wait, bool is_global_lock)
{
	bool in_call = wait->system_call >= 0;
	if (!in_call && !(wait->flags & (WAIT_IN_KERNEL_THREAD | WAIT_STOPPED)))
		return WAIT_REASON_PAGE_FAULT;
	/* io_uring flags every wait as an I/O wait while it has requests in flight. */
	if ((wait->flags & WAIT_FOR_IO) && wait->system_call != SYS_io_uring_enter)
		return WAIT_REASON_DISK;
	if (wait->flags & (WAIT_IN_KERNEL_THREAD | WAIT_STOPPED))
		return WAIT_REASON_OTHER;
	int common_call = arch_common_system_call(wait->system_call);
	if (polls_nothing(wait, common_call))
		return WAIT_REASON_SLEEP;
	if (wait->system_call == SYS_futex && is_global_lock)
		return WAIT_REASON_GIL;
	if (joins_thread(wait))
		return WAIT_REASON_CHILD;

	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		for (const int *call = table[i].calls; *call >= 0; call++)
			if (*call == common_call)
				return (wait->flags & WAIT_UNINTERRUPTIBLE) &&
						       table[i].if_uninterruptible
					       ? table[i].if_uninterruptible
					       : table[i].reason;
	return WAIT_REASON_OTHER;
}

const char *wait_reason_of_futex(enum futex_use use)
{
	static const char *const reasons[] = {
		[FUTEX_TO_LOCK] = WAIT_REASON_LOCK,
		[FUTEX_TO_SLEEP] = WAIT_REASON_SLEEP,
		[FUTEX_TO_JOIN] = WAIT_REASON_CHILD,
		[FUTEX_FOR_GLOBAL_LOCK] = WAIT_REASON_GIL,
	};
	return reasons[use];
}

void wait_reason_undo_restart(struct wait_info *wait, const uint64_t *kernel_frames,
			      uint32_t n_frames, struct kernel_names *names)
{
	if (wait->system_call != SYS_restart_syscall)
		return;
	/* Only sleeps, futex waits and polls are restarted this way. A sleep may leave no frame of
	 * its own, so it is the default. */
	wait->system_call = SYS_nanosleep;
	for (uint32_t i = 0; i < n_frames; i++) {
		const char *name = kernel_names_find(names, kernel_frames[i])->name ?: "";
		if (strstr(name, "futex"))
			wait->system_call = SYS_futex;
		else if (strstr(name, "poll"))
			wait->system_call = SYS_ppoll;
	}
}

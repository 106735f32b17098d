#include "query/query_sandbox.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/os/sandbox.h"

#define MAX_CPU_SECONDS 600

/* Every right of Landlock's first version. */
#define ALL_FILE_ACCESS ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1)

/* The sanitizers map terabytes, and their leak check reads /proc and traces its own process. */
#ifdef PROFD_SANITIZE
#define SANITIZED 1
#else
#define SANITIZED 0
#endif

static int allow_reading(int ruleset_fd, int fd)
{
	struct stat st;
	if (fstat(fd, &st) < 0)
		return -errno;
	if (!S_ISDIR(st.st_mode))
		return 0; /* A file is read through its descriptor. */
	struct landlock_path_beneath_attr rule = {
		.allowed_access = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
		.parent_fd = fd,
	};
	if (syscall(SYS_landlock_add_rule, ruleset_fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
		return -errno;
	return 0;
}

static int confine_files(int first_fd, int n_fds)
{
	struct landlock_ruleset_attr attr = {.handled_access_fs = ALL_FILE_ACCESS};
	auto_close int ruleset_fd =
		(int)syscall(SYS_landlock_create_ruleset, &attr, sizeof(attr), 0);
	/* EPERM is how a container's system call filter says that it does not know Landlock. */
	if (ruleset_fd < 0)
		return errno == ENOSYS || errno == EOPNOTSUPP || errno == EPERM ? 0 : -errno;

	int r = 0;
	if (SANITIZED) {
		auto_close int proc_fd = open("/proc", O_PATH | O_CLOEXEC);
		r = allow_reading(ruleset_fd, proc_fd);
	}
	for (int i = 0; i < n_fds && r == 0; i++)
		r = allow_reading(ruleset_fd, first_fd + i);
	if (r == 0 && syscall(SYS_landlock_restrict_self, ruleset_fd, 0) < 0)
		return -errno;
	return r;
}

/* The system calls that are allowed with any arguments. Calls without a rule fail with EPERM. None
 * of these opens a file for writing or creates a socket or a process. */
static const int allowed_calls[] = {
	SCMP_SYS(read),         SCMP_SYS(pread64),
	SCMP_SYS(write),        SCMP_SYS(writev),
	SCMP_SYS(lseek),        SCMP_SYS(close),
	SCMP_SYS(fcntl),        SCMP_SYS(dup),
	SCMP_SYS(fstat),        SCMP_SYS(newfstatat),
	SCMP_SYS(statx),        SCMP_SYS(getdents64),
	SCMP_SYS(mmap),         SCMP_SYS(munmap),
	SCMP_SYS(mremap),       SCMP_SYS(mprotect),
	SCMP_SYS(madvise),      SCMP_SYS(brk),
	SCMP_SYS(futex),        SCMP_SYS(getrandom),
	SCMP_SYS(sysinfo),      SCMP_SYS(clock_gettime),
	SCMP_SYS(gettimeofday), SCMP_SYS(setitimer),
	SCMP_SYS(getpid),       SCMP_SYS(gettid),
	SCMP_SYS(getpeername),  SCMP_SYS(poll),
	SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigprocmask),
	SCMP_SYS(rt_sigreturn), SCMP_SYS(exit),
	SCMP_SYS(exit_group),   SCMP_SYS(restart_syscall),
};

static int add_call_rules(scmp_filter_ctx filter)
{
	int r = seccomp_rule_add(
		filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
		SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY));
	if (r == 0) /* For abort(). */
		r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1,
				     SCMP_A0(SCMP_CMP_EQ, getpid()));
	for (size_t i = 0; i < G_N_ELEMENTS(allowed_calls) && r == 0; i++)
		r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0);
	return r;
}

static int add_sanitizer_rules(scmp_filter_ctx filter)
{
	static const int calls[] = {
		SCMP_SYS(open),  SCMP_SYS(clone),       SCMP_SYS(ptrace),      SCMP_SYS(prctl),
		SCMP_SYS(wait4), SCMP_SYS(sched_yield), SCMP_SYS(sigaltstack), SCMP_SYS(getppid),
		SCMP_SYS(stat),  SCMP_SYS(getdents),    SCMP_SYS(readlink),    SCMP_SYS(pipe2),
	};
	int r = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(calls) && r == 0; i++)
		r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0);
	return r;
}

static int confine_calls(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	if (!filter)
		return -ENOMEM;
	int r = add_call_rules(filter);
	if (r == 0 && SANITIZED)
		r = add_sanitizer_rules(filter);
	if (r == 0)
		r = seccomp_load(filter);
	seccomp_release(filter);
	return r;
}

int confine(int first_fd, int n_fds)
{
	int r = SANITIZED ? 0 : sandbox_limit(RLIMIT_DATA, CONFINE_MEMORY_BYTES);
	if (r == 0)
		r = sandbox_limit(RLIMIT_CPU, MAX_CPU_SECONDS);
	if (r == 0)
		r = sandbox_limit(RLIMIT_CORE, 0);
	if (r == 0)
		r = confine_files(first_fd, n_fds);
	return r < 0 ? r : confine_calls();
}

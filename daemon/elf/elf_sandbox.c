#include "elf/elf_sandbox.h"

#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/os/file.h"
#include "base/os/sandbox.h"

static const int allowed_calls[] = {
	SCMP_SYS(read),          SCMP_SYS(pread64),
	SCMP_SYS(write),         SCMP_SYS(writev),
	SCMP_SYS(lseek),         SCMP_SYS(fstat),
	SCMP_SYS(close),         SCMP_SYS(brk),
	SCMP_SYS(mmap),          SCMP_SYS(mremap),
	SCMP_SYS(munmap),        SCMP_SYS(mprotect),
	SCMP_SYS(madvise),       SCMP_SYS(futex),
	SCMP_SYS(sysinfo),       SCMP_SYS(getrandom),
	SCMP_SYS(getpid),        SCMP_SYS(gettid),
	SCMP_SYS(clock_gettime), SCMP_SYS(rt_sigprocmask),
	SCMP_SYS(rt_sigreturn),  SCMP_SYS(sigaltstack),
	SCMP_SYS(exit_group),    SCMP_SYS(restart_syscall),
};

/* Makes this process the OOM killer's first choice when the host or our cgroup runs out of
 * memory. */
static void volunteer_for_oom_kill(void)
{
	auto_close int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	if (fd >= 0)
		file_write_all(fd, "1000", 4);
}

static int filter_calls(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	if (!filter)
		return -ENOMEM;
	int r = 0;
	for (size_t i = 0; r == 0 && i < G_N_ELEMENTS(allowed_calls); i++)
		r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0);
	/* glibc implements fstat() as newfstatat() with AT_EMPTY_PATH. */
	if (r == 0)
		r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(newfstatat), 1,
				     SCMP_A3(SCMP_CMP_EQ, AT_EMPTY_PATH, 0));
	if (r == 0)
		r = seccomp_load(filter);
	seccomp_release(filter);
	return r;
}

int confine(uint64_t max_memory_bytes, uint64_t max_cpu_s, uint64_t max_output_bytes)
{
#ifdef PROFD_SANITIZE
	max_memory_bytes = RLIM_INFINITY; /* The sanitizer's shadow memory counts as data. */
#endif
	const struct {
		int resource;
		uint64_t value;
	} limits[] = {
		/* Unlike RLIMIT_AS this leaves out the input files, which are mapped read-only. */
		{RLIMIT_DATA, max_memory_bytes},
		{RLIMIT_CPU, max_cpu_s},
		{RLIMIT_FSIZE, max_output_bytes},
		{RLIMIT_CORE, 0},
	};
	volunteer_for_oom_kill();
	signal(SIGXFSZ, SIG_IGN);
	int r = sandbox_drop_privileges();
	for (size_t i = 0; r == 0 && i < G_N_ELEMENTS(limits); i++)
		r = sandbox_limit(limits[i].resource, limits[i].value);
	return r < 0 ? r : filter_calls();
}

#include "track/elf_client/elf_helper.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "track/elf_client/elf_memo.h"
#include "track/elf_client/elf_memory.h"
#include "track/files/foreign.h"
#include "track/files/stall.h"
#include "track/files/trouble.h"

#define MAX_ANSWER_BYTES 4096
#define ANSWER_LIFETIME_S (24 * 3600)

/* profd-elf limits its own CPU time far more tightly. This limit on elapsed time catches a helper
 * that reads from a very slow mount. It must be long enough for one that gets little CPU on a busy
 * host. */
#define TIME_LIMIT_NS (900 * NSEC_PER_SEC)
/* The exit status of a program whose libraries the dynamic linker cannot load. */
#define LINKER_FAILED 127

struct elf_helper elf_helper_make(const char *job, int input_fd, size_t max_output_bytes)
{
	return (struct elf_helper){
		.program = ELF_PROGRAM,
		.job = job,
		.input_fd = input_fd,
		.debug_fd = -1,
		.alt_fd = -1,
		.package_fd = -1,
		.bundle_fd = -1,
		.max_output_bytes = max_output_bytes,
	};
}

bool elf_helper_is_cancelled(const struct elf_options *options)
{
	return poll(&(struct pollfd){.fd = options->cancel_fd, .events = POLLIN}, 1, 0) > 0;
}

/* The helper's inputs that are files of profiled programs, and so may be on a stalled mount. */
struct inputs {
	int fds[4];
	size_t n_fds;
};

static struct inputs foreign_inputs(const struct elf_helper *helper)
{
	struct inputs inputs = {0};
	const int all[] = {helper->input_fd, helper->debug_fd, helper->alt_fd, helper->package_fd};
	for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
		if (foreign_is(all[i]))
			inputs.fds[inputs.n_fds++] = all[i];
	return inputs;
}

static bool is_barred(const struct inputs *inputs)
{
	if (!inputs->n_fds || !stall_any())
		return false;
	struct stall_place place = stall_place_of_files(inputs->fds, inputs->n_fds);
	return stall_bars(&place);
}

static uint64_t timeval_ns(struct timeval t)
{
	return t.tv_sec * NSEC_PER_SEC + t.tv_usec * 1000;
}

static int reap(pid_t pid, int cancel_fd, const struct inputs *inputs, uint64_t *cpu_ns)
{
	auto_close int pid_fd = (int)syscall(SYS_pidfd_open, pid, 0);
	int r = pid_fd < 0 ? -errno
			   : stall_await(&(struct stall_wait){pid, pid_fd, cancel_fd,
							      inputs->n_fds > 0, TIME_LIMIT_NS});
	if (r == -ETIMEDOUT) {
		struct stall_place place = stall_place_of_files(inputs->fds, inputs->n_fds);
		stall_kill(&place, pid);
	} else if (r < 0) {
		stall_kill(NULL, pid);
	}
	if (r < 0)
		return r;
	int status;
	struct rusage usage;
	if (TEMP_FAILURE_RETRY(wait4(pid, &status, 0, &usage)) < 0)
		return -errno;
	if (cpu_ns)
		*cpu_ns += timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
	if (WIFEXITED(status) && WEXITSTATUS(status) == LINKER_FAILED)
		return -ELIBACC;
	/* SIGBUS means that a page of a mapped file could not be read. */
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS)
		return -EIO;
	/* Callers give up on -ECANCELED, so a helper that exits with that code is treated as
	 * crashed. */
	return WIFEXITED(status) && WEXITSTATUS(status) != ECANCELED ? -WEXITSTATUS(status)
								     : -EFAULT;
}

static int run_within(const struct elf_options *options, const struct elf_helper *helper,
		      int output_fd, enum elf_share size)
{
	int r = elf_memory_take(size, options->cancel_fd);
	if (r < 0)
		return r;
	g_autofree char *max_bytes = g_strdup_printf("%zu", helper->max_output_bytes);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_strv_builder_add_many(words, helper->program, helper->job, max_bytes, NULL);
	if (helper->arguments)
		g_strv_builder_addv(words, (const char **)helper->arguments);
	g_auto(GStrv) argv = g_strv_builder_end(words);
	g_autofree char *memory = g_strdup_printf(
		"%s=%" PRIu64, size == ELF_SHARE_SMALL ? ELF_FIRST_MEMORY : ELF_MEMORY,
		elf_memory_share_bytes(size));

	const int fds[ELF_N_FDS] = {
		[ELF_FD_INPUT] = helper->input_fd,
		[ELF_FD_OUTPUT] = output_fd,
		/* Discard stderr unless debugging: a compromised helper must not write to the
		 * daemon's log. */
		[ELF_FD_ERRORS] = g_getenv("PROFD_DEBUG") ? STDERR_FILENO : -1,
		[ELF_FD_DEBUG] = helper->debug_fd,
		[ELF_FD_ALT] = helper->alt_fd,
		[ELF_FD_PACKAGE] = helper->package_fd,
		[ELF_FD_BUNDLE] = helper->bundle_fd,
	};
	struct inputs inputs = foreign_inputs(helper);
	pid_t pid;
	if (is_barred(&inputs))
		r = -ETIMEDOUT;
	else if ((r = spawn_program_with(memory, (const char *const *)argv, fds, ELF_N_FDS,
					 options->run_as, &pid)) == 0)
		r = reap(pid, options->cancel_fd, &inputs, helper->cpu_ns);
	elf_memory_give_back(size);
	return r;
}

int elf_helper_run(const struct elf_options *options, const struct elf_helper *helper,
		   int output_fd)
{
	int r = run_within(options, helper, output_fd, ELF_SHARE_SMALL);
	if (r == -ELF_WANTS_MORE_MEMORY) {
		if (ftruncate(output_fd, 0) < 0 || lseek(output_fd, 0, SEEK_SET) < 0)
			return -errno;
		r = run_within(options, helper, output_fd, ELF_SHARE_LARGE);
	}
	/* A debuginfod server's errors say nothing about local files, so they are not noted as
	 * trouble. */
	return g_str_equal(helper->program, ELF_FETCH_PROGRAM) ? r : trouble_note(r);
}

int elf_helper_read(const struct elf_options *options, const struct elf_helper *helper,
		    GBytes **ret)
{
	auto_close int fd = memfd_create(helper->program, MFD_CLOEXEC);
	if (fd < 0)
		return trouble_note(-errno);
	int r = elf_helper_run(options, helper, fd);
	if (r < 0)
		return r;
	/* The helper has exited and could not start other processes, so the output cannot change
	 * any more. */
	g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(fd, FALSE, NULL);
	if (!map)
		return -ENOMEM;
	if (g_mapped_file_get_length(map) > helper->max_output_bytes)
		return -EFBIG;
	*ret = g_mapped_file_get_bytes(map);
	return 0;
}

int elf_helper_ask(const struct elf_options *options, const char *job, int fd,
		   const struct foreign_info *info, GBytes **ret)
{
	g_autofree char *file_key = info ? elf_memo_key_of(info) : elf_memo_file_key(fd);
	if (g_str_equal(file_key, ELF_MEMO_NO_FILE))
		return trouble_peek() ?: -EBADF;
	g_autofree char *key = g_strjoin(" ", job, file_key, NULL);
	g_autoptr(GBytes) answer = elf_memo_get(key);
	if (!answer) {
		struct elf_helper helper = elf_helper_make(job, fd, MAX_ANSWER_BYTES);
		int r = elf_helper_read(options, &helper, &answer);
		/* If a container writes to a file of its image, overlayfs puts a copy in its place.
		 * So cache the answer only if the file is still the same. */
		g_autofree char *key_now = trouble_is(r) ? NULL : elf_memo_file_key(fd);
		if ((r == 0 || elf_helper_blames_input(r)) && g_strcmp0(file_key, key_now) == 0)
			elf_memo_put(key, answer, ANSWER_LIFETIME_S);
		if (r < 0)
			return r;
	}
	if (g_bytes_get_size(answer) == 0)
		return -ENOEXEC;
	*ret = g_steal_pointer(&answer);
	return 0;
}

bool elf_helper_blames_input(int error)
{
	return error == -ENOEXEC || error == -ENODATA || error == -EBADMSG || error == -EFBIG ||
	       error == -EFAULT || error == -ETIME;
}

const char *elf_helper_error(int error)
{
	switch (-error) {
	case EFAULT:
		return ELF_PROGRAM " crashed, or used too much memory or CPU time";
	case ELIBACC:
		return ELF_PROGRAM " lacks a shared library; ldd shows which";
	case ETIME:
		return "it took too long";
	case ETIMEDOUT:
		return "its file system does not answer";
	case ECHILD:
		return "profd-files cannot be run";
	case ENOEXEC:
		return "it is not an ELF file";
	default:
		return g_strerror(-error);
	}
}

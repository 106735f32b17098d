#include "tracee.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "arch_step.h"
#include "elf/file/elf_file.h"
#include "elf/names/symbol_file.h"
#include "elf/unwind/extract.h"
#include "store/symbols/symbols_format.h"
#include "store/unwind_file.h"
#include "tests/unit/unit.h"

#define PAGE 4096
#define CPU_NS_BETWEEN_STOPS 200000

struct mapping {
	uint64_t start, end, offset;
	char path[256];
	Elf *elf;
	int fd;
	GBytes *table;
	struct symbols *symbols;
};

struct unwind_memory {
	pid_t tid;
	uint64_t page; /* The address of `bytes`, or 0. */
	uint8_t bytes[PAGE];
};

static bool read_remote(pid_t tid, uint64_t address, void *to, size_t size)
{
	struct iovec local = {to, size}, remote = {(void *)address, size};
	return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

UNWIND_INLINE bool unwind_read(struct unwind_memory *memory, __u64 address, __u64 *ret)
{
	uint64_t page = address - address % PAGE;
	if (!page || address % 8)
		return false;
	if (page != memory->page && !read_remote(memory->tid, page, memory->bytes, PAGE))
		return false;
	memory->page = page;
	memcpy(ret, memory->bytes + address % PAGE, 8);
	return true;
}

UNWIND_INLINE const union unwind_cell *unwind_cell(const void *cells, __u32 index)
{
	return g_bytes_get_region((GBytes *)cells, sizeof(union unwind_cell),
				  index * sizeof(union unwind_cell), 1);
}

void tracee_build(const char *dir, const char *command)
{
	g_setenv("SOURCES", TESTS_DIR "/workloads/stacks", true);
	const char *argv[] = {"/bin/sh", "-ec", command, NULL};
	int status = -1;
	g_spawn_sync(dir, (char **)argv, NULL, 0, NULL, NULL, NULL, NULL, &status, NULL);
	assert_int_equal(status, 0);
}

void tracee_need(const char *program)
{
	g_autofree char *path = g_find_program_in_path(program);
	if (path)
		return;
	print_message("Skipped: %s is not installed.\n", program);
	skip();
}

static void clear_mapping(void *data)
{
	struct mapping *m = data;
	symbols_free(m->symbols);
	g_bytes_unref(m->table);
	elf_end(m->elf);
	close_fd(&m->fd);
}

struct tracee *tracee_start(const char *dir, const char *command)
{
	g_auto(GStrv) argv = NULL;
	int status;
	assert_true(g_shell_parse_argv(command, NULL, &argv, NULL));
	pid_t pid = fork();
	if (pid == 0) {
		if (chdir(dir) == 0 && setpgid(0, 0) == 0 && ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
			execvp(argv[0], argv);
		_exit(127);
	}
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_true(WIFSTOPPED(status));
	ptrace(PTRACE_SETOPTIONS, pid, 0,
	       PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEVFORK);

	struct tracee *t = g_new(struct tracee, 1);
	*t = (struct tracee){pid, g_array_new(false, false, sizeof(struct mapping))};
	g_array_set_clear_func(t->mappings, clear_mapping);
	return t;
}

void tracee_free(struct tracee *t)
{
	if (waitpid(-t->pid, NULL, __WALL | WNOHANG) >= 0)
		kill(-t->pid, SIGKILL);
	while (waitpid(-t->pid, NULL, __WALL) > 0)
		continue;
	g_array_unref(t->mappings);
	g_free(t);
}

struct user_regs_struct tracee_registers(pid_t tid)
{
	struct user_regs_struct r = {0};
	ptrace(PTRACE_GETREGS, tid, 0, &r);
	return r;
}

uint64_t tracee_word(pid_t tid, uint64_t address)
{
	return ptrace(PTRACE_PEEKDATA, tid, address, 0);
}

static int open_object(pid_t pid, const struct mapping *m)
{
	if (strcmp(m->path, "[vdso]") != 0)
		return open(m->path, O_RDONLY | O_CLOEXEC);
	size_t size = m->end - m->start;
	g_autofree void *bytes = g_malloc(size);
	int fd = memfd_create("vdso", MFD_CLOEXEC);
	assert_true(read_remote(pid, m->start, bytes, size));
	assert_int_equal(write(fd, bytes, size), size);
	return fd;
}

static void load_mapping(pid_t pid, struct mapping *m)
{
	elf_version(EV_CURRENT);
	m->fd = open_object(pid, m);
	if (m->fd < 0)
		return; /* Made at run time. */
	g_autofree char *debug_path = g_strconcat(m->path, ".debug", NULL);
	auto_close int debug_fd = open(debug_path, O_RDONLY | O_CLOEXEC);
	g_autoptr(Elf) debug = elf_file_open(debug_fd);
	m->elf = elf_file_open(m->fd);
	assert_int_equal(unwind_extract(m->elf, debug, &m->table), 0);
	assert_int_equal(
		unwind_file_validate(g_bytes_get_data(m->table, NULL), g_bytes_get_size(m->table)),
		0);
}

/* The executable mapping that holds `pc`, or NULL. */
static struct mapping *find_mapping(struct tracee *t, uint64_t pc)
{
	for (size_t i = 0; i < t->mappings->len; i++) {
		struct mapping *m = &g_array_index(t->mappings, struct mapping, i);
		if (pc >= m->start && pc < m->end)
			return m;
	}
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", t->pid), *text = NULL;
	if (!g_file_get_contents(path, &text, NULL, NULL))
		return NULL;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		struct mapping m = {0};
		char mode[5] = "";
		sscanf(line, "%lx-%lx %4s %lx %*s %*s %255s", &m.start, &m.end, mode, &m.offset,
		       m.path);
		if (mode[2] == 'x' && pc >= m.start && pc < m.end) {
			load_mapping(t->pid, &m);
			g_array_append_val(t->mappings, m);
			return &g_array_index(t->mappings, struct mapping, t->mappings->len - 1);
		}
	}
	return NULL;
}

void tracee_walk(struct tracee *t, pid_t tid, struct walk *ret)
{
	struct user_regs_struct r = tracee_registers(tid);
	struct unwind_state s = {
		.pc = r.rip,
		.registers = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
			      r.r10, r.r11, r.r12, r.r13, r.r14, r.r15},
		.known = UNWIND_ALL_KNOWN,
	};
	struct unwind_memory memory = {.tid = tid};
	enum unwind_result result = STEP_DONE;
	const struct mapping *m;
	ret->n_frames = 0;
	while (result == STEP_DONE && ret->n_frames < WALK_MAX_FRAMES &&
	       (m = find_mapping(t, s.pc))) {
		ret->sps[ret->n_frames] = s.registers[UNWIND_SP];
		ret->pcs[ret->n_frames++] = s.pc;
		uint64_t offset = s.pc - m->start + m->offset;
		result = unwind_step(&s, &memory,
				     m->table ? unwind_find_rule(m->table, 0, offset) : NULL);
	}
	ret->whole = result == STEP_ROOT;
}

char *tracee_fold(struct tracee *t, const struct walk *walk)
{
	GString *folded = g_string_new(walk->whole ? "" : "[truncated];");
	for (size_t i = walk->n_frames; i-- > 0;) {
		struct mapping *m = find_mapping(t, walk->pcs[i]);
		if (m->elf && !m->symbols) {
			auto_close int fd = memfd_create("symbols", MFD_CLOEXEC);
			assert_int_equal(names_from_object(m->elf, -1, m->path, "", fd), 0);
			assert_int_equal(symbols_open_fd(fd, &m->symbols), 0);
		}
		struct symbols_location at = {.n_frames = 1, .frames[0].name = ""};
		if (m->symbols)
			symbols_lookup(m->symbols, walk->pcs[i] - m->start + m->offset, &at);
		for (size_t n = 0; n < at.n_frames; n++)
			g_string_append_printf(folded, "%s;",
					       *at.frames[n].name ? at.frames[n].name : "?");
	}
	return g_string_free(g_string_truncate(folded, folded->len - 1), false);
}

void tracee_describe(struct tracee *t, const char *title, const struct walk *walk, GString *out)
{
	g_autofree char *folded = tracee_fold(t, walk);
	g_string_append_printf(out, "%s: %s\n", title, folded);
	for (size_t i = 0; i < MIN(walk->n_frames, 3); i++) {
		const struct mapping *m = find_mapping(t, walk->pcs[i]);
		g_string_append_printf(out, "    %s+%#lx\n", m->path,
				       walk->pcs[i] - m->start + m->offset);
	}
}

static uint64_t cpu_time_ns(pid_t pid)
{
	clockid_t clock;
	struct timespec now = {0};
	assert_int_equal(clock_getcpuclockid(pid, &clock), 0);
	clock_gettime(clock, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

void tracee_sample(struct tracee *t, size_t n_stops,
		   void (*visit)(struct tracee *t, pid_t tid, void *data), void *data)
{
	/* A signal that programs ignore. */
	const int probe = SIGWINCH;
	g_autoptr(GArray) threads = g_array_new(false, false, sizeof(pid_t));
	g_array_append_val(threads, t->pid);
	ptrace(PTRACE_CONT, t->pid, 0, 0);
	uint64_t due_ns = 0;
	for (size_t turn = 0; n_stops;) {
		int status;
		pid_t tid = waitpid(-t->pid, &status, __WALL | WNOHANG);
		assert_true(tid >= 0);
		if (tid == 0) {
			g_usleep(50);
			uint64_t used_ns = cpu_time_ns(t->pid);
			if (used_ns < due_ns)
				continue;
			due_ns = used_ns + CPU_NS_BETWEEN_STOPS;
			/* Every other turn is the main thread's, which does most of the work. */
			size_t index = turn % 2 ? turn / 2 % threads->len : 0;
			tgkill(t->pid, g_array_index(threads, pid_t, index), probe);
			turn++;
		} else if (WIFSTOPPED(status)) {
			int number = WSTOPSIG(status);
			if (number == SIGSTOP)
				g_array_append_val(threads, tid);
			if (number == probe) {
				visit(t, tid, data);
				n_stops--;
			}
			bool ours = number == probe || number == SIGSTOP || number == SIGTRAP;
			ptrace(PTRACE_CONT, tid, 0, ours ? 0 : number);
		}
	}
}

GStrv tracee_step(struct tracee *t)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	ptrace(PTRACE_CONT, t->pid, 0, 0);
	for (pid_t stepped = 0;;) {
		int status;
		pid_t tid = waitpid(-t->pid, &status, __WALL);
		assert_true(tid > 0 && WIFSTOPPED(status));
		siginfo_t info = {0};
		ptrace(PTRACE_GETSIGINFO, tid, 0, &info);
		int number = WSTOPSIG(status);
		if (number == SIGTRAP && info.si_code == SI_KERNEL) {
			if (stepped)
				break;
			stepped = tid;
		}
		if (tid == stepped && number == SIGTRAP) {
			struct walk walk;
			tracee_walk(t, tid, &walk);
			g_hash_table_add(seen, tracee_fold(t, &walk));
		}
		ptrace(tid == stepped ? PTRACE_SINGLESTEP : PTRACE_CONT, tid, 0,
		       number == SIGSTOP || number == SIGTRAP ? 0 : number);
	}
	g_autofree GStrv walks = (GStrv)g_hash_table_get_keys_as_array(seen, NULL);
	return g_strdupv(walks);
}

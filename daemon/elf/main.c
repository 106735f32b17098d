/* profd-elf does one job on one ELF file and exits. The file may be hostile, so the job runs in a
 * sandbox. track/elf_client/elf_protocol.h lists the jobs. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <zlib.h>

#include "arch/code_analysis.h"
#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/os/file.h"
#include "elf/elf_sandbox.h"
#include "elf/file/elf_file.h"
#include "elf/names/symbol_file.h"
#include "elf/source_map.h"
#include "elf/static_probes.h"
#include "elf/unwind/extract.h"
#include "runtime/examiner.h"
#include "track/calls/call_site.h"
#include "track/elf_client/elf_protocol.h"

#define DEFAULT_MEMORY_BYTES (UINT64_C(3) << 30)
/* At this nice value a job gets a fifth of a core that it shares with one busy program. At nice 19
 * it would get a seventieth. */
#define BACKGROUND_NICE 6

static bool is_first_try;

#ifndef PROFD_SANITIZE
/* The functions below replace glibc's allocator entry points, in order to notice when memory runs
 * out.
 *
 * A job is first tried with a small memory limit (see track/elf_client/elf_memory.h). Checking the
 * libraries' results would not reveal that the limit was hit: libelf and libdw treat a failed
 * allocation as missing data and carry on, so the job would succeed with a poorer result. On the
 * first try, a failed allocation therefore exits with ELF_WANTS_MORE_MEMORY, and the daemon runs
 * the job again with the large limit. On that second try, allocations fail as usual. */
void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t n, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *old, size_t size) __asm__("__libc_realloc");
void *glibc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static void *checked(void *memory, size_t size)
{
	if (!memory && size && is_first_try)
		_exit(ELF_WANTS_MORE_MEMORY);
	return memory;
}

void *malloc(size_t size)
{
	return checked(glibc_malloc(size), size);
}

void *calloc(size_t nmemb, size_t size)
{
	return checked(glibc_calloc(nmemb, size), size);
}

void *realloc(void *ptr, size_t size)
{
	return checked(glibc_realloc(ptr, size), size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	*memptr = checked(glibc_memalign(alignment, size), size);
	return *memptr || !size ? 0 : ENOMEM;
}
#endif

static int put_bytes(const void *data, size_t size)
{
	return file_write_all(ELF_FD_OUTPUT, data, size);
}

static int run_links(Elf *input, char **arguments)
{
	struct symbols_links links;
	elf_file_links(input, &links);
	g_autoptr(GByteArray) out = g_byte_array_new();
	symbols_links_encode(&links, out);
	return put_bytes(out->data, out->len);
}

static int run_crc(Elf *input, char **arguments)
{
	size_t size;
	const void *data = elf_rawfile(input, &size);
	if (!data)
		return -EIO;
	uint32_t crc = htole32((uint32_t)crc32_z(0, data, size));
	return put_bytes(&crc, sizeof(crc));
}

static int run_runtime(Elf *input, char **arguments)
{
	for (uint64_t number = 0; number < MAX_RUNTIMES; number++) {
		const struct examiner *e = examiners[number];
		g_autofree void *facts = e ? g_malloc0(e->facts_size) : NULL;
		if (e && e->examine(input, facts))
			return put_bytes(&(uint64_t){htole64(number)}, sizeof(number))
				       ?: put_bytes(facts, e->facts_size);
	}
	return 0;
}

static int run_call_sites(Elf *input, char **arguments)
{
	g_autoptr(GArray) sites = call_sites_place(input, arguments[0]);
	return put_bytes(sites->data, sites->len * sizeof(struct call_site));
}

static int run_static_probes(Elf *input, char **arguments)
{
	g_autoptr(GArray) sites = static_probes_find(input, arguments[0], arguments[1]);
	return put_bytes(sites->data, sites->len * sizeof(struct static_probe));
}

static int run_unwind(Elf *input, char **arguments)
{
	g_autoptr(Elf) debug = elf_file_open(ELF_FD_DEBUG);
	G_GNUC_UNUSED g_autoptr(GPtrArray) inflated = elf_file_inflate_zstd(debug, ".debug_frame");
	g_autoptr(GBytes) table = NULL;
	int r = unwind_extract(input, debug, &table);
	return r < 0 ? r : put_bytes(g_bytes_get_data(table, NULL), g_bytes_get_size(table));
}

static int run_symbols(Elf *input, char **arguments)
{
	return names_from_object(input, ELF_FD_INPUT, arguments[0], arguments[1], ELF_FD_OUTPUT);
}

static int add_debug_data(bool with_dwarf)
{
	auto_free(symbols) saved = NULL;
	int r = symbols_open_fd(ELF_FD_INPUT, &saved);
	if (r < 0)
		return r;
	g_autoptr(Elf) debug = elf_file_open(ELF_FD_DEBUG);
	g_autoptr(Elf) alt = elf_file_open(ELF_FD_ALT);
	g_autoptr(Elf) package = elf_file_open(ELF_FD_PACKAGE);
	g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(ELF_FD_BUNDLE, FALSE, NULL);
	g_autoptr(GBytes) bundle = map ? g_mapped_file_get_bytes(map) : g_bytes_new(NULL, 0);
	auto_free(split_files) split = split_files_new(package, cursor_of_bytes(bundle));
	struct debug_files files = {debug, alt, split};
	return debug ? names_from_debug(saved, &files, with_dwarf, ELF_FD_OUTPUT) : -ENOEXEC;
}

static int run_skeletons(Elf *input, char **arguments)
{
	g_autoptr(GByteArray) out = g_byte_array_new();
	split_files_list_wanted(input, out);
	return put_bytes(out->data, out->len);
}

static int run_split_units(Elf *input, char **arguments)
{
	g_autoptr(GByteArray) out = g_byte_array_new();
	return split_files_extract(input, out) ?: put_bytes(out->data, out->len);
}

static int run_add_dwarf(Elf *input, char **arguments)
{
	return add_debug_data(true);
}

static int run_add_symtab(Elf *input, char **arguments)
{
	return add_debug_data(false);
}

static int run_source_map(Elf *input, char **arguments)
{
	g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(ELF_FD_INPUT, FALSE, NULL);
	g_autoptr(GMappedFile) lines = g_mapped_file_new_from_fd(ELF_FD_BUNDLE, FALSE, NULL);
	if (!map || !lines)
		return -EIO;
	g_autoptr(GBytes) text = g_mapped_file_get_bytes(map);
	g_autoptr(GBytes) starts = g_mapped_file_get_bytes(lines);
	g_autoptr(GBytes) table = NULL;
	return source_map_convert(text, starts, arguments[0], arguments[1],
				  g_ascii_strtoull(arguments[2], NULL, 10), &table)
		       ?: put_bytes(g_bytes_get_data(table, NULL), g_bytes_get_size(table));
}

static const struct job {
	const char *name;
	int (*run)(Elf *input, char **arguments);
	int n_arguments;
	bool input_is_elf;
	/* True to run at a lower priority. The unwind job does not, because samples carry a copy of
	 * the stack until its table is ready. */
	bool in_background;
	unsigned max_cpu_s;
} jobs[] = {
	{ELF_JOB_LINKS, run_links, .input_is_elf = true, .max_cpu_s = 5},
	{ELF_JOB_CRC, run_crc, .input_is_elf = true, .max_cpu_s = 20},
	{ELF_JOB_RUNTIME, run_runtime, .input_is_elf = true, .max_cpu_s = 5},
	{ELF_JOB_CALL_SITES, run_call_sites, .n_arguments = 1, .input_is_elf = true,
	 .max_cpu_s = 20},
	{ELF_JOB_STATIC_PROBES, run_static_probes, .n_arguments = 2, .input_is_elf = true,
	 .max_cpu_s = 5},
	{ELF_JOB_UNWIND, run_unwind, .input_is_elf = true, .max_cpu_s = 60},
	{ELF_JOB_SYMBOLS, run_symbols, .n_arguments = 2, .input_is_elf = true,
	 .in_background = true, .max_cpu_s = 60},
	{ELF_JOB_SKELETONS, run_skeletons, .input_is_elf = true, .in_background = true,
	 .max_cpu_s = 60},
	{ELF_JOB_SPLIT_UNITS, run_split_units, .input_is_elf = true, .in_background = true,
	 .max_cpu_s = 20},
	{ELF_JOB_ADD_DWARF, run_add_dwarf, .in_background = true, .max_cpu_s = 180},
	{ELF_JOB_ADD_SYMTAB, run_add_symtab, .in_background = true, .max_cpu_s = 60},
	{ELF_JOB_SOURCE_MAP, run_source_map, .n_arguments = 3, .max_cpu_s = 10},
};

/* Reopens for reading each input that was passed as an O_PATH descriptor. This needs the daemon's
 * privileges, so it comes before confine(). */
static int open_inputs(void)
{
	static const int inputs[] = {ELF_FD_INPUT, ELF_FD_DEBUG, ELF_FD_ALT, ELF_FD_PACKAGE};
	for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++) {
		int flags = fcntl(inputs[i], F_GETFL);
		if (flags < 0 || !(flags & O_PATH))
			continue;
		auto_close int fd = file_reopen_regular(inputs[i]);
		if (fd < 0 || dup2(fd, inputs[i]) < 0)
			return fd < 0 ? fd : -errno;
	}
	return 0;
}

static int run_job(const struct job *job, uint64_t max_output_bytes, char **arguments)
{
	/* This fails only if the daemon's nice value is already higher, which is just as good. */
	if (job->in_background)
		setpriority(PRIO_PROCESS, 0, BACKGROUND_NICE);
	is_first_try = getenv(ELF_FIRST_MEMORY);
	const char *memory = getenv(is_first_try ? ELF_FIRST_MEMORY : ELF_MEMORY);
	int r = open_inputs()
			?: confine(memory ? g_ascii_strtoull(memory, NULL, 10)
					  : DEFAULT_MEMORY_BYTES,
				   job->max_cpu_s, max_output_bytes);
	if (r < 0)
		return r;
	g_autoptr(Elf) input = job->input_is_elf ? elf_file_open(ELF_FD_INPUT) : NULL;
	/* Most jobs read the unwind data, if only to find where functions start and end. */
	G_GNUC_UNUSED g_autoptr(GPtrArray) inflated = elf_file_inflate_zstd(input, ".debug_frame");
	return job->input_is_elf && !input ? -ENOEXEC : job->run(input, arguments);
}

int main(int argc, char **argv)
{
	for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++) {
		guint64 max_output_bytes;
		if (argc == 3 + jobs[i].n_arguments && strcmp(argv[1], jobs[i].name) == 0 &&
		    g_ascii_string_to_unsigned(argv[2], 10, 0, G_MAXUINT64, &max_output_bytes,
					       NULL))
			/* Exit handlers, such as a sanitizer's, cannot work in the sandbox. */
			_exit(-run_job(&jobs[i], max_output_bytes, argv + 3));
	}
	fputs("profd-elf is started by profd, and is of no use by itself.\n", stderr);
	return EINVAL;
}

#include "tests/unit/track/naming.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "store/folder/layout.h"

static const char prelude[] =
	"SRC='" TESTS_DIR "/workloads/names'\n"
	"build() { ${CC:-gcc} -O2 -Wl,--build-id \"$SRC/first.c\" \"$SRC/second.c\" -o \"$@\"; }\n"
	"split() { objcopy --only-keep-debug $1 $2; strip $1; }\n"
	"place() {\n"
	"  id=$(readelf -n $1 | sed -n 's|.*Build ID: \\(..\\)|\\1/|p')\n"
	"  mkdir -p $3/.build-id/${id%/*}; mv $2 $3/.build-id/$id.debug\n"
	"}\n";

int naming_setup(void **state)
{
	void *scratch;
	if (scratch_setup(&scratch) < 0)
		return -1;
	struct naming *n = *state = g_new0(struct naming, 1);
	n->scratch = scratch;
	n->debug_dirs[0] = "/usr/lib/debug";
	n->debug_dirs[1] = g_build_filename(n->scratch->path, "host-debug", NULL);
	n->options = (struct elf_options){.debug_dirs = n->debug_dirs, .cancel_fd = -1};
	/* Or the tools would ask whatever servers this machine is set up for. */
	g_unsetenv("DEBUGINFOD_URLS");
	if (fchdir(n->scratch->fd) < 0 || mkdir("symbols", 0700) < 0)
		return -1;
	n->symbols_fd = open("symbols", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return n->symbols_fd < 0 ? -1 : 0;
}

int naming_teardown(void **state)
{
	g_autofree struct naming *n = *state;
	close(n->symbols_fd);
	g_free((char *)n->debug_dirs[1]);
	return chdir("/") < 0 ? -1 : scratch_teardown(&(void *){n->scratch});
}

static char *run_script(const char *format, va_list arguments)
{
	g_autofree char *body = g_strdup_vprintf(format, arguments);
	g_autofree char *script = g_strconcat(prelude, body, NULL);
	const char *argv[] = {"bash", "-e", "-o", "pipefail", "-c", script, NULL};
	char *output = NULL;
	int status = -1;
	g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL,
		     &status, NULL);
	if (status != 0)
		fail_msg("this failed: %s", body);
	return output;
}

void shell(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_free(run_script(format, arguments));
	va_end(arguments);
}

char *shell_output(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *output = run_script(format, arguments);
	va_end(arguments);
	return output;
}

struct extent extent_of(const char *file, const char *function, unsigned nth)
{
	g_autofree char *line = shell_output("nm -nP %s | awk '$1 == \"%s\" && n++ == %u "
					     "{ print $3, $4 }'",
					     file, function, nth);
	char *rest;
	struct extent extent = {.start = g_ascii_strtoull(line, &rest, 16)};
	extent.size = g_ascii_strtoull(rest, NULL, 16);
	if (!extent.start)
		fail_msg("%s has no %s", file, function);
	return extent;
}

struct object_id naming_save(const struct naming *n, const char *file)
{
	static uint64_t n_objects;
	struct object_id id = {0};
	n_objects++;
	memcpy(id.bytes, &n_objects, sizeof(n_objects));
	naming_save_as(n, file, &id);
	return id;
}

void naming_save_as(const struct naming *n, const char *file, const struct object_id *id)
{
	auto_close int fd = open(file, O_RDONLY | O_CLOEXEC);
	assert_true(fd >= 0);
	g_autofree char *path = g_strconcat("/", file, NULL);
	struct elf_source source = {.fd = fd, .root_fd = n->scratch->fd, .path = path};
	assert_int_equal(elf_job_symbols(&n->options, &source, n->symbols_fd, id), 0);
}

struct symbols *naming_load(const struct naming *n, const struct object_id *id)
{
	g_autofree char *name = layout_symbols_name(id);
	auto_close int fd = openat(n->symbols_fd, name, O_RDONLY | O_CLOEXEC);
	struct symbols *s = NULL;
	assert_int_equal(symbols_open_fd(fd, &s), 0);
	return s;
}

struct symbols *naming_read(const struct naming *n, const char *file)
{
	struct object_id id = naming_save(n, file);
	return naming_load(n, &id);
}

const struct symbols_location *locate(struct symbols *s, uint64_t address)
{
	static struct symbols_location location;
	const struct symbols_head *head = symbols_head(s);
	uint64_t offset = address;
	for (size_t i = 0; i < head->n_segments; i++)
		if (address - head->segments[i].address < head->segments[i].size)
			offset = address - head->segments[i].address + head->segments[i].offset;
	assert_int_equal(symbols_lookup(s, offset, &location), 0);
	assert_int_equal(location.address, address);
	return &location;
}

const char *name_at(struct symbols *s, const char *original, const char *function)
{
	return locate(s, extent_of(original, function, 0).start)->frames[0].name;
}

/* LLVM names a cold part by its own symbol, and leaves the scope off a name that is not mangled. */
static bool is_same_name(const char *ours, const char *llvms)
{
	g_autofree char *cold = g_strconcat(ours, ".cold", NULL);
	g_autofree char *scoped = g_strconcat("::", llvms, NULL);
	return strcmp(ours, llvms) == 0 || strcmp(cold, llvms) == 0 ||
	       g_str_has_suffix(ours, scoped);
}

/* `answer` is an address, and then a name and a "FILE:LINE:COLUMN" a frame, the innermost first.
 * Returns how many frames it has. */
static size_t compare_answer(struct symbols *s, const char *answer)
{
	g_auto(GStrv) lines = g_strsplit(answer, "\n", -1);
	size_t n_frames = g_strv_length(lines) / 2;
	const struct symbols_location *ours = locate(s, g_ascii_strtoull(lines[0], NULL, 16));
	if (ours->n_frames != n_frames)
		fail_msg("%zu frames for %s", ours->n_frames, answer);
	for (size_t i = 0; i < n_frames; i++) {
		const struct symbols_frame *frame = &ours->frames[n_frames - 1 - i];
		g_autofree char *theirs = g_canonicalize_filename(lines[2 + 2 * i], "/");
		g_autofree char *place = g_strdup_printf("%s:%u:", frame->file, frame->line);
		bool has_line = !g_str_has_suffix(theirs, ":0:0");
		if (!is_same_name(frame->name, lines[1 + 2 * i]) ||
		    (has_line ? !g_str_has_prefix(theirs, place) : frame->line != 0))
			fail_msg("%s at %s for %s", frame->name, place, answer);
	}
	return n_frames;
}

void assert_agrees_with_llvm(struct symbols *s, const char *original)
{
	g_autofree char *output =
		shell_output("nm -P -t d %s | awk '$2 ~ /[tTW]/ { for (i = 0; i < $4; i++) "
			     "print $3 + i }' | llvm-symbolizer --obj=%s --addresses --no-demangle",
			     original, original);
	g_auto(GStrv) answers = g_strsplit(g_strchomp(output), "\n\n", -1);
	size_t most_frames = 0;
	for (char **answer = answers; *answer; answer++) {
		size_t n_frames = compare_answer(s, *answer);
		most_frames = MAX(most_frames, n_frames);
	}
	assert_true(most_frames >= 3);
	assert_true(symbols_info(s)->has_lines);
}

#include "cli/source_text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"

#define MAX_FILE_BYTES (32 << 20)
#define MAX_CACHED_BYTES (64 << 20)
#define MAX_LINE_BYTES 400

struct source_file {
	char *text;
	GArray *starts; /* uint32_t: where each line begins. Empty if the file cannot be read. */
};

struct source_text {
	char **folders;
	GHashTable *files; /* struct source_file, by the path in the profile */
	size_t n_cached_bytes;
};

static void source_file_free(void *data)
{
	struct source_file *f = data;
	g_free(f->text);
	g_array_unref(f->starts);
	g_free(f);
}

struct source_text *source_text_new(char **folders)
{
	struct source_text *s = g_new(struct source_text, 1);
	*s = (struct source_text){
		.folders = folders,
		.files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, source_file_free),
	};
	return s;
}

void source_text_free(struct source_text *s)
{
	if (!s)
		return;
	g_strfreev(s->folders);
	g_hash_table_unref(s->files);
	g_free(s);
}

static char *read_text(const char *path)
{
	/* The files of /proc have a size of 0, and reading some of them blocks. */
	auto_close int path_fd = open(path, O_PATH | O_CLOEXEC);
	struct stat st;
	if (path_fd < 0 || fstat(path_fd, &st) < 0 || !st.st_size || st.st_size > MAX_FILE_BYTES)
		return NULL;
	auto_close int fd = file_reopen_regular(path_fd);
	g_autofree char *text = NULL;
	size_t size;
	if (fd < 0 || file_read_fd(fd, MAX_FILE_BYTES, &text, &size) < 0 || strlen(text) != size)
		return NULL;
	return g_steal_pointer(&text);
}

static char *find_text(const struct source_text *s, const char *file)
{
	for (char **folder = s->folders; *folder; folder++)
		for (const char *tail = file; tail && *tail; tail = strchr(tail + 1, '/')) {
			g_autofree char *path = g_build_filename(*folder, tail, NULL);
			char *text = read_text(path);
			if (text)
				return text;
		}
	return read_text(file);
}

static const struct source_file *load(struct source_text *s, const char *file)
{
	struct source_file *f = g_hash_table_lookup(s->files, file);
	if (f)
		return f;
	if (s->n_cached_bytes > MAX_CACHED_BYTES) {
		g_hash_table_remove_all(s->files);
		s->n_cached_bytes = 0;
	}

	f = g_new(struct source_file, 1);
	*f = (struct source_file){find_text(s, file), g_array_new(FALSE, FALSE, sizeof(uint32_t))};
	for (const char *line = f->text; line && *line;) {
		uint32_t start = (uint32_t)(line - f->text);
		g_array_append_val(f->starts, start);
		const char *end = strchrnul(line, '\n');
		s->n_cached_bytes += (size_t)(end - line) + 1 + sizeof(start);
		line = *end ? end + 1 : end;
	}
	g_hash_table_insert(s->files, g_strdup(file), f);
	return f;
}

char *source_text_line(struct source_text *s, const char *file, int64_t line)
{
	const struct source_file *f = line > 0 && *file ? load(s, file) : NULL;
	if (!f || line > f->starts->len)
		return g_strdup("");
	const char *start = f->text + g_array_index(f->starts, uint32_t, line - 1);
	start += strspn(start, " \t");
	g_autofree char *text = g_strndup(start, MIN(strcspn(start, "\n"), MAX_LINE_BYTES));
	return text_printable(g_strdelimit(g_strchomp(text), "\t", ' '));
}

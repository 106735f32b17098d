#include "cli/show/source_text.h"

#include <glib.h>
#include <string.h>

#include "base/text/text.h"
#include "cli/show/source_file.h"
#include "proto/field.h"

#define MAX_CACHED_BYTES (64 << 20)
#define MAX_LINE_BYTES 400
#define MAX_NAMED_FILES 3

/* The format of the note for each verdict. Its %s is a list of files. */
static const char *const notes[N_SOURCE_VERDICTS] = {
	[SOURCE_UNCHECKED] = "The text of %s could not be checked against the version that ran.",
	[SOURCE_PRIVATE] = "Source text is left out for %s: the program's user is not known to "
			   "have access. --source-dir shows the files of a folder that you trust.",
	[SOURCE_CHANGED] = "Source text is left out for %s: changed since the program was built or "
			   "started. --source-dir takes a copy of the version that ran.",
	[SOURCE_ELSEWHERE] = "Source text is left out for %s: the program ran in a container, on "
			     "another host or in another folder. --source-dir takes its files.",
	[SOURCE_CONTAINER_ENDED] = "Source text is left out for %s: the program ran in a container "
				   "that has ended. --source-dir takes a copy of its files.",
	[SOURCE_CONTAINER_CLOSED] =
		"Source text is left out for %s: the program runs in a container that you may not "
		"look into. Run this with sudo, or give --source-dir a copy of its files.",
	[SOURCE_CONTAINERS_DIFFER] =
		"Source text is left out for %s: the same lines ran in containers that may have "
		"different files. Ask for one service, and a range without a deploy.",
	[SOURCE_PACKAGED] = "Source text is left out for %s: compiled classes do not say where "
			    "their source is. --source-dir takes the project's folder.",
};

struct source_file {
	char *text;
	GArray *starts; /* uint32_t: where each line begins. Empty if the file cannot be read. */
};

struct source_text {
	char **folders;
	struct source_roots *roots;
	/* A cache of struct source_file, keyed by all of a cell's fields except its line. */
	GHashTable *files;
	GHashTable *noted[N_SOURCE_VERDICTS]; /* The set of paths with each verdict. */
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
		.roots = source_roots_new(),
		.files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, source_file_free),
	};
	for (int i = 0; i < N_SOURCE_VERDICTS; i++)
		s->noted[i] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return s;
}

void source_text_free(struct source_text *s)
{
	if (!s)
		return;
	g_strfreev(s->folders);
	source_roots_free(s->roots);
	g_hash_table_unref(s->files);
	for (int i = 0; i < N_SOURCE_VERDICTS; i++)
		g_hash_table_unref(s->noted[i]);
	g_free(s);
}

static char *key_of(const json_t *cell)
{
	json_auto_t *rest = json_deep_copy(cell);
	json_object_del(rest, "line");
	return json_dumps(rest, JSON_COMPACT);
}

static const struct source_file *load(struct source_text *s, const json_t *cell)
{
	g_autofree char *key = key_of(cell);
	struct source_file *f = g_hash_table_lookup(s->files, key);
	if (f)
		return f;
	if (s->n_cached_bytes > MAX_CACHED_BYTES) {
		g_hash_table_remove_all(s->files);
		s->n_cached_bytes = 0;
	}

	f = g_new(struct source_file, 1);
	*f = (struct source_file){.starts = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
	enum source_verdict verdict = source_file_read(s->folders, s->roots, cell, &f->text);
	if (notes[verdict])
		g_hash_table_add(s->noted[verdict], g_strdup(field_text(cell, "file")));
	for (const char *line = f->text; line && *line;) {
		uint32_t start = (uint32_t)(line - f->text);
		g_array_append_val(f->starts, start);
		const char *end = strchrnul(line, '\n');
		s->n_cached_bytes += (size_t)(end - line) + 1 + sizeof(start);
		line = *end ? end + 1 : end;
	}
	g_hash_table_insert(s->files, g_steal_pointer(&key), f);
	return f;
}

char *source_text_line(struct source_text *s, const json_t *cell)
{
	int64_t line = field_integer(cell, "line");
	const struct source_file *f = line > 0 && *field_text(cell, "file") ? load(s, cell) : NULL;
	if (!f || line > f->starts->len)
		return g_strdup("");
	const char *start = f->text + g_array_index(f->starts, uint32_t, line - 1);
	start += strspn(start, " \t");
	g_autofree char *text = g_strndup(start, MIN(strcspn(start, "\n"), MAX_LINE_BYTES));
	return text_printable(g_strdelimit(g_strchomp(text), "\t", ' '));
}

/* Returns a list such as "a.c, b.c, c.c and 2 more". */
static char *list_files(GHashTable *paths)
{
	g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(paths), (GCompareFunc)strcmp);
	g_autoptr(GString) list = g_string_new(NULL);
	unsigned n_named = 0;
	for (const GList *link = sorted; link && n_named < MAX_NAMED_FILES; link = link->next)
		g_string_append_printf(list, "%s%s", n_named++ ? ", " : "", (char *)link->data);
	if (g_hash_table_size(paths) > n_named)
		g_string_append_printf(list, " and %u more", g_hash_table_size(paths) - n_named);
	return text_printable(list->str);
}

char **source_text_notes(const struct source_text *s)
{
	GPtrArray *sentences = g_ptr_array_new();
	for (int i = 0; i < N_SOURCE_VERDICTS; i++) {
		if (!g_hash_table_size(s->noted[i]))
			continue;
		g_autofree char *files = list_files(s->noted[i]);
		g_ptr_array_add(sentences, g_strdup_printf(notes[i], files));
	}
	g_ptr_array_add(sentences, NULL);
	return (char **)g_ptr_array_free(sentences, FALSE);
}

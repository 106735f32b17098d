#include "runtime/v8/script/v8_script.h"

#include "bpf/runtime/v8/v8_script_layout.h"
#include "runtime/v8/script/v8_lines.h"
#include "store/symbols/source_table.h"

#define OVERHEAD_BYTES 160

static size_t n_unready;

static uint32_t line_in_script(const struct v8_script *s, int32_t position)
{
	uint32_t start;
	int64_t line = v8_lines_find(s->listing->starts, position, &start);
	return line ? CLAMP(line + s->facts.line_offset, 0, INT32_MAX) : 0;
}

static uint32_t line_in_source(const struct v8_listing *l, int32_t position, const char **ret_file)
{
	uint32_t start;
	return v8_lines_find(l->starts, position, &start)
		       ? source_table_find_line(g_bytes_get_data(l->table, NULL), start, position,
						ret_file)
		       : 0;
}

/* A function begins at its parameters. In minified code its name ends just there, as in
 * "function a(", or one character earlier, as in "a=(". A name that V8 has put together from
 * several words is not in the text at all. */
static const char *original_name(const struct v8_listing *l, int32_t start, const char *name)
{
	const struct source_table *table = g_bytes_get_data(l->table, NULL);
	if (!table->n_names || strpbrk(name, ". ("))
		return name;
	uint32_t at = start - g_utf8_strlen(name, -1);
	return source_table_find_name(table, at) ?: source_table_find_name(table, at - 1) ?: name;
}

static uint32_t locate(const struct v8_source *source, int32_t start, int32_t position,
		       struct runtime_function *function)
{
	const struct v8_script *s = (const struct v8_script *)source;
	const struct v8_listing *l = s->listing;
	function->file = s->facts.file;
	if (!l || !l->starts)
		return 0;
	if (l->table) {
		const char *file = NULL;
		uint32_t line = line_in_source(l, position, &file);
		/* The top level of a bundle runs through all of its sources. */
		if (start == 0 && line) {
			function->file = file;
			function->first_line = 1;
			return line;
		}
		if (start && (function->first_line = line_in_source(l, start, &function->file))) {
			function->name = original_name(l, start, function->name);
			/* A minifier may have moved code here from another file. */
			return file == function->file ? line : 0;
		}
	}
	function->first_line = line_in_script(s, start);
	return line_in_script(s, position);
}

/* An ES module is named by its URL, which may have a query so that it is loaded anew. */
static char *file_of(struct cursor text)
{
	g_autofree char *name = v8_piece_text(text);
	if (!g_str_has_prefix(name, "file://"))
		return g_strdup(*name ? name : "[eval]");
	name[strcspn(name, "?#")] = '\0';
	return g_filename_from_uri(name, NULL, NULL) ?: g_steal_pointer(&name);
}

static uint64_t word_at(struct cursor object, size_t offset)
{
	cursor_bytes(&object, offset);
	return cursor_u64(&object);
}

struct runtime_code *v8_script_decode(struct cursor *record)
{
	const struct v8_code_record *r = cursor_bytes(record, sizeof(*r));
	if (!r)
		return NULL;
	struct cursor parts[V8_N_PARTS];
	for (int i = 0; i < V8_N_PARTS; i++) {
		const void *bytes = cursor_bytes(record, r->sizes[i]);
		if (cursor_failed(record) || r->sizes[i] > V8_SMALL_SOURCE_BYTES)
			return NULL;
		parts[i] = cursor_make(bytes, r->sizes[i]);
	}
	struct cursor object = parts[V8_PART_SCRIPT], head = parts[V8_PART_SOURCE];
	struct v8_script *s = g_rc_box_new0(struct v8_script);
	s->facts = (struct v8_script_facts){
		.file = file_of(parts[V8_PART_NAME]),
		.address = r->script.address,
		.map = word_at(object, 0),
		.thread_id = r->script.thread_id,
		.number = word_at(object, V8_SCRIPT_ID) >> 32,
		.length = r->script.length,
		.line_offset = (int32_t)(word_at(object, V8_SCRIPT_LINE_OFFSET) >> 32),
		.head = g_bytes_new(head.at, cursor_left(&head)),
		.is_wide = r->script.is_wide,
	};
	size_t bytes = sizeof(*s) + strlen(s->facts.file) + cursor_left(&head) + OVERHEAD_BYTES;
	s->source = (struct v8_source){{{.bytes = bytes}, V8_RECORD_SCRIPT}, locate};
	n_unready++;
	return &s->source.piece.head;
}

void v8_script_clear(void *code)
{
	struct v8_script *s = code;
	n_unready -= !s->is_ready;
	if (s->listing)
		s->release(s->listing);
	g_free(s->facts.file);
	g_bytes_unref(s->facts.head);
}

void v8_script_settle(struct v8_script *s, struct v8_listing *listing,
		      void (*release)(struct v8_listing *listing))
{
	n_unready--;
	s->is_ready = true;
	s->listing = listing;
	s->release = release;
}

bool v8_script_any_unready(void)
{
	return n_unready;
}

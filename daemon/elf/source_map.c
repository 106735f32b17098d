#include "elf/source_map.h"

#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "store/symbols/source_table.h"

#define MAX_NAME_BYTES 512

/* The numbers of a segment. It has the first one, the first four, or all. */
enum field {
	FIELD_COLUMN,
	FIELD_SOURCE,
	FIELD_SOURCE_LINE,
	FIELD_SOURCE_COLUMN,
	FIELD_NAME,
	N_FIELDS
};

struct segment {
	struct source_span span;
	uint32_t script_line, order;
	const char *name; /* Or NULL. */
};

struct conversion {
	const uint32_t *starts;
	int64_t n_lines;
	const char *folder;
	GArray *segments;
	GByteArray *strings;
	GHashTable *offsets; /* Of each of the strings. */
};

static uint32_t add_string(struct conversion *c, const char *string)
{
	gpointer found;
	if (g_hash_table_lookup_extended(c->offsets, string, NULL, &found))
		return GPOINTER_TO_UINT(found);
	uint32_t offset = c->strings->len;
	buffer_bytes(c->strings, string, strlen(string) + 1);
	g_hash_table_insert(c->offsets, g_strdup(string), GUINT_TO_POINTER(offset));
	return offset;
}

/* Returns the path to show for one of the map's sources. Bundlers write SCHEME://PROJECT/PATH,
 * where the path is relative to a folder that the map does not name. */
static char *path_of_source(const char *folder, const char *root, const char *source)
{
	bool has_root = *root && *source != '/' && !strstr(source, "://");
	g_autofree char *url =
		g_strconcat(has_root ? root : "",
			    has_root && !g_str_has_suffix(root, "/") ? "/" : "", source, NULL);
	const char *authority = strstr(url, "://");
	if (!authority)
		return *url == '/' || *folder == '/' ? g_canonicalize_filename(url, folder)
						     : g_steal_pointer(&url);
	if (g_str_has_prefix(url, "file:"))
		return g_filename_from_uri(url, NULL, NULL) ?: g_steal_pointer(&url);
	const char *path = strchr(authority + strlen("://"), '/');
	if (!path || g_str_has_prefix(url, "http"))
		return g_steal_pointer(&url);
	const char *dot = strstr(path, "/./");
	return g_strdup(dot ? dot + strlen("/./") : path + 1);
}

/* Reads a signed number in base 64, whose digits have five bits and a flag for "more". */
static int64_t read_number(struct cursor *in)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	int64_t value = 0;
	for (int shift = 0; shift < 35; shift += 5) {
		const char *found = memchr(digits, cursor_u8(in), sizeof(digits) - 1);
		if (!found)
			break;
		int64_t digit = found - digits;
		value |= (digit & 31) << shift;
		if (digit < 32)
			return value & 1 ? -(value >> 1) : value >> 1;
	}
	cursor_fail(in);
	return 0;
}

/* Adds a segment's changes to the fields, and returns how many it has, or -1. */
static int read_segment(struct cursor *in, int64_t fields[static N_FIELDS])
{
	int n = 0;
	for (; n < N_FIELDS && cursor_left(in) && *in->at != ',' && *in->at != ';'; n++) {
		fields[n] += read_number(in);
		if (fields[n] < 0 || fields[n] >= INT32_MAX)
			return -1;
	}
	return cursor_failed(in) || n == 2 || n == 3 ? -1 : n;
}

/* Adds the segments of a map that begins at that line and column of the script. */
static int add_map(struct conversion *c, const json_t *map, int64_t line, int64_t column)
{
	const json_t *sources = json_object_get(map, "sources");
	const json_t *names = json_object_get(map, "names");
	const json_t *mappings = json_object_get(map, "mappings");
	const char *root = json_string_value(json_object_get(map, "sourceRoot")) ?: "";
	if (!json_is_array(sources) || !json_is_string(mappings) || strlen(root) >= PATH_MAX)
		return -EBADMSG;
	size_t n_files = json_array_size(sources);
	g_autofree uint32_t *files = g_new0(uint32_t, n_files + 1);
	for (size_t i = 0; i < n_files; i++) {
		const char *source = json_string_value(json_array_get(sources, i));
		g_autofree char *path = source ? path_of_source(c->folder, root, source) : NULL;
		files[i] = path && strlen(path) < PATH_MAX ? add_string(c, path) : 0;
	}

	struct cursor in = cursor_make(json_string_value(mappings), json_string_length(mappings));
	int64_t fields[N_FIELDS] = {column};
	while (cursor_left(&in)) {
		int n = read_segment(&in, fields);
		if (n < 0 || (n > FIELD_SOURCE && (size_t)fields[FIELD_SOURCE] >= n_files))
			return -EBADMSG;
		/* Some tools end a line with a segment just after its last character. */
		int64_t room =
			line < c->n_lines ? (int64_t)c->starts[line + 1] - c->starts[line] : -1;
		if (n > FIELD_SOURCE && fields[FIELD_COLUMN] > room)
			return -ERANGE;
		if (n && fields[FIELD_COLUMN] < room) {
			uint32_t file = n > FIELD_SOURCE ? files[fields[FIELD_SOURCE]] : 0;
			struct segment segment = {{c->starts[line] + fields[FIELD_COLUMN], file,
						   file ? fields[FIELD_SOURCE_LINE] + 1 : 0},
						  line,
						  c->segments->len,
						  n > FIELD_NAME
							  ? json_string_value(json_array_get(
								    names, fields[FIELD_NAME]))
							  : NULL};
			g_array_append_val(c->segments, segment);
		}
		uint8_t separator = cursor_left(&in) ? cursor_u8(&in) : ',';
		if (separator == ';') {
			line++;
			fields[FIELD_COLUMN] = 0;
		} else if (separator != ',') {
			return -EBADMSG;
		}
	}
	return 0;
}

static int add_sections(struct conversion *c, const json_t *sections)
{
	int r = 0;
	for (size_t i = 0; i < json_array_size(sections) && r == 0; i++) {
		json_t *map;
		json_int_t line, column;
		if (json_unpack(json_array_get(sections, i), "{s:{s:I,s:I},s:o}", "offset", "line",
				&line, "column", &column, "map", &map) < 0 ||
		    (uint64_t)(line | column) > INT32_MAX)
			return -EBADMSG;
		/* The section before this one ends here, even if this one's segments begin later.
		 */
		if (line < c->n_lines && column < c->starts[line + 1] - c->starts[line]) {
			struct segment end = {{c->starts[line] + column}, line, c->segments->len};
			g_array_append_val(c->segments, end);
		}
		r = add_map(c, map, line, column);
	}
	return r;
}

static int compare_segments(const void *a, const void *b)
{
	const struct segment *x = a, *y = b;
	int64_t difference =
		(int64_t)x->span.position - y->span.position ?: (int64_t)x->order - y->order;
	return (difference > 0) - (difference < 0);
}

static int make_table(struct conversion *c, size_t max_bytes, GBytes **ret)
{
	g_array_sort(c->segments, compare_segments);
	g_autoptr(GByteArray) out = g_byte_array_new();
	g_autoptr(GByteArray) names = g_byte_array_new();
	struct source_table head = {0};
	buffer_bytes(out, &head, sizeof(head));
	size_t files_bytes = c->strings->len;
	const struct segment *last = NULL;
	for (guint i = 0; i < c->segments->len; i++) {
		const struct segment *s = &g_array_index(c->segments, struct segment, i);
		if (s->name && *s->name && strnlen(s->name, MAX_NAME_BYTES) < MAX_NAME_BYTES) {
			struct source_name name = {s->span.position, add_string(c, s->name)};
			buffer_bytes(names, &name, sizeof(name));
		}
		if (last && last->script_line == s->script_line &&
		    last->span.file == s->span.file && last->span.line == s->span.line)
			continue;
		buffer_bytes(out, &s->span, sizeof(s->span));
		head.n_spans++;
		last = s;
	}
	if (out->len + files_bytes > max_bytes)
		return -EFBIG;
	if ((size_t)out->len + names->len + c->strings->len <= max_bytes) {
		head.n_names = names->len / sizeof(struct source_name);
		buffer_bytes(out, names->data, names->len);
	}
	buffer_bytes(out, c->strings->data, head.n_names ? c->strings->len : files_bytes);
	memcpy(out->data, &head, sizeof(head));
	*ret = g_byte_array_free_to_bytes(g_steal_pointer(&out));
	return 0;
}

static json_t *parse_data_url(const char *text, size_t size)
{
	g_autofree char *url = g_strndup(text, size);
	char *data = strchr(url, ',');
	if (!data)
		return NULL;
	*data++ = '\0';
	if (!g_str_has_suffix(url, ";base64")) {
		g_autofree char *plain = g_uri_unescape_string(data, NULL);
		return plain ? json_loads(plain, JSON_ALLOW_NUL, NULL) : NULL;
	}
	g_autofree guchar *decoded = g_base64_decode(data, &size);
	return json_loadb((const char *)decoded, size, JSON_ALLOW_NUL, NULL);
}

static json_t *parse(GBytes *bytes)
{
	size_t size;
	const char *text = g_bytes_get_data(bytes, &size);
	if (size > strlen("data:") && memcmp(text, "data:", strlen("data:")) == 0)
		return parse_data_url(text, size);
	/* A map may begin with a byte order mark, or a line that keeps browsers from running it. */
	const char *brace = size ? memchr(text, '{', MIN(size, 16)) : NULL;
	return brace ? json_loadb(brace, size - (brace - text), JSON_ALLOW_NUL, NULL) : NULL;
}

int source_map_convert(GBytes *text, GBytes *starts, const char *folder, const char *file,
		       size_t max_bytes, GBytes **ret)
{
	json_auto_t *map = parse(text);
	if (json_integer_value(json_object_get(map, "version")) != 3)
		return -EBADMSG;
	g_autofree char *its_file =
		g_path_get_basename(json_string_value(json_object_get(map, "file")) ?: "");
	if (*file && !g_str_equal(file, its_file))
		return -ERANGE;

	g_autoptr(GArray) segments = g_array_new(FALSE, FALSE, sizeof(struct segment));
	g_autoptr(GByteArray) strings = g_byte_array_new();
	g_autoptr(GHashTable) offsets =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct conversion c = {g_bytes_get_data(starts, NULL),
			       (int64_t)(g_bytes_get_size(starts) / sizeof(uint32_t)) - 1,
			       folder,
			       segments,
			       strings,
			       offsets};
	add_string(&c, ""); /* So that the offset 0 is no file. */
	const json_t *sections = json_object_get(map, "sections");
	return (sections ? add_sections(&c, sections) : add_map(&c, map, 0, 0))
		       ?: make_table(&c, max_bytes, ret);
}

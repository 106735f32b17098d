/* The process runs on while its text is read, and the collector may move the text or free it. So
 * the way from the script to its characters is followed before the reading and again after it, and
 * the result counts only if both lead to the same place. */
#include "runtime/v8/script/v8_text.h"

#include "bpf/runtime/v8/v8_script_layout.h"
#include "track/files/foreign.h"

#define PIECE_BYTES (128 << 10)
#define MAX_UNITS (128 << 20)
#define N_TRIES 3
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct characters {
	uint64_t address; /* 0 if they were not found. */
	bool is_wide;
};

struct string {
	uint64_t map;
	uint32_t hash, length;
	uint64_t first, second;
};

static struct v8_lines *scan_head(const struct v8_script_facts *f, uint32_t max_lines)
{
	struct v8_lines *l = v8_lines_new(v8_script_head_length(f), max_lines);
	v8_lines_add(l, g_bytes_get_data(f->head, NULL), g_bytes_get_size(f->head), f->is_wide);
	return l;
}

static bool is_its_text(const struct v8_script_facts *f, const struct v8_lines *l)
{
	auto_free(v8_lines) head = scan_head(f, 1);
	return l->length == f->length && l->head_hash == head->head_hash;
}

struct v8_lines *v8_text_from_head(const struct v8_script_facts *f, uint32_t max_lines)
{
	return f->length && v8_script_head_length(f) == f->length ? scan_head(f, max_lines) : NULL;
}

static bool read_memory(const struct inspected *p, void *to, size_t size, uint64_t address)
{
	return foreign_read_process(p->pid, p->tid, to, size, address) == (ssize_t)size;
}

static struct characters find_characters(const struct v8_script_facts *f, const struct inspected *p)
{
	uint64_t script[V8_SCRIPT_BYTES / 8];
	if (!read_memory(p, script, sizeof(script), f->address - 1) || script[0] != f->map ||
	    script[V8_SCRIPT_ID / 8] >> 32 != f->number)
		return (struct characters){0};
	uint64_t at = script[V8_SCRIPT_SOURCE / 8], start = 0;
	for (int i = 0; i < V8_SOURCE_LINKS; i++) {
		struct string s;
		uint16_t type;
		if (!read_memory(p, &s, sizeof(s), at - 1) || !(s.map & 1) ||
		    !read_memory(p, &type, sizeof(type), s.map - 1 + V8_MAP_INSTANCE_TYPE) ||
		    type >= V8_N_STRING_TYPES || type & V8_STRING_IS_UNCACHED ||
		    s.length < start + f->length || (i == 0 && s.length != f->length))
			break;
		unsigned form = type & V8_STRING_FORM;
		bool is_wide = !(type & V8_STRING_IS_NARROW);
		uint64_t first = form == V8_STRING_FLAT ? at - 1 + V8_STRING_FIRST : s.second;
		if (form == V8_STRING_FLAT || form == V8_STRING_EXTERNAL)
			return (struct characters){first + (start << is_wide), is_wide};
		start += form == V8_STRING_SLICED ? s.second >> 32 : 0;
		at = s.first;
	}
	return (struct characters){0};
}

struct v8_lines *v8_text_from_memory(const struct v8_script_facts *f, uint32_t max_lines,
				     const struct inspected *process)
{
	g_autofree void *piece = g_malloc(PIECE_BYTES);
	for (int i = 0; i < N_TRIES && f->length && f->length <= MAX_UNITS; i++) {
		struct characters before = find_characters(f, process);
		if (!before.address)
			continue;
		auto_free(v8_lines) l = v8_lines_new(v8_script_head_length(f), max_lines);
		size_t size = (size_t)f->length << before.is_wide;
		for (size_t at = 0; at < size; at += PIECE_BYTES) {
			size_t n = MIN(size - at, PIECE_BYTES);
			if (!read_memory(process, piece, n, before.address + at))
				break;
			v8_lines_add(l, piece, n, before.is_wide);
		}
		if (find_characters(f, process).address == before.address && is_its_text(f, l))
			return g_steal_pointer(&l);
	}
	return NULL;
}

struct v8_lines *v8_text_from_file(const struct v8_script_facts *f, uint32_t max_lines, int fd)
{
	g_autofree char *piece = g_malloc(PIECE_BYTES);
	auto_free(v8_lines) l = v8_lines_new(v8_script_head_length(f), max_lines);
	/* Node drops a byte order mark from an ES module, and keeps it in other scripts. */
	bool has_mark = f->is_wide && v8_script_head_length(f) &&
			memcmp(g_bytes_get_data(f->head, NULL), "\xff\xfe", 2) == 0;
	for (off_t at = 0; l->length <= MIN(f->length, MAX_UNITS);) {
		ssize_t n = foreign_read(fd, piece, PIECE_BYTES, at);
		if (n < 0)
			break;
		size_t taken = strlen(BYTE_ORDER_MARK);
		if (at || has_mark || (size_t)n < taken ||
		    memcmp(piece, BYTE_ORDER_MARK, taken) != 0)
			taken = v8_lines_add_utf8(l, piece, n);
		if (n < PIECE_BYTES && taken == (size_t)n)
			return is_its_text(f, l) ? g_steal_pointer(&l) : NULL;
		if (!taken)
			break;
		at += (off_t)taken;
	}
	return NULL;
}

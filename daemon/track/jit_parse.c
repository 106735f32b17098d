#include "track/jit_parse.h"

#include "base/cursor.h"

#define JITDUMP_MAGIC 0x4a695444
#define JITDUMP_HEADER_SIZE 40
#define JITDUMP_RECORD_HEADER_SIZE 16
#define JITDUMP_PROCESSOR_CLOCK 1

enum {
	JITDUMP_LOAD,
	JITDUMP_MOVE
};

static void add(GArray *entries, struct jit_entry entry, uint64_t size)
{
	entry.end = entry.start + size;
	if (entry.end > entry.start)
		g_array_append_val(entries, entry);
	else
		g_free(entry.name);
}

static bool take_hex(char **at, uint64_t *ret)
{
	char *start = *at + strspn(*at, " \t");
	*ret = g_ascii_strtoull(start, at, 16);
	return g_ascii_isxdigit(*start) && (**at == ' ' || **at == '\t');
}

size_t jit_parse_perf_map(const char *text, size_t size, GArray *entries)
{
	size_t done = 0;
	for (const char *end; (end = memchr(text + done, '\n', size - done));
	     done = end + 1 - text) {
		g_autofree char *line =
			g_strndup(text + done, MIN(end - text - done, JIT_MAX_NAME + 64));
		char *at = line;
		uint64_t start, length;
		if (take_hex(&at, &start) && take_hex(&at, &length) && *g_strstrip(at))
			add(entries,
			    (struct jit_entry){.start = start, .name = g_strndup(at, JIT_MAX_NAME)},
			    length);
	}
	return done;
}

static size_t parse_header(struct jitdump_state *state, const void *data, size_t size)
{
	if (size < JITDUMP_HEADER_SIZE)
		return 0;
	struct cursor c = cursor_make(data, size);
	uint32_t magic = cursor_u32(&c);
	cursor_u32(&c); /* The version. */
	uint32_t header_size = cursor_u32(&c);
	cursor_bytes(&c, 20); /* The machine, padding, the pid and a time. */
	*state = (struct jitdump_state){
		.has_header = true,
		.has_times = !(cursor_u64(&c) & JITDUMP_PROCESSOR_CLOCK),
		.damaged = magic != JITDUMP_MAGIC || header_size < JITDUMP_HEADER_SIZE,
	};
	return header_size;
}

/* `c` holds as much of the record's body as has been read. Returns whether that was enough. */
static bool parse_record(uint32_t id, struct cursor *c, bool whole, uint64_t time_ns,
			 GArray *entries)
{
	if (id != JITDUMP_LOAD && id != JITDUMP_MOVE)
		return true;
	struct jit_entry entry = {.time_ns = time_ns};
	cursor_bytes(c, 16); /* The pid, the thread and the address of the mapping. */
	if (id == JITDUMP_MOVE)
		entry.moved_from = cursor_u64(c);
	entry.start = cursor_u64(c);
	uint64_t size = cursor_u64(c);
	cursor_u64(c); /* The index. */
	if (cursor_failed(c))
		return whole;

	if (id == JITDUMP_LOAD) {
		size_t limit = MIN(cursor_left(c), JIT_MAX_NAME);
		size_t length = limit ? strnlen((const char *)c->at, limit) : 0;
		if (!whole && length == cursor_left(c))
			return false;
		entry.name = g_strndup(length ? (const char *)c->at : "", length);
	}
	add(entries, entry, size);
	return true;
}

size_t jit_parse_jitdump(struct jitdump_state *state, const void *data, size_t size,
			 GArray *entries)
{
	size_t done = state->has_header ? 0 : parse_header(state, data, size);
	while (state->has_header && !state->damaged && done + JITDUMP_RECORD_HEADER_SIZE <= size) {
		struct cursor c = cursor_make((const char *)data + done, size - done);
		uint32_t id = cursor_u32(&c), record_size = cursor_u32(&c);
		uint64_t time_ns = cursor_u64(&c);
		if (record_size < JITDUMP_RECORD_HEADER_SIZE) {
			state->damaged = true;
			break;
		}
		size_t body_size = record_size - JITDUMP_RECORD_HEADER_SIZE;
		struct cursor body = cursor_make(c.at, MIN(body_size, cursor_left(&c)));
		if (!parse_record(id, &body, body_size <= cursor_left(&c),
				  state->has_times ? time_ns : 0, entries))
			break;
		done += record_size;
	}
	return done;
}

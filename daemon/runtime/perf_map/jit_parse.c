#include "runtime/perf_map/jit_parse.h"

#include "base/cursor.h"

#define JITDUMP_MAGIC 0x4a695444
#define JITDUMP_HEADER_SIZE 40
#define JITDUMP_RECORD_HEADER_SIZE 16
#define JITDUMP_PROCESSOR_CLOCK 1

enum {
	JITDUMP_LOAD,
	JITDUMP_MOVE
};

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* Parses a hex number that is followed by a blank. The text must end with a newline. This is
 * several times as fast as strtoull(). */
static bool take_hex(const char **text, uint64_t *ret)
{
	const char *at = *text;
	while (is_blank(*at))
		at++;
	if (at[0] == '0' && (at[1] | 0x20) == 'x')
		at += 2;
	const char *first = at;
	uint64_t value = 0;
	for (; g_ascii_isxdigit(*at) && value >> 60 == 0; at++)
		value = value << 4 | ((*at & 0xf) + (*at >> 6) * 9);
	*text = at;
	*ret = value;
	return at > first && is_blank(*at);
}

size_t jit_parse_perf_map(const char *text, size_t size, jit_parse_fn *take, void *context)
{
	size_t done = 0;
	for (const char *end; (end = memchr(text + done, '\n', size - done));
	     done = end + 1 - text) {
		const char *at = text + done;
		uint64_t start, length;
		if (!take_hex(&at, &start) || !take_hex(&at, &length) || start + length <= start)
			continue;
		while (at < end && g_ascii_isspace(*at))
			at++;
		size_t name_length = strnlen(at, MIN(end - at, JIT_MAX_NAME));
		while (name_length && g_ascii_isspace(at[name_length - 1]))
			name_length--;
		if (name_length)
			take(context,
			     &(struct jit_entry){start, start + length, .name = (char *)at},
			     name_length);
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
			 jit_parse_fn *take, void *context)
{
	if (id != JITDUMP_LOAD && id != JITDUMP_MOVE)
		return true;
	struct jit_entry entry = {.time_ns = time_ns};
	entry.pid = (int32_t)cursor_u32(c);
	cursor_bytes(c, 12); /* The thread and the address of the mapping. */
	if (id == JITDUMP_MOVE)
		entry.moved_from = cursor_u64(c);
	entry.start = cursor_u64(c);
	entry.end = entry.start + cursor_u64(c);
	cursor_u64(c); /* The index. */
	if (cursor_failed(c))
		return whole;

	size_t length = 0;
	if (id == JITDUMP_LOAD) {
		size_t limit = MIN(cursor_left(c), JIT_MAX_NAME);
		length = limit ? strnlen((const char *)c->at, limit) : 0;
		if (!whole && length == cursor_left(c))
			return false;
		entry.name = length ? (char *)c->at : "";
	}
	if (entry.end > entry.start)
		take(context, &entry, length);
	return true;
}

size_t jit_parse_jitdump(struct jitdump_state *state, const void *data, size_t size,
			 jit_parse_fn *take, void *context)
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
				  state->has_times ? time_ns : 0, take, context))
			break;
		done += record_size;
	}
	return done;
}

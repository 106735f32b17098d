#include "fleet/read/namesake_stacks.h"

#include "store/fleet/fleet_rows.h"

/* In `functions`, this identifies a function by its name, whole path and first line. In `names`, it
 * has only the name and the last part of the path, which namesakes share. */
struct function_key {
	const char *name, *file;
	uint64_t first_line;
};

struct finder {
	GStringChunk *strings;
	struct intern frames, functions, names;
	GArray *function_of; /* uint32_t, for each of `frames`. */
	GArray *name_of;     /* uint32_t, for each of `functions`. */
	GArray *n_functions; /* uint32_t, for each of `names`. */
};

/* Reads an array of strings, and returns the first. */
static const char *read_strings(struct finder *f, struct cursor *in)
{
	uint64_t n = cursor_varint(in);
	g_autofree char *first = n ? row_string(in) : g_strdup("");
	for (; n > 1 && !cursor_failed(in); n--)
		row_bytes(in);
	return g_string_chunk_insert_const(f->strings, first);
}

static uint32_t read_numbers(struct cursor *in)
{
	uint64_t n = cursor_varint(in);
	uint32_t first = n ? cursor_u32(in) : 0;
	for (; n > 1 && !cursor_failed(in); n--)
		cursor_u32(in);
	return first;
}

static void read_frame(struct finder *f, struct cursor *in)
{
	uint64_t id = cursor_u64(in);
	uint8_t kind = cursor_u8(in);
	for (int i = 0; i < 3; i++) /* The object, its build-id and its package. */
		row_bytes(in);
	cursor_bytes(in, 1 + 4 * sizeof(uint64_t));
	struct function_key key = {.name = read_strings(f, in)};
	key.file = read_strings(f, in);
	read_numbers(in);
	read_strings(f, in);
	key.first_line = read_numbers(in);
	if ((kind != FRAME_LANGUAGE && kind != FRAME_JIT) || !*key.file ||
	    intern_add(&f->frames, &id) < f->function_of->len)
		return;

	uint32_t function = intern_add(&f->functions, &key);
	g_array_append_val(f->function_of, function);
	if (function < f->name_of->len)
		return;
	g_autofree char *base = g_path_get_basename(key.file);
	uint32_t name = intern_add(
		&f->names,
		&(struct function_key){key.name, g_string_chunk_insert_const(f->strings, base)});
	g_array_append_val(f->name_of, name);
	g_array_index(g_array_set_size(f->n_functions, f->names.n_items), uint32_t, name)++;
}

/* Reads a stack's frames. Returns a hash of the set of its namesakes, or 0 if it has none. */
static uint64_t hash_namesakes(struct finder *f, struct cursor *in, uint64_t serial,
			       uint64_t last_seen_in[])
{
	uint64_t hash = 0;
	for (uint64_t n = cursor_varint(in); n && !cursor_failed(in); n--) {
		uint32_t frame = intern_add(&f->frames, &(uint64_t){cursor_u64(in)});
		if (frame >= f->function_of->len)
			continue;
		uint32_t function = g_array_index(f->function_of, uint32_t, frame);
		uint32_t name = g_array_index(f->name_of, uint32_t, function);
		if (g_array_index(f->n_functions, uint32_t, name) < 2 ||
		    last_seen_in[function] == serial)
			continue;
		last_seen_in[function] = serial;
		uint64_t x = (function + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15);
		x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
		hash += x ^ x >> 27;
	}
	return hash;
}

static GArray *pair_stacks(struct finder *f, const GByteArray *stacks)
{
	GArray *pairs = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autofree uint64_t *last_seen_in = g_new0(uint64_t, f->name_of->len);
	struct intern sets = INTERN_INIT(uint64_t);
	g_autoptr(GArray) firsts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct cursor in = cursor_make(stacks->data, stacks->len);
	for (uint64_t serial = 1; cursor_left(&in); serial++) {
		uint64_t id = cursor_u64(&in);
		if (!cursor_bytes(&in, 1)) /* Skip the column stack_end. */
			break;
		uint64_t hash = hash_namesakes(f, &in, serial, last_seen_in);
		if (!hash)
			continue;
		uint32_t set = intern_add(&sets, &hash);
		if (set == firsts->len)
			g_array_append_val(firsts, id);
		g_array_append_val(pairs, id);
		g_array_append_val(pairs, g_array_index(firsts, uint64_t, set));
	}
	intern_clear(&sets);
	return pairs;
}

GArray *namesake_stacks_find(const GByteArray *stacks, const GByteArray *frames)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 16);
	g_autoptr(GArray) function_of = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) name_of = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) n_functions = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	struct finder f = {strings,
			   INTERN_INIT(uint64_t),
			   INTERN_INIT(struct function_key),
			   INTERN_INIT(struct function_key),
			   function_of,
			   name_of,
			   n_functions};
	for (struct cursor in = cursor_make(frames->data, frames->len); cursor_left(&in);)
		read_frame(&f, &in);
	GArray *pairs = pair_stacks(&f, stacks);
	intern_clear(&f.frames);
	intern_clear(&f.functions);
	intern_clear(&f.names);
	return pairs;
}

/* The builtins have no unwind information, and so are by far the largest gap between the functions
 * that do. V8 has two tables of them, in the same order. One has each builtin's offset and size,
 * and is known by the way in which these add up. The other has pointers to their names. */
#include "runtime/v8/v8_builtins_examiner.h"

#include "elf/unwind/cfi.h"
#include "elf/unwind/functions.h"
#include "elf/unwind/rows.h"

/* Every version has more than twice as much of both. */
#define MIN_BYTES (512 << 10)
#define MIN_BUILTINS 1000
#define MAX_BUILTINS 8192
/* Each builtin is followed by at least one int3, up to a multiple of this. */
#define ALIGNMENT 64
#define FILLER 0xcc
#define MAX_PADDING (16 << 10)
#define NAME_STRIDE 24
#define MAX_NAME_BYTES 200
#define FIRST_NAME "DeoptimizationEntry_Eager"

/* The sizes of a row of the table of places, in different versions. */
static const size_t strides[] = {12, 28, 32};

static struct unwind_function find_gap(const struct segments *segments)
{
	auto_free(rows) rows = rows_new(segments);
	cfi_add_eh_frame(rows, segments, NULL);
	g_autoptr(GArray) functions = rows_functions(rows);
	const struct unwind_function *f = (const void *)functions->data;
	struct unwind_function widest = {0};
	for (guint i = 1; i < functions->len; i++) {
		struct unwind_function gap = {f[i - 1].end, f[i].start};
		if (gap.end - gap.start > MAX(widest.end - widest.start, MIN_BYTES) &&
		    segments_find(segments, gap.start) &&
		    segments_find(segments, gap.start) == segments_find(segments, gap.end))
			widest = gap;
	}
	return widest;
}

/* Returns the range of builtin `i`, counted from the first. */
static struct unwind_function place_of(const struct v8_builtins *b, size_t i)
{
	struct cursor row = cursor_make(b->table + i * b->stride, 8);
	uint64_t offset = cursor_u32(&row);
	return (struct unwind_function){offset, offset + cursor_u32(&row)};
}

/* Counts the rows that describe code without gaps, within `n_bytes` of table and `room` of code. */
static size_t count_rows(const struct v8_builtins *b, size_t n_bytes, uint64_t room)
{
	size_t n = 0;
	for (uint64_t next = 0; n < MIN(n_bytes / b->stride, MAX_BUILTINS); n++) {
		struct unwind_function place = place_of(b, n);
		if (place.start != next || place.end == place.start || place.end >= room)
			break;
		next = (place.end / ALIGNMENT + 1) * ALIGNMENT;
	}
	return n;
}

static bool find_table(const struct segments *segments, struct v8_builtins *b)
{
	for (const struct segment *s = segments->list; s < segments->list + segments->n_segments;
	     s++) {
		for (uint64_t at = 0; !s->writable && at + 8 <= s->size; at += 8) {
			b->table = segments->file + s->offset + at;
			if (memcmp(b->table, &(uint32_t){0}, sizeof(uint32_t)) != 0)
				continue;
			for (size_t i = 0; i < G_N_ELEMENTS(strides); i++) {
				b->stride = strides[i];
				b->n = count_rows(b, s->size - at, b->end - b->start);
				if (b->n >= MIN_BUILTINS)
					return true;
			}
		}
	}
	return false;
}

static bool starts_at(const struct v8_builtins *b, struct cursor code)
{
	if (cursor_left(&code) <= place_of(b, b->n - 1).end)
		return false;
	size_t n_filled_starts = 0;
	for (size_t i = 0; i < b->n; i++) {
		if (code.at[place_of(b, i).end] != FILLER)
			return false;
		n_filled_starts += code.at[place_of(b, i).start] == FILLER;
	}
	return n_filled_starts < b->n / 2 && code.at[0] != FILLER;
}

struct v8_builtins v8_builtins_find(const struct segments *segments)
{
	struct unwind_function gap = find_gap(segments);
	struct v8_builtins b = {gap.start, gap.end};
	if (gap.end && find_table(segments, &b)) {
		for (b.start &= -ALIGNMENT; b.start < gap.start + MAX_PADDING;
		     b.start += ALIGNMENT) {
			b.end = b.start + place_of(&b, b.n - 1).end;
			if (starts_at(&b, segments_at(segments, b.start)))
				return b;
		}
	}
	return (struct v8_builtins){gap.start, gap.end};
}

/* Returns the string at that address, or "". */
static const char *name_at(const struct segments *segments, uint64_t address)
{
	struct cursor c = segments_at(segments, address);
	if (!c.at || !memchr(c.at, 0, MIN(cursor_left(&c), MAX_NAME_BYTES)))
		return "";
	return (const char *)c.at;
}

/* Returns the file's relocations. Some linkers leave zeros in place of the pointers that they set.
 */
static struct cursor find_relocations(const struct segments *segments)
{
	GElf_Phdr dynamic;
	uint64_t table = 0, size = 0, tag;
	if (!segments_program_header(segments->elf, PT_DYNAMIC, &dynamic))
		return (struct cursor){0};
	for (struct cursor c = segments_at(segments, dynamic.p_vaddr); (tag = cursor_u64(&c));) {
		uint64_t value = cursor_u64(&c);
		table = tag == DT_RELA ? value : table;
		size = tag == DT_RELASZ ? value : size;
	}
	struct cursor c = segments_at(segments, table);
	return cursor_make(c.at,
			   MIN(size, cursor_left(&c)) / sizeof(Elf64_Rela) * sizeof(Elf64_Rela));
}

/* Returns the address of the table of names, or 0. */
static uint64_t find_names(const struct segments *segments)
{
	for (struct cursor c = find_relocations(segments); cursor_left(&c);) {
		uint64_t address = cursor_u64(&c), info = cursor_u64(&c), addend = cursor_u64(&c);
		if (ELF64_R_SYM(info) == STN_UNDEF &&
		    g_str_equal(name_at(segments, addend), FIRST_NAME))
			return address;
	}
	for (const struct segment *s = segments->list; s < segments->list + segments->n_segments;
	     s++) {
		struct cursor c = segments_at(segments, s->address);
		for (uint64_t at = s->address; cursor_left(&c) >= 8; at += 8)
			if (g_str_equal(name_at(segments, cursor_u64(&c)), FIRST_NAME))
				return at;
	}
	return 0;
}

void v8_builtins_name(const struct segments *segments, const struct v8_builtins *builtins,
		      examiner_name_fn *add, void *data)
{
	uint64_t table = builtins->n ? find_names(segments) : 0;
	if (!table)
		return;
	g_autofree uint64_t *names = g_new(uint64_t, builtins->n);
	for (size_t i = 0; i < builtins->n; i++) {
		struct cursor c = segments_at(segments, table + i * NAME_STRIDE);
		names[i] = cursor_u64(&c);
	}
	for (struct cursor c = find_relocations(segments); cursor_left(&c);) {
		uint64_t at = cursor_u64(&c) - table, info = cursor_u64(&c),
			 addend = cursor_u64(&c);
		if (ELF64_R_SYM(info) == STN_UNDEF && at % NAME_STRIDE == 0 &&
		    at / NAME_STRIDE < builtins->n)
			names[at / NAME_STRIDE] = addend;
	}
	for (size_t i = 0; i < builtins->n; i++) {
		g_autofree char *name = g_strconcat("Builtins_", name_at(segments, names[i]), NULL);
		struct unwind_function place = place_of(builtins, i);
		add(data, name, builtins->start + place.start, builtins->start + place.end);
	}
}

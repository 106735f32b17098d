/* The layout is that of pcHeader, _func and inlinedCall in Go's runtime package. */
#include "elf/go/pclntab.h"

#include "arch_registers.h"

/* The first 8 bytes of the header: the magic number, two zeros, the size of the smallest
 * instruction and the size of a pointer. */
#define HEADER(magic) (8ULL << 56 | (uint64_t)ARCH_MIN_INSTRUCTION_BYTES << 48 | (magic))
#define HEADER_GO_1_18 HEADER(0xfffffff0)
#define HEADER_GO_1_20 HEADER(0xfffffff1)

#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
#define NO_FUNCDATA UINT32_MAX

static struct cursor from(struct cursor c, uint64_t offset)
{
	cursor_bytes(&c, offset);
	return c;
}

static uint32_t word_at(struct cursor c, uint64_t index)
{
	c = from(c, 4 * index);
	return cursor_u32(&c);
}

static const char *string_at(struct cursor c, uint64_t offset)
{
	c = from(c, offset);
	return cursor_string(&c);
}

bool pclntab_parse(const struct segments *segments, uint64_t address, struct pclntab *ret)
{
	struct cursor all = segments_at(segments, address), c = all;
	uint64_t header = cursor_u64(&c);
	if (header != HEADER_GO_1_18 && header != HEADER_GO_1_20)
		return false;
	struct pclntab t = {.segments = segments, .has_start_lines = header == HEADER_GO_1_20};
	uint64_t n_functions = cursor_u64(&c);
	cursor_bytes(&c, 16); /* The number of files, and an address that Go 1.26 leaves out. */
	t.names = from(all, cursor_u64(&c));
	t.units = from(all, cursor_u64(&c));
	t.files = from(all, cursor_u64(&c));
	t.values = from(all, cursor_u64(&c));
	t.functions = from(all, cursor_u64(&c));
	if (cursor_failed(&c) || n_functions > MIN(cursor_left(&t.functions) / 8, INT32_MAX))
		return false;
	t.n_functions = n_functions;
	*ret = t;
	return true;
}

static bool read_function(const struct pclntab *t, uint64_t index, struct go_function *f)
{
	/* For each function, the list holds its start and the offset of its record. After them
	 * comes the end of the last function. */
	uint32_t start = word_at(t->functions, 2 * index);
	*f = (struct go_function){
		.start = t->text + start,
		.end = t->text + word_at(t->functions, 2 * index + 2),
	};
	struct cursor c = from(t->functions, word_at(t->functions, 2 * index + 1));
	if (cursor_u32(&c) != start)
		return false;
	f->name = string_at(t->names, cursor_u32(&c));
	cursor_bytes(&c, 8); /* The size of the arguments, and where deferred calls run. */
	f->sp_table = cursor_u32(&c);
	f->file_table = cursor_u32(&c);
	f->line_table = cursor_u32(&c);
	uint64_t n_pcdata = cursor_u32(&c);
	f->unit = cursor_u32(&c);
	f->start_line = t->has_start_lines ? cursor_u32(&c) : 0;
	cursor_u8(&c);
	f->flags = cursor_u8(&c);
	cursor_u8(&c);
	uint8_t n_funcdata = cursor_u8(&c);
	f->inline_table = n_pcdata > PCDATA_INLINE_INDEX ? word_at(c, PCDATA_INLINE_INDEX) : 0;
	f->inline_tree = n_funcdata > FUNCDATA_INLINE_TREE
				 ? word_at(c, n_pcdata + FUNCDATA_INLINE_TREE)
				 : NO_FUNCDATA;

	struct cursor code = segments_at(t->segments, f->start);
	return !cursor_failed(&c) && f->start < f->end && f->end - f->start <= cursor_left(&code);
}

bool pclntab_next(const struct pclntab *t, uint32_t *index, struct go_function *f)
{
	uint64_t lowest = f->end;
	while (*index < t->n_functions)
		if (read_function(t, (*index)++, f) && f->start >= lowest)
			return true;
	return false;
}

void pclntab_runs(const struct pclntab *t, const struct go_function *f, uint32_t table,
		  GArray *runs)
{
	g_array_set_size(runs, 0);
	struct cursor c = from(t->values, table);
	struct go_run run = {.end = f->start, .value = -1};
	while (table && run.end < f->end) {
		int64_t change = cursor_svarint(&c);
		uint64_t size = cursor_varint(&c);
		if ((change == 0 && runs->len) || size == 0)
			break;
		run.value = (int32_t)((uint32_t)run.value + (uint32_t)change);
		run.start = run.end;
		run.end += MIN(size, f->end - run.end);
		g_array_append_val(runs, run);
	}
}

int32_t pclntab_value(const GArray *runs, uint64_t address)
{
	size_t low = 0, high = runs->len;
	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct go_run *run = &g_array_index(runs, struct go_run, middle);
		if (address < run->start)
			high = middle;
		else if (address >= run->end)
			low = middle + 1;
		else
			return run->value;
	}
	return -1;
}

const char *pclntab_file(const struct pclntab *t, const struct go_function *f, int32_t value)
{
	return value < 0 ? "" : string_at(t->files, word_at(t->units, (uint64_t)f->unit + value));
}

bool pclntab_inlined(const struct pclntab *t, const struct go_function *f, int32_t value,
		     struct go_inlined *ret)
{
	if (!t->inline_trees || f->inline_tree == NO_FUNCDATA || value < 0)
		return false;
	uint64_t size = t->has_start_lines ? 16 : 20;
	struct cursor c =
		from(segments_at(t->segments, t->inline_trees + f->inline_tree), size * value);
	cursor_bytes(&c, t->has_start_lines ? 4 : 12);
	uint32_t name = cursor_u32(&c), call = cursor_u32(&c);
	*ret = (struct go_inlined){
		.name = string_at(t->names, name),
		.start_line = t->has_start_lines ? cursor_u32(&c) : 0,
		.call_address = f->start + call,
	};
	bool begins_string = name == 0 || !*string_at(t->names, name - 1);
	return !cursor_failed(&c) && *ret->name && begins_string && ret->call_address < f->end;
}

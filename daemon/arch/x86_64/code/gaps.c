/* Finds the code that no table describes. */
#include "arch/x86_64/code/gaps.h"

/* The most code that is analyzed. Each byte has a 4-byte mark, so this bounds the memory, and it
 * keeps the time to seconds. Further code gets UNWIND_NONE. */
#define MAX_GAP_BYTES (32U << 20)

static void append_gap(struct gaps *gaps, GArray *all, uint64_t start, uint64_t end)
{
	if (start < end && end - start <= MAX_GAP_BYTES - gaps->n_marks) {
		g_array_append_vals(all, &(struct gap){start, end, gaps->n_marks}, 1);
		gaps->n_marks += end - start;
	}
}

static void add_range(struct gaps *gaps, GArray *all, uint64_t address, uint64_t size,
		      uint64_t *lowest)
{
	const struct segment *segment = segments_find(gaps->segments, address);
	if (!segment || !segment->executable || address < *lowest)
		return;
	*lowest = address + MIN(size, segment->address + segment->size - address);
	for (uint64_t at = address, end; rows_next_gap(gaps->rows, &at, *lowest, &end); at = end) {
		uint64_t start = at;
		const struct unwind_rule *before = rows_find(gaps->rows, at - 1);
		if (before) {
			start = decoder_skip_padding(gaps->decoder, at, end);
			rows_add(gaps->rows, at, start, *before);
		}
		append_gap(gaps, all, start, end);
	}
}

static struct gaps *gaps_begin(const struct segments *segments, struct rows *rows)
{
	struct gaps *gaps = g_new(struct gaps, 1);
	*gaps = (struct gaps){.segments = segments,
			      .decoder = decoder_new(segments),
			      .rows = rows,
			      .frames = INTERN_INIT(struct frame)};
	return gaps;
}

static struct gaps *gaps_finish(struct gaps *gaps, GArray *all)
{
	gaps->n_gaps = all->len;
	gaps->all = (struct gap *)g_array_free(all, false);
	gaps->marks = g_new0(struct mark, gaps->n_marks);
	return gaps;
}

struct gaps *gaps_new(const struct segments *segments, struct rows *rows)
{
	struct gaps *gaps = gaps_begin(segments, rows);
	GArray *all = g_array_new(false, false, sizeof(struct gap));

	/* Sections are preferred, since an executable segment may hold constants too. */
	uint64_t lowest = 0;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(segments->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			add_range(gaps, all, header.sh_addr, header.sh_size, &lowest);
	if (lowest == 0)
		for (size_t i = 0; i < segments->n_segments; i++)
			add_range(gaps, all, segments->list[i].address, segments->list[i].size,
				  &lowest);
	return gaps_finish(gaps, all);
}

struct gaps *gaps_new_over(const struct segments *segments, struct rows *rows, GArray *functions)
{
	struct gaps *gaps = gaps_begin(segments, rows);
	GArray *all = g_array_new(false, false, sizeof(struct gap));
	functions_sort(functions);
	for (size_t i = 0; i < functions->len; i++) {
		const struct unwind_function *f =
			&g_array_index(functions, struct unwind_function, i);
		if (rows_is_code(rows, f->start, f->end))
			append_gap(gaps, all, f->start, f->end);
	}
	return gaps_finish(gaps, all);
}

void gaps_free(struct gaps *gaps)
{
	if (!gaps)
		return;
	decoder_free(gaps->decoder);
	intern_clear(&gaps->frames);
	g_free(gaps->all);
	g_free(gaps->marks);
	g_free(gaps);
}

const struct gap *gaps_find(const struct gaps *gaps, uint64_t address)
{
	size_t low = 0, high = gaps->n_gaps;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (address < gaps->all[middle].start)
			high = middle;
		else if (address >= gaps->all[middle].end)
			low = middle + 1;
		else
			return &gaps->all[middle];
	}
	return NULL;
}

struct mark *gaps_mark(const struct gaps *gaps, uint64_t address)
{
	const struct gap *gap = gaps_find(gaps, address);
	return gap ? gap_mark(gaps, gap, address) : NULL;
}

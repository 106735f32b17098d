/* A table comes from a sandboxed helper, and is validated before use. The tables of many objects
 * share an arena, so a table that pointed outside itself would yield another object's rules. */
#include "store/unwind_file.h"

#include <assert.h>
#include <errno.h>

#include "base/cursor.h"

#define CELL_SIZE sizeof(union unwind_cell)
#define IN_PAGE_MASK ((1U << UNWIND_PAGE_BITS) - 1)

static uint64_t cells_for(uint64_t n_words)
{
	return (n_words + 3) / 4;
}

GBytes *unwind_file_encode(const struct unwind_file_row *rows, size_t n_rows,
			   const struct unwind_rule *rules, size_t n_rules)
{
	assert(n_rules >= 1 && n_rules <= UNWIND_MAX_RULES && rules[0].kind == UNWIND_NONE);
	struct unwind_header header = {0};
	/* The first page must start with a row, so one with rule 0 may have to be added. */
	size_t n_leading = 0;
	if (n_rows) {
		header.first_page = rows[0].offset >> UNWIND_PAGE_BITS;
		header.n_pages =
			(rows[n_rows - 1].offset >> UNWIND_PAGE_BITS) - header.first_page + 1;
		n_leading = (rows[0].offset & IN_PAGE_MASK) != 0;
	}
	header.rules_cell = 1 + cells_for(header.n_pages + 1);
	header.rows_cell = header.rules_cell + n_rules;
	size_t n_cells = header.rows_cell + cells_for(n_leading + n_rows);

	union unwind_cell *cells = g_new0(union unwind_cell, n_cells);
	cells[0].header = header;
	memcpy(cells + header.rules_cell, rules, n_rules * CELL_SIZE);
	uint32_t *pages = (uint32_t *)(cells + 1), *words = (uint32_t *)(cells + header.rows_cell);
	uint32_t page = 0;
	for (size_t i = 0; i < n_rows; i++) {
		while (header.first_page + page < rows[i].offset >> UNWIND_PAGE_BITS)
			pages[++page] = n_leading + i;
		words[n_leading + i] = (rows[i].offset & IN_PAGE_MASK) << 16 | rows[i].rule;
	}
	pages[header.n_pages] = n_leading + n_rows;
	return g_bytes_new_take(cells, n_cells * CELL_SIZE);
}

static bool place_is_valid(unsigned place, int offset)
{
	if (place == PLACE_REGISTER)
		return offset >= 0 && offset < N_UNWIND_REGISTERS;
	return place < N_UNWIND_PLACES;
}

static bool rules_are_valid(struct cursor c)
{
	while (cursor_left(&c)) {
		struct unwind_rule rule;
		memcpy(&rule, cursor_bytes(&c, sizeof(rule)), sizeof(rule));
		if (rule.kind >= N_UNWIND_KINDS || !place_is_valid(rule.ra_place, rule.ra_offset) ||
		    !place_is_valid(rule.fp_place, rule.fp_offset) ||
		    !place_is_valid(rule.base_place, rule.base_offset))
			return false;
	}
	return true;
}

static bool rows_are_valid(struct cursor pages, uint32_t n_pages, struct cursor rows,
			   uint32_t n_rules)
{
	uint32_t row = 0;
	if (cursor_u32(&pages) != 0)
		return false;
	for (uint32_t page = 0; page < n_pages; page++) {
		uint32_t end = cursor_u32(&pages), lowest = 0;
		if (end < row || end - row > cursor_left(&rows) / 4 || end == 0)
			return false;
		for (; row < end; row++) {
			uint32_t rule = cursor_u16(&rows), offset = cursor_u16(&rows);
			if (rule >= n_rules || offset < lowest || offset > IN_PAGE_MASK ||
			    (row == 0 && offset != 0))
				return false;
			lowest = offset + 1;
		}
	}
	return cursor_left(&rows) < CELL_SIZE;
}

int unwind_file_validate(const void *data, size_t size)
{
	struct cursor c = cursor_make(data, size);
	uint64_t first_page = cursor_u32(&c), n_pages = cursor_u32(&c);
	uint64_t rules_cell = cursor_u32(&c), rows_cell = cursor_u32(&c);
	if (cursor_failed(&c) || size % CELL_SIZE || first_page + n_pages > UINT32_MAX ||
	    rules_cell != 1 + cells_for(n_pages + 1) || rows_cell <= rules_cell ||
	    rows_cell - rules_cell > UNWIND_MAX_RULES || rows_cell > size / CELL_SIZE)
		return -EBADMSG;

	size_t pages_size = (rules_cell - 1) * CELL_SIZE, n_rules = rows_cell - rules_cell;
	struct cursor pages = cursor_make(cursor_bytes(&c, pages_size), pages_size);
	struct cursor rules =
		cursor_make(cursor_bytes(&c, n_rules * CELL_SIZE), n_rules * CELL_SIZE);
	return rules_are_valid(rules) && rows_are_valid(pages, n_pages, c, n_rules) ? 0 : -EBADMSG;
}

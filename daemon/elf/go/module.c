/* The table's section may be merged into another or have lost its header, and the table does not
 * say where Go's code begins, which is not at .text when C is linked in. The runtime's
 * `moduledata` has both, so that is what is looked for, among the writable data. */
#include "elf/go/module.h"

/* Words of `moduledata`. The place of `gofunc` varies with the version. */
enum {
	MODULE_TABLE = 0,
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_FIRST_GOFUNC = 38,
	MODULE_WORDS = 46,
};

#define N_TREES_TO_CHECK 32

/* The object's relocations with addends; only those can leave a pointer out of the file. */
static struct cursor find_relocations(const struct segments *segments)
{
	GElf_Phdr dynamic;
	uint64_t address = 0, size = 0, tag;
	if (segments_program_header(segments->elf, PT_DYNAMIC, &dynamic))
		for (struct cursor c = segments_at(segments, dynamic.p_vaddr);
		     (tag = cursor_u64(&c));) {
			uint64_t value = cursor_u64(&c);
			address = tag == DT_RELA ? value : address;
			size = tag == DT_RELASZ ? value : size;
		}
	struct cursor c = segments_at(segments, address);
	return cursor_make(c.at, MIN(size, cursor_left(&c)));
}

/* The `n_words` words at `address` as they would be in an object loaded at 0. */
static uint64_t *load_words(const struct segments *segments, uint64_t address, size_t n_words)
{
	uint64_t *words = g_memdup2(segments_at(segments, address).at, 8 * n_words);
	for (struct cursor c = find_relocations(segments); cursor_left(&c);) {
		uint64_t index = (cursor_u64(&c) - address) / 8, info = cursor_u64(&c);
		uint64_t addend = cursor_u64(&c);
		if (ELF64_R_TYPE(info) == R_X86_64_RELATIVE && index < n_words)
			words[index] = addend;
	}
	return words;
}

/* Whether the first few functions that have inlined calls find them at t->inline_trees. */
static bool finds_inlined_calls(const struct pclntab *t)
{
	struct go_function f = {0};
	struct go_inlined call;
	uint32_t index = 0, n_found = 0, n_missed = 0;
	while (n_found + n_missed < N_TREES_TO_CHECK && pclntab_next(t, &index, &f)) {
		if (!f.inline_table)
			continue;
		if (pclntab_inlined(t, &f, 0, &call) && call.call_address > f.start)
			n_found++;
		else
			n_missed++;
	}
	return n_found > 3 * n_missed;
}

static bool read_module(const struct segments *segments, const uint64_t *words, struct pclntab *t)
{
	if (!pclntab_parse(segments, words[MODULE_TABLE], t) || cursor_failed(&t->names) ||
	    segments_at(segments, words[MODULE_NAMES]).at != t->names.at)
		return false;
	t->text = words[MODULE_TEXT];
	for (size_t i = MODULE_FIRST_GOFUNC; i < MODULE_WORDS; i++) {
		t->inline_trees = words[i];
		if (finds_inlined_calls(t))
			return true;
	}
	t->inline_trees = 0;
	return true;
}

bool go_module_find(const struct segments *segments, struct pclntab *ret)
{
	GElf_Shdr header;
	if (segments_section(segments->elf, ".text", &header) &&
	    !segments_section(segments->elf, ".noptrdata", &header))
		return false; /* Spares other programs the search. */

	for (size_t s = 0; s < segments->n_segments; s++) {
		const struct segment *segment = &segments->list[s];
		uint64_t misaligned = -segment->address % 8;
		if (!segment->writable || segment->size < misaligned + 8 * MODULE_WORDS)
			continue;
		size_t n_words = (segment->size - misaligned) / 8;
		g_autofree uint64_t *words =
			load_words(segments, segment->address + misaligned, n_words);
		for (size_t i = 0; i + MODULE_WORDS <= n_words; i++)
			if (read_module(segments, words + i, ret))
				return true;
	}
	return false;
}

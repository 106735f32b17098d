/* Looking up the .gopclntab section is not enough. The section may have been merged into another or
 * have lost its header. The table also does not say where Go's code begins, and that is not the
 * start of .text when C code is linked in.
 *
 * The Go runtime's `moduledata` struct has both addresses, but a stripped object has no symbol for
 * it. So the writable segments are searched word by word, with relative relocations applied. A
 * candidate is accepted if its first word points to a valid table header and its second word points
 * to that same table's function names. */
#include "elf/go/module.h"

#include "arch_registers.h"

/* Indexes of 8-byte words in `moduledata`. The position of `gofunc`, the base address of the lists
 * of inlined calls, varies with Go's version, so each word from MODULE_FIRST_GOFUNC on is tried. */
enum {
	MODULE_TABLE = 0,
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_FIRST_GOFUNC = 38,
	MODULE_WORDS = 46,
};

#define N_TREES_TO_CHECK 32

/* Returns the object's relocations with addends (RELA). Only these can hold the value of a pointer
 * that is missing from the data in the file. */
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

/* Returns a copy of the `n_words` words at `address`, relocated as if the object were loaded at 0.
 * The caller g_free()s it. */
static uint64_t *load_words(const struct segments *segments, uint64_t address, size_t n_words)
{
	uint64_t *words = g_memdup2(segments_at(segments, address).at, 8 * n_words);
	for (struct cursor c = find_relocations(segments); cursor_left(&c);) {
		uint64_t index = (cursor_u64(&c) - address) / 8, info = cursor_u64(&c);
		uint64_t addend = cursor_u64(&c);
		if (ELF64_R_TYPE(info) == ARCH_RELATIVE_RELOCATION && index < n_words)
			words[index] = addend;
	}
	return words;
}

/* Tests a guess at t->inline_trees. Returns true if it gives a valid inlined call for more than
 * three quarters of the first few functions that have inlined calls. */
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
		return false; /* An object with section headers but no .noptrdata is not Go. */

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

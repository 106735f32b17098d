/* A CFI section has a frame description entry (FDE) for each function, and common information
 * entries (CIEs) that the FDEs share. libdw can compute the row for a given address, but does not
 * tell which addresses have rows. So this file decodes the address range of each FDE itself, and
 * then asks libdw for one row after another within that range. */
#include "elf/unwind/cfi.h"

#include <dwarf.h>

#include "arch/rule_check.h"
#include "elf/unwind/cfi_rule.h"

/* For each row, libdw runs the function's CFI instructions from their start, so the work is
 * quadratic. This limits the bytes that it may run for one function, to about a second's worth.
 * Real functions need less than a hundredth of the limit. */
#define MAX_WORK_PER_FUNCTION (256U << 20)

struct cfi_section {
	Dwarf_CFI *cfi;
	const unsigned char *ident;
	Elf_Data data;
	uint64_t address;
	bool is_eh_frame;
};

struct fde {
	uint64_t start, end;
	size_t n_bytes;
};

/* Reads a pointer in a DW_EH_PE_ encoding. `here` is the address of the pointer itself. */
static uint64_t read_pointer(struct cursor *c, uint8_t encoding, uint64_t here)
{
	uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? here : 0;
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + cursor_u64(c);
	case DW_EH_PE_udata4:
		return base + cursor_u32(c);
	case DW_EH_PE_sdata4:
		return base + (int32_t)cursor_u32(c);
	case DW_EH_PE_udata2:
		return base + cursor_u16(c);
	case DW_EH_PE_sdata2:
		return base + (int16_t)cursor_u16(c);
	case DW_EH_PE_uleb128:
		return base + cursor_varint(c);
	default:
		cursor_fail(c);
		return 0;
	}
}

/* Returns the encoding of addresses in the FDEs that use the CIE at `offset`, or DW_EH_PE_omit if
 * the CIE is damaged. */
static uint8_t address_encoding(struct cfi_section *s, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	if (offset >= s->data.d_size ||
	    dwarf_next_cfi(s->ident, &s->data, s->is_eh_frame, offset, &next, &entry) != 0 ||
	    !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	struct cursor c =
		cursor_make(entry.cie.augmentation_data, entry.cie.augmentation_data_size);
	for (const char *letter = entry.cie.augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&c);
		if (*letter == 'L')
			cursor_u8(&c);
		else if (*letter == 'P')
			read_pointer(&c, cursor_u8(&c), 0);
	}
	return DW_EH_PE_absptr;
}

static int compare_fdes(const void *a, const void *b)
{
	const struct fde *x = a, *y = b;
	return (x->start > y->start) - (x->start < y->start);
}

static GArray *list_fdes(struct cfi_section *s)
{
	GArray *fdes = g_array_new(false, false, sizeof(struct fde));
	Dwarf_Off cie = (Dwarf_Off)-1;
	uint8_t encoding = DW_EH_PE_omit;
	for (Dwarf_Off offset = 0, next; offset < s->data.d_size; offset = next) {
		Dwarf_CFI_Entry entry;
		next = offset; /* libdw advances `next` past a bad entry if it can. */
		int r = dwarf_next_cfi(s->ident, &s->data, s->is_eh_frame, offset, &next, &entry);
		if (r > 0 || next <= offset)
			break;
		if (r < 0 || dwarf_cfi_cie_p(&entry) || entry.fde.end < entry.fde.start)
			continue;
		if (entry.fde.CIE_pointer != cie)
			encoding = address_encoding(s, cie = entry.fde.CIE_pointer);

		struct cursor c = cursor_make(entry.fde.start, entry.fde.end - entry.fde.start);
		uint64_t here = s->address + (entry.fde.start - (const uint8_t *)s->data.d_buf);
		struct fde fde = {.start = read_pointer(&c, encoding, here)};
		fde.end = fde.start + read_pointer(&c, encoding, 0);
		fde.n_bytes = cursor_left(&c);
		/* Linkers leave the FDEs of discarded functions in .debug_frame, at address 0. */
		if (!cursor_failed(&c) && fde.start && fde.start < fde.end)
			g_array_append_val(fdes, fde);
	}
	g_array_sort(fdes, compare_fdes);
	return fdes;
}

/* Decodes the rows of one function into `out`, as far as that is possible. */
static void decode_rows(Dwarf_CFI *cfi, const struct fde *fde, GArray *out)
{
	uint64_t at = fde->start;
	g_array_set_size(out, 0);
	for (size_t work = 0; at < fde->end && work < MAX_WORK_PER_FUNCTION; work += fde->n_bytes) {
		g_autofree Dwarf_Frame *frame = NULL;
		Dwarf_Addr end;
		if (dwarf_cfi_addrframe(cfi, at, &frame) != 0 ||
		    dwarf_frame_info(frame, NULL, &end, NULL) < 0 || end <= at)
			break;
		at = MIN(end, fde->end);
		g_array_append_vals(out, &(struct rule_row){at, cfi_rule(frame)}, 1);
	}
}

static bool has_no_frame(const struct unwind_rule *rule)
{
	return rule->kind == UNWIND_CFA && rule->cfa_register == UNWIND_SP &&
	       rule->cfa_offset == RULE_AT_ENTRY.cfa_offset;
}

/* Returns whether the rows show a function that sets up a frame and never takes it down. */
static bool never_returns(const struct rule_row *all, size_t n)
{
	/* With -fstack-clash-protection, gcc begins such a function with a push and a pop. */
	bool probes = n > 3 && all[1].end == all[0].end + 1;
	for (size_t i = probes ? 3 : 1; i < n; i++)
		if (has_no_frame(&all[i].rule) || all[i].rule.kind == UNWIND_UNSUPPORTED)
			return false;
	return n > 1 && has_no_frame(&all[0].rule);
}

/* Adds the rows of one function. Returns true if every row was decoded and translated. */
static bool add_rules(struct rows *rows, const struct fde *fde, const GArray *decoded)
{
	const struct rule_row *row = (const struct rule_row *)decoded->data;
	bool all = true, is_endless = never_returns(row, decoded->len);
	uint64_t at = fde->start;
	for (size_t i = 0; i < decoded->len; at = row[i++].end) {
		struct unwind_rule rule = row[i].rule;
		if (is_endless && i > 0 && rule.kind == UNWIND_CFA)
			rule.cfa_extra = UNWIND_NEVER_RETURNS;
		if (rule.kind == UNWIND_UNSUPPORTED)
			all = false;
		else
			rows_add(rows, at, row[i].end, rule);
	}
	return all && at == fde->end;
}

/* Takes out the rows that the function's instructions contradict. */
static void check_rows(struct rule_check *check, const struct fde *fde, GArray *decoded,
		       struct rows *hints)
{
	struct rule_row only = decoded->len == 1 ? g_array_index(decoded, struct rule_row, 0)
						 : (struct rule_row){0};
	if (!rule_check_function(check, fde->start, decoded) && only.end)
		rows_add(hints, fde->start, only.end, only.rule);
}

static void add_section(struct rows *rows, const struct segments *segments, struct cfi_section *s,
			struct unclear *unclear)
{
	auto_free(rule_check) check = unclear ? rule_check_new(segments) : NULL;
	g_autoptr(GArray) fdes = list_fdes(s);
	g_autoptr(GArray) decoded = g_array_new(false, false, sizeof(struct rule_row));
	for (size_t i = 0; i < fdes->len; i++) {
		const struct fde *fde = &g_array_index(fdes, struct fde, i);
		uint64_t at = fde->start, gap_end;
		if (!rows_next_gap(rows, &at, fde->end, &gap_end))
			continue;
		rows_add_function(rows, fde->start, fde->end);
		if (!unclear) {
			rows_add(rows, fde->start, fde->end, RULE_OF_KIND(UNWIND_UNSUPPORTED));
			continue;
		}
		decode_rows(s->cfi, fde, decoded);
		check_rows(check, fde, decoded, unclear->hints);
		if (!add_rules(rows, fde, decoded))
			g_array_append_vals(unclear->functions,
					    &(struct unwind_function){fde->start, fde->end}, 1);
	}
	rows_commit(rows);
}

/* Finds .eh_frame by its section header, or else through .eh_frame_hdr. */
static struct cursor find_eh_frame(const struct segments *segments, uint64_t *ret_address)
{
	GElf_Shdr section;
	GElf_Phdr index;
	uint64_t size = UINT64_MAX;
	if (segments_section(segments->elf, ".eh_frame", &section)) {
		*ret_address = section.sh_addr;
		size = section.sh_size;
	} else if (segments_program_header(segments->elf, PT_GNU_EH_FRAME, &index)) {
		struct cursor c = segments_at(segments, index.p_vaddr);
		uint8_t encoding = cursor_u32(&c) >> 8;
		*ret_address = read_pointer(&c, encoding, index.p_vaddr + 4);
	} else {
		return cursor_make(NULL, 0);
	}
	struct cursor c = segments_at(segments, *ret_address);
	return cursor_make(c.at, MIN(size, cursor_left(&c)));
}

void cfi_add_eh_frame(struct rows *rows, const struct segments *segments, struct unclear *unclear)
{
	struct cfi_section s = {.ident = segments->file, .is_eh_frame = true};
	struct cursor c = find_eh_frame(segments, &s.address);
	if (!cursor_left(&c) || !(s.cfi = dwarf_getcfi_elf(segments->elf)))
		return;
	s.data = (Elf_Data){.d_buf = (void *)c.at, .d_size = cursor_left(&c)};
	add_section(rows, segments, &s, unclear);
	dwarf_cfi_end(s.cfi);
}

void cfi_add_debug_frame(struct rows *rows, const struct segments *segments, Elf *elf,
			 struct unclear *unclear)
{
	GElf_Shdr header;
	Elf_Scn *section = segments_section(elf, ".debug_frame", &header);
	if (!section && !(section = segments_section(elf, ".zdebug_frame", &header)))
		return;
	/* This inflates the section, if it is compressed. */
	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	struct cfi_section s = {
		.cfi = dwarf_getcfi(dwarf),
		.ident = (const unsigned char *)elf_getident(elf, NULL),
	};
	const Elf_Data *data = elf_getdata(section, NULL);
	if (s.cfi && data && data->d_buf) {
		s.data = *data;
		add_section(rows, segments, &s, unclear);
	}
	dwarf_end(dwarf);
}

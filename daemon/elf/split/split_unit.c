/* Range lists are in sections 2.17.3 and 7.28 of the DWARF 5 standard. With DWARF 4, they stay in
 * the object's .debug_ranges, and a split unit counts from its skeleton's DW_AT_GNU_ranges_base. */
#include "elf/split/split_unit.h"

#include <dwarf.h>

#include "elf/file/elf_file.h"

struct split_unit {
	struct split_view *view;
	Dwarf_Die root;
	Dwarf_Half version;
	uint8_t address_size, offset_size;
	uint64_t base; /* What the addresses in a range list count from, until it sets another. */
	struct cursor info;
	struct cursor addresses, ranges; /* These start at the unit's part of their sections. */
};

/* Returns a section of the object from the offset that an attribute of the skeleton gives. */
static struct cursor section_from(Elf *debug, const char *name, Dwarf_Attribute *attribute)
{
	g_autofree char *compressed = g_strconcat(".z", name + 1, NULL);
	struct cursor c = elf_file_inflated(elf_file_section(debug, name)
						    ?: elf_file_section(debug, compressed));
	Dwarf_Word offset = 0;
	if (attribute && dwarf_formudata(attribute, &offset) != 0)
		cursor_fail(&c);
	cursor_bytes(&c, offset);
	return c;
}

static bool find_root(struct split_unit *u, uint64_t wanted)
{
	uint64_t id;
	for (Dwarf_Off at = 0; split_next_unit(split_view_dwarf(u->view), &at, &u->root, &id);)
		if (id == wanted)
			return dwarf_cu_info(u->root.cu, &u->version, NULL, NULL, NULL, NULL,
					     &u->address_size, &u->offset_size) == 0 &&
			       (u->address_size == 4 || u->address_size == 8);
	return false;
}

struct split_unit *split_unit_open(const struct split_files *files, Elf *debug, Dwarf_Die *skeleton)
{
	uint64_t id = split_id_of(skeleton);
	const struct split_sections *sections = split_files_find(files, id);
	auto_free(split_unit) u = g_new0(struct split_unit, 1);
	if (!sections || !(u->view = split_view_new(sections)) || !find_root(u, id))
		return NULL;

	Dwarf_Attribute a;
	dwarf_formaddr(dwarf_attr(skeleton, DW_AT_low_pc, &a), &u->base);
	u->info = sections->of[SPLIT_INFO];
	u->addresses = section_from(debug, ".debug_addr",
				    dwarf_attr(skeleton, DW_AT_addr_base, &a)
					    ?: dwarf_attr(skeleton, DW_AT_GNU_addr_base, &a));
	u->ranges = u->version >= 5 ? sections->of[SPLIT_RNGLISTS]
				    : section_from(debug, ".debug_ranges",
						   dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &a));
	return g_steal_pointer(&u);
}

void split_unit_free(struct split_unit *u)
{
	if (!u)
		return;
	split_view_free(u->view);
	g_free(u);
}

Dwarf_Die *split_unit_root(struct split_unit *u)
{
	return &u->root;
}

/* Returns the number that an attribute holds, whatever it stands for. */
static bool read_number(const struct split_unit *u, const Dwarf_Attribute *attribute, uint64_t *ret)
{
	if (!attribute || attribute->valp < u->info.at || attribute->valp >= u->info.end)
		return false;
	struct cursor c = {.at = attribute->valp, .end = u->info.end};
	switch (attribute->form) {
	case DW_FORM_addr:
		*ret = cursor_uint(&c, u->address_size);
		break;
	case DW_FORM_sec_offset:
		*ret = cursor_uint(&c, u->offset_size);
		break;
	case DW_FORM_addrx1 ... DW_FORM_addrx4:
		*ret = cursor_uint(&c, 1 + attribute->form - DW_FORM_addrx1);
		break;
	case DW_FORM_addrx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_rnglistx:
		*ret = cursor_varint(&c);
		break;
	default:
		return false;
	}
	return !cursor_failed(&c);
}

/* Returns an entry of a table, or 0 if there is none. No code is at that address. */
static uint64_t entry_at(struct cursor table, uint64_t index, size_t size)
{
	cursor_bytes(&table, MIN(index, UINT32_MAX) * size);
	return cursor_uint(&table, size);
}

static uint64_t address_at(const struct split_unit *u, uint64_t index)
{
	return entry_at(u->addresses, index, u->address_size);
}

bool split_unit_address(const struct split_unit *u, Dwarf_Attribute *attribute, uint64_t *ret)
{
	uint64_t number;
	if (!read_number(u, attribute, &number))
		return false;
	*ret = attribute->form == DW_FORM_addr ? number : address_at(u, number);
	return true;
}

static void take_old_list(const struct split_unit *u, struct cursor c, split_range_taker *take,
			  void *context)
{
	for (uint64_t base = u->base;;) {
		uint64_t start = cursor_uint(&c, u->address_size),
			 end = cursor_uint(&c, u->address_size);
		if (cursor_failed(&c) || (start == 0 && end == 0))
			return;
		if (start == UINT64_MAX >> (64 - 8 * u->address_size))
			base = end;
		else
			take(context, base + start, base + end);
	}
}

static uint64_t take_address(const struct split_unit *u, struct cursor *c, bool is_index)
{
	return is_index ? address_at(u, cursor_varint(c)) : cursor_uint(c, u->address_size);
}

static void take_list(const struct split_unit *u, struct cursor c, split_range_taker *take,
		      void *context)
{
	for (uint64_t base = u->base;;) {
		uint64_t start, end;
		uint8_t kind = cursor_u8(&c);
		switch (kind) {
		case DW_RLE_base_address:
		case DW_RLE_base_addressx:
			base = take_address(u, &c, kind == DW_RLE_base_addressx);
			continue;
		case DW_RLE_start_end:
		case DW_RLE_startx_endx:
			start = take_address(u, &c, kind == DW_RLE_startx_endx);
			end = take_address(u, &c, kind == DW_RLE_startx_endx);
			break;
		case DW_RLE_start_length:
		case DW_RLE_startx_length:
			start = take_address(u, &c, kind == DW_RLE_startx_length);
			end = start + cursor_varint(&c);
			break;
		case DW_RLE_offset_pair:
			start = base + cursor_varint(&c);
			end = base + cursor_varint(&c);
			break;
		default:
			return;
		}
		if (!cursor_failed(&c))
			take(context, start, end);
	}
}

void split_unit_ranges(const struct split_unit *u, Dwarf_Die *die, split_range_taker *take,
		       void *context)
{
	Dwarf_Attribute a;
	uint64_t start, number;
	if (split_unit_address(u, dwarf_attr(die, DW_AT_low_pc, &a), &start) &&
	    dwarf_attr(die, DW_AT_high_pc, &a)) {
		if (split_unit_address(u, &a, &number))
			take(context, start, number);
		else if (dwarf_formudata(&a, &number) == 0)
			take(context, start, start + number);
		return;
	}
	if (!read_number(u, dwarf_attr(die, DW_AT_ranges, &a), &number))
		return;
	struct cursor c = u->ranges;
	if (a.form == DW_FORM_rnglistx) {
		/* A table of the lists' offsets follows the header. They count from its start. */
		cursor_bytes(&c, u->offset_size == 8 ? 20 : 12);
		number = entry_at(c, number, u->offset_size) ?: UINT64_MAX;
	}
	cursor_bytes(&c, number);
	(u->version >= 5 ? take_list : take_old_list)(u, c, take, context);
}

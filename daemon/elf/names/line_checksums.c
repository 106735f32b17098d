/* The header's layout is in section 6.2.4 of the DWARF 5 standard. */
#include "elf/names/line_checksums.h"

#include <dwarf.h>
#include <endian.h>

#define MD5_BYTES 16
#define LENGTH_OF_64_BIT_DWARF 0xffffffff

/* Returns the bytes of a DW_FORM_data16, and NULL for any other value. */
static const void *take_value(struct cursor *c, uint64_t form, size_t offset_size)
{
	switch (form) {
	case DW_FORM_data16:
		return cursor_bytes(c, MD5_BYTES);
	case DW_FORM_string:
		cursor_string(c);
		break;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		cursor_bytes(c, offset_size);
		break;
	case DW_FORM_udata:
		cursor_varint(c);
		break;
	case DW_FORM_data1:
		cursor_bytes(c, 1);
		break;
	case DW_FORM_data2:
		cursor_bytes(c, 2);
		break;
	case DW_FORM_data4:
		cursor_bytes(c, 4);
		break;
	case DW_FORM_data8:
		cursor_bytes(c, 8);
		break;
	case DW_FORM_block:
		cursor_bytes(c, cursor_varint(c));
		break;
	default:
		cursor_fail(c);
	}
	return NULL;
}

/* Reads the list of folders or the list of files, and appends any MD5 sums to `sums`. A list has a
 * description of an entry's fields, followed by the entries. */
static void take_entries(struct cursor *c, size_t offset_size, GArray *sums)
{
	struct {
		uint64_t content, form;
	} fields[UINT8_MAX];
	size_t n_fields = cursor_u8(c);
	for (size_t i = 0; i < n_fields; i++) {
		fields[i].content = cursor_varint(c);
		fields[i].form = cursor_varint(c);
	}
	/* Every value takes at least a byte, so even with a false count the loop stops at the end
	 * of the data. */
	for (uint64_t n = cursor_varint(c); n && n_fields && !cursor_failed(c); n--) {
		for (size_t i = 0; i < n_fields; i++) {
			const void *value = take_value(c, fields[i].form, offset_size);
			if (!value || fields[i].content != DW_LNCT_MD5)
				continue;
			uint64_t sum;
			memcpy(&sum, value, sizeof(sum));
			sum = be64toh(sum);
			g_array_append_val(sums, sum);
		}
	}
}

GArray *line_checksums_read(struct cursor table)
{
	GArray *sums = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct cursor *c = &table;
	size_t offset_size = cursor_u32(c) == LENGTH_OF_64_BIT_DWARF ? 8 : 4;
	cursor_bytes(c, offset_size == 8 ? 8 : 0);
	if (cursor_u16(c) != 5)
		return sums;
	/* Skip the sizes of an address and a segment selector, the header's length, and five
	 * parameters of the line program. */
	cursor_bytes(c, 2 + offset_size + 5);
	size_t opcode_base = cursor_u8(c);
	cursor_bytes(c, opcode_base - 1);
	take_entries(c, offset_size, sums);
	take_entries(c, offset_size, g_array_set_size(sums, 0));
	return cursor_failed(c) ? g_array_set_size(sums, 0) : sums;
}

#include "store/folder/layout.h"

#include <inttypes.h>

#include "base/text/target_name.h"

#define TARGET_PREFIX "profile-"
#define SLOT_PREFIX "slot-"
#define SLOT_SUFFIX ".profile"
#define PACK_PREFIX "pack-"
#define PIN_PREFIX "pin-"
#define MARK_PREFIX "last-slot-"
#define RESERVATION_PREFIX "reserved-slot-"
#define SYMBOLS_SUFFIX ".symbols"
#define NUMBER_WIDTH 5

char *layout_target_dir(const char *target)
{
	return g_strconcat(TARGET_PREFIX, target, NULL);
}

const char *layout_parse_target_dir(const char *name)
{
	if (!g_str_has_prefix(name, TARGET_PREFIX))
		return NULL;
	name += strlen(TARGET_PREFIX);
	return target_name_valid(name) ? name : NULL;
}

/* Parses the prefix and a number, and returns the text after them, or NULL. It accepts only the
 * zero padding that we write, so that each number has exactly one file name. */
static const char *take_number(const char *text, const char *prefix, uint64_t *ret)
{
	if (!text || !g_str_has_prefix(text, prefix))
		return NULL;
	const char *digits = text + strlen(prefix);
	size_t n = strspn(digits, G_CSET_DIGITS);
	*ret = g_ascii_strtoull(digits, NULL, 10);
	if (n < NUMBER_WIDTH || (n > NUMBER_WIDTH && digits[0] == '0') || *ret > INT64_MAX)
		return NULL;
	return digits + n;
}

static const char *take_range(const char *text, const char *prefix, struct slot_range *ret)
{
	const char *rest = take_number(take_number(text, prefix, &ret->first), "-", &ret->last);
	return rest && ret->first <= ret->last ? rest : NULL;
}

static char *range_name(const char *prefix, struct slot_range slots, const char *suffix)
{
	return g_strdup_printf("%s%0*" PRIu64 "-%0*" PRIu64 "%s", prefix, NUMBER_WIDTH, slots.first,
			       NUMBER_WIDTH, slots.last, suffix);
}

char *layout_slot_name(uint64_t number)
{
	return g_strdup_printf(SLOT_PREFIX "%0*" PRIu64 SLOT_SUFFIX, NUMBER_WIDTH, number);
}

char *layout_file_name(const struct slot_file *file)
{
	return file->packed ? range_name(PACK_PREFIX, file->slots, SLOT_SUFFIX)
			    : layout_slot_name(file->slots.first);
}

bool layout_parse_file_name(const char *name, struct slot_file *ret)
{
	struct slot_file file = {0};
	const char *rest = take_number(name, SLOT_PREFIX, &file.slots.first);
	file.slots.last = file.slots.first;
	file.packed = !rest;
	if (g_strcmp0(rest ?: take_range(name, PACK_PREFIX, &file.slots), SLOT_SUFFIX) != 0)
		return false;
	*ret = file;
	return true;
}

char *layout_pin_name(struct slot_range slots, const char *cause)
{
	g_autofree char *suffix = g_strconcat(".", cause, NULL);
	return range_name(PIN_PREFIX, slots, suffix);
}

const char *layout_parse_pin_name(const char *name, struct slot_range *ret)
{
	const char *dot = take_range(name, PIN_PREFIX, ret);
	if (!dot || dot[0] != '.' || !dot[1] || dot[1 + strspn(dot + 1, G_CSET_a_2_z "_")])
		return NULL;
	return dot + 1;
}

char *layout_mark_name(uint64_t number)
{
	return g_strdup_printf(MARK_PREFIX "%0*" PRIu64, NUMBER_WIDTH, number);
}

bool layout_parse_mark_name(const char *name, uint64_t *ret)
{
	return g_strcmp0(take_number(name, MARK_PREFIX, ret), "") == 0;
}

char *layout_reservation_name(uint64_t number)
{
	return g_strdup_printf(RESERVATION_PREFIX "%0*" PRIu64, NUMBER_WIDTH, number);
}

bool layout_parse_reservation_name(const char *name, uint64_t *ret)
{
	return g_strcmp0(take_number(name, RESERVATION_PREFIX, ret), "") == 0;
}

char *layout_symbols_name(const struct object_id *id)
{
	GString *name = g_string_new(NULL);
	for (size_t i = 0; i < sizeof(id->bytes); i++)
		g_string_append_printf(name, "%02x", id->bytes[i]);
	return g_string_free(g_string_append(name, SYMBOLS_SUFFIX), FALSE);
}

bool layout_parse_symbols_name(const char *name, struct object_id *ret)
{
	size_t n = strspn(name, "0123456789abcdef");
	if (n != 2 * sizeof(ret->bytes) || strcmp(name + n, SYMBOLS_SUFFIX) != 0)
		return false;
	for (size_t i = 0; i < sizeof(ret->bytes); i++)
		ret->bytes[i] = (uint8_t)(g_ascii_xdigit_value(name[2 * i]) * 16 +
					  g_ascii_xdigit_value(name[2 * i + 1]));
	return true;
}

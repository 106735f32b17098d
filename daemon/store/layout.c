#include "store/layout.h"

#include <inttypes.h>

#include "base/target_name.h"

#define TARGET_PREFIX "profile-"
#define SLOT_PREFIX "slot-"
#define SLOT_SUFFIX ".profile"
#define MARK_PREFIX "last-slot-"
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

/* Takes only the spelling that we write, so that a number has one file. */
static bool parse_numbered(const char *name, const char *prefix, const char *suffix, uint64_t *ret)
{
	if (!g_str_has_prefix(name, prefix))
		return false;
	const char *digits = name + strlen(prefix);
	size_t n = strspn(digits, G_CSET_DIGITS);
	if (n < NUMBER_WIDTH || (n > NUMBER_WIDTH && digits[0] == '0') ||
	    strcmp(digits + n, suffix) != 0)
		return false;
	uint64_t number = g_ascii_strtoull(digits, NULL, 10);
	if (number > INT64_MAX)
		return false;
	*ret = number;
	return true;
}

char *layout_slot_name(uint64_t number)
{
	return g_strdup_printf(SLOT_PREFIX "%0*" PRIu64 SLOT_SUFFIX, NUMBER_WIDTH, number);
}

bool layout_parse_slot_name(const char *name, uint64_t *ret)
{
	return parse_numbered(name, SLOT_PREFIX, SLOT_SUFFIX, ret);
}

char *layout_mark_name(uint64_t number)
{
	return g_strdup_printf(MARK_PREFIX "%0*" PRIu64, NUMBER_WIDTH, number);
}

bool layout_parse_mark_name(const char *name, uint64_t *ret)
{
	return parse_numbered(name, MARK_PREFIX, "", ret);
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

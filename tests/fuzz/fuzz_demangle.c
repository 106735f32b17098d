/* Fuzzes the way from a symbol to a name, which must end soon and give bounded text. */
#include <assert.h>
#include <glib.h>
#include <stdint.h>

#include "query/model/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *symbol = g_strndup(size ? (const char *)data : "", size);
	g_autofree char *whole = symbol_strip_clone(symbol);
	g_autofree char *name = demangle(whole);
	assert(g_str_has_prefix(symbol, whole));
	assert(g_utf8_validate(name, -1, NULL) && g_utf8_strlen(name, -1) <= NAME_MAX_BYTES);
	for (const char *c = name; *c; c++)
		assert(!g_ascii_iscntrl(*c));
	return 0;
}

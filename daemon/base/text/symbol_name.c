#include "base/text/symbol_name.h"

#include <glib.h>
#include <string.h>

char *symbol_strip_clone(const char *symbol)
{
	static const char *const marks[] = {"cold",     "part",       "constprop", "isra",
					    "lto_priv", "localalias", "llvm",      "__uniq",
					    "clone",    "specialized"};
	for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.'))
		for (size_t i = 0; dot > symbol && i < G_N_ELEMENTS(marks); i++) {
			size_t length = strlen(marks[i]);
			/* Rust's older mangling writes "::" as "..". */
			if (dot[-1] != '.' && strncmp(dot + 1, marks[i], length) == 0 &&
			    (!dot[1 + length] ||
			     (dot[1 + length] == '.' && dot[2 + length] != '.')))
				return g_strndup(symbol, dot - symbol);
		}
	return g_strdup(symbol);
}

#include "query/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "base/text.h"

/* libiberty takes stack in proportion to a symbol's length, and by default gives up at 1,024
 * bytes, which real template names exceed. This much fits an 8 MiB stack. */
#define MAX_CXX_SYMBOL_BYTES 8192

char *name_printable(const char *bytes)
{
	if (strnlen(bytes, NAME_MAX_BYTES + 1) <= NAME_MAX_BYTES)
		return text_printable(bytes);
	g_autofree char *cut = g_strdup_printf("%.*s...", NAME_MAX_BYTES - 3, bytes);
	return text_printable(cut);
}

char *demangle_strip_clone(const char *symbol)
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

struct sink {
	GString *text;
	jmp_buf full;
};

/* Back references let a short symbol stand for gigabytes, and the demangler cannot be told to stop.
 * Its callback forms keep their state on the stack, so it is safe to jump out. */
static void sink_append(const char *piece, size_t size, void *context)
{
	struct sink *sink = context;
	g_string_append_len(sink->text, piece, (gssize)size);
	if (sink->text->len > NAME_MAX_BYTES)
		longjmp(sink->full, 1);
}

typedef int demangler(const char *symbol, int options, demangle_callbackref callback,
		      void *context);

static bool run_demangler(demangler *run, const char *symbol, int options, GString *text)
{
	struct sink sink = {.text = g_string_truncate(text, 0)};
	if (setjmp(sink.full))
		return true;
	return run(symbol, options, sink_append, &sink);
}

bool demangle_is_rust(const char *symbol)
{
	g_autoptr(GString) text = g_string_new(NULL);
	return run_demangler(rust_demangle_callback, symbol, DMGL_NO_OPTS, text);
}

char *demangle(const char *symbol)
{
	/* A stub of the procedure linkage table is "SYMBOL@plt". */
	g_autofree char *stem = g_strndup(symbol, strcspn(symbol, "@"));
	g_autoptr(GString) text = g_string_new(NULL);
	/* Rust goes first, because its older mangling is also valid C++. */
	if (run_demangler(rust_demangle_callback, stem, DMGL_NO_OPTS, text) ||
	    (g_str_has_prefix(stem, "_Z") && strlen(stem) <= MAX_CXX_SYMBOL_BYTES &&
	     run_demangler(cplus_demangle_v3_callback, stem, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
			   text))) {
		g_string_replace(text, "[abi:cxx11]", "", 0);
		return name_printable(g_string_append(text, symbol + strlen(stem))->str);
	}
	return name_printable(symbol);
}

#include "query/model/demangle.h"

#include <demangle.h>
#include <glib.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "base/text/text.h"

/* libiberty takes stack in proportion to a symbol's length, and by default gives up at 1,024
 * bytes, which real template names exceed. This much fits an 8 MiB stack. */
#define MAX_CXX_SYMBOL_BYTES 8192
#define MAX_CPU_US 50000
#define MAX_LISTED_NAME_BYTES (NAME_MAX_BYTES / (SYMBOL_MAX_LISTED + 1))

char *name_printable(const char *bytes)
{
	if (strnlen(bytes, NAME_MAX_BYTES + 1) <= NAME_MAX_BYTES)
		return text_printable(bytes);
	g_autofree char *cut = g_strdup_printf("%.*s...", NAME_MAX_BYTES - 3, bytes);
	return text_printable(cut);
}

/* Symbols come from profiled programs and may be hostile. A short one can expand to gigabytes, or
 * keep libiberty busy for years without any output, and libiberty cannot be told to stop. But its
 * callback functions keep all their state on the stack, so it is safe to longjmp() out of them. The
 * callback does that when the name grows too long, which leaves a truncated name. A CPU timer does
 * it after MAX_CPU_US, which leaves the symbol mangled. */
static jmp_buf escape;

enum {
	TOO_LONG = 1,
	TOO_SLOW
};

static void append_piece(const char *piece, size_t size, void *context)
{
	GString *text = context;
	g_string_append_len(text, piece, (gssize)MIN(size, NAME_MAX_BYTES + 1 - text->len));
	if (text->len > NAME_MAX_BYTES)
		longjmp(escape, TOO_LONG);
}

static void give_up(int signal)
{
	longjmp(escape, TOO_SLOW);
}

static void set_cpu_timer(long time_us)
{
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = time_us}, NULL);
}

typedef int demangler(const char *symbol, int options, demangle_callbackref callback,
		      void *context);

static bool run_demangler(demangler *run, const char *symbol, int options, GString *text)
{
	static bool has_handler;
	if (!g_str_has_prefix(symbol, "_Z") && !g_str_has_prefix(symbol, "_R"))
		return false;
	if (!has_handler)
		sigaction(SIGVTALRM,
			  &(struct sigaction){.sa_handler = give_up, .sa_flags = SA_NODEFER}, NULL);
	has_handler = true;
	/* Reserve the space now, so that the timer cannot fire inside realloc(). */
	g_string_truncate(g_string_set_size(text, NAME_MAX_BYTES + 1), 0);

	bool understood;
	switch (setjmp(escape)) {
	case TOO_LONG:
		understood = true;
		break;
	case TOO_SLOW:
		understood = false;
		break;
	default:
		set_cpu_timer(MAX_CPU_US);
		understood = run(symbol, options, append_piece, text);
	}
	set_cpu_timer(0);
	return understood;
}

bool demangle_is_rust(const char *symbol)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *first = g_strndup(symbol, strcspn(symbol, " "));
	return g_str_has_prefix(first, "_R") ||
	       run_demangler(rust_demangle_callback, first, DMGL_NO_OPTS, text);
}

static char *demangle_one(const char *symbol)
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

char *demangle(const char *symbol)
{
	if (!strstr(symbol, SYMBOL_SEPARATOR))
		return demangle_one(symbol);
	g_auto(GStrv) symbols = g_strsplit(symbol, SYMBOL_SEPARATOR, SYMBOL_MAX_LISTED + 1);
	g_auto(GStrv) names = g_new0(char *, SYMBOL_MAX_LISTED + 2);
	size_t n_names = 0;
	for (char **s = symbols; *s; s++) {
		g_autofree char *name = demangle_one(*s);
		/* A long name must not push the others out. */
		g_autofree char *shown =
			strlen(name) > MAX_LISTED_NAME_BYTES
				? g_strdup_printf("%.*s...", MAX_LISTED_NAME_BYTES, name)
				: g_steal_pointer(&name);
		if (!g_strv_contains((const char *const *)names, shown))
			names[n_names++] = g_steal_pointer(&shown);
	}
	g_autofree char *list = g_strjoinv(SYMBOL_SEPARATOR, names);
	return name_printable(list);
}

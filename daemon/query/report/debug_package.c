#include "query/report/debug_package.h"

#include "runtime/language.h"
#include "store/symbols/symbols.h"

/* The first row whose pattern matches the whole name gives the advice. */
static const struct {
	const char *pattern, *advice;
} rules[] = {
	{SYMBOLS_SOME_RPM, "install its -debuginfo package (rpm -qf names the package)"},
	/* An RPM's .note.package names the source package, but each of its subpackages has a
	 * debuginfo package of its own. */
	{".+-debuginfo", "install \\0, or its subpackage's (rpm -qf names it)"},
	{".+-dbg", "install \\0"},
	/* Debian names the debug packages of these with -dbg instead of the automatic -dbgsym. */
	{"libc6", "install libc6-dbg"},
	{"(openjdk-\\d+)-j(?:re|dk)(?:-headless)?", "install \\1-dbg"},
};

static char *apply(const char *pattern, const char *advice, const char *package)
{
	g_autofree char *whole = g_strconcat("^", pattern, "$", NULL);
	g_autoptr(GRegex) regex = g_regex_new(whole, 0, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	return g_regex_match(regex, package, 0, &match)
		       ? g_match_info_expand_references(match, advice, NULL)
		       : NULL;
}

char *debug_package_advice(const char *package)
{
	char *advice = NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(rules) && !advice; i++)
		advice = apply(rules[i].pattern, rules[i].advice, package);
	for (const struct language *const *l = languages; *l && !advice; l++)
		if ((*l)->debug_packages)
			advice = apply((*l)->debug_packages, "install \\1-dbg", package);
	return advice ?: g_strdup_printf("install %s-dbgsym", package);
}

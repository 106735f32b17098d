#include "cli/args/formats.h"

#include <string.h>

#include "base/failure.h"
#include "base/text/text.h"

/* The first match wins, so ".speedscope.json" must come before ".json", and likewise for any
 * extension that ends with another. */
static const struct format formats[] = {

	{"folded", .extensions = {".folded", ".collapsed"}},
	{"svg", .extensions = {".svg"}},
	{"html", .extensions = {".html", ".htm"}},
	{"dot", .extensions = {".dot", ".gv"}},
	{"png", .extensions = {".png"}, .is_binary = true},
	{"speedscope", .extensions = {".speedscope.json", ".speedscope"}},
	{"firefox", .extensions = {".firefox.json", ".firefox"}},
	{"json", .extensions = {".json"}},
	{"tsv", .extensions = {".tsv", ".tab"}},
	{"pprof", .extensions = {".pprof", ".pb.gz", ".pprof.gz", ".pgo"}, .is_binary = true},
	{"pstats", .extensions = {".pstats", ".prof"}, .is_binary = true},
	{"llvm", .extensions = {".llvm", ".afdo.txt"}},
	{"text", .extensions = {".txt", ".text", ".log"}},
	{"profd", .extensions = {".profd"}, .is_binary = true, .view = "save"},
};

bool format_is(const struct format *format, const char *name)
{
	return g_str_equal(format->name, name);
}

static const struct format *find_by_name(const char *name)
{
	const struct format *f = formats;
	while (!format_is(f, name))
		f++;
	return f;
}

static const struct format *find_by_extension(const char *path)
{
	g_autofree char *lower = g_ascii_strdown(path, -1);
	for (const struct format *f = formats; f < formats + G_N_ELEMENTS(formats); f++)
		for (size_t i = 0; i < G_N_ELEMENTS(f->extensions) && f->extensions[i]; i++)
			if (g_str_has_suffix(lower, f->extensions[i]))
				return f;
	return NULL;
}

static bool has_extension(const char *path)
{
	const char *name = text_base_name(path);
	return *name && strchr(name + 1, '.') && !g_file_test(path, G_FILE_TEST_IS_DIR);
}

int format_choose(const struct arguments *a, const struct format **ret, char **ret_error)
{
	const char *const *allowed = a->command->formats;
	const char *name = arguments_get(a, "format"), *path = arguments_get(a, "output");
	if (name || !path || !allowed[1] || !has_extension(path)) {
		int r = name ? arguments_check_choice("format", name, allowed, ret_error) : 0;
		if (r == 0)
			*ret = find_by_name(name ?: allowed[0]);
		return r;
	}

	const struct format *format = find_by_extension(path);
	if (!format || !g_strv_contains(allowed, format->name)) {
		g_autofree char *list = g_strjoinv(", ", (char **)allowed);
		return fail_usage(ret_error,
				  "%s has no format for %s files. Give --format with one of: %s.",
				  a->command->name, strrchr(path, '.'), list);
	}
	*ret = format;
	return 0;
}

#include "query/reply/wording.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>

G_GNUC_PRINTF(1, 2) static struct words words(const char *format, ...)
{
	struct words w;
	va_list args;
	va_start(args, format);
	g_vsnprintf(w.text, sizeof(w.text), format, args);
	va_end(args);
	return w;
}

struct words wording_duration(double ns)
{
	double s = ns / 1e9;
	if (s < 0.9995)
		return words("%.3g ms", ns / 1e6);
	if (s < 120)
		return words("%.1f s", s);
	if (s < 3600)
		return words("%.0f min %.0f s", floor(s / 60), floor(fmod(s, 60)));
	if (s < 86400)
		return words("%.0f h %.0f min", floor(s / 3600), floor(fmod(s, 3600) / 60));
	return words("%.0f d %.0f h", floor(s / 86400), floor(fmod(s, 86400) / 3600));
}

struct words wording_count(uint64_t n, const char *noun)
{
	return words("%" PRIu64 " %s%s", n, noun, n == 1 ? "" : "s");
}

struct words wording_share(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100.0 * (double)part / (double)whole : 0;
	if (part && percent < 0.05)
		return words("<0.1%%");
	return words("%.1f%%", part < whole ? MIN(percent, 99.9) : percent);
}

struct words wording_level(double percent)
{
	return words("%.*f%%", percent > 0 && percent < 9.95, percent);
}

struct words wording_range(uint64_t first, uint64_t last)
{
	return first == last ? words("%" PRIu64, first)
			     : words("%" PRIu64 "-%" PRIu64, first, last);
}

struct words wording_slots(uint64_t first, uint64_t last)
{
	return words("slot%s %s", first == last ? "" : "s", wording_range(first, last).text);
}

char *wording_shell_word(const char *word)
{
	/* zsh replaces =ls with the path of ls. */
	bool is_plain = *word && *word != '=';
	for (const char *c = word; *c; c++)
		is_plain &= g_ascii_isalnum(*c) || strchr("_-+.,:/@=", *c);
	return is_plain ? g_strdup(word) : g_shell_quote(word);
}

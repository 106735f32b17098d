/* Decimal numbers are read digit by digit: a double would make "0.1s" inexact, and strtod() would
 * take "inf", "0x10" and the locale's comma. */
#include "base/text/parse.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"

/* Values must fit a signed type: times are subtracted from signed clocks, and sizes are compared
 * with off_t. */
#define VALUE_MAX ((uint64_t)INT64_MAX)
#define MAX_WORD 64
#define DAY_NS (86400 * NSEC_PER_SEC)
#define YEAR_NS (DAY_NS * 1461 / 4)
#define PERCENT_SCALE UINT64_C(1000000000000)

/* A table of these ends with a scale of 0. The first name is the one that we print. */
struct unit {
	uint64_t scale;
	const char *names[6];
};

/* These are the units of systemd.time(7), and a few more spellings. */
static const struct unit time_units[] = {
	{YEAR_NS, {"y", "year", "years"}},
	{YEAR_NS / 12, {"month", "months", "M"}},
	{DAY_NS, {"d", "day", "days"}},
	{3600 * NSEC_PER_SEC, {"h", "hr", "hrs", "hour", "hours"}},
	{60 * NSEC_PER_SEC, {"m", "min", "mins", "minute", "minutes"}},
	{NSEC_PER_SEC, {"s", "sec", "secs", "second", "seconds", ""}},
	{NSEC_PER_MSEC, {"ms", "msec", "millisecond", "milliseconds"}},
	{NSEC_PER_USEC, {"us", "usec", "\u00b5s", "\u03bcs"}},
	{1, {"ns", "nsec"}},
	{DAY_NS * 7, {"w", "week", "weeks"}},
	{0},
};

static const struct unit size_units[] = {
	{UINT64_C(1) << 40, {"TiB", "T", "Ti"}},
	{UINT64_C(1000000000000), {"TB"}},
	{UINT64_C(1) << 30, {"GiB", "G", "Gi"}},
	{1000000000, {"GB"}},
	{UINT64_C(1) << 20, {"MiB", "M", "Mi"}},
	{1000000, {"MB"}},
	{1024, {"KiB", "K", "Ki"}},
	{1000, {"kB"}},
	{1, {"B", "byte", "bytes", ""}},
	{0},
};

/* The scales are in millihertz, so that a fraction of a hertz can be detected and refused. */
static const struct unit frequency_units[] = {
	{1000000, {"kHz", "k"}},
	{1000, {"Hz", ""}},
	{0},
};

static const struct unit percent_units[] = {
	{PERCENT_SCALE, {"%", ""}},
	{0},
};

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

/* Returns the scale of the named unit, or 0 if it is unknown. Case matters only where it tells two
 * units apart, as with M and m. */
static uint64_t unit_scale(const struct unit *units, const char *name, size_t length)
{
	uint64_t scale = 0;
	for (const struct unit *u = units; u->scale; u++)
		for (size_t i = 0; i < G_N_ELEMENTS(u->names) && u->names[i]; i++) {
			if (strlen(u->names[i]) != length)
				continue;
			if (strncmp(u->names[i], name, length) == 0)
				return u->scale;
			if (g_ascii_strncasecmp(u->names[i], name, length) == 0)
				scale = u->scale;
		}
	return scale;
}

struct term {
	__uint128_t value; /* It may exceed VALUE_MAX. */
	uint64_t scale;
	bool is_capital_m;
};

/* Reads one number with its unit and moves *text past them. */
static int take_term(const char **text, const struct unit *units, bool needs_unit, struct term *ret)
{
	const char *at = *text;
	__uint128_t whole = 0, fraction = 0, divisor = 1;
	size_t n_digits = 0;
	for (; g_ascii_isdigit(*at); at++, n_digits++)
		whole = MIN(whole * 10 + (unsigned)(*at - '0'), UINT64_MAX);
	if (*at == '.')
		for (at++; g_ascii_isdigit(*at); at++, n_digits++)
			if (divisor < UINT64_MAX / 10) {
				fraction = fraction * 10 + (unsigned)(*at - '0');
				divisor *= 10;
			}

	at = skip_spaces(at);
	size_t length = strspn(at, G_CSET_a_2_z G_CSET_A_2_Z "%\u00b5\u03bc");
	uint64_t scale = unit_scale(units, at, length);
	if (!n_digits || !scale || (!length && (needs_unit || *at)))
		return -EINVAL;
	*text = skip_spaces(at + length);
	*ret = (struct term){whole * scale + fraction * scale / divisor, scale,
			     length == 1 && *at == 'M'};
	return 0;
}

/* Parses a quantity, which may be 0. With `sum`, several terms of a duration may follow one
 * another. Each then needs its unit, because "1h30" is ambiguous. "1H30M" is refused too, since its
 * writer hardly means 30 months. */
static int parse_terms(const char *text, const struct unit *units, bool sum, uint64_t *ret)
{
	text = skip_spaces(text);
	bool negative = *text == '-';
	text += negative || *text == '+';

	__uint128_t total = 0;
	bool has_capital_m = false, has_less_than_days = false;
	for (bool first = true; first || (sum && *text); first = false) {
		struct term term;
		int r = take_term(&text, units, !first, &term);
		if (r < 0)
			return r;
		total += MIN(term.value, UINT64_MAX);
		has_capital_m |= term.is_capital_m;
		has_less_than_days |= sum && term.scale < DAY_NS;
	}
	if (*text || (has_capital_m && has_less_than_days))
		return -EINVAL;
	if (negative || total > VALUE_MAX)
		return -ERANGE;
	*ret = (uint64_t)total;
	return 0;
}

static int parse_quantity(const char *text, const struct unit *units, bool sum, uint64_t *ret)
{
	uint64_t value;
	int r = parse_terms(text, units, sum, &value);
	if (r < 0 || value == 0)
		return r < 0 ? r : -ERANGE;
	*ret = value;
	return 0;
}

int parse_bool(const char *text, bool *ret)
{
	static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
	g_autofree char *word = g_strstrip(g_strdup(text));
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		if (g_ascii_strcasecmp(word, words[i]) == 0) {
			*ret = i % 2;
			return 0;
		}
	return -EINVAL;
}

int parse_duration(const char *text, uint64_t *ret_ns)
{
	return parse_quantity(text, time_units, true, ret_ns);
}

/* Detects numbers like "1.000", which means a thousand in much of the world. */
static bool may_be_thousands(const char *text)
{
	const char *point = strchr(text, '.');
	return point && strspn(point + 1, "0") == 3 && !g_ascii_isdigit(point[4]);
}

int parse_size(const char *text, uint64_t *ret_bytes)
{
	if (may_be_thousands(text))
		return -EINVAL;
	return parse_quantity(text, size_units, false, ret_bytes);
}

int parse_frequency(const char *text, unsigned *ret_hz)
{
	uint64_t millihertz;
	int r = parse_quantity(text, frequency_units, false, &millihertz);
	if (r < 0)
		return r;
	if (millihertz < 1000 || millihertz > FREQUENCY_MAX_HZ * 1000)
		return -ERANGE;
	if (millihertz % 1000 || (may_be_thousands(text) && !strpbrk(text, "kK")))
		return -EINVAL;
	*ret_hz = (unsigned)(millihertz / 1000);
	return 0;
}

/* The tables descend to a scale of 1, so the first unit that divides is the largest. */
static char *format_quantity(uint64_t value, const struct unit *units)
{
	while (value % units->scale)
		units++;
	return g_strdup_printf("%" PRIu64 "%s", value / units->scale, units->names[0]);
}

char *format_duration(uint64_t ns)
{
	return ns ? format_quantity(ns, time_units) : g_strdup("0s");
}

char *format_size(uint64_t bytes)
{
	return bytes ? format_quantity(bytes, size_units) : g_strdup("0B");
}

char *format_rough_size(uint64_t bytes)
{
	/* GLib joins the number and its unit by a no-break space, which grep would not match. */
	g_autofree char *text = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
	return g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
}

int parse_any_percent(const char *text, double *ret)
{
	uint64_t scaled;
	int r = parse_terms(text, percent_units, false, &scaled);
	if (r < 0)
		return r;
	*ret = (double)scaled / (double)PERCENT_SCALE;
	return 0;
}

int parse_percent(const char *text, double *ret)
{
	double percent;
	int r = parse_any_percent(text, &percent);
	if (r < 0 || percent > 100)
		return r < 0 ? r : -ERANGE;
	*ret = percent;
	return 0;
}

int parse_slots(const char *text, uint64_t *ret_first, uint64_t *ret_last)
{
	const char *mark = strstr(text, "..") ? ".." : "-", *at = strstr(text, mark);
	const char *end = at ? at + strlen(mark) : text;
	g_autofree char *start = at ? g_strndup(text, at - text) : g_strdup(text);
	guint64 first, last = UINT64_MAX;
	if (!g_ascii_string_to_unsigned(start, 10, 0, INT64_MAX, &first, NULL) ||
	    (*end && !g_ascii_string_to_unsigned(end, 10, 0, INT64_MAX, &last, NULL)))
		return -EINVAL;
	*ret_first = first;
	*ret_last = last;
	return 0;
}

/* Counts the insertions, deletions, replacements and swaps of adjacent characters that turn `a`
 * into `b`. A difference in case alone costs nothing. */
static size_t edit_distance(const char *a, size_t n_a, const char *b, size_t n_b)
{
	uint8_t d[MAX_WORD + 1][MAX_WORD + 1];
	for (size_t i = 0; i <= n_a; i++)
		for (size_t j = 0; j <= n_b; j++) {
			if (!i || !j) {
				d[i][j] = (uint8_t)(i + j);
				continue;
			}
			bool differ = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
			int best = MIN(d[i - 1][j], d[i][j - 1]) + 1;
			best = MIN(best, d[i - 1][j - 1] + differ);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, d[i - 2][j - 2] + 1);
			d[i][j] = (uint8_t)best;
		}
	return d[n_a][n_b];
}

const char *parse_nearest(const char *word, const char *const candidates[])
{
	size_t n_word = strlen(word), best_distance = SIZE_MAX;
	const char *best = NULL;
	for (; *candidates && n_word <= MAX_WORD; candidates++) {
		size_t n = strlen(*candidates);
		if (n > MAX_WORD)
			continue;
		size_t distance = edit_distance(word, n_word, *candidates, n);
		/* People also shorten and lengthen names: "freq", "socket_path". */
		bool part = MIN(n, n_word) >= 3 &&
			    (strcasestr(*candidates, word) || strcasestr(word, *candidates));
		if ((part || distance <= (MAX(n, n_word) + 1) / 3) && distance < best_distance) {
			best = *candidates;
			best_distance = distance;
		}
	}
	return best;
}

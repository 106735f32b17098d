/* Programs print the same few parts of a time in many orders, so a list of whole formats would
 * never be complete. Instead each part is searched for anywhere in the text and blanked out, the
 * least ambiguous first. The text is accepted if only spaces and punctuation are left. */
#include "base/text/moment_fields.h"

#include <glib.h>
#include <string.h>

#define MONTH                                                                                 \
	"(?<![a-z])(?<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|" \
	"aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])\\.?"
#define DAY "(?<!\\d)(?<day>\\d\\d?)(?:st|nd|rd|th)?(?!\\d)"
#define FRACTION "(?:[.,](?<fraction>\\d+))?"
#define HALF " *(?<half>[ap])\\.?m\\b\\.?"

#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *const months[] = {"jan", "feb", "mar", "apr", "may", "jun", "jul",
				     "aug", "sep", "oct", "nov", "dec", NULL};
static const char *const weekdays[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
				       "Friday", "Saturday", "Sunday",    NULL};
static const char *const near_days[] = {"yesterday", "today", "tomorrow", NULL};

const char *moment_fields_weekday(int weekday)
{
	return weekdays[weekday - 1];
}

/* Returns the position, counted from 1, of the name that shares the word's first three letters, or
 * 0. */
static int find_name(const char *const names[], const char *word)
{
	for (int i = 0; names[i]; i++)
		if (g_ascii_strncasecmp(names[i], word, 3) == 0)
			return i + 1;
	return 0;
}

/* Returns the text of a named group, or "" if the group did not take part in the match. */
static char *group(const GMatchInfo *match, const char *name)
{
	return g_match_info_fetch_named(match, name) ?: g_strdup("");
}

static int number(const GMatchInfo *match, const char *name)
{
	g_autofree char *digits = group(match, name);
	return (int)g_ascii_strtoll(digits, NULL, 10);
}

static bool take_clock(const GMatchInfo *match, struct moment_fields *f)
{
	g_autofree char *half = group(match, "half"), *fraction = group(match, "fraction");
	int hour = number(match, "hour"), minute = number(match, "minute");
	int second = number(match, "second");
	if (hour > (*half ? 12 : 23) || (*half && !hour) || minute > 59 || second > 60)
		return false;
	if (*half)
		hour = hour % 12 + (g_ascii_tolower(*half) == 'p' ? 12 : 0);
	f->has_clock = true;
	f->second_of_day = (hour * 60 + minute) * 60 + MIN(second, 59);
	for (size_t i = 0; i < 9; i++)
		f->nanosecond = f->nanosecond * 10 + (i < strlen(fraction) ? fraction[i] - '0' : 0);
	g_autofree char *seconds = group(match, "second");
	f->clock_unit_ns = (*seconds ? 1 : 60) * INT64_C(1000000000);
	for (size_t i = 0; i < 9 && fraction[i]; i++)
		f->clock_unit_ns /= 10;
	return true;
}

static bool take_year(const GMatchInfo *match, struct moment_fields *f)
{
	g_autofree char *year = group(match, "year");
	if (*year && (f->has_year || !f->has_date))
		return false;
	f->has_year = *year;
	f->year = number(match, "year");
	return true;
}

static bool take_date(const GMatchInfo *match, struct moment_fields *f)
{
	g_autofree char *name = group(match, "name"), *first = group(match, "first");
	f->has_date = true;
	f->month = *name ? find_name(months, name) : number(match, "month");
	f->day = number(match, "day");
	f->is_unordered = *first;
	f->unordered[0] = number(match, "first");
	f->unordered[1] = number(match, "middle");
	f->unordered[2] = number(match, "year");
	return take_year(match, f);
}

static bool take_near_day(const GMatchInfo *match, struct moment_fields *f)
{
	g_autofree char *name = group(match, "name");
	f->is_near = true;
	f->n_days_ahead = find_name(near_days, name) - find_name(near_days, "today");
	return !f->has_date;
}

static bool take_weekday(const GMatchInfo *match, struct moment_fields *f)
{
	g_autofree char *name = group(match, "name");
	f->weekday = find_name(weekdays, name);
	return true;
}

static bool take_offset(const GMatchInfo *match, struct moment_fields *f)
{
	g_autofree char *sign = group(match, "sign");
	int hour = number(match, "hour"), minute = number(match, "minute");
	f->has_offset = true;
	f->offset_s = (*sign == '-' ? -60 : 60) * (hour * 60 + minute);
	/* Without a time of day, the "-13" of 2026-03-01-13 would pass for an offset. */
	return hour < 24 && minute < 60 && (f->has_clock || !*sign);
}

static bool take_zone(const GMatchInfo *match, struct moment_fields *f)
{
	g_autofree char *name = group(match, "name");
	return g_strlcpy(f->zone, name, sizeof(f->zone)) < sizeof(f->zone);
}

/* The parts of a time, in the order in which they are searched for. For each part, the first
 * pattern that matches is used. */
static const struct part {
	bool (*take)(const GMatchInfo *match, struct moment_fields *f); /* NULL to ignore it. */
	const char *const *patterns;
} parts[] = {
	/* What systemctl, JavaScript and Go add to a time. */
	{NULL, PATTERNS("^\\s*since\\b")},
	{NULL,
	 PATTERNS(";[\\w ]+ (?:ago|left)\\s*$", " \\([a-z ]+ time\\)\\s*$", " m=[-+][\\d.]+\\s*$")},
	{take_clock,
	 PATTERNS("(?<=\\d{8})T(?<hour>\\d\\d)(?<minute>\\d\\d)(?<second>\\d\\d)?" FRACTION,
		  /* After a year and a colon, as in Apache's logs. */
		  "(?<=/\\d{4}):(?<hour>\\d\\d):(?<minute>\\d\\d):(?<second>\\d\\d)" FRACTION,
		  "(?:(?<=\\d)[T_]|(?<![\\d+:]))(?<hour>\\d\\d?):(?<minute>\\d\\d)"
		  "(?::(?<second>\\d\\d)" FRACTION ")?(?!\\d)(?:" HALF ")?",
		  "(?<![\\d.:])(?<hour>\\d\\d?)" HALF)},
	{take_date,
	 PATTERNS(
		 "(?<!\\d)(?<year>\\d{4})([-/.])(?<month>\\d\\d?)\\2(?<day>\\d\\d?)(?!\\d)",
		 "^(?<year>\\d{4})(?<month>\\d\\d)(?<day>\\d\\d)(?!\\d)",
		 /* systemd's short year. */
		 "(?<!\\d)(?<year>\\d\\d)-(?<month>\\d\\d)-(?<day>\\d\\d)(?!\\d)",
		 "(?<!\\d)(?<day>\\d\\d?)\\.(?<month>\\d\\d?)\\.(?<year>\\d{4})(?!\\d)",
		 "(?<!\\d)(?<first>\\d\\d?)[-/](?<middle>\\d\\d?)[-/](?<year>\\d{4}|\\d\\d)(?!\\d)",
		 "(?<!\\d)(?<year>\\d{4})[- ]" MONTH "[- ]" DAY,
		 DAY "[-/]" MONTH "[-/](?<year>\\d{4})(?!\\d)", DAY "\\.? +" MONTH, MONTH " +" DAY,
		 /* glog and Kubernetes put the severity first. */
		 "^[IWEF](?<year>\\d{4})?(?<month>\\d\\d)(?<day>\\d\\d)(?!\\d)")},
	{take_near_day, PATTERNS("\\b(?<name>yesterday|today|tomorrow)\\b")},
	{take_weekday, PATTERNS("\\b(?<name>(?:mon|tues|wednes|thurs|fri|satur|sun)day|"
				"mon|tue|wed|thu|fri|sat|sun)\\b")},
	{take_zone, PATTERNS("\\b(?<name>[a-z]+(?:/[a-z][-+\\w]*)+)")},
	{take_offset,
	 PATTERNS("(?:\\b(?:UTC|GMT))?(?<sign>[-+])(?<hour>\\d\\d?)(?::?(?<minute>\\d\\d))?(?!\\d)"
		  /* Go prints the zone's name after the offset, or the offset again if the zone has
		   * no name. */
		  "(?: (?:[-+]\\d\\d(?:\\d\\d)?|UTC|GMT)\\b)?",
		  "\\b(?:UTC?|GMT|Z)\\b")},
	{take_year, PATTERNS("\\b(?<year>\\d{4})\\b")},
	{NULL, PATTERNS("\\bat\\b")},
	{take_zone, PATTERNS("(?<![\\w/])(?<name>[a-z]{3,5})\\b")},
};

/* If `text` has the part, stores it in `f` and overwrites it with spaces. Returns false if its
 * value is impossible. */
static bool cut_part(const struct part *part, char *text, struct moment_fields *f)
{
	for (const char *const *pattern = part->patterns; *pattern; pattern++) {
		g_autoptr(GRegex) regex = g_regex_new(*pattern, G_REGEX_CASELESS, 0, NULL);
		g_autoptr(GMatchInfo) match = NULL;
		int start, end;
		if (!g_regex_match(regex, text, 0, &match) ||
		    !g_match_info_fetch_pos(match, 0, &start, &end))
			continue;
		bool is_possible = !part->take || part->take(match, f);
		memset(text + start, ' ', end - start);
		return is_possible;
	}
	return true;
}

bool moment_fields_parse(const char *text, struct moment_fields *ret)
{
	/* Some locales put a no-break space before "PM". */
	g_autofree char *rest = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
	struct moment_fields f = {0};
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (!rest || !cut_part(&parts[i], rest, &f))
			return false;
	if (rest[strspn(rest, " \t\r\n,[]\"")] ||
	    !(f.has_clock || f.has_date || f.is_near || f.weekday))
		return false;
	*ret = f;
	return true;
}

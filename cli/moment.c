#include "cli/moment.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"

#define MINUTE_NS (G_TIME_SPAN_MINUTE * 1000)
#define HALF_A_DAY_NS (12 * G_TIME_SPAN_HOUR * 1000)

static GDateTime *local_time(int64_t wall_ns)
{
	/* GLib would look at the zone's file for every minute of a timeline. */
	static GTimeZone *zone;
	if (!zone)
		zone = g_time_zone_new_local();
	g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
	g_autoptr(GDateTime) utc = g_date_time_add(epoch, wall_ns / 1000);
	return g_date_time_to_timezone(utc, zone);
}

char *moment_format(int64_t wall_ns, const char *format)
{
	g_autoptr(GDateTime) time = local_time(wall_ns);
	return g_date_time_format(time, format);
}

void moment_set(struct moment *m, int64_t wall_ns)
{
	/* Every zone in use differs from UTC, and changes, by whole minutes. */
	wall_ns = MAX(wall_ns, 0);
	int64_t minute_ns = wall_ns - wall_ns % MINUTE_NS;
	if (minute_ns != m->minute_ns || !*m->date) {
		g_autofree char *text =
			moment_format(minute_ns, MOMENT_DATE " " MOMENT_CLOCK " %:z");
		sscanf(text, "%10s %8s %6s", m->date, m->clock, m->zone);
		m->minute_ns = minute_ns;
	}
	int64_t second = wall_ns % MINUTE_NS / 1000000000;
	m->clock[6] = (char)('0' + second / 10);
	m->clock[7] = (char)('0' + second % 10);
}

char *moment_rfc_3339(struct moment *m, int64_t wall_ns)
{
	moment_set(m, wall_ns);
	return g_strdup_printf("%sT%s.%06d%s", m->date, m->clock,
			       (int)(MAX(wall_ns, 0) / 1000 % G_USEC_PER_SEC), m->zone);
}

/* GLib reads ISO 8601 in full. People leave out the seconds, the hour's 0, or the time of day. */
static int parse_date(const char *text, int64_t *ret_ns)
{
	g_autoptr(GRegex) shape = g_regex_new(
		"^(\\d{4}-\\d\\d-\\d\\d)(?:[T ]+(\\d\\d?):(\\d\\d)(:\\d\\d(?:\\.\\d+)?)? ?"
		"(Z|UTC|[-+]\\d\\d(?::?\\d\\d)?)?)?$",
		G_REGEX_CASELESS, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	if (!g_regex_match(shape, text, 0, &match))
		return -EINVAL;
	g_autofree char *date = g_match_info_fetch(match, 1);
	g_autofree char *hour = g_match_info_fetch(match, 2);
	g_autofree char *minute = g_match_info_fetch(match, 3);
	g_autofree char *second = g_match_info_fetch(match, 4);
	g_autofree char *zone = g_match_info_fetch(match, 5);
	g_autofree char *full = g_strdup_printf(
		"%sT%02u:%s%s%s", date, (unsigned)g_ascii_strtoull(hour ?: "0", NULL, 10),
		minute && *minute ? minute : "00", second && *second ? second : ":00",
		zone && g_ascii_isalpha(*zone) ? "Z" : zone ?: "");

	g_autoptr(GTimeZone) local = g_time_zone_new_local();
	g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(full, local);
	if (!time || ABS(g_date_time_to_unix(time)) >= INT64_MAX / 1000000000)
		return -EINVAL;
	*ret_ns = (g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time)) *
		  1000;
	return 0;
}

/* A time of day, n_days after the day of day_ns. */
static int parse_clock(const char *text, int64_t day_ns, int n_days, int64_t *ret_ns)
{
	g_autoptr(GDateTime) base = local_time(day_ns);
	g_autoptr(GDateTime) day = g_date_time_add_days(base, n_days);
	g_autofree char *date = g_date_time_format(day, MOMENT_DATE);
	g_autofree char *full = g_strconcat(date, " ", text, NULL);
	return parse_date(full, ret_ns);
}

int moment_parse(const char *text, int64_t now_ns, int64_t *ret_ns)
{
	g_autofree char *word = g_strstrip(g_ascii_strdown(text, -1));
	if (g_str_equal(word, "now")) {
		*ret_ns = now_ns;
		return 0;
	}
	if (g_str_has_suffix(word, "ago")) {
		word[strlen(word) - strlen("ago")] = '\0';
		uint64_t ago_ns;
		if (parse_duration(word, &ago_ns) < 0)
			return -EINVAL;
		*ret_ns = now_ns - (int64_t)ago_ns;
		return 0;
	}
	if (parse_clock(word, now_ns, 0, ret_ns) == 0)
		return *ret_ns <= now_ns ? 0 : parse_clock(word, now_ns, -1, ret_ns);
	return parse_date(word, ret_ns);
}

int moment_parse_end(const char *text, int64_t now_ns, int64_t since_ns, int64_t *ret_ns)
{
	if (parse_clock(text, since_ns, 0, ret_ns) < 0)
		return moment_parse(text, now_ns, ret_ns);
	int64_t next_day_ns;
	if (parse_clock(text, since_ns, 1, &next_day_ns) == 0 &&
	    next_day_ns - since_ns < HALF_A_DAY_NS)
		*ret_ns = next_day_ns;
	return 0;
}

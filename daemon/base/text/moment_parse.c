/* A calendar time is resolved in three steps. moment_fields_parse() splits the text into fields,
 * choose_day() picks the day, and place_clock() turns the day and the time of day into seconds
 * since 1970.
 *
 * A step can have two answers: 03/04/2026 is in March or in April, and an hour repeats when summer
 * time ends. It then fails with a message that names both, because a guess would show the profile
 * of the wrong time. */
#include "base/text/moment_parse.h"

#include <string.h>

#include "base/failure.h"
#include "base/text/moment_fields.h"
#include "base/text/parse.h"

#define NS_PER_S INT64_C(1000000000)
#define DAY_S 86400
#define HALF_A_DAY_S (DAY_S / 2)
/* Days are numbered as in GDate, where day 1 is 1 January of the year 1. */
#define DAY_OF_1970 719163
/* The most recent 29 February can be eight years back. */
#define MAX_YEARS_BACK 8

struct reading {
	struct moment_fields f;
	GTimeZone *zone;
	/* The abbreviation that the zone must have at the parsed time, or NULL. */
	const char *abbreviation;
	int64_t now_s;
	const int64_t *since_s; /* The range's start when parsing its end, else NULL. */
	char **ret_cause;
};

static int find_interval(GTimeZone *zone, int64_t unix_s)
{
	return g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, unix_s);
}

static int offset_at(GTimeZone *zone, int64_t unix_s)
{
	return g_time_zone_get_offset(zone, find_interval(zone, unix_s));
}

static const char *abbreviation_at(GTimeZone *zone, int64_t unix_s)
{
	return g_time_zone_get_abbreviation(zone, find_interval(zone, unix_s));
}

static int day_at(GTimeZone *zone, int64_t unix_s)
{
	return (int)((unix_s + offset_at(zone, unix_s) + (int64_t)DAY_OF_1970 * DAY_S) / DAY_S);
}

static GDate date_of(int day)
{
	GDate date = {0};
	g_date_set_julian(&date, day);
	return date;
}

static int year_of(int day)
{
	GDate date = date_of(day);
	return g_date_get_year(&date);
}

static int weekday_of(int day)
{
	GDate date = date_of(day);
	return g_date_get_weekday(&date);
}

struct words {
	char text[32];
};

static struct words word_day(int day)
{
	struct words w;
	GDate date = date_of(day);
	g_date_strftime(w.text, sizeof(w.text), "%Y-%m-%d", &date);
	return w;
}

static struct words word_offset(int offset_s)
{
	struct words w;
	g_snprintf(w.text, sizeof(w.text), "%c%02d:%02d", offset_s < 0 ? '-' : '+',
		   ABS(offset_s) / 3600, ABS(offset_s) / 60 % 60);
	return w;
}

/* Returns the day's number, or 0 if there is no such day or if its time in nanoseconds would not
 * fit in 64 bits. */
static int make_day(int year, int month, int day)
{
	if (year < 100)
		year += year < 69 ? 2000 : 1900;
	if (year < 1678 || year > 2261 || !g_date_valid_dmy(day, month, year))
		return 0;
	GDate date = {0};
	g_date_set_dmy(&date, day, month, year);
	return (int)g_date_get_julian(&date);
}

/* Returns the parsed time of day on `day` as seconds since 1970, as if the zone were UTC. */
static int64_t clock_on(const struct reading *r, int day)
{
	return (int64_t)(day - DAY_OF_1970) * DAY_S + r->f.second_of_day;
}

/* Like clock_on(), but in the real zone, and without failing at a change of offset. If the time
 * occurs twice that day, returns the first; if it is skipped, returns a time close by. */
static int64_t roughly_on(const struct reading *r, int day)
{
	int64_t clock_s = clock_on(r, day);
	int64_t early_s = clock_s - offset_at(r->zone, clock_s - DAY_S);
	int64_t late_s = clock_s - offset_at(r->zone, clock_s + DAY_S);
	return early_s + offset_at(r->zone, early_s) == clock_s ? early_s : late_s;
}

static int choose_undated_day(const struct reading *r)
{
	if (r->f.is_near)
		return day_at(r->zone, r->now_s) + r->f.n_days_ahead;
	if (r->since_s && !r->f.weekday) {
		int day = day_at(r->zone, *r->since_s);
		return day + (roughly_on(r, day + 1) - *r->since_s < HALF_A_DAY_S);
	}
	int day = day_at(r->zone, r->now_s);
	while (roughly_on(r, day) > r->now_s || (r->f.weekday && weekday_of(day) != r->f.weekday))
		day--;
	return day;
}

/* Returns the most recent day with the given month and day of the month, or 0. Tomorrow is allowed,
 * because a log from further east may be a day ahead of us. The end of a range may be a month
 * ahead. */
static int choose_year(const struct reading *r)
{
	int last = day_at(r->zone, r->now_s) + (r->since_s ? 31 : 1);
	for (int back = 0; back <= MAX_YEARS_BACK; back++) {
		int day = make_day(year_of(last) - back, r->f.month, r->f.day);
		if (day && day <= last)
			return day;
	}
	return 0;
}

/* Resolves a date such as 03/04/2026 by trying each order of its numbers. Fails if two orders give
 * different dates, and sets *ret to 0 if none gives a date. */
static int choose_order(const struct reading *r, int *ret)
{
	const int *n = r->f.unordered;
	bool is_short = n[2] < 100;
	const int days[] = {make_day(n[2], n[0], n[1]), make_day(n[2], n[1], n[0]),
			    is_short ? make_day(n[0], n[1], n[2]) : 0};
	int this_year = year_of(day_at(r->zone, r->now_s)), found = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(days); i++) {
		if (!days[i] || days[i] == found || (is_short && year_of(days[i]) > this_year) ||
		    (r->f.weekday && weekday_of(days[i]) != r->f.weekday))
			continue;
		if (found)
			return fail_with(r->ret_cause, ERANGE,
					 "The order of day and month is ambiguous. Write %s or %s.",
					 word_day(found).text, word_day(days[i]).text);
		found = days[i];
	}
	*ret = found;
	return 0;
}

static int choose_day(const struct reading *r, int *ret)
{
	const struct moment_fields *f = &r->f;
	int day = 0;
	if (!f->has_date)
		day = choose_undated_day(r);
	else if (!f->is_unordered)
		day = f->has_year ? make_day(f->year, f->month, f->day) : choose_year(r);
	else if (choose_order(r, &day) < 0)
		return -ERANGE;
	if (!day)
		return fail_with(r->ret_cause, ERANGE,
				 "There is no such date in the years 1678 to 2261.");
	if (f->weekday && weekday_of(day) != f->weekday)
		return fail_with(r->ret_cause, ERANGE, "%s is a %s, not a %s.", word_day(day).text,
				 moment_fields_weekday(weekday_of(day)),
				 moment_fields_weekday(f->weekday));
	*ret = day;
	return 0;
}

/* Converts the time of day on `day` to seconds since 1970. A zone changes its offset at most once
 * in two days, so only the offsets of the day before and the day after need to be tried. An offset
 * fits if the zone has it at the resulting time. Both fit in an hour that repeats, and neither in
 * an hour that is skipped. */
static int place_clock(const struct reading *r, int day, int64_t *ret_s)
{
	int64_t clock_s = clock_on(r, day);
	const int offsets[] = {offset_at(r->zone, clock_s - DAY_S),
			       offset_at(r->zone, clock_s + DAY_S)};
	int n_shown = 0, n_found = 0;
	int64_t found_s = clock_s - offsets[0];
	for (int i = 0; i < 1 + (offsets[0] != offsets[1]); i++) {
		int64_t unix_s = clock_s - offsets[i];
		if (offset_at(r->zone, unix_s) != offsets[i])
			continue;
		n_shown++;
		if ((!r->abbreviation ||
		     !g_ascii_strcasecmp(r->abbreviation, abbreviation_at(r->zone, unix_s))) &&
		    !n_found++)
			found_s = unix_s;
	}
	if (n_shown && !n_found)
		return fail_with(
			r->ret_cause, ERANGE,
			"The zone abbreviation %s is ambiguous: only UTC, GMT and the local "
			"one (%s at that time) are taken. Give an offset such as +01:00, "
			"or a zone such as Europe/Paris.",
			r->abbreviation, abbreviation_at(r->zone, roughly_on(r, day)));
	/* A date without a time means the start of the day, and is accepted even where the clocks
	 * change at midnight. */
	if (r->f.has_clock && n_found != 1)
		return fail_with(
			r->ret_cause, ERANGE,
			n_found ? "That time is ambiguous: it came twice on %s, when summer "
				  "time ended. Add %s for the first, or %s for the second."
				: "That time was skipped on %s, when summer time began. If "
				  "it is from another zone, add an offset such as %s or %s.",
			word_day(day).text, word_offset(offsets[0]).text,
			word_offset(offsets[1]).text);
	*ret_s = found_s;
	return 0;
}

/* An explicit offset takes precedence over a zone's name. */
static GTimeZone *open_zone(const struct moment_fields *f)
{
	if (f->has_offset)
		return g_time_zone_new_offset(f->offset_s);
	return strchr(f->zone, '/') ? g_time_zone_new_identifier(f->zone) : g_time_zone_new_local();
}

static int parse_calendar(const char *text, struct reading *r, struct named_time *ret)
{
	if (!moment_fields_parse(text, &r->f))
		return -EINVAL;
	g_autoptr(GTimeZone) zone = open_zone(&r->f);
	if (!zone)
		return fail_with(r->ret_cause, ERANGE,
				 "There is no time zone %s. timedatectl list-timezones names them.",
				 r->f.zone);
	r->zone = zone;
	if (*r->f.zone && !r->f.has_offset && !strchr(r->f.zone, '/'))
		r->abbreviation = r->f.zone;
	int day;
	int64_t unix_s;
	if (choose_day(r, &day) < 0 || place_clock(r, day, &unix_s) < 0)
		return -ERANGE;
	ret->start_ns = unix_s * NS_PER_S + r->f.nanosecond;
	ret->length_ns =
		r->f.has_clock ? r->f.clock_unit_ns : (roughly_on(r, day + 1) - unix_s) * NS_PER_S;
	return 0;
}

static bool add_span(const char *text, size_t length, int sign, int64_t base_ns, int64_t *ret_ns)
{
	g_autofree char *span = g_strndup(text, length);
	uint64_t span_ns;
	int64_t sum_ns;
	if (parse_duration(span, &span_ns) < 0 ||
	    __builtin_add_overflow(base_ns, sign * (int64_t)span_ns, &sum_ns))
		return false;
	*ret_ns = sum_ns;
	return true;
}

/* Parses a Unix timestamp. From 2001 to 2262 a count of seconds since 1970 has 10 digits, so the
 * number of digits tells the unit. */
static bool parse_epoch(const char *text, int64_t *ret_ns)
{
	static const char *const units[] = {[10] = "s", [13] = "ms", [16] = "us", [19] = "ns"};
	bool is_marked = *text == '@';
	text += is_marked;
	size_t n_digits = strspn(text, G_CSET_DIGITS);
	if (is_marked && g_str_equal(text, "0")) {
		*ret_ns = 0;
		return true;
	}
	bool has_unit = n_digits < G_N_ELEMENTS(units) && units[n_digits] &&
			!text[strspn(text, G_CSET_DIGITS ".")];
	g_autofree char *span = g_strconcat(text, has_unit ? units[n_digits] : "", NULL);
	return (has_unit || is_marked) && add_span(span, strlen(span), 1, 0, ret_ns);
}

static bool parse_relative(const char *text, int64_t now_ns, int64_t *ret_ns)
{
	/* Only keywords are matched in lower case. The duration keeps its case, since M is months
	 * and m is minutes. */
	g_autofree char *lower = g_ascii_strdown(text, -1);
	size_t length = strlen(text);
	if (g_str_equal(lower, "now")) {
		*ret_ns = now_ns;
		return true;
	}
	if (*text == '-' || *text == '+')
		return add_span(text + 1, length - 1, *text == '-' ? -1 : 1, now_ns, ret_ns);
	if (g_str_has_suffix(lower, "ago"))
		return add_span(text, length - strlen("ago"), -1, now_ns, ret_ns);
	return g_str_has_suffix(lower, "left") &&
	       add_span(text, length - strlen("left"), 1, now_ns, ret_ns);
}

static int parse(const char *raw, int64_t now_ns, const int64_t *since_s, struct named_time *ret,
		 char **ret_cause)
{
	g_autofree char *text = g_strstrip(g_strdup(raw));
	if (parse_relative(text, now_ns, &ret->start_ns)) {
		ret->length_ns = 1;
		return 0;
	}
	if (parse_epoch(text, &ret->start_ns)) {
		for (ret->length_ns = NS_PER_S; ret->start_ns % ret->length_ns;)
			ret->length_ns /= 1000;
		return 0;
	}
	if (g_regex_match_simple("^\\[ *\\d+\\.\\d+\\]$", text, 0, 0))
		return fail_with(ret_cause, ERANGE,
				 "That counts from a boot, and does not say from which. dmesg -T "
				 "and journalctl -k print dates.");
	if (g_regex_match_simple("^\\d\\d?:\\d\\d *-\\d\\d?:\\d\\d$", text, 0, 0))
		return fail_with(
			ret_cause, ERANGE,
			"That is ambiguous: a range, or a time with an offset. For a range "
			"give --since and --until; write an offset as in -0500.");
	struct reading r = {.now_s = now_ns / NS_PER_S, .since_s = since_s, .ret_cause = ret_cause};
	return parse_calendar(text, &r, ret);
}

static int parse_start(const char *text, int64_t now_ns, const int64_t *since_s, int64_t *ret_ns,
		       char **ret_cause)
{
	struct named_time m;
	int r = parse(text, now_ns, since_s, &m, ret_cause);
	if (r == 0)
		*ret_ns = m.start_ns;
	return r;
}

int moment_parse(const char *text, int64_t now_ns, int64_t *ret_ns, char **ret_cause)
{
	return parse_start(text, now_ns, NULL, ret_ns, ret_cause);
}

int moment_parse_end(const char *text, int64_t now_ns, int64_t since_ns, int64_t *ret_ns,
		     char **ret_cause)
{
	return parse_start(text, now_ns, &(int64_t){since_ns / NS_PER_S}, ret_ns, ret_cause);
}

int moment_parse_whole(const char *text, int64_t now_ns, struct named_time *ret, char **ret_cause)
{
	return parse(text, now_ns, NULL, ret, ret_cause);
}

#include "cli/show/moment.h"

#include <glib.h>
#include <stdio.h>

#define MINUTE_NS (G_TIME_SPAN_MINUTE * 1000)

static GDateTime *local_time(int64_t wall_ns)
{
	/* The zone is cached, or GLib would look at its file for every minute of a timeline. */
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
	/* Within a minute only the seconds change: every zone in use differs from UTC, and changes
	 * its offset, by whole minutes. */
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

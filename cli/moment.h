/* Moments, in nanoseconds since 1970, as people read and type them in the local time zone. */
#pragma once

#include <stdint.h>

#define MOMENT_DATE "%Y-%m-%d"
#define MOMENT_CLOCK "%H:%M:%S"

/* `format` is for g_date_time_format(). The caller g_free()s the result. */
char *moment_format(int64_t wall_ns, const char *format);

/* A moment as text, for long tables: the time zone is asked only once a minute. Starts zeroed. */
struct moment {
	int64_t minute_ns; /* When the minute began. */
	char date[sizeof("2026-03-01")], clock[sizeof("03:12:07")], zone[sizeof("+01:00")];
};

void moment_set(struct moment *m, int64_t wall_ns);
/* Sets it too. The caller g_free()s the result. */
char *moment_rfc_3339(struct moment *m, int64_t wall_ns);

/* "03:12", "2026-03-01 03:12:07", RFC 3339, "10m ago" or "now". A time of day is the latest that
 * has passed. -EINVAL for anything else. */
int moment_parse(const char *text, int64_t now_ns, int64_t *ret_ns);
/* The same for the end of a range. A time of day is on the day of since_ns, or on the next if that
 * gives a range of under 12 hours. */
int moment_parse_end(const char *text, int64_t now_ns, int64_t since_ns, int64_t *ret_ns);

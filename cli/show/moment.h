/* Formats times, given in nanoseconds since 1970, in the local time zone. */
#pragma once

#include <stdint.h>

#define MOMENT_DATE "%Y-%m-%d"
#define MOMENT_CLOCK "%H:%M:%S"

/* `format` is for g_date_time_format(). The caller g_free()s the result. */
char *moment_format(int64_t wall_ns, const char *format);

/* A formatted time, for long tables. It caches the current minute, so the time zone is consulted
 * only when the minute changes. Zero it before the first use. */
struct moment {
	int64_t minute_ns; /* When the minute began. */
	char date[sizeof("2026-03-01")], clock[sizeof("03:12:07")], zone[sizeof("+01:00")];
};

void moment_set(struct moment *m, int64_t wall_ns);
/* Calls moment_set(), and returns the time in RFC 3339 form. The caller g_free()s the result. */
char *moment_rfc_3339(struct moment *m, int64_t wall_ns);

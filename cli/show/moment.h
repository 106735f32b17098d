/* Moments, in nanoseconds since 1970, as people read them in the local time zone. */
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

/* Parses a point in time as people type or paste it. docs/commands.md lists the spellings. */
#pragma once

#include <stdint.h>

/* Sets *ret_ns to nanoseconds since 1970. A time without a date, or a date without a year, means
 * its most recent occurrence. Returns -EINVAL if the text is not a time at all. Returns -ERANGE if
 * that time does not exist or is ambiguous; *ret_cause then explains why in full sentences, and the
 * caller g_free()s it. */
int moment_parse(const char *text, int64_t now_ns, int64_t *ret_ns, char **ret_cause);
/* Like moment_parse(), for the end of a range that starts at since_ns. A bare time of day falls on
 * the day of since_ns, or on the next day if that gives a range of under 12 hours. A date without a
 * year may be up to a month in the future. */
int moment_parse_end(const char *text, int64_t now_ns, int64_t since_ns, int64_t *ret_ns,
		     char **ret_cause);

/* All the time that a text names. 03:12 and 3pm name a minute, 03:12:07 a second, and a date alone
 * a day. A time that counts from now names one nanosecond. */
struct named_time {
	int64_t start_ns, length_ns;
};

/* Like moment_parse(), but also says how long the moment is. */
int moment_parse_whole(const char *text, int64_t now_ns, struct named_time *ret, char **ret_cause);

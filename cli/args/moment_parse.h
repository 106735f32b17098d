/* Reads a moment as people type or paste it. docs/commands.md lists the spellings. */
#pragma once

#include <stdint.h>

/* Gives nanoseconds since 1970. A time without a date, or a date without a year, is the latest that
 * has passed. -EINVAL if the text is no time at all. -ERANGE if it stands for no moment or for
 * several; *ret_cause then says why, in sentences, and the caller g_free()s it. */
int moment_parse(const char *text, int64_t now_ns, int64_t *ret_ns, char **ret_cause);
/* The same for the end of a range. A time of day is on the day of since_ns, or on the next if that
 * gives a range of under 12 hours. A date without a year may be up to a month ahead. */
int moment_parse_end(const char *text, int64_t now_ns, int64_t since_ns, int64_t *ret_ns,
		     char **ret_cause);

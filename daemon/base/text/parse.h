/* Values as people type them, in the settings file and on the command line. Each parser returns
 * -EINVAL for text of another shape and -ERANGE for a value that is zero, negative or too large. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* true, yes, on and their opposites, in any case. */
int parse_bool(const char *text, bool *ret);
/* "1s", "1 s", "500ms", "1.5h", "7 days", "1h30m". The units are systemd's: "6M" is six
 * months, and a year has 365.25 days. A bare number is seconds. */
int parse_duration(const char *text, uint64_t *ret_ns);
/* "500M", "2 GiB", "1.5GB". M and MiB are binary, MB is decimal. A bare number is bytes. */
int parse_size(const char *text, uint64_t *ret_bytes);
/* "99", "99Hz", "1 kHz": whole hertz from 1 to FREQUENCY_MAX_HZ. */
int parse_frequency(const char *text, unsigned *ret_hz);
#define FREQUENCY_MAX_HZ 10000
/* "2%", "0.5": from 0 to 100, both included. */
int parse_percent(const char *text, double *ret);
/* The same, and it may be above 100. */
int parse_any_percent(const char *text, double *ret);
/* "10-20", "10", or "10-", which ends at UINT64_MAX. 0 is a slot too, and the caller checks that
 * the range is not reversed. ".." may stand for the dash. */
int parse_slots(const char *text, uint64_t *ret_first, uint64_t *ret_last);

/* A whole number of the largest unit that is exact, such as "90s". The caller g_free()s it. */
char *format_duration(uint64_t ns);
char *format_size(uint64_t bytes);
/* For people, such as "1.5 MiB". */
char *format_rough_size(uint64_t bytes);

/* The candidate that `word` is most likely a misspelling of, or NULL if none is close.
 * `candidates` ends with NULL. */
const char *parse_nearest(const char *word, const char *const candidates[]);

/* Parses and formats values as people type them, in the settings file and on the command line.
 * Unless noted otherwise, a parser returns -EINVAL for malformed text and -ERANGE for a value that
 * is zero, negative or too large. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Accepts true, yes, on, false, no and off, in upper or lower case. */
int parse_bool(const char *text, bool *ret);
/* Accepts "1s", "1 s", "500ms", "1.5h", "7 days" or "1h30m". The units are systemd's: "6M" is six
 * months, and a year has 365.25 days. A bare number is seconds. */
int parse_duration(const char *text, uint64_t *ret_ns);
/* Accepts "500M", "2 GiB" or "1.5GB". M and MiB are binary, MB is decimal. A bare number is
 * bytes. */
int parse_size(const char *text, uint64_t *ret_bytes);
/* Accepts "99", "99Hz" or "1 kHz": whole hertz from 1 to FREQUENCY_MAX_HZ. */
int parse_frequency(const char *text, unsigned *ret_hz);
#define FREQUENCY_MAX_HZ 10000
/* Accepts "2%" or "0.5": a percentage from 0 to 100 inclusive. */
int parse_percent(const char *text, double *ret);
/* Like parse_percent(), but also accepts values above 100. */
int parse_any_percent(const char *text, double *ret);
/* Accepts a range of slots: "10-20", "10", or "10-", which ends at UINT64_MAX. ".." may stand for
 * the dash. 0 is a valid slot. The caller checks that the range is not reversed. */
int parse_slots(const char *text, uint64_t *ret_first, uint64_t *ret_last);

/* These two format a value exactly, as a whole number of the largest unit that divides it, such as
 * "90s". The caller g_free()s the result. */
char *format_duration(uint64_t ns);
char *format_size(uint64_t bytes);
/* Formats a rounded size for people to read, such as "1.5 MiB". */
char *format_rough_size(uint64_t bytes);

/* Returns the candidate that `word` is most likely a misspelling of, or NULL if none is close.
 * `candidates` ends with NULL. */
const char *parse_nearest(const char *word, const char *const candidates[]);

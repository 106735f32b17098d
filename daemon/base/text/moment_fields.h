/* Splits a date and a time of day into fields, accepting the spellings of journalctl, date and
 * common logs. It knows neither the current time nor any time zone: base/text/moment_parse.c fills
 * in what was left out. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MOMENT_MAX_ZONE_BYTES 64

/* A field that the text does not give is 0. */
struct moment_fields {
	int year, month, day; /* The year may have two digits. */
	/* The three numbers of a date such as 03/04/2026, whose order is ambiguous. */
	int unordered[3];
	bool has_year, has_date, is_unordered;
	int weekday; /* 1 is Monday. */
	/* The text says yesterday, today or tomorrow, and n_days_ahead is -1, 0 or 1. */
	bool is_near;
	int n_days_ahead;

	bool has_clock;
	int second_of_day, nanosecond;
	int64_t clock_unit_ns; /* What its last digit counts: a minute, a second or a fraction. */

	bool has_offset;
	int offset_s;                     /* East of UTC. */
	char zone[MOMENT_MAX_ZONE_BYTES]; /* Such as "Europe/Paris" or "CET". */
};

/* Returns false if the text is not a date or time. It does not check that the date exists. */
bool moment_fields_parse(const char *text, struct moment_fields *ret);
/* Returns the English name of a weekday. 1 is Monday. */
const char *moment_fields_weekday(int weekday);

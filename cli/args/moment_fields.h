/* Takes a date and a time of day apart, in the spellings of journalctl, date and common logs. It
 * knows neither the present nor any time zone: cli/args/moment_parse.c fills in what was left out.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MOMENT_MAX_ZONE_BYTES 64

/* What the text does not give is 0. */
struct moment_fields {
	int year, month, day; /* The year may have two digits. */
	/* For a date such as 03/04/2026, whose order is open: its three numbers. */
	int unordered[3];
	bool has_year, has_date, is_unordered;
	int weekday;  /* 1 is Monday. */
	bool is_near; /* Yesterday, today or tomorrow, which is so many days from now: */
	int n_days_ahead;

	bool has_clock;
	int second_of_day, nanosecond;

	bool has_offset;
	int offset_s;                     /* East of UTC. */
	char zone[MOMENT_MAX_ZONE_BYTES]; /* Such as "Europe/Paris" or "CET". */
};

/* False if the text is no such time. Whether the date exists is not checked. */
bool moment_fields_parse(const char *text, struct moment_fields *ret);
/* In English. 1 is Monday. */
const char *moment_fields_weekday(int weekday);

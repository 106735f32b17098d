/* Formats durations, counts, percentages and slot ranges for reports. The text is returned by
 * value, so that a call can stand in a list of arguments: printf("%s",
 * wording_duration(ns).text). */
#pragma once

#include "query/reply/request.h"

struct words {
	char text[64];
};

/* "250 ms", "12.3 s", "5 min 3 s", "2 h 10 min", "3 d 4 h" */
struct words wording_duration(double ns);
/* "1 sample", "2 samples" */
struct words wording_count(uint64_t n, const char *noun);
/* "12.5%". A share is shown as 0% or 100% only if it is exactly that. */
struct words wording_share(uint64_t part, uint64_t whole);
/* A percentage of a core: "0%", "0.4%", "45%" */
struct words wording_level(double percent);
/* "10-20", "10" */
struct words wording_range(uint64_t first, uint64_t last);
/* "slots 10-20", "slot 10" */
struct words wording_slots(uint64_t first, uint64_t last);

/* Returns the word as it is typed in a shell, quoted if need be. The caller g_free()s it. */
char *wording_shell_word(const char *word);

/* Puts vitals and events into words and cells, the same way in every view. */
#pragma once

#include "query/reply/wording.h"
#include "query/vitals/periods.h"

/* Text leaves out a vital below these, since it would say nothing. */
#define MARKS_MIN_THROTTLED_PERCENT 1
#define MARKS_MIN_PERCENT 5
#define MARKS_MIN_DISK_BYTES_PER_S (1 << 20)

/* Returns the amount as a percentage of the duration. */
double marks_percent(const struct usage *u, enum amount amount, uint64_t duration_ns);
/* Returns the bytes read and written per second. */
double marks_disk_rate(const struct usage *u, uint64_t duration_ns);

/* Returns the highest pressure, such as "io 31%", or "" if none says anything. A throttled task
 * also waits for a CPU, so CPU pressure counts only as far as it exceeds the throttling. */
struct words marks_pressure(const struct usage *u, uint64_t duration_ns);
/* Returns the gravest kind of event, and how many others there are: "2 OOM kills +5". */
struct words marks_event_counts(const struct usage *u);
/* Whether there is any event but starts and exits. */
bool marks_has_grave_events(const struct usage *u);

/* Appends the highest vitals that say something, at most `n_most`: "throttled 40%, io stall 9%". */
void marks_add_vitals(GString *text, const struct usage *u, uint64_t duration_ns, unsigned n_most);
/* Appends an array of struct period_event, gravest first: "2 OOM kills in db, start of web". */
void marks_add_events(GString *text, const GArray *events);

/* Returns the JSON of a cell of COLUMN_LIST. The caller free()s it. */
char *marks_event_list(const GArray *events);

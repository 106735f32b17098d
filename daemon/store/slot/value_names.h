/* The names of the values and events that describe services. They are stored, so they never change.
 * docs/file-format.md says what each holds. */
#pragma once

/* What a slot's samples add up to, for each set of labels that has any. Zeros are left out. */
#define VALUE_SAMPLES "samples"     /* A count of CPU samples. */
#define VALUE_TRUNCATED "truncated" /* A count. */
#define VALUE_RUNNABLE "runnable"   /* ns */
#define VALUE_BLOCKED "blocked"     /* ns */

/* Vitals: what the kernel has counted. With labels they are those of an active instance, and are
 * stored only if the target selects all of that instance. Without labels they are the target's. A
 * vital that was measured is stored even if it is 0. */
#define VALUE_CPU "cpu"                         /* ns. The target's is in the summary. */
#define VALUE_RSS "rss"                         /* bytes, a level */
#define VALUE_THROTTLED "throttled"             /* ns */
#define VALUE_CPU_PRESSURE "cpu_pressure"       /* ns in which some task was stalled */
#define VALUE_MEMORY_PRESSURE "memory_pressure" /* likewise */
#define VALUE_IO_PRESSURE "io_pressure"         /* likewise */
#define VALUE_DISK_READ "disk_read"             /* bytes */
#define VALUE_DISK_WRITTEN "disk_written"       /* bytes */
#define VALUE_STOLEN "stolen"                   /* ns, only for the whole host */

/* A counter of the whole target, which `save` sets to 1 in a slot of which it kept only some
 * services. The summary's losses are then still those of all services. */
#define VALUE_EXCERPT "excerpt"

/* Events have the labels of the instance that they concern. */
#define EVENT_START "start"
#define EVENT_EXIT "exit"               /* From here on, the instance's levels are 0. */
#define EVENT_OOM_KILL "oom_kill"       /* Details: process */
#define EVENT_SIGNAL "signal"           /* Details: process, signal */
#define EVENT_UNIT_FAILED "unit_failed" /* Details: result */
#define EVENT_DEPLOY "deploy"           /* Details: executable; or image and previous */
/* Some events found no room in the slot. It has no labels. Details: events, their number */
#define EVENT_DROPPED "dropped"

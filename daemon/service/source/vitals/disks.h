/* Adds up a cgroup's io.stat. The file has a line for each device, and a request to a stacked
 * device (LVM, RAID, encryption, a loop) shows again in the line of the device beneath. So only the
 * devices at the bottom count. */
#pragma once

#include "service/source/vitals/counters.h"

struct disks;

/* `sys` is where sysfs is mounted, and is borrowed. */
struct disks *disks_new(const char *sys);
void disks_free(struct disks *d);

/* Sets the two disk counters from the text of an io.stat, which it overwrites. */
void disks_add_up(struct disks *d, char *text, struct counters *totals);
/* Now and then forgets which devices are stacked, since their numbers are reused. */
void disks_tidy(struct disks *d, uint64_t now_ns);

/* Clocks, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NSEC_PER_USEC UINT64_C(1000)
#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)

/* How far the clocks of a time namespace are ahead of the host's. */
struct clock_offsets {
	int64_t monotonic_ns, boottime_ns;
};

/* BPF and perf stamp their records with the host's clocks, whatever the reader's time namespace.
 * Given the offsets of this process's namespace, clock_ns() reads the host's clocks too. Call it
 * before there is a second thread. */
void clock_set_offsets(struct clock_offsets offsets);
/* Add this to a time from clock_ns() that goes to the kernel; subtract it from one that /proc
 * shows.
 */
int64_t clock_offset_ns(clockid_t clock);

/* 0 if the clock cannot be read, as happens to the CPU clock of a process that is gone. */
uint64_t clock_ns(clockid_t clock);
/* How far one clock is ahead of another that cannot be set, to within a millisecond. */
int64_t clock_lead_ns(clockid_t clock, clockid_t steady);

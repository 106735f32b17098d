/* Reads clocks in nanoseconds, and corrects them for this process's time namespace. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NSEC_PER_USEC UINT64_C(1000)
#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)

static inline int64_t timespec_ns(struct timespec t)
{
	return (int64_t)((uint64_t)t.tv_sec * NSEC_PER_SEC + (uint64_t)t.tv_nsec);
}

/* How far the clocks of a time namespace are ahead of the host's. */
struct clock_offsets {
	int64_t monotonic_ns, boottime_ns;
};

/* BPF and perf stamp their records with the host's clocks, whatever the reader's time namespace.
 * Once this function has been given the offsets of this process's namespace, clock_ns() reads the
 * host's clocks too. Call it before starting a second thread. */
void clock_set_offsets(struct clock_offsets offsets);
/* Returns the offset that was set for the clock. Add it to a time from clock_ns() before passing
 * that time to the kernel, and subtract it from a time that /proc shows. */
int64_t clock_offset_ns(clockid_t clock);

/* Returns the clock's time, or 0 if it cannot be read, as happens to the CPU clock of a process
 * that is gone. */
uint64_t clock_ns(clockid_t clock);
/* Returns how far `clock` is ahead of `steady`, to within a millisecond. `steady` must be a clock
 * that cannot be set. */
int64_t clock_lead_ns(clockid_t clock, clockid_t steady);

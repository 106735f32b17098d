#include "service/loop/budget.h"

#include <sys/sysinfo.h>

#include "base/log.h"
#include "base/text/parse.h"
#include "kernel/timer/side_band.h"

/* The program with its libraries and threads, the fixed-size BPF maps, and the smallest ring. */
#define PROGRAM_BYTES (12 << 20)
#define SCRATCH_BYTES_A_CPU (112 << 10)
#define MAX_RING_BYTES_A_CPU (256 << 10)

uint64_t budget_fixed_bytes(uint64_t limit, unsigned n_cpus)
{
	return PROGRAM_BYTES + MIN((uint64_t)n_cpus * MAX_RING_BYTES_A_CPU, limit / 8) +
	       (uint64_t)n_cpus * (SCRATCH_BYTES_A_CPU + side_band_buffer_bytes(n_cpus, limit));
}

static uint64_t fixed_here(uint64_t limit)
{
	static unsigned n_cpus;
	n_cpus = n_cpus ?: (unsigned)get_nprocs_conf();
	return budget_fixed_bytes(limit, n_cpus);
}

uint64_t budget_shared_bytes(uint64_t limit)
{
	return limit - MIN(fixed_here(limit), limit / 4 * 3);
}

void budget_check(uint64_t limit)
{
	if (fixed_here(limit) + budget_shared_bytes(limit) <= limit)
		return;
	g_autofree char *size = format_rough_size(fixed_here(limit));
	log_warning("memory_limit is too low to hold: with this many CPUs, profd takes %s before "
		    "it records anything.",
		    size);
}

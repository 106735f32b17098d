/* Whether this host can be profiled, and the remedy where it cannot. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct probe_result {
	const char *check;
	bool ok;
	char *detail;
	const char *remedy; /* "" if ok. */
};

/* The checks that need no BPF program, as struct probe_result. */
GArray *probe_host(void);
/* Takes over `detail`. */
void probe_add(GArray *results, const char *check, bool ok, char *detail, const char *remedy);
/* "DETAIL. REMEDY" of the first check that failed, or NULL. The caller g_free()s it. */
char *probe_first_failure(const GArray *results);

/* How many samples a second perf lets a CPU take. It drops the rest, and BPF never hears of them.
 */
unsigned probe_max_sample_rate(void);

/* Judges a kernel by what `uname -r` and `uname -v` print. */
void probe_kernel_version(GArray *results, const char *release, const char *version);
GArray *probe_results_new(void);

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

/* The checks that come before the sampling program is loaded, as struct probe_result. It also
 * silences libbpf, unless PROFD_DEBUG is set. */
GArray *probe_host(void);
/* Takes over `detail`. */
void probe_add(GArray *results, const char *check, bool ok, char *detail, const char *remedy);
/* "DETAIL. REMEDY" of the first check that failed, or NULL. The caller g_free()s it. */
char *probe_first_failure(const GArray *results);

/* How many samples a second perf lets a CPU take. It drops the rest, and BPF never hears of them.
 */
unsigned probe_max_sample_rate(void);

/* Judges whether a kernel can freeze, by what `uname -r` and `uname -v` print. Only if they leave
 * it open does it call `fixed_in_code`, which answers as freeze_fixed_in_code() does. */
void probe_freeze(GArray *results, const char *release, const char *version,
		  int (*fixed_in_code)(void));
GArray *probe_results_new(void);

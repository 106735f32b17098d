/* Whether this host can be profiled, and the remedy where it cannot. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct host_check_result {
	const char *check;
	bool ok;
	char *detail;
	const char *remedy; /* "" if ok. */
};

/* The checks that come before the sampling program is loaded, as struct host_check_result. It also
 * silences libbpf, unless PROFD_DEBUG is set. */
GArray *host_check_all(void);
/* Takes over `detail`. */
void host_check_add(GArray *results, const char *check, bool ok, char *detail, const char *remedy);
/* "DETAIL. REMEDY" of the first check that failed, or NULL. The caller g_free()s it. */
char *host_check_first_failure(const GArray *results);

/* How many samples a second perf lets a CPU take. It drops the rest, and BPF never hears of them.
 */
unsigned host_check_max_sample_rate(void);

/* Judges whether a kernel can freeze, by what `uname -r` and `uname -v` print. Only if they leave
 * it open does it call `fixed_in_code`, which answers as freeze_fixed_in_code() does. */
void host_check_freeze(GArray *results, const char *release, const char *version,
		       int (*fixed_in_code)(void));
GArray *host_check_results_new(void);

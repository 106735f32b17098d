/* Checks whether this host can be profiled, and gives a remedy for each check that fails. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct host_check_result {
	const char *check;
	bool ok;
	char *detail;
	const char *remedy; /* "" if there is nothing to mend. */
};

/* Runs the checks that come before the sampling program is loaded, and returns an array of struct
 * host_check_result. Also silences libbpf, unless PROFD_DEBUG is set. */
GArray *host_check_all(void);
/* Appends a result, and takes ownership of `detail`. */
void host_check_add(GArray *results, const char *check, bool ok, char *detail, const char *remedy);
/* Likewise for a note: something that limits what can be recorded, and is no failure. */
void host_check_add_note(GArray *results, const char *check, char *detail, const char *remedy);
/* Returns "DETAIL. REMEDY" for the first check that failed, or NULL. The caller frees the result
 * with g_free(). */
char *host_check_first_failure(const GArray *results);

/* `number` is a CAP_* constant. */
bool host_check_has_capability(int number);
bool host_check_may_load_programs(void);

/* Returns how many samples per second perf allows on one CPU. perf drops the rest before BPF sees
 * them. */
unsigned host_check_max_sample_rate(void);

/* Appends the result of the check in freeze.h, given the output of `uname -r` and `uname -v`. Only
 * if those do not prove the fix does it call `fixed_in_code`, which returns what
 * freeze_fixed_in_code() does. */
void host_check_freeze(GArray *results, const char *release, const char *version,
		       int (*fixed_in_code)(void));
GArray *host_check_results_new(void);

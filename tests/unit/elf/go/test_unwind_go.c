/* Go's runtime cannot be single-stepped in step with itself, so it is stopped at arbitrary places.
 * Each walk must be whole, and have only callers that the source allows. */
#include <stdio.h>
#include <unistd.h>

#include "tests/unit/elf/tracee.h"
#include "tests/unit/unit.h"

#define N_STOPS 500
#define GO "GOCACHE=" BUILD_DIR "/go-cache GOFLAGS= go build -o program "
#define PURE " $SOURCES/switches.go"
#define WITH_C PURE " $SOURCES/switches_cgo.go"
#define MAIN "^runtime\\.goexit;runtime\\.main;main\\.main;"

static const struct row {
	const char *name, *build;
	bool has_c;
} rows[] = {
	{"plain", GO PURE, false},
	{"stripped", GO "-ldflags='-s -w'" PURE, false},
	{"stripped_pie", GO "-buildmode=pie -ldflags='-s -w'" PURE, false},
	{"with_c", GO WITH_C, true},
	{"with_c_and_stripped_later", GO WITH_C "; strip program", true},
};

/* Where the first pattern is found, the second must be. */
static const char *const implications[][2] = {
	{"main\\.compute;main\\.",
	 MAIN "main\\.compute;main\\.outer(;main\\.inner(;main\\.leaf)?)?"},
	{"main\\.leaf", "(main\\.inner|main\\.called_back);main\\.leaf"},
	{"main\\.tellTime", MAIN "main\\.tellTime"},
	{"main\\.allocate", MAIN "main\\.allocate"},
	{"main\\.grow", "^runtime\\.goexit;main\\.main\\.func1;main\\.grow"},
	{"spin_in_c", MAIN ".*runtime\\.asmcgocall;.*in_c;spin_in_c"},
	{"main\\.called_back", MAIN ".*runtime\\.cgocallback.*;main\\.called_back"},
};

struct tally {
	size_t n_cut, n_wrong, n_computing, n_in_callback;
};

static const struct row *row;

static void visit(struct tracee *t, pid_t tid, void *data)
{
	struct tally *tally = data;
	struct walk walk;
	tracee_walk(t, tid, &walk);
	g_autofree char *folded = tracee_fold(t, &walk);
	bool right = true;
	for (size_t i = 0; walk.whole && i < G_N_ELEMENTS(implications); i++)
		right &= !g_regex_match_simple(implications[i][0], folded, 0, 0) ||
			 g_regex_match_simple(implications[i][1], folded, 0, 0);
	tally->n_cut += !walk.whole;
	tally->n_wrong += !right;
	tally->n_computing += strstr(folded, "main.outer;main.inner;main.leaf") != NULL;
	tally->n_in_callback += strstr(folded, "main.called_back") != NULL;
	if ((!walk.whole || !right) && tally->n_cut + tally->n_wrong <= 10) {
		g_autoptr(GString) report = g_string_new("");
		tracee_describe(t, right ? "cut" : "wrong", &walk, report);
		fputs(report->str, stdout);
	}
}

static int setup(void **state)
{
	row = *state;
	return scratch_setup(state);
}

static void walks_are_whole_and_true(void **state)
{
	const struct scratch *scratch = *state;
	tracee_need("go");
	tracee_build(scratch->path, row->build);
	struct tracee *t = tracee_start(scratch->path, "./program");
	struct tally tally = {0};
	tracee_sample(t, N_STOPS, visit, &tally);
	tracee_free(t);
	assert_int_equal(tally.n_wrong, 0);
	/* The few instructions in which the runtime is between two stacks have no rule. */
	assert_in_range(tally.n_cut, 0, N_STOPS / 100);
	assert_true(tally.n_computing > 0);
	assert_int_equal(tally.n_in_callback > 0, row->has_c);
}

int main(int argc, char **argv)
{
	struct CMUnitTest tests[G_N_ELEMENTS(rows)];
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
		tests[i] = (struct CMUnitTest){rows[i].name, walks_are_whole_and_true, setup,
					       scratch_teardown, (void *)&rows[i]};
	cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

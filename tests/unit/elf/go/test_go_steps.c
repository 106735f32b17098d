/* At every instruction with which Go's runtime switches stacks or injects a call, a walk must have
 * the callers that the source shows, or be cut. */
#include <stdio.h>

#include "tests/unit/elf/tracee.h"
#include "tests/unit/unit.h"

#define GO "GOCACHE=" BUILD_DIR "/go-cache GOFLAGS= CGO_ENABLED=1 CC=gcc go build -o program "
#define MAIN "^runtime.goexit;runtime.main;main.main;"
/* The function that a `go` statement makes, if the walk shows one. */
#define STARTED "^runtime.goexit;(main.main.(func|gowrap)\\d;)?"
#define IN_C STARTED "main.callC;main._Cfunc_in_c;runtime.cgocall;runtime.asmcgocall"
#define SCHEDULER "^(runtime.mcall|runtime.morestack|runtime.mstart);"

/* A whole walk with `found` must match `expected`, and at least one walk must have `found`. */
static const struct check {
	const char *found, *expected;
} checks[] = {
	{"main.grow;runtime.morestack;runtime.newstack;runtime.copystack",
	 "^runtime.goexit;.*main.(main.func\\d|called_back|takeTurn);(main.grow;)+runtime."
	 "morestack"},
	{"runtime.copystack", "^runtime.goexit;"},
	{"runtime.newstack;.*runtime.execute", "^runtime.morestack;runtime.newstack;"},
	{"runtime.schedule", SCHEDULER},
	{"runtime.newproc.func1", "main.(main|called_back);runtime.newproc;runtime.systemstack;"},
	{"main.fault;.*runtime.sigpanic", MAIN "main.fault;main.load;runtime.sigpanic"},
	{"main.callNil;.*runtime.sigpanic", MAIN "main.callNil;main.call;runtime.sigpanic"},
	{"main.callAddressZero;.*runtime.sigpanic",
	 MAIN "main.callAddressZero;main.call;runtime.sigpanic"},
	{"runtime.sigpanic", MAIN "main.(fault|callNil|callAddressZero);"},
	{"runtime.sigtramp", "^runtime.(goexit|mcall|morestack);"},
	{"time.now", MAIN "main.tellTime;time.Now;(time.runtimeNow;)?time.now"},
	{"Cfunc_in_c;.*runtime.asmcgocall", IN_C},
	{";in_c", IN_C ";_cgo_\\w+_Cfunc_in_c;in_c"},
	{"main.called_back(;|$)", IN_C ";\\w+;in_c;called_back;crosscall2;runtime.cgocallback;"},
	{"", "^runtime.(goexit|mcall|morestack|mstart)(;|$)"},
};

/* Only these may be cut: the instructions between two stacks, a signal at address 0, and the moment
 * at which a handler has half injected a call. */
#define MAY_BE_CUT "(gogo|runtime.morestack|runtime.newstack)$|^\\[truncated\\](;\\?|$)|pushCall"

static bool matches(const char *pattern, const char *folded)
{
	return g_regex_match_simple(pattern, folded, 0, 0);
}

static void every_step_is_true_or_cut(void **state)
{
	const struct scratch *scratch = *state;
	tracee_need("go");
	tracee_build(scratch->path, GO "$SOURCES/steps.go");
	g_setenv("GODEBUG", "asyncpreemptoff=1", true); /* So that morestack does the preempting. */
	struct tracee *t = tracee_start(scratch->path, "./program");
	g_auto(GStrv) all = tracee_step(t);
	tracee_free(t);

	size_t n_faults = 0, n_found[G_N_ELEMENTS(checks)] = {0};
	for (char **folded = all; *folded; folded++) {
		bool is_cut = g_str_has_prefix(*folded, "[truncated]");
		bool is_right = !is_cut || matches(MAY_BE_CUT, *folded);
		for (size_t i = 0; !is_cut && i < G_N_ELEMENTS(checks); i++) {
			if (!matches(checks[i].found, *folded))
				continue;
			n_found[i]++;
			is_right &= matches(checks[i].expected, *folded);
		}
		if (!is_right && n_faults++ < 20)
			printf("%s\n", *folded);
	}
	assert_int_equal(n_faults, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
		if (!n_found[i])
			fail_msg("No walk has %s", checks[i].found);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(every_step_is_true_or_cut, scratch_setup,
						scratch_teardown),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

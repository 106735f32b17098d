/* A walk in a fiber is whole only at a known bottom, and one in a switch is right or cut. */
#include <stdio.h>

#include "tests/unit/elf/tracee.h"
#include "tests/unit/unit.h"

#define BUILD                                                                          \
	"gcc -O2 -fno-optimize-sibling-calls -Wl,-z,now -o program $SOURCES/fibers.c " \
	"-lboost_context "
#define CUT "\\[truncated\\];"
#define OUTSIDE                                                                                \
	"_start;[^;]+;[^;]+;main(;start(;[^;]*strcmp[^;]*|;\\?|;make_early|;libucontext_\\w+|" \
	";boost(;\\w+_fcontext(@plt)?)?|;run(;switch_stacks)?)?)?"
#define IN_SWITCH CUT "(switch_stacks|jump_fcontext|ontop_fcontext)"
#define SERVE "(;serve(;work|;switch_stacks)?)?"

static const struct row {
	const char *name, *flags, *kind;
	const char *allowed; /* The walks inside the fiber. */
	const char *needed;
} rows[] = {
	{"boost", "", "boost",
	 "make_fcontext(;boost_entry(;work|;jump_fcontext(@plt)?|;on_top(;work)?)?)?",
	 "make_fcontext;boost_entry;on_top;work"},
	{"early_boost", "", "early_boost", "make_early;returning" SERVE,
	 "make_early;returning;serve;work"},
	{"libucontext", "", "libucontext", "[^;[]+;returning" SERVE, "[^;[]+;returning;serve;work"},
	{"libco", "", "libco", "\\w*CoRoutineFunc[^;]*" SERVE, "[^;[]+;serve;work"},
	/* While the function itself runs, its rule is not trusted that far. */
	{"zero_under_a_function_that_never_returns", "", "endless",
	 CUT "endless|endless;serve(;work|;switch_stacks)?", "endless;serve;work"},
	/* gcc then begins such a function with a push and a pop, as in Debian's Ruby. */
	{"zero_with_stack_probes", "-fstack-clash-protection", "endless",
	 CUT "endless|endless;serve(;work|;switch_stacks)?", "endless;serve;work"},
	{"zero_under_a_function_that_returns", "", "returning", CUT "returning" SERVE,
	 CUT "returning;serve;work"},
};

static const struct row *row;

static int setup(void **state)
{
	row = *state;
	return scratch_setup(state);
}

static bool matches(const char *pattern, const char *folded)
{
	g_autofree char *whole = g_strdup_printf("^(%s)$", pattern);
	return g_regex_match_simple(whole, folded, 0, 0);
}

static void every_step_is_true_or_cut(void **state)
{
	const struct scratch *scratch = *state;
	g_autofree char *build = g_strconcat(BUILD, row->flags, NULL);
	g_autofree char *command = g_strconcat("./program ", row->kind, NULL);
	tracee_build(scratch->path, build);
	struct tracee *t = tracee_start(scratch->path, command);
	g_auto(GStrv) all = tracee_step(t);
	tracee_free(t);

	size_t n_wrong = 0, n_needed = 0;
	for (char **folded = all; *folded; folded++) {
		n_needed += matches(row->needed, *folded);
		if (matches(OUTSIDE "|" IN_SWITCH, *folded) || matches(row->allowed, *folded))
			continue;
		printf("%s\n", *folded);
		n_wrong++;
	}
	assert_int_equal(n_wrong, 0);
	assert_int_equal(n_needed, 1);
}

int main(void)
{
	struct CMUnitTest tests[G_N_ELEMENTS(rows)];
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
		tests[i] = (struct CMUnitTest){rows[i].name, every_step_is_true_or_cut, setup,
					       scratch_teardown, (void *)&rows[i]};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Every instruction of small programs, built in many ways, must unwind to its true callers. */
#include <stdio.h>

#include "tests/unit/elf/shadow.h"
#include "tests/unit/unit.h"

#define KINDS " -O2 -o program $SOURCES/kinds.c -lm -pthread"
#define USUAL "./program frames library vdso signals threads vfork"
#define NO_TABLES " -fno-asynchronous-unwind-tables"
/* Zeroes e_shoff, e_shnum and e_shstrndx. */
#define DROP_SECTION_HEADERS                                                         \
	"; dd if=/dev/zero of=program bs=1 seek=40 count=8 conv=notrunc status=none" \
	"; dd if=/dev/zero of=program bs=1 seek=60 count=4 conv=notrunc status=none"

static const struct row {
	const char *name, *needs, *build, *run;
	struct shadow_options options;
	size_t n_cut; /* How many may be cut. None may be wrong. */
} rows[] = {
	{"glibc_from_the_loaders_first_instruction", "gcc", "gcc -Wl,-z,lazy" KINDS, USUAL " drap",
	 .options.from_start = true},
	{"not_pie", "gcc", "gcc -no-pie -fno-pie" KINDS, .run = USUAL},
	{"with_branch_tracking_stubs", "gcc", "gcc -fcf-protection -Wl,-z,ibtplt" KINDS,
	 .run = USUAL},
	/* gcc's rule for rbp is stale for the last two instructions of `drap`. */
	{"with_frame_pointers", "gcc", "gcc -fno-omit-frame-pointer" KINDS, USUAL " drap",
	 .n_cut = 2},
	{"static", "gcc", "gcc -static" KINDS, .run = USUAL},
	{"linked_by_lld", "ld.lld", "gcc -fuse-ld=lld" KINDS, .run = USUAL},
	{"stubs_without_tables", "gcc", "gcc -Wl,--no-ld-generated-unwind-info" KINDS,
	 .run = USUAL},
	{"no_eh_frame_hdr", "gcc", "gcc -Wl,--no-eh-frame-hdr" KINDS, .run = USUAL " drap"},
	{"no_section_headers", "gcc", "gcc" KINDS DROP_SECTION_HEADERS, .run = USUAL " drap"},
	/* Only tables can describe `opaque`, so these two show that they were used. */
	{"only_debug_frame", "gcc", "gcc -g" NO_TABLES KINDS,
	 .run = "./program opaque drap frames"},
	{"only_debug_frame_in_a_compressed_debug_file", "objcopy",
	 "gcc -g" NO_TABLES KINDS "; objcopy --only-keep-debug --compress-debug-sections program "
	 "program.debug; strip program",
	 .run = "./program opaque drap frames"},
	{"no_tables", "gcc", "gcc" NO_TABLES KINDS, .run = USUAL " drap"},
	{"no_tables_and_stripped", "gcc", "gcc -s" NO_TABLES KINDS, .run = USUAL},
	{"no_tables_and_stripped_by_clang", "clang", "clang -s" NO_TABLES KINDS, .run = USUAL},
	{"no_tables_and_not_optimised", "gcc", "gcc -s" NO_TABLES KINDS " -O0", .run = USUAL},
	{"musl", "musl-gcc", "musl-gcc" KINDS, .run = USUAL},
	{"musl_static_and_stripped", "musl-gcc", "musl-gcc -static -s" NO_TABLES KINDS, USUAL,
	 .options.from_start = true},
	{"musl_from_the_loaders_first_instruction", "musl-gcc", "musl-gcc" KINDS, "./program",
	 .options.from_start = true, .n_cut = 1},
	{"longjmp", "gcc", "gcc" KINDS, "./program longjmp", .options.switches_stack = true},
	{"longjmp_in_musl", "musl-gcc", "musl-gcc" KINDS, "./program longjmp",
	 .options.switches_stack = true, .n_cut = 1},
	{"coroutines", "gcc", "gcc" KINDS, "./program contexts",
	 .options = {.switches_stack = true, .excused = "^\\[truncated\\];(swap|set)context$"}},
	{"written_by_hand", "gcc", "gcc -o program $SOURCES/by_hand.S 2>/dev/null",
	 .run = "./program"},
	{"shaped_as_the_builtins_of_v8", "gcc", "gcc -o program $SOURCES/as_in_v8.S", "./program",
	 .options.excused = "adaptor"},
	{"what_cannot_be_followed_costs_only_its_own_rows", "gcc",
	 "gcc -o program $SOURCES/by_hand.S 2>/dev/null", "./program all", .n_cut = 2},
	{"assembly_whose_rules_are_wrong", "gcc", "gcc -s -o program $SOURCES/wrong_rules.S",
	 .run = "./program"},
	{"assembly_in_libsodium_and_glibc", "gcc",
	 "gcc -O1 -fno-omit-frame-pointer -o program $SOURCES/libraries.c -lsodium",
	 .run = "./program"},
	{"assembly_that_moves_its_stack", "gcc", "gcc -s -o program $SOURCES/moved_stacks.S",
	 .run = "./program"},
};

static const struct row *row;

static int setup(void **state)
{
	row = *state;
	return scratch_setup(state);
}

static void every_step_is_true(void **state)
{
	const struct scratch *scratch = *state;
	tracee_need(row->needs);
	tracee_build(scratch->path, row->build);
	struct shadow_result r = shadow_run(scratch->path, row->run, row->options);
	g_autofree char *report = g_string_free(r.report, false);
	print_message("%zu steps, %zu cut, %zu wrong\n", r.n_steps, r.n_cut, r.n_wrong);
	if (r.n_wrong || r.n_cut > row->n_cut) {
		fputs(report, stdout);
		fail();
	}
	assert_true(r.n_steps > 100);
}

int main(int argc, char **argv)
{
	struct CMUnitTest tests[G_N_ELEMENTS(rows)];
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
		tests[i] = (struct CMUnitTest){rows[i].name, every_step_is_true, setup,
					       scratch_teardown, (void *)&rows[i]};
	cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

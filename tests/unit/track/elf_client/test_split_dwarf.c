/* Inlined calls from .dwo files and .dwp packages. */
#include "tests/unit/track/naming.h"

/* The same compiler options without -gsplit-dwarf give the same code, and the right answers. */
static void check_build(void **state, const char *build, const char *then)
{
	shell("rm -f *.dw[op]; %s -o plain; %s -gsplit-dwarf -o app; %s", build, build, then);
	auto_free(symbols) s = naming_read(*state, "app");
	assert_false(symbols_info(s)->lacks_split_units);
	assert_agrees_with_llvm(s, "plain");
}

#define SOURCES " -O2 \"$SRC/first.c\" \"$SRC/second.c\""
#define PACK(tool) tool " -o app.dwp *.dwo; rm *.dwo"

static void dwo_files_are_read(void **state)
{
	check_build(state, "gcc -gdwarf-4" SOURCES, "");
	check_build(state, "gcc -gdwarf-5" SOURCES, "");
	check_build(state, "clang -gdwarf-4" SOURCES, "");
	check_build(state, "clang -gdwarf-5 -ffunction-sections -fuse-ld=lld" SOURCES, "");
}

static void a_summary_in_the_skeleton_serves_without_the_dwo_files(void **state)
{
	check_build(state, "clang -gdwarf-4 -fsplit-dwarf-inlining" SOURCES, "");
	check_build(state, "clang -gdwarf-4 -fsplit-dwarf-inlining" SOURCES, "rm *.dwo");
}

static void packages_are_read(void **state)
{
	check_build(state, "gcc -gdwarf-4 -ffunction-sections" SOURCES, PACK("dwp"));
	check_build(state, "clang -gdwarf-4 -ffunction-sections" SOURCES, PACK("llvm-dwp"));
	check_build(state, "clang -gdwarf-5" SOURCES, PACK("llvm-dwp"));
}

static void type_units_and_compression_do_no_harm(void **state)
{
	check_build(state, "g++ -O2 -g -gz -fdebug-types-section \"$SRC/shapes.cc\"", "");
	check_build(state, "gcc -g" SOURCES,
		    "for f in *.dwo; do objcopy --compress-debug-sections=zstd $f; done");
}

static void a_stripped_program_finds_its_package_in_a_debug_folder(void **state)
{
	check_build(state, "gcc -gdwarf-4 -Wl,--build-id" SOURCES,
		    PACK("dwp") "; split app app.debug; place app app.debug host-debug; mv app.dwp "
				"host-debug");
}

static void assert_lacks_units(void **state, bool lacks)
{
	auto_free(symbols) s = naming_read(*state, "app");
	assert_int_equal(symbols_info(s)->lacks_split_units, lacks);
	assert_true(symbols_info(s)->has_lines);
	assert_int_equal(locate(s, extent_of("app", "main", 0).start)->frames->first_line == 0,
			 lacks);
}

static void files_of_another_build_are_passed_over(void **state)
{
	shell("build app -gdwarf-4 -gsplit-dwarf -O1; dwp -o app.dwp *.dwo; mkdir stale; mv *.dwo "
	      "stale\n"
	      "build app -gdwarf-4 -gsplit-dwarf; mkdir right; mv *.dwo right; mv stale/* .");
	assert_lacks_units(state, true);
	shell("mv right/* .");
	assert_lacks_units(state, false);
}

static void another_users_private_file_is_not_read(void **state)
{
	if (geteuid() != 0)
		skip();
	struct naming *n = *state;
	n->options.run_as = &(struct credentials){65534, 65534};
	shell("build app -g -gsplit-dwarf; chown 54321 app; chmod 600 *.dwo");
	assert_lacks_units(state, true);
	shell("chown 54321 *.dwo");
	assert_lacks_units(state, false);
}

static void a_dwo_file_is_found_under_the_programs_root(void **state)
{
	shell("build app -g -gsplit-dwarf -fdebug-prefix-map=$PWD=/built/here; mkdir -p "
	      "built/here; mv *.dwo built/here");
	assert_lacks_units(state, false);
}

static void a_file_that_would_grow_out_of_proportion_is_passed_over(void **state)
{
	const char *const shrinkers[] = {"objcopy --compress-debug-sections=zlib", "fallocate -d"};
	for (size_t i = 0; i < G_N_ELEMENTS(shrinkers); i++) {
		shell("build app -g -gsplit-dwarf; for f in *.dwo; do\n"
		      "  objcopy --dump-section .debug_str.dwo=strings $f; truncate -s 2M strings\n"
		      "  objcopy --update-section .debug_str.dwo=strings $f\n"
		      "done");
		assert_lacks_units(state, false);
		shell("for f in *.dwo; do %s $f; done", shrinkers[i]);
		assert_lacks_units(state, true);
	}
}

static void units_that_arrive_later_improve_the_saved_names(void **state)
{
	struct naming *n = *state;
	shell("build plain -g; build app -g -gsplit-dwarf; cp app app.debug; place app app.debug "
	      "host-debug\n"
	      "mkdir away; mv *first.dwo away");
	struct object_id id = naming_save(n, "app");
	assert_int_equal(elf_job_improve(&n->options, n->symbols_fd, false), 0);
	shell("mv away/* .");
	assert_int_equal(elf_job_improve(&n->options, n->symbols_fd, false), 1);
	auto_free(symbols) s = naming_load(n, &id);
	assert_false(symbols_info(s)->lacks_split_units);
	assert_agrees_with_llvm(s, "plain");
}

static void call_sites_in_a_split_unit_tell_folded_functions_apart(void **state)
{
	shell("gcc -O2 -g -gsplit-dwarf -fno-ipa-icf -ffunction-sections -fuse-ld=gold "
	      "-Wl,--icf=all \"$SRC/folded.c\" -o app");
	auto_free(symbols) s = naming_read(*state, "app");
	struct extent caller = extent_of("app", "main", 0);
	uint64_t callee = 0;
	for (uint64_t at = caller.start; at < caller.start + caller.size; at++)
		callee |= symbols_callee(s, at);
	assert_int_equal(symbols_without_variant(callee), extent_of("app", "make_soup", 0).start);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		naming_test(dwo_files_are_read),
		naming_test(a_summary_in_the_skeleton_serves_without_the_dwo_files),
		naming_test(packages_are_read),
		naming_test(type_units_and_compression_do_no_harm),
		naming_test(a_stripped_program_finds_its_package_in_a_debug_folder),
		naming_test(files_of_another_build_are_passed_over),
		naming_test(another_users_private_file_is_not_read),
		naming_test(a_dwo_file_is_found_under_the_programs_root),
		naming_test(a_file_that_would_grow_out_of_proportion_is_passed_over),
		naming_test(units_that_arrive_later_improve_the_saved_names),
		naming_test(call_sites_in_a_split_unit_tell_folded_functions_apart),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

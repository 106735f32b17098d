/* Source lines and inlined calls from an object's own DWARF. */
#include "tests/unit/track/naming.h"

static void check_build(void **state, const char *script)
{
	shell("%s", script);
	auto_free(symbols) s = naming_read(*state, "app");
	assert_agrees_with_llvm(s, "app");
}

static void gcc_dwarf_4_and_5_agree_with_llvm(void **state)
{
	check_build(state, "build app -gdwarf-4");
	check_build(state, "build app -gdwarf-5");
}

static void clang_dwarf_4_and_5_agree_with_llvm(void **state)
{
	check_build(state, "CC=clang build app -gdwarf-4");
	check_build(state, "CC=clang build app -gdwarf-5 -fuse-ld=lld -ffunction-sections");
}

static void fixed_addresses_and_link_time_optimization_agree_with_llvm(void **state)
{
	check_build(state, "build app -g -no-pie");
	check_build(state, "build app -g -flto");
}

static void templates_and_lambdas_agree_with_llvm(void **state)
{
	check_build(state, "g++ -O2 -g -o app \"$SRC/shapes.cc\"");
}

static void an_inlined_function_without_a_mangled_name_keeps_its_scope(void **state)
{
	shell("g++ -O2 -g -o app \"$SRC/shapes.cc\"");
	auto_free(symbols) s = naming_read(*state, "app");
	struct extent area = extent_of("app", "_ZN6shapes3BoxIiE4areaEi.isra.0", 0);
	size_t n_inlined = 0;
	for (uint64_t i = 0; i < area.size; i++) {
		const struct symbols_location *at = locate(s, area.start + i);
		if (at->n_frames == 1)
			continue;
		assert_string_equal(at->frames[1].name, "shapes::(anonymous namespace)::hidden");
		n_inlined++;
	}
	assert_true(n_inlined > 0);
}

static void compressed_sections_are_read(void **state)
{
	shell("build plain -g; for how in zlib-gabi zlib-gnu; do\n"
	      "  objcopy --compress-debug-sections=$how plain $how; done\n"
	      "[[ $(readelf -t zlib-gabi) == *COMPRESSED* && $(readelf -S zlib-gnu) == *zdebug* "
	      "]]");
	auto_free(symbols) flagged = naming_read(*state, "zlib-gabi");
	assert_agrees_with_llvm(flagged, "plain");
	auto_free(symbols) renamed = naming_read(*state, "zlib-gnu");
	assert_agrees_with_llvm(renamed, "plain");
}

static void sections_compressed_with_zstd_are_read(void **state)
{
	shell("build plain -g; objcopy --compress-debug-sections=zstd plain app\n"
	      "[[ $(readelf -t app) == *ZSTD* ]]");
	auto_free(symbols) s = naming_read(*state, "app");
	assert_agrees_with_llvm(s, "plain");
}

static void a_debug_frame_compressed_with_zstd_says_where_functions_start(void **state)
{
	/* Padding makes the section worth compressing. Nothing else shows where `inner` starts. */
	shell("echo 'asm(\".cfi_sections .debug_frame; .text; .rept 99; .cfi_startproc; nop;"
	      " .cfi_endproc; .endr; inner: .cfi_startproc; nop; ret; .cfi_endproc; .size inner, "
	      "2\");' >more.c\n"
	      "build full more.c; objcopy --compress-debug-sections=zstd -N inner full app\n"
	      "[[ $(readelf -t app) == *ZSTD* ]]");
	auto_free(symbols) s = naming_read(*state, "app");
	uint64_t start = extent_of("full", "inner", 0).start;
	assert_int_equal(locate(s, start + 1)->function_address, start);
}

/* A libelf that knows zstd tries again where profd-elf has refused, and believes any size. */
static void a_zstd_section_that_lies_about_its_size_costs_only_the_lines(void **state)
{
	shell("build plain -g; objcopy --compress-debug-sections=zstd plain packed\n"
	      "header=0x$(objdump -h packed | awk '$2 == \".debug_info\" { print $6 }')\n"
	      "for byte in 1 3; do cp packed app$byte\n"
	      "  printf '\\177' | dd of=app$byte bs=1 seek=$((header + 8 + byte)) conv=notrunc "
	      "status=none\n"
	      "done");
	const char *const files[] = {"app1", "app3"}; /* They claim 32 KiB and 2 GiB. */
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		auto_free(symbols) s = naming_read(*state, files[i]);
		assert_string_equal(name_at(s, "plain", "outer"), "outer");
		assert_false(symbols_info(s)->has_lines);
	}
}

static void dwarf_names_functions_that_have_no_symbol(void **state)
{
	shell("build full -g; objcopy -N outer full app");
	auto_free(symbols) s = naming_read(*state, "app");
	assert_string_equal(name_at(s, "full", "outer"), "outer");
}

/* The linker leaves the DWARF of what it drops at address 0, where it may overlap live code. */
static void code_that_the_linker_dropped_names_nothing(void **state)
{
	shell("echo 'void dropped(void) { asm(\".fill 20000, 1, 0x90\"); }' >dropped.c\n"
	      "build full -g -ffunction-sections -Wl,--gc-sections dropped.c\n"
	      "build app -g -ffunction-sections -Wl,--gc-sections");
	auto_free(symbols) s = naming_read(*state, "full");
	assert_agrees_with_llvm(s, "app");
}

static void two_functions_of_one_name_have_their_own_files(void **state)
{
	shell("build app -g");
	auto_free(symbols) s = naming_read(*state, "app");
	const char *files[] = {TESTS_DIR "/workloads/names/first.c",
			       TESTS_DIR "/workloads/names/second.c"};
	const uint32_t first_lines[] = {6, 3};
	for (unsigned i = 0; i < 2; i++) {
		const struct symbols_frame *twin =
			locate(s, extent_of("app", "twin", i).start)->frames;
		assert_string_equal(twin->name, "twin");
		assert_string_equal(twin->function_file, files[i]);
		assert_int_equal(twin->first_line, first_lines[i]);
	}
}

static void split_dwarf_gives_lines_without_its_dwo_files(void **state)
{
	shell("build app -g -gsplit-dwarf; rm *.dwo");
	auto_free(symbols) s = naming_read(*state, "app");
	const struct symbols_frame *frame = locate(s, extent_of("app", "main", 0).start)->frames;
	assert_string_equal(frame->name, "main");
	assert_int_equal(frame->line, 27);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		naming_test(gcc_dwarf_4_and_5_agree_with_llvm),
		naming_test(clang_dwarf_4_and_5_agree_with_llvm),
		naming_test(fixed_addresses_and_link_time_optimization_agree_with_llvm),
		naming_test(templates_and_lambdas_agree_with_llvm),
		naming_test(an_inlined_function_without_a_mangled_name_keeps_its_scope),
		naming_test(compressed_sections_are_read),
		naming_test(sections_compressed_with_zstd_are_read),
		naming_test(a_debug_frame_compressed_with_zstd_says_where_functions_start),
		naming_test(a_zstd_section_that_lies_about_its_size_costs_only_the_lines),
		naming_test(dwarf_names_functions_that_have_no_symbol),
		naming_test(code_that_the_linker_dropped_names_nothing),
		naming_test(two_functions_of_one_name_have_their_own_files),
		naming_test(split_dwarf_gives_lines_without_its_dwo_files),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Names from symbol tables, and what becomes of code that has none. */
#include "tests/unit/track/naming.h"

static void assert_extent(struct symbols *s, struct extent function, const char *name)
{
	assert_true(function.size > 0);
	for (uint64_t i = 0; i < function.size; i++) {
		const struct symbols_location *at = locate(s, function.start + i);
		assert_string_equal(at->frames[0].name, name);
		assert_int_equal(at->function_address, function.start);
	}
}

static void two_functions_of_one_name_have_their_own_addresses(void **state)
{
	shell("build app");
	auto_free(symbols) s = naming_read(*state, "app");
	assert_extent(s, extent_of("app", "twin", 0), "twin");
	assert_extent(s, extent_of("app", "twin", 1), "twin");
	assert_true(symbols_info(s)->has_symtab);
	assert_false(symbols_info(s)->has_lines);
	assert_string_equal(symbols_info(s)->path, "/app");
}

static void stripped_code_has_its_own_start_and_no_name(void **state)
{
	shell("build full -rdynamic; strip -o app full");
	auto_free(symbols) s = naming_read(*state, "app");
	assert_extent(s, extent_of("full", "main", 0), "main");
	assert_extent(s, extent_of("full", "outer", 0), "");
	assert_extent(s, extent_of("full", "twin", 1), "");
	assert_extent(s, extent_of("full", "exported", 0), "exported");
	assert_false(symbols_info(s)->has_symtab);
}

static void without_unwind_data_a_symbol_still_ends_at_its_size(void **state)
{
	shell("build full -fno-asynchronous-unwind-tables; objcopy -N outer full app");
	auto_free(symbols) s = naming_read(*state, "app");
	struct extent outer = extent_of("full", "outer", 0);
	for (uint64_t i = 0; i < outer.size; i++)
		assert_string_equal(locate(s, outer.start + i)->frames[0].name, "");
}

static void a_symbol_without_a_size_ends_at_the_next_function(void **state)
{
	shell("cat >code.s <<END\n"
	      ".globl label; label: cld; cld; ret\n"
	      "secret: .cfi_startproc; cld; ret; .cfi_endproc; .size secret, 2\n"
	      "END\n"
	      "gcc -shared -Wa,--noexecstack -o full code.s; objcopy -N secret full app");
	auto_free(symbols) s = naming_read(*state, "app");
	assert_extent(s, (struct extent){extent_of("full", "label", 0).start, 3}, "label");
	assert_extent(s, extent_of("full", "secret", 0), "");
}

static void a_cold_part_belongs_to_its_function(void **state)
{
	shell("build app");
	auto_free(symbols) s = naming_read(*state, "app");
	const struct symbols_location *at = locate(s, extent_of("app", "outer.cold", 0).start);
	assert_string_equal(at->frames[0].name, "outer");
	assert_int_equal(at->function_address, extent_of("app", "outer", 0).start);
}

static void plt_stubs_have_the_names_that_objdump_gives(void **state)
{
	const char *const layouts[] = {"", "-fuse-ld=lld", "-Wl,-z,ibtplt", "-no-pie -Wl,-z,now"};
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
		g_autofree char *listing =
			shell_output("build app %s; objdump -d app | "
				     "sed -n 's/ <\\([a-z_]*@plt\\)>:$/\\n\\1/p'",
				     layouts[i]);
		auto_free(symbols) s = naming_read(*state, "app");
		g_auto(GStrv) words = g_strsplit(g_strchomp(listing), "\n", -1);
		assert_true(g_strv_length(words) >= 6);
		for (char **word = words; *word; word += 2)
			assert_string_equal(
				locate(s, g_ascii_strtoull(word[0], NULL, 16))->frames[0].name,
				word[1]);
	}
}

static void exported_names_survive_the_loss_of_section_headers(void **state)
{
	shell("build full -rdynamic; llvm-objcopy --strip-sections full app");
	auto_free(symbols) s = naming_read(*state, "app");
	assert_extent(s, extent_of("full", "exported", 0), "exported");
	assert_extent(s, extent_of("full", "outer", 0), "");
}

static void of_several_aliases_the_public_one_is_taken(void **state)
{
	shell("echo 'int __a_impl(void) { return 1; }\n"
	      "int take(void) __attribute__((weak, alias(\"__a_impl\")));' >alias.c\n"
	      "gcc -shared -o app alias.c");
	auto_free(symbols) s = naming_read(*state, "app");
	assert_string_equal(name_at(s, "app", "__a_impl"), "take");
}

static void mini_debug_info_names_local_functions(void **state)
{
	shell("build full -g -rdynamic; objcopy --only-keep-debug full mini\n"
	      "objcopy -S -K outer mini; xz mini\n"
	      "objcopy -S --add-section .gnu_debugdata=mini.xz full app");
	auto_free(symbols) s = naming_read(*state, "app");
	assert_extent(s, extent_of("full", "outer", 0), "outer");
	assert_extent(s, extent_of("full", "exported", 0), "exported");
	assert_extent(s, extent_of("full", "twin", 0), "");
}

static void any_bytes_in_names_and_paths_are_kept(void **state)
{
	const char *odd = "a b;c\n\033[31m\xff\xfe<i>%s";
	g_setenv("ODD", odd, TRUE);
	shell("build full -g -fdebug-prefix-map=\"$SRC=/$ODD\"\n"
	      "llvm-objcopy --redefine-sym \"outer=$ODD\" full \"$ODD\"");
	auto_free(symbols) s = naming_read(*state, odd);
	const struct symbols_frame *frame = locate(s, extent_of("full", "outer", 0).start)->frames;
	assert_string_equal(frame->name, odd);
	g_autofree char *source = g_strconcat("/", odd, "/first.c", NULL);
	assert_string_equal(frame->file, source);
	assert_string_equal(symbols_info(s)->path + 1, odd);
}

static void a_name_past_the_limit_is_cut(void **state)
{
	shell("build full; objcopy --redefine-sym outer=$(printf %%0100000d 0) full app");
	auto_free(symbols) s = naming_read(*state, "app");
	assert_int_equal(strlen(name_at(s, "full", "outer")), SYMBOLS_MAX_STRING_BYTES);
	assert_string_equal(name_at(s, "full", "main"), "main");
}

static void assert_package(void **state, const char *file, const char *package)
{
	auto_free(symbols) s = naming_read(*state, file);
	assert_string_equal(symbols_info(s)->package, package);
}

static void the_package_comes_from_the_lists_under_the_root(void **state)
{
	shell("mkdir -p usr/{bin,lib} var/lib/dpkg/info; build usr/bin/app -s\n"
	      "for copy in lib/libold.so bin/loose bin/odd; do cp usr/bin/app usr/$copy; done\n"
	      "cd var/lib/dpkg/info\n"
	      "{ seq -f /usr/share/%%g 9000; echo /usr/bin/app; } >server.list\n"
	      "printf '/.\\n/lib/libold.so\\n/opt/usr/bin/loose\\n' >libold1:amd64.list\n"
	      "printf '/.\\n/usr/bin/odd\\n' >'a;b.list'; mkfifo app.list");
	assert_package(state, "usr/bin/app", "server");
	assert_package(state, "usr/lib/libold.so", "libold1");
	assert_package(state, "usr/bin/loose", "");
	assert_package(state, "usr/bin/odd", "");
}

static void on_alpine_the_debug_package_is_that_of_the_source(void **state)
{
	shell("mkdir -p usr/{bin,lib} lib/apk/db; build usr/bin/app -s\n"
	      "for copy in lib/libapp.so lib/app bin/orphan; do cp usr/bin/app usr/$copy; done\n"
	      "printf '%%s\\n' P:tool o:tool F:usr F:usr/bin R:other R:app '' \\\n"
	      "  P:xz-libs o:xz F:usr/lib R:libapp.so F:usr/share R:app '' \\\n"
	      "  P:sourceless F:usr/bin R:orphan >lib/apk/db/installed");
	assert_package(state, "usr/bin/app", "tool-dbg");
	assert_package(state, "usr/lib/libapp.so", "xz-dbg");
	assert_package(state, "usr/lib/app", "");
	assert_package(state, "usr/bin/orphan", "");
}

static void on_an_rpm_system_a_file_with_a_debug_link_has_a_debug_package(void **state)
{
	static const struct {
		const char *release, *package;
	} systems[] = {
		{"ID=fedora", SYMBOLS_SOME_RPM},
		{"ID=\"rocky\"\nID_LIKE=\"rhel centos\"", SYMBOLS_SOME_RPM},
		{"ID=\"sles\"\nID_LIKE=\"suse\"", SYMBOLS_SOME_RPM},
		{"ID=arch\nVARIANT_ID=not-fedora", ""},
	};
	shell("mkdir -p etc usr/{bin,lib}; ln -s /usr/lib/os-release etc; build usr/bin/own -s\n"
	      "touch gone; objcopy --add-gnu-debuglink=gone usr/bin/{own,app}; rm gone");
	for (size_t i = 0; i < G_N_ELEMENTS(systems); i++) {
		shell("echo '%s' >usr/lib/os-release", systems[i].release);
		assert_package(state, "usr/bin/app", systems[i].package);
		assert_package(state, "usr/bin/own", "");
	}
}

static void the_package_comes_from_a_note(void **state)
{
	shell("mkdir -p etc usr/bin; echo ID=fedora >etc/os-release; touch gone\n"
	      "for type in deb rpm apk other; do\n"
	      "  build $type -s -Xlinker "
	      "--package-metadata='{\"type\":\"'$type'\",\"name\":\"noted\"}'\n"
	      "done; objcopy --add-gnu-debuglink=gone rpm usr/bin/app; rm gone");
	assert_package(state, "deb", "noted");
	assert_package(state, "rpm", "noted-debuginfo");
	assert_package(state, "apk", "noted-dbg");
	assert_package(state, "other", "");
	assert_package(state, "usr/bin/app", "noted-debuginfo");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		naming_test(two_functions_of_one_name_have_their_own_addresses),
		naming_test(stripped_code_has_its_own_start_and_no_name),
		naming_test(without_unwind_data_a_symbol_still_ends_at_its_size),
		naming_test(a_symbol_without_a_size_ends_at_the_next_function),
		naming_test(a_cold_part_belongs_to_its_function),
		naming_test(plt_stubs_have_the_names_that_objdump_gives),
		naming_test(exported_names_survive_the_loss_of_section_headers),
		naming_test(of_several_aliases_the_public_one_is_taken),
		naming_test(mini_debug_info_names_local_functions),
		naming_test(any_bytes_in_names_and_paths_are_kept),
		naming_test(a_name_past_the_limit_is_cut),
		naming_test(the_package_comes_from_the_lists_under_the_root),
		naming_test(on_alpine_the_debug_package_is_that_of_the_source),
		naming_test(on_an_rpm_system_a_file_with_a_debug_link_has_a_debug_package),
		naming_test(the_package_comes_from_a_note),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Functions that were folded into one, and aliases that must not be taken for them. */
#include "store/symbols/symbols_excerpt.h"
#include "tests/unit/track/naming.h"

/* Builds "apart", in which nothing is folded, and "app" from the same object file. */
static struct symbols *link_folded(void **state, const char *compile, const char *linker)
{
	shell("%s -O2 -ffunction-sections -c \"$SRC/folded.c\"; gcc folded.o -o apart\n"
	      "gcc folded.o -fuse-ld=%s -Wl,--icf=all -o app",
	      compile, linker);
	return naming_read(*state, "app");
}

static uint64_t offset_of(struct symbols *s, uint64_t address)
{
	const struct symbols_head *head = symbols_head(s);
	for (const struct symbols_segment *g = head->segments;
	     g < head->segments + head->n_segments; g++)
		if (address - g->address < g->size)
			return address - g->address + g->offset;
	return address;
}

static const struct symbols_location *look_up(struct symbols *s, uint64_t offset)
{
	static struct symbols_location at;
	assert_int_equal(symbols_lookup(s, offset, &at), 0);
	return &at;
}

/* Follows the call that the function at the offset `caller` makes of one whose name contains
 * `name`. Returns the offset of the callee's entry in its variant, or 0. *ret_call is that of the
 * call. */
static uint64_t follow(struct symbols *s, uint64_t caller, const char *name, uint64_t *ret_call)
{
	uint64_t function = look_up(s, caller)->function_address;
	for (uint64_t at = caller; look_up(s, at)->function_address == function; at++) {
		uint64_t callee = symbols_callee(s, at);
		uint64_t entered =
			symbols_enter(s, callee, offset_of(s, symbols_without_variant(callee)));
		if (callee && strstr(look_up(s, entered)->frames->name, name)) {
			*ret_call = at;
			return entered;
		}
	}
	return 0;
}

static uint64_t start_of(struct symbols *s, const char *function)
{
	return offset_of(s, extent_of("app", function, 0).start);
}

/* Returns the offset of `inner` as main() reaches it through `outer`. */
static uint64_t reach(struct symbols *s, const char *outer, const char *inner)
{
	uint64_t call, first = follow(s, start_of(s, "main"), outer, &call);
	assert_true(first);
	const struct symbols_location *shared = look_up(s, symbols_without_variant(first));
	assert_non_null(strstr(shared->frames->name, " | "));
	assert_int_equal(shared->frames->line, 0);
	assert_int_equal(follow(s, symbols_without_variant(first), inner, &call), 0);
	return follow(s, first, inner, &call);
}

/* Checks each byte of a variant against the build without folding. What it says must be the same,
 * but it may lack lines. Returns how many bytes have a line in an inlined call. */
static size_t compare_with_apart(void **state, struct symbols *s, uint64_t variant,
				 const char *symbol)
{
	assert_true(variant);
	auto_free(symbols) apart = naming_read(*state, "apart");
	struct extent extent = extent_of("apart", symbol, 0);
	size_t n_inlined = 0;
	for (uint64_t i = 0; i < extent.size; i++) {
		const struct symbols_location *want = locate(apart, extent.start + i);
		const struct symbols_location *got = look_up(s, variant + i);
		assert_in_range(got->n_frames, 1, want->n_frames);
		for (size_t k = 0; k < got->n_frames; k++) {
			assert_non_null(strstr(want->frames[k].name, got->frames[k].name));
			assert_int_equal(got->frames[k].first_line, want->frames[k].first_line);
			if (got->frames[k].line)
				assert_int_equal(got->frames[k].line, want->frames[k].line);
		}
		n_inlined += got->n_frames > 1 && got->frames[1].line;
	}
	return n_inlined;
}

static void gold_leaves_each_function_its_own_lines_and_calls(void **state)
{
	const char *const builds[][3] = {
		{"gcc -fno-ipa-icf -gdwarf-5", "peel", "soak"},
		{"gcc -fno-ipa-icf -gdwarf-4 -DLINKAGE=static", "peel", "soak"},
		{"clang -gdwarf-4", "peel", "soak"},
		{"g++ -fno-ipa-icf -g -x c++", "_Z4peelv", "_Z4soakv"},
		{"g++ -fno-ipa-icf -g -x c++ -DLINKAGE=static", "_ZL4peelv", "_ZL4soakv"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
		auto_free(symbols) s = link_folded(state, builds[i][0], "gold");
		assert_true(
			compare_with_apart(state, s, reach(s, "make_pie", "peel"), builds[i][1]));
		assert_true(
			compare_with_apart(state, s, reach(s, "make_soup", "soak"), builds[i][2]));
	}
}

static void lld_leaves_lines_only_to_the_function_that_it_keeps(void **state)
{
	const char *const builds[] = {"gcc -fno-ipa-icf -g", "clang -g -DLINKAGE=static"};
	for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
		auto_free(symbols) s = link_folded(state, builds[i], "lld");
		uint64_t call, soup = follow(s, start_of(s, "main"), "make_soup", &call);
		assert_int_equal(compare_with_apart(state, s, soup, "make_soup"), 0);
		uint64_t pie = follow(s, start_of(s, "main"), "make_pie", &call);
		uint64_t peel = follow(s, pie, "peel", &call),
			 soak = follow(s, soup, "soak", &call);
		/* The calls of the one that it drops are not known, and must not be the other's. */
		assert_true(!peel != !soak);
		assert_int_equal(follow(s, soup, "peel", &call) | follow(s, pie, "soak", &call), 0);
		assert_true(compare_with_apart(state, s, peel ?: soak, peel ? "peel" : "soak"));
	}
}

static void what_gcc_folds_is_told_apart_by_its_calls(void **state)
{
	const char *const builds[] = {"gcc -DLINKAGE=static", "g++ -x c++ -DLINKAGE=static",
				      "gcc -flto"};
	for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
		shell("%s -O2 -g \"$SRC/folded.c\" -o app", builds[i]);
		auto_free(symbols) s = naming_read(*state, "app");
		uint64_t call, soup = follow(s, start_of(s, "main"), "make_soup", &call);
		uint64_t pie = follow(s, start_of(s, "main"), "make_pie", &call);
		assert_true(soup && pie && soup != pie);
		assert_int_equal(symbols_without_variant(soup), symbols_without_variant(pie));
		assert_int_equal(look_up(s, pie)->frames->first_line, 40);
		assert_int_equal(look_up(s, soup)->frames->first_line, 46);
	}
}

static void what_rustc_merges_has_both_names(void **state)
{
	shell("for name in peel soak; do echo \"#[no_mangle] pub fn $name(x: u64) -> u64 { x * x / "
	      "7 }\"; done >lib.rs\n"
	      "rustc -O -g --crate-type cdylib lib.rs -o app");
	auto_free(symbols) s = naming_read(*state, "app");
	assert_string_equal(name_at(s, "app", "soak"), "peel | soak");
}

static void symbols_alone_give_both_names(void **state)
{
	auto_free(symbols) linked = link_folded(state, "gcc -fno-ipa-icf", "gold");
	assert_string_equal(name_at(linked, "app", "soak"), "peel | soak");
	shell("gcc -O2 -DLINKAGE=static \"$SRC/folded.c\" -o app");
	auto_free(symbols) compiled = naming_read(*state, "app");
	assert_string_equal(name_at(compiled, "app", "make_soup"), "make_pie | make_soup");
	assert_string_equal(name_at(compiled, "app", "rinse"), "wash");
}

static void a_long_list_of_names_is_cut(void **state)
{
	shell("for i in {10..49}; do echo \"int f$i(int x) { return x * 77; }\"; done >more.c\n"
	      "build app more.c -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all");
	auto_free(symbols) s = naming_read(*state, "app");
	assert_string_equal(name_at(s, "app", "f30"), "f10 | f11 | f12 | f13 | 36 more");
}

static void aliases_have_one_name(void **state)
{
	auto_free(symbols) described = link_folded(state, "gcc -g", "gold");
	assert_string_equal(name_at(described, "app", "rinse"), "wash");

	shell("echo 'struct Vec2 { Vec2(); ~Vec2(); int x; }; Vec2::Vec2() : x(5) {}\n"
	      "  Vec2::~Vec2() { *(volatile int *)&x = 6; }\n"
	      "  extern \"C\" { int grab() { return 77; }\n"
	      "  [[gnu::alias(\"grab\")]] int __libc_take(), mi_grab(), grab64();\n"
	      "  [[gnu::weak, gnu::alias(\"grab\")]] int seize(); }' >more.cc\n"
	      "build app more.cc -fuse-ld=lld");
	auto_free(symbols) s = naming_read(*state, "app");
	assert_string_equal(name_at(s, "app", "seize"), "grab");
	assert_string_equal(name_at(s, "app", "_ZN4Vec2C2Ev"), "_ZN4Vec2C1Ev");
	assert_string_equal(name_at(s, "app", "_ZN4Vec2D2Ev"), "_ZN4Vec2D1Ev");
}

static void an_excerpt_keeps_the_variants_that_its_calls_lead_to(void **state)
{
	auto_free(symbols) s = link_folded(state, "gcc -g -fno-ipa-icf", "gold");
	uint64_t outer = 0, inner = 0;
	uint64_t soup = follow(s, start_of(s, "main"), "make_soup", &outer);
	uint64_t leaf = symbols_without_variant(follow(s, soup, "soak", &inner)) + 20;
	const uint64_t stack[] = {outer, symbols_without_variant(inner), leaf};
	g_autoptr(GBytes) bytes = NULL;
	auto_free(symbols) part = NULL;
	assert_int_equal(symbols_excerpt(s, stack, G_N_ELEMENTS(stack), &bytes), 0);
	assert_int_equal(symbols_open(bytes, &part), 0);

	uint64_t middle = symbols_enter(part, symbols_callee(part, outer), stack[1]);
	assert_string_equal(look_up(part, middle)->frames[0].name, "make_soup");
	uint64_t last = symbols_enter(part, symbols_callee(part, middle), leaf);
	assert_string_equal(look_up(part, last)->frames[1].name, "stir_beans");
	/* As if make_soup() had left no frame, by a tail call. */
	assert_int_equal(symbols_enter(part, symbols_callee(part, outer), leaf), leaf);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		naming_test(gold_leaves_each_function_its_own_lines_and_calls),
		naming_test(lld_leaves_lines_only_to_the_function_that_it_keeps),
		naming_test(what_gcc_folds_is_told_apart_by_its_calls),
		naming_test(what_rustc_merges_has_both_names),
		naming_test(symbols_alone_give_both_names),
		naming_test(a_long_list_of_names_is_cut),
		naming_test(aliases_have_one_name),
		naming_test(an_excerpt_keeps_the_variants_that_its_calls_lead_to),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Address spaces, against a model that keeps an entry for each page. */
#include "tests/unit/unit.h"
#include "track/space.h"

#define PAGE UINT64_C(4096)
#define N_PAGES 64

struct page {
	bool mapped;
	uint64_t inode, offset;
};

/* Inode 0 is anonymous memory. */
static void map(struct space **s, uint64_t first, uint64_t end, uint64_t inode, uint64_t offset)
{
	struct mapped_file *file = mapped_file_new(inode ? "/lib" : "//anon", inode);
	space_map(s, &(struct mapping){first * PAGE, end * PAGE, offset, .file = file});
	mapped_file_unref(file);
}

static void map_at_random(GRand *random, struct space **s, struct page *model)
{
	uint64_t first = g_rand_int_range(random, 1, N_PAGES - 8);
	uint64_t end = first + g_rand_int_range(random, 0, 8);
	uint64_t inode = g_rand_int_range(random, 0, 4), offset = g_rand_int(random) * PAGE;
	map(s, first, end, inode, offset);
	for (uint64_t n = first; n < end; n++)
		model[n] = (struct page){true, inode, offset + (n - first) * PAGE};
}

static void assert_like(const struct space *s, const struct page *model)
{
	for (uint64_t address = 0; address < N_PAGES * PAGE; address += PAGE / 2) {
		const struct page *page = &model[address / PAGE];
		const struct mapping *m = space_find(s, address);
		assert_int_equal(m != NULL, page->mapped);
		if (!m)
			continue;
		assert_int_equal(m->file ? m->file->inode : 0, page->inode);
		if (m->file)
			assert_int_equal(m->offset + address - m->start,
					 page->offset + address % PAGE);
	}
}

static void each_page_holds_what_was_mapped_there_last(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct page model[N_PAGES] = {0}, earlier_model[N_PAGES];
	struct space *s = space_new(true);
	for (int i = 0; i < 2000; i++) {
		struct space *earlier = i % 2 ? space_ref(s) : NULL;
		memcpy(earlier_model, model, sizeof(model));
		map_at_random(random, &s, model);
		assert_like(s, model);
		if (earlier)
			assert_like(earlier, earlier_model);
		space_unref(earlier);
	}
	space_unref(s);
}

static void an_underlay_fills_only_the_holes(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	for (int round = 0; round < 200; round++) {
		struct page above_model[N_PAGES] = {0}, below_model[N_PAGES] = {0};
		struct space *above = space_new(false), *below = space_new(round % 2);
		for (int i = 0; i < 6; i++) {
			map_at_random(random, &above, above_model);
			map_at_random(random, &below, below_model);
		}
		space_underlay(&above, below);
		for (int n = 0; n < N_PAGES; n++)
			above_model[n] = above_model[n].mapped ? above_model[n] : below_model[n];
		assert_like(above, above_model);
		assert_like(below, below_model);
		assert_true(above->complete);
		assert_int_equal(below->complete, round % 2);
		space_unref(above);
		space_unref(below);
	}
}

static void a_jits_pages_become_one_mapping(void **state)
{
	struct space *s = space_new(true);
	for (uint64_t n = 0; n < 101; n++)
		map(&s, 1 + n * 37 % 101, 2 + n * 37 % 101, 0, 0);
	assert_int_equal(s->mappings->len, 1);
	space_unref(s);
}

static void a_deleted_file_keeps_its_path(void **state)
{
	struct mapped_file *file = mapped_file_new("/usr/bin/app (deleted)", 7);
	assert_string_equal(file->path, "/usr/bin/app");
	mapped_file_unref(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_page_holds_what_was_mapped_there_last),
		cmocka_unit_test(an_underlay_fills_only_the_holes),
		cmocka_unit_test(a_jits_pages_become_one_mapping),
		cmocka_unit_test(a_deleted_file_keeps_its_path),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

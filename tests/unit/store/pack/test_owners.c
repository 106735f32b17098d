#include "store/pack/pack_builder.h"
#include "tests/unit/unit.h"

#define NONE RIGHTS_NO_ID
#define INSIDE(home, uid, gid)                                       \
	{                                                            \
		7, 2000, NONE, NONE, OWNER_ELSEWHERE, home, uid, gid \
	}

static const struct pack_label label = {"app", "web-1"};

/* A pack of one slot, in which thread 1 has that owner, and thread 2 has none. */
static struct pack *make_pack(uint64_t number, struct slot_owner owner)
{
	auto_free(slot_tables) t = slot_tables_new();
	auto_free(slot) slot = slot_new();
	slot->summary.number = number;
	for (uint32_t tid = 1; tid <= 2; tid++)
		slot_add_sample(
			slot, &(struct slot_sample){
				      .thread = slot_add_thread(t, &(struct slot_thread){1, tid})});
	slot_owner_note(t, 0, &owner);
	g_autoptr(GBytes) bytes = pack_encode(&label, t, &slot, 1);
	struct pack *pack;
	assert_int_equal(pack_open(bytes, &pack), 0);
	return pack;
}

static void assert_packs_as(struct slot_owner first, struct slot_owner second,
			    struct slot_owner expected)
{
	auto_free(pack_builder) builder = pack_builder_new();
	auto_free(pack) a = make_pack(0, first);
	auto_free(pack) b = make_pack(1, second);
	assert_int_equal(pack_builder_add_from(builder, a, (struct slot_range){0, 1}), 0);
	assert_int_equal(pack_builder_add_from(builder, b, (struct slot_range){0, 1}), 0);
	g_autoptr(GBytes) bytes = pack_builder_finish(builder, &label);

	auto_free(pack) both = NULL;
	const struct slot_tables *t;
	assert_int_equal(pack_open(bytes, &both), 0);
	assert_int_equal(pack_tables(both, &t), 0);
	assert_int_equal(t->threads.n_items, 2);
	assert_memory_equal(slot_owner_of(t, 0), &expected, sizeof(expected));
	assert_int_equal(slot_owner_of(t, 1)->machine, 0);
}

static void a_pack_keeps_what_a_threads_owners_have_in_common(void **state)
{
	const struct slot_owner root = {7, 1000, 0, 0}, web = {7, 2000, 33, 34};
	const struct slot_owner cases[][3] = {
		{root, root, root},
		{{7, 2000, NONE, NONE}, INSIDE(5, 0, 0), INSIDE(5, 0, 0)},
		{INSIDE(5, 0, 0), INSIDE(5, 33, 34), INSIDE(5, 33, 34)},
		{INSIDE(5, 40, 34), INSIDE(6, 33, 34), INSIDE(OWNER_SEVERAL_HOMES, NONE, NONE)},
		{{0}, web, web},
		{root, web, {7, 1000, 33, 34}},
		{web, {7, 2000, 33, 35}, {7, 2000, 33, NONE}},
		{web, {7, 2000, 40, 34}, {7, 2000, NONE, NONE}},
		{root,
		 {7, 1000, NONE, NONE, OWNER_ELSEWHERE},
		 {7, 1000, NONE, NONE, OWNER_ELSEWHERE}},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_packs_as(cases[i][0], cases[i][1], cases[i][2]);
		assert_packs_as(cases[i][1], cases[i][0], cases[i][2]);
	}
	assert_packs_as(root, (struct slot_owner){8, 1000, 0, 0},
			(struct slot_owner){7, 1000, NONE, NONE, OWNER_ELSEWHERE});
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pack_keeps_what_a_threads_owners_have_in_common),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/unit/store/example_slots.h"

#include "tests/unit/unit.h"

static void free_slot(void *slot)
{
	slot_free(slot);
}

static struct example *example_new(void)
{
	struct example *e = g_new(struct example, 1);
	*e = (struct example){slot_tables_new(), g_ptr_array_new_with_free_func(free_slot)};
	return e;
}

void example_free(struct example *e)
{
	slot_tables_free(e->tables);
	g_ptr_array_unref(e->slots);
	g_free(e);
}

/* Small values are as likely as large ones. */
static uint64_t any(GRand *rand)
{
	uint64_t high = g_rand_int(rand), low = g_rand_int(rand);
	return (high << 32 | low) >> g_rand_int_range(rand, 0, 64);
}

static uint32_t below(GRand *rand, uint32_t n)
{
	return g_rand_int(rand) % n;
}

static uint32_t any_string(GRand *rand, struct slot_tables *t)
{
	char bytes[8] = {0};
	for (uint32_t n = below(rand, sizeof(bytes)); n; n--)
		bytes[n - 1] = (char)g_rand_int_range(rand, 1, 256);
	return slot_add_string(t, bytes);
}

static void add_random_entries(GRand *rand, struct slot_tables *t)
{
	struct object_id id = {{[0] = (uint8_t)any(rand), [15] = (uint8_t)any(rand)}};
	slot_add_object(t, &id, slot_string(t, any_string(rand, t)));
	slot_add_frame(t, &(struct slot_frame){any(rand), below(rand, N_FRAME_KINDS),
					       (uint16_t)any(rand), below(rand, t->objects.n_items),
					       any_string(rand, t), any_string(rand, t),
					       (uint32_t)any(rand), (uint32_t)any(rand),
					       any_string(rand, t), any_string(rand, t)});
	for (int i = 0; i < 3; i++)
		slot_add_node(t, below(rand, t->nodes.n_items), below(rand, t->frames.n_items));
	slot_add_thread(t, &(struct slot_thread){(uint32_t)any(rand), (uint32_t)any(rand),
						 any_string(rand, t), any_string(rand, t),
						 below(rand, MIN(t->strings->len, 3))});
}

/* Most of the threads that waited through the slot before do so again. */
static void add_standing_waits(GRand *rand, const struct slot_tables *t, struct slot *s)
{
	for (uint32_t thread = 0; thread < MIN(t->threads.n_items, 12); thread++)
		for (uint32_t n = below(rand, 4) ? 1 : below(rand, 3); n; n--)
			slot_add_sample(s, &(struct slot_sample){
						   .weight_ns = s->summary.duration_ns,
						   .node = below(rand, 5)
								   ? thread % 2
								   : below(rand, t->nodes.n_items),
						   .thread = thread,
						   .kind = SAMPLE_WAIT,
						   .end = below(rand, 5) ? 0 : STACK_CUT_FP});
}

static void add_random_values(GRand *rand, const struct slot_tables *t, struct slot *s)
{
#define TEXT slot_string(t, below(rand, MIN(t->strings->len, 3)))
	for (uint32_t n = below(rand, 4); n; n--)
		slot_values_put(&s->values,
				&(struct slot_value){TEXT, TEXT, TEXT, below(rand, 2), any(rand)});
	for (uint32_t n = below(rand, 2); n; n--)
		slot_values_add_event(&s->values, &(struct slot_event){TEXT, TEXT, TEXT, any(rand),
								       (uint32_t)any(rand)});
}

static struct slot *random_slot(GRand *rand, struct slot_tables *t, int max_samples)
{
	struct slot *s = slot_new();
	for (size_t i = 0; i < sizeof(s->summary); i += sizeof(uint64_t))
		memcpy((char *)&s->summary + i, &(uint64_t){below(rand, 2) ? any(rand) : 0},
		       sizeof(uint64_t));
	for (uint32_t n = below(rand, max_samples + 1); n; n--)
		slot_add_sample(
			s, &(struct slot_sample){
				   .time_ns = any(rand),
				   .weight_ns = below(rand, 2) ? s->summary.period_ns : any(rand),
				   .node = below(rand, t->nodes.n_items),
				   .thread = below(rand, t->threads.n_items),
				   .n_more = below(rand, 4) ? 0 : (uint32_t)any(rand) / 2,
				   .kind = (uint8_t)below(rand, N_SAMPLE_KINDS),
				   .end = (uint8_t)below(rand, N_STACK_ENDS),
			   });
	if (max_samples)
		add_standing_waits(rand, t, s);
	add_random_values(rand, t, s);
	for (uint32_t n = below(rand, 3); n; n--) {
		slot_add_note(s, t, slot_string(t, any_string(rand, t)));
		g_array_append_vals(s->filtered_threads,
				    &(uint32_t){below(rand, t->threads.n_items)}, 1);
	}
	s->counts_calls = t->nodes.n_items > 1 && below(rand, 4) == 0;
	if (s->counts_calls) {
		s->n_own_hits = any(rand);
		s->n_other_hits = any(rand);
	}
	for (uint32_t n = s->counts_calls ? below(rand, 4) : 0; n; n--) {
		struct slot_calls calls = {.n_calls = any(rand)};
		calls.node = 1 + below(rand, t->nodes.n_items - 1);
		calls.flags = below(rand, 2);
		g_array_append_val(s->calls, calls);
	}
	return s;
}

struct example *example_random(uint32_t seed, size_t n_slots, int max_samples)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
	struct example *e = example_new();
	uint64_t number = any(rand) / 2;
	for (size_t i = 0; i < n_slots; i++) {
		for (uint32_t n = 1 + below(rand, 8); n; n--)
			add_random_entries(rand, e->tables);
		struct slot *s = random_slot(rand, e->tables, max_samples);
		s->summary.number = number += 1 + below(rand, 2);
		g_ptr_array_add(e->slots, s);
	}
	return e;
}

static void add_golden_tables(struct slot_tables *t)
{
	slot_add_object(t, &(struct object_id){{1, 2, 3}}, "/usr/bin/web");
	slot_add_object(t, &(struct object_id){{4, [15] = 5}}, "[vdso]");
	/* Strings are numbered as they are added, so the order is spelled out. */
	const char *const strings[] = {"handle",
				       "/srv/web/handlers.py",
				       "JS:run",
				       "[jit]",
				       "ext4_sync_file",
				       "ext4",
				       "web",
				       "io-\xff",
				       "A note.",
				       "python"};
	for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
		slot_add_string(t, strings[i]);
	const struct slot_frame frames[] = {
		{.kind = FRAME_NATIVE, .object = 0, .offset = 0x4a10},
		{.kind = FRAME_LANGUAGE,
		 .name = 3,
		 .file = 4,
		 .line = 212,
		 .first_line = 200,
		 .language = 12},
		{.kind = FRAME_JIT, .name = 5},
		{.kind = FRAME_UNNAMED, .name = 6},
		{.kind = FRAME_NATIVE, .object = 1, .offset = 0x931},
		{.kind = FRAME_KERNEL, .name = 7, .file = 8},
	};
	uint32_t node = 0;
	for (size_t i = 0; i < 30; i++)
		node = slot_add_node(t, i % 10 ? node : 0, slot_add_frame(t, &frames[i % 6]));
	slot_add_thread(t, &(struct slot_thread){4000, 4000, 9, 9});
	slot_add_thread(t, &(struct slot_thread){4000, 4007, 10, 9});
	slot_add_thread(t, &(struct slot_thread){4000, 301, 0, 9});
}

struct example *example_golden(void)
{
	struct example *e = example_new();
	add_golden_tables(e->tables);
	struct slot *s = slot_new();
	s->summary = (struct slot_summary){
		.number = 42,
		.start_wall_ns = 1772334727000000000,
		.duration_ns = 1000000001,
		.active_ns = 900000000,
		.paused_ns = 100000000,
		.cpu_ns = 365000000,
		.period_ns = 10101010,
		.n_lost = {1, 2, 3},
		.n_filtered = 4,
		.n_threads_seen = 5,
		.n_tables_evicted = 6,
		.n_side_band_lost = 7,
		.host_weight = 8,
		.self_cpu_ns = 900000,
		.self_rss_bytes = 20 << 20,
		.n_lost_other = 9,
	};
	for (uint32_t i = 0; i < 40; i++)
		slot_add_sample(s, &(struct slot_sample){
					   .time_ns = i * 20202020,
					   .weight_ns = i < 36 ? 10101010 : 5000 * i,
					   .node = i % 31,
					   .thread = i % 2,
					   .kind = i < 36 ? SAMPLE_CPU : SAMPLE_WAIT,
					   .end = (uint8_t)(i < 9 ? i : 0),
				   });
	slot_add_note(s, e->tables, "A note.");
	g_array_append_vals(s->filtered_threads, &(uint32_t){2}, 1);
	g_ptr_array_add(e->slots, s);
	return e;
}

struct example *example_golden_2(void)
{
	struct example *e = example_golden();
	struct slot_tables *t = e->tables;
	struct slot_frame method = {.kind = FRAME_LANGUAGE,
				    .flags = FRAME_INLINED | FRAME_LINE_APPROXIMATE,
				    .line = 31};
	method.name = slot_add_string(t, "com.shop.Cart.price");
	method.file = slot_add_string(t, "Cart.java");
	method.language = slot_add_string(t, "java");
	method.detail = slot_add_string(t, "(I)J");
	uint32_t node = slot_add_node(t, 1, slot_add_frame(t, &method));
	const char *labels = "container=shop-1&service=shop";
	uint32_t thread = slot_add_thread(
		t, &(struct slot_thread){5000, 5001, 9, 9, slot_add_string(t, labels)});

	for (uint64_t i = 0; i < 3; i++) {
		struct slot *s = slot_new();
		s->summary = (struct slot_summary){.number = 43 + i,
						   .start_wall_ns = 1772334728000000000 +
								    (int64_t)i * 1000000000,
						   .duration_ns = 1000000000,
						   .active_ns = 1000000000,
						   .period_ns = 10000000,
						   .n_more_slots = i == 2 ? 59 : 0};
		slot_add_sample(
			s, &(struct slot_sample){0, 1000000000, 2, i < 2, .kind = SAMPLE_WAIT});
		slot_add_sample(s, &(struct slot_sample){200000, 10000000, 3, 0});
		slot_add_sample(s,
				&(struct slot_sample){100000, 50000000, node, thread, .n_more = 4});
		slot_values_count(&s->values, "java_unread", i);
		slot_values_put(&s->values, &(struct slot_value){labels, "rss", UNIT_BYTES, true,
								 (64 - i) << 20});
		if (i == 1)
			slot_values_add_event(&s->values, &(struct slot_event){labels, "deploy",
									       "image=shop%3A2",
									       250000000, 5000});
		g_ptr_array_add(e->slots, s);
	}
	return e;
}

GBytes *example_encode(const struct example *e)
{
	return pack_encode(&(struct pack_label){"web", "host-1"}, e->tables,
			   (struct slot **)e->slots->pdata, e->slots->len);
}

static void assert_same_items(const struct intern *a, const struct intern *b)
{
	assert_int_equal(a->n_items, b->n_items);
	assert_memory_equal(a->items, b->items, (size_t)a->n_items * a->item_size);
}

static void assert_same_tables(const struct slot_tables *a, const struct slot_tables *b)
{
	assert_int_equal(a->strings->len, b->strings->len);
	for (uint32_t i = 0; i < a->strings->len; i++)
		assert_string_equal(slot_string(a, i), slot_string(b, i));
	assert_same_items(&a->objects, &b->objects);
	assert_same_items(&a->frames, &b->frames);
	assert_same_items(&a->nodes, &b->nodes);
	assert_same_items(&a->threads, &b->threads);
}

static void assert_same_indexes(const GArray *a, const GArray *b)
{
	assert_int_equal(a->len, b->len);
	assert_memory_equal(a->data, b->data, a->len * sizeof(uint32_t));
}

static void assert_same_values(const struct slot_values *a, const struct slot_values *b)
{
	assert_int_equal(slot_n_values(a), slot_n_values(b));
	for (size_t i = 0; i < slot_n_values(a); i++) {
		const struct slot_value *x = slot_value(a, i), *y = slot_value(b, i);
		assert_string_equal(x->labels, y->labels);
		assert_string_equal(x->name, y->name);
		assert_string_equal(x->unit, y->unit);
		assert_true(x->is_level == y->is_level && x->value == y->value);
	}
	assert_int_equal(slot_n_events(a), slot_n_events(b));
	for (size_t i = 0; i < slot_n_events(a); i++) {
		const struct slot_event *x = slot_event(a, i), *y = slot_event(b, i);
		assert_string_equal(x->labels, y->labels);
		assert_string_equal(x->kind, y->kind);
		assert_string_equal(x->details, y->details);
		assert_true(x->time_ns == y->time_ns && x->pid == y->pid);
	}
}

static int compare_texts(gconstpointer a, gconstpointer b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Samples whose stored times are equal may come in any order. */
static GPtrArray *describe_samples(const struct slot *slot)
{
	GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < slot->samples->len; i++) {
		const struct slot_sample *s = &g_array_index(slot->samples, struct slot_sample, i);
		g_ptr_array_add(texts, g_strdup_printf("%ju %ju %u %u %u %u %u",
						       (uintmax_t)s->time_ns / SLOT_TIME_UNIT_NS,
						       (uintmax_t)s->weight_ns, s->node, s->thread,
						       s->n_more, s->kind, s->end));
	}
	g_ptr_array_sort(texts, compare_texts);
	return texts;
}

static void assert_same_slot(const struct slot *written, const struct slot *read)
{
	assert_memory_equal(&written->summary, &read->summary, sizeof(read->summary));
	assert_same_indexes(written->notes, read->notes);
	assert_same_indexes(written->filtered_threads, read->filtered_threads);
	assert_int_equal(written->counts_calls, read->counts_calls);
	assert_int_equal(written->n_own_hits, read->n_own_hits);
	assert_int_equal(written->n_other_hits, read->n_other_hits);
	assert_int_equal(written->calls->len, read->calls->len);
	assert_memory_equal(written->calls->data, read->calls->data,
			    read->calls->len * sizeof(struct slot_calls));
	assert_same_values(written->values, read->values);
	assert_int_equal(written->samples->len, read->samples->len);
	g_autoptr(GPtrArray) wanted = describe_samples(written);
	g_autoptr(GPtrArray) got = describe_samples(read);
	for (guint i = 0; i < read->samples->len; i++) {
		const struct slot_sample *r = &g_array_index(read->samples, struct slot_sample, i);
		assert_string_equal(got->pdata[i], wanted->pdata[i]);
		assert_int_equal(r->time_ns % SLOT_TIME_UNIT_NS, 0);
		assert_true(i == 0 || r[-1].time_ns <= r->time_ns);
	}
}

int example_compare(const struct example *e, GBytes *bytes)
{
	auto_free(pack) p = NULL;
	const struct slot_tables *tables;
	int r = pack_open(bytes, &p);
	if (r < 0)
		return r;
	assert_string_equal(pack_label(p)->target, "web");
	assert_string_equal(pack_label(p)->host, "host-1");
	assert_int_equal(pack_n_slots(p), e->slots->len);
	r = pack_tables(p, &tables);
	if (r < 0)
		return r;
	assert_same_tables(e->tables, tables);

	/* Backwards, so that no slot depends on the one before having been read. */
	for (size_t i = e->slots->len; i-- > 0;) {
		auto_free(slot) s = NULL;
		r = pack_slot(p, i, &s);
		if (r < 0)
			return r;
		assert_same_slot(e->slots->pdata[i], s);
	}
	return 0;
}

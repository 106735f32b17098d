/* Fuzzes the decoder of a pack's sums, and the summer. Each input is tried as the content of SUMS,
 * and as that of VALS for three slots. */
#include <assert.h>

#include "store/pack/pack_parts.h"

#define N_SLOTS 3

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Checks every index, and returns the sums encoded. */
static GBytes *walk(const struct pack_sums *s)
{
	uint32_t n = s->strings->len;
	for (guint i = 0; i < s->series->len; i++)
		assert(sums_series(s, i)->labels < n && sums_series(s, i)->name < n &&
		       sums_series(s, i)->unit < n);
	for (guint i = 0; i < s->values->len; i++)
		assert(g_array_index(s->values, struct sums_value, i).series < s->series->len);
	for (guint i = 0; i < s->cpu->len; i++)
		assert(g_array_index(s->cpu, struct sums_cpu, i).labels < n);
	for (guint i = 0; i < s->events->len; i++) {
		const struct sums_event *e = &g_array_index(s->events, struct sums_event, i);
		assert(e->labels < n && e->kind < n && e->details < n);
	}
	GByteArray *content = g_byte_array_new();
	pack_put_sums(content, s);
	return g_byte_array_free_to_bytes(content);
}

static void check(const struct pack_sums *sums)
{
	g_autoptr(GBytes) once = walk(sums);
	auto_free(pack_sums) again = NULL;
	int r = pack_take_sums(once, &again);
	assert(r == 0);
	g_autoptr(GBytes) twice = walk(again);
	assert(g_bytes_equal(once, twice));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) content = g_bytes_new(data, size);
	auto_free(pack_sums) sums = NULL;
	if (pack_take_sums(content, &sums) == 0)
		check(sums);

	static const struct slot_summary slots[N_SLOTS] = {{0, 0, 10, .period_ns = 1},
							   {1, 10, 10, .period_ns = 1},
							   {2, 20, 10, .period_ns = 2}};
	auto_free(values_reader) reader = NULL;
	if (values_reader_open(content, N_SLOTS, &reader) < 0)
		return 0;
	auto_free(summer) summer = summer_of_parts(&(struct pack_label){"", ""}, slots, reader);
	for (size_t i = 0; i < N_SLOTS;)
		i = summer_add_run(summer, i, N_SLOTS);
	check(summer_sums(summer));
	return 0;
}

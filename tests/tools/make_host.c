/* make-host loose|packed ROOT SECONDS: the history of a made-up host, as the target "host", for the
 * benchmark. It has 200 units and 50 containers. At any time 20 of them share two cores, sampled at
 * 99 Hz, and have all vitals. Every minute one of those gives its place to another, and every five
 * minutes a container is deployed. `packed` leaves the newest 15 minutes as slot files, as a daemon
 * does at most.
 *
 * Only the first hour is drawn. Later packs are copies with other numbers and dates, so that a week
 * takes seconds. */
#include <zlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "store/pack/pack_parts.h"
#include "store/sections.h"
#include "store/slot/labels.h"
#include "store/slot/value_names.h"
#include "tests/tools/made_up_program.h"

#define N_UNITS 200
#define N_SERVICES 250
#define N_ACTIVE 20
#define N_SAMPLES (2 * MADE_UP_HZ)
#define N_FRESH_PACKS 12
#define N_LOOSE_SLOTS 900
#define PERIOD_NS (NSEC_PER_SEC / MADE_UP_HZ)
#define HEADER_BYTES 16

static const struct pack_label label = {"host", "bench"};

static char *labels_of(unsigned service)
{
	bool is_unit = service < N_UNITS;
	g_autofree char *name = g_strdup_printf("%s-%u", is_unit ? "unit" : "container", service);
	struct label labels[] = {{LABEL_SERVICE, name},
				 {LABEL_CONTAINER, name},
				 {LABEL_IMAGE, "registry.example/shop/server:1.24"}};
	return labels_encode(labels, is_unit ? 1 : G_N_ELEMENTS(labels));
}

/* unit-0 and container-200 always run, and are the busiest. */
static unsigned active_service(uint64_t number, unsigned place)
{
	if (place < 2)
		return place * N_UNITS;
	unsigned service = 1 + (number / 60 + place) * 37 % (N_SERVICES - 2);
	return service + (service >= N_UNITS);
}

static void put_vitals(GRand *random, struct slot *slot, const char *labels, int32_t rss_mib)
{
	static const struct {
		const char *name, *unit;
		int32_t most;
	} vitals[] = {
		{VALUE_THROTTLED, UNIT_NS, 5000000},      {VALUE_CPU_PRESSURE, UNIT_NS, 40000000},
		{VALUE_MEMORY_PRESSURE, UNIT_NS, 100000}, {VALUE_IO_PRESSURE, UNIT_NS, 5000000},
		{VALUE_DISK_READ, UNIT_BYTES, 100000},    {VALUE_DISK_WRITTEN, UNIT_BYTES, 400000},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(vitals); i++)
		slot_values_put(&slot->values,
				&(struct slot_value){labels, vitals[i].name, vitals[i].unit, false,
						     g_rand_int_range(random, 0, vitals[i].most)});
	uint64_t rss = ((uint64_t)rss_mib << 20) + g_rand_int_range(random, 0, 1 << 20);
	slot_values_put(&slot->values,
			&(struct slot_value){labels, VALUE_RSS, UNIT_BYTES, true, rss});
}

static void add_service(GRand *random, struct slot_tables *t, struct slot *slot, unsigned service,
			unsigned n_samples)
{
	g_autofree char *labels = labels_of(service);
	uint32_t name = slot_add_string(t, "server"), pid = 1000 + 10 * service;
	for (unsigned i = 0; i < n_samples; i++) {
		struct slot_thread thread = {pid, pid + g_rand_int_range(random, 0, 4), name, name,
					     slot_add_string(t, labels)};
		slot_add_sample(slot, &(struct slot_sample){
					      g_rand_int_range(random, 0, NSEC_PER_SEC), PERIOD_NS,
					      made_up_stack(random, t, service % N_UNITS),
					      slot_add_thread(t, &thread)});
	}
	uint64_t cpu_ns = n_samples * PERIOD_NS + g_rand_int_range(random, 0, 100000);
	slot->summary.cpu_ns += cpu_ns;
	if (n_samples)
		slot_values_put(&slot->values, &(struct slot_value){labels, VALUE_SAMPLES,
								    UNIT_COUNT, false, n_samples});
	slot_values_put(&slot->values,
			&(struct slot_value){labels, VALUE_CPU, UNIT_NS, false, cpu_ns});
	put_vitals(random, slot, labels, 20 + (int32_t)service);
	if (service == N_UNITS && slot->summary.number % 300 == 150)
		slot_values_add_event(&slot->values, &(struct slot_event){labels, EVENT_DEPLOY,
									  "image=server:1.24"});
}

static struct slot *draw_slot(GRand *random, struct slot_tables *t, uint64_t number)
{
	struct slot *slot = slot_new();
	slot->summary = (struct slot_summary){
		.duration_ns = NSEC_PER_SEC,
		.active_ns = NSEC_PER_SEC,
		.period_ns = PERIOD_NS,
		.host_weight = 1,
		.self_cpu_ns = g_rand_int_range(random, 0, 10 * NSEC_PER_MSEC),
	};
	made_up_number(&slot->summary, number);
	unsigned n_samples[N_ACTIVE] = {0};
	for (unsigned i = 0; i < N_SAMPLES; i++)
		n_samples[g_rand_int_range(random, 0, g_rand_int_range(random, 1, N_ACTIVE + 1))]++;
	for (unsigned place = 0; place < N_ACTIVE; place++)
		add_service(random, t, slot, active_service(number, place), n_samples[place]);
	put_vitals(random, slot, "", 6000);
	slot_values_put(&slot->values, &(struct slot_value){"", VALUE_STOLEN, UNIT_NS, false,
							    g_rand_int_range(random, 0, 1000000)});
	return slot;
}

static GBytes *draw_pack(GRand *random, uint64_t first, size_t n_slots)
{
	auto_free(slot_tables) tables = slot_tables_new();
	g_autoptr(GPtrArray) slots = g_ptr_array_new_with_free_func((GDestroyNotify)slot_free);
	while (slots->len < n_slots)
		g_ptr_array_add(slots, draw_slot(random, tables, first + slots->len));
	return pack_encode(&label, tables, (struct slot **)slots->pdata, n_slots);
}

/* Steps over a section, and returns where it began. */
static const uint8_t *skip_section(struct cursor *c)
{
	const uint8_t *header = cursor_bytes(c, 4);
	cursor_bytes(c, cursor_u32(c) + 8);
	if (!header || cursor_failed(c))
		abort();
	return header;
}

/* Only the first two sections, the sums and the head, have numbers and dates. */
static GBytes *renumber(GBytes *original, uint64_t first)
{
	auto_free(pack) pack = NULL;
	auto_free(pack_sums) sums = NULL;
	if (pack_open(original, &pack) < 0 || pack_stored_sums(pack, &sums) < 0)
		abort();
	GByteArray *file = sections_begin(&(struct sections_format){"PROFDPAK", PACK_VERSION});
	g_autoptr(GByteArray) content = g_byte_array_new();
	made_up_number(&sums_run(sums, 0)->summary, first);
	pack_put_sums(content, sums);
	sections_add(file, "SUMS", content, SECTION_PLAIN);

	struct cursor c = cursor_of_bytes(original);
	cursor_bytes(&c, HEADER_BYTES);
	skip_section(&c);
	const uint8_t *head = skip_section(&c) + HEADER_BYTES;
	struct cursor fields = {head, c.at};
	cursor_string(&fields);
	cursor_string(&fields);
	cursor_varint(&fields);
	buffer_bytes(g_byte_array_set_size(content, 0), head, (size_t)(fields.at - head));
	struct slot_summary summaries[MADE_UP_SLOTS_PER_PACK];
	for (size_t i = 0; i < G_N_ELEMENTS(summaries); i++) {
		summaries[i] = *pack_summary(pack, i);
		made_up_number(&summaries[i], first + i);
	}
	pack_put_summaries(content, summaries, G_N_ELEMENTS(summaries));
	sections_add(file, "HEAD", content, SECTION_PLAIN);

	buffer_bytes(file, c.at, cursor_left(&c));
	uint32_t *crc = (uint32_t *)(file->data + HEADER_BYTES) - 1;
	while (cursor_left(&c))
		*crc = htole32(crc32_z(le32toh(*crc), skip_section(&c), HEADER_BYTES));
	return sections_finish(file);
}

static int write_slots(int dir_fd, uint64_t n_slots, uint64_t n_packed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GPtrArray) fresh = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	int r = 0;
	for (uint64_t first = 0, n; first < n_slots && r == 0; first += n) {
		n = first + MADE_UP_SLOTS_PER_PACK <= n_packed ? MADE_UP_SLOTS_PER_PACK : 1;
		bool is_copy = n > 1 && fresh->len == N_FRESH_PACKS;
		g_autoptr(GBytes) pack =
			is_copy ? renumber(fresh->pdata[first / n % N_FRESH_PACKS], first)
				: draw_pack(random, first, n);
		if (n > 1 && !is_copy)
			g_ptr_array_add(fresh, g_bytes_ref(pack));
		r = made_up_write(dir_fd, first, n, pack);
	}
	return r;
}

int main(int argc, char *argv[])
{
	guint64 n_slots;
	if (argc != 4 || !g_ascii_string_to_unsigned(argv[3], 10, 1, UINT32_MAX, &n_slots, NULL)) {
		log_error("Usage: make-host loose|packed ROOT SECONDS");
		return 2;
	}
	uint64_t n_loose = g_str_equal(argv[1], "packed") ? MIN(n_slots, N_LOOSE_SLOTS) : n_slots;
	auto_close int dir_fd = made_up_open(argv[2], label.target);
	int r = dir_fd < 0 ? dir_fd : write_slots(dir_fd, n_slots, n_slots - n_loose);
	if (r < 0)
		log_error("Cannot write %s: %s", argv[2], strerror(-r));
	return r < 0;
}

/* make-history loose|packed ROOT SECONDS [HOST]: the history of a made-up server that keeps one
 * core busy, sampled at 99 Hz, for the benchmark. It has a file for each slot, or else packs. Hosts
 * run the same program, and each draws samples of its own. */
#include "base/clock.h"
#include "base/log.h"
#include "store/pack/pack.h"
#include "tests/tools/made_up_program.h"

/* Later packs repeat the samples of the last one, which saves the time to draw them. */
#define N_FRESH_SLOTS 86400
#define N_THREADS 4

static struct pack_label label = {"server", "bench"};
static uint32_t seed = 1;

static struct slot *draw_slot(GRand *random, struct slot_tables *t)
{
	struct slot *slot = slot_new();
	slot->summary = (struct slot_summary){
		.duration_ns = NSEC_PER_SEC,
		.active_ns = NSEC_PER_SEC,
		.cpu_ns = NSEC_PER_SEC - g_rand_int_range(random, 0, 50 * NSEC_PER_MSEC),
		.period_ns = NSEC_PER_SEC / MADE_UP_HZ,
		.host_weight = 1,
		.self_cpu_ns = g_rand_int_range(random, 0, NSEC_PER_MSEC),
	};
	uint32_t name = slot_add_string(t, "server");
	for (uint64_t i = 0; i < MADE_UP_HZ; i++) {
		struct slot_thread thread = {100, g_rand_int_range(random, 100, 100 + N_THREADS),
					     name, name};
		struct slot_sample sample = {i * slot->summary.period_ns, slot->summary.period_ns,
					     made_up_stack(random, t, 0),
					     .thread = slot_add_thread(t, &thread)};
		slot_add_sample(slot, &sample);
	}
	return slot;
}

static int write_slots(int dir_fd, uint64_t n_slots, size_t per_file)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	auto_free(slot_tables) tables = NULL;
	g_autoptr(GPtrArray) slots = g_ptr_array_new_with_free_func((GDestroyNotify)slot_free);
	int r = 0;
	for (uint64_t first = 0; first < n_slots && r == 0; first += per_file) {
		size_t n = MIN(n_slots - first, per_file);
		if (first < N_FRESH_SLOTS) {
			slot_tables_free(tables);
			tables = slot_tables_new();
			for (g_ptr_array_set_size(slots, 0); slots->len < n;)
				g_ptr_array_add(slots, draw_slot(random, tables));
		}
		for (size_t i = 0; i < n; i++)
			made_up_number(&((struct slot *)slots->pdata[i])->summary, first + i);
		g_autoptr(GBytes) pack =
			pack_encode(&label, tables, (struct slot **)slots->pdata, n);
		r = made_up_write(dir_fd, first, n, pack);
	}
	return r;
}

static int write_root(const char *path, uint64_t n_slots, size_t per_file)
{
	auto_close int dir_fd = made_up_open(path, label.target);
	return dir_fd < 0 ? dir_fd : write_slots(dir_fd, n_slots, per_file);
}

int main(int argc, char *argv[])
{
	guint64 n_slots;
	if (argc < 4 || argc > 5 ||
	    !g_ascii_string_to_unsigned(argv[3], 10, 1, UINT32_MAX, &n_slots, NULL)) {
		log_error("Usage: make-history loose|packed ROOT SECONDS [HOST]");
		return 2;
	}
	if (argv[4]) {
		label.host = argv[4];
		seed = g_str_hash(label.host);
	}
	int r = write_root(argv[2], n_slots,
			   g_str_equal(argv[1], "packed") ? MADE_UP_SLOTS_PER_PACK : 1);
	if (r < 0)
		log_error("Cannot write %s: %s", argv[2], strerror(-r));
	return r < 0;
}

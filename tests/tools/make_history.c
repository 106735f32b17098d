/* make-history loose|packed ROOT SECONDS [HOST]: the history of a made-up server that keeps one
 * core busy, sampled at 99 Hz, for the benchmark. It has a file for each slot, or else packs. Hosts
 * run the same program, and each draws samples of its own.
 *
 * A sample is a random walk down a call graph in which a few calls are much likelier than the rest.
 * So, as in a real program, new stacks keep turning up however long it runs. */
#include "base/clock.h"
#include "base/log.h"
#include "base/os/file.h"
#include "store/folder/folder.h"
#include "store/folder/layout.h"
#include "store/history/history.h"
#include "store/symbols/symbols_writer.h"

#define FREQUENCY_HZ 99
#define SLOTS_PER_PACK 300
#define START_S 1772323200
/* Later packs repeat the samples of the last one, which saves the time to draw them. */
#define N_FRESH_SLOTS 86400

#define N_LAYERS 24
#define FUNCTIONS_PER_LAYER 200
#define N_FUNCTIONS (N_LAYERS * FUNCTIONS_PER_LAYER)
#define LINES_PER_FUNCTION 16
#define LINE_BYTES 8
#define FUNCTION_BYTES (LINES_PER_FUNCTION * LINE_BYTES)
/* The outer layers are the event loop, which has one way down. */
#define N_LOOP_LAYERS 6
#define N_THREADS 4

static const struct object_id server_id = {{1}};
static struct pack_label label = {"server", "bench"};
static uint32_t seed = 1;

static GBytes *make_symbols(void)
{
	static struct symbols_scope scopes[N_FUNCTIONS];
	static struct symbols_head head = {"/usr/bin/server", "",
					   SYMBOLS_HAS_SYMTAB | SYMBOLS_HAS_LINES, .n_segments = 1,
					   .segments = {{.size = UINT32_MAX}}};
	auto_close int fd = file_from_memory("", 0);
	auto_free(symbols_writer) w = symbols_writer_new(fd);
	for (uint32_t i = 0; i < N_FUNCTIONS; i++) {
		g_autofree char *name = g_strdup_printf("function_%u", i);
		g_autofree char *file = g_strdup_printf("/src/server/part_%u.c", i / 50);
		struct symbols_scope *s = &scopes[i];
		*s = (struct symbols_scope){
			NULL, g_intern_string(name), g_intern_string(file),
			"",   i * FUNCTION_BYTES,    .first_line = 1 + i % 50 * 20};
		for (uint32_t line = 0; line < LINES_PER_FUNCTION; line++)
			symbols_writer_add(w, &(struct symbols_row){s->entry + line * LINE_BYTES, s,
								    s->file, s->first_line + line});
	}
	char *bytes;
	size_t size;
	if (symbols_writer_finish(w, &head) < 0 || lseek(fd, 0, SEEK_SET) < 0 ||
	    file_read_fd(fd, INT_MAX, &bytes, &size) < 0)
		abort();
	return g_bytes_new_take(bytes, size);
}

/* Each line is as much likelier than the next. */
static uint32_t draw_line(GRand *random, double chance_of_next)
{
	uint32_t line = 0;
	while (line + 1 < LINES_PER_FUNCTION && g_rand_double(random) < chance_of_next)
		line++;
	return line;
}

static uint32_t draw_stack(GRand *random, struct slot_tables *t)
{
	struct slot_frame frame = {.object = slot_add_object(t, &server_id, "/usr/bin/server")};
	uint32_t node = 0, function = 0;
	for (uint32_t layer = 0;; layer++) {
		bool in_loop = layer < N_LOOP_LAYERS;
		bool is_leaf = layer + 1 == N_LAYERS || (!in_loop && g_rand_double(random) < 0.1);
		uint32_t line = draw_line(random, is_leaf ? 0.6 : in_loop ? 0 : 0.03);
		frame.offset = function * FUNCTION_BYTES + line * LINE_BYTES;
		node = slot_add_node(t, node, slot_add_frame(t, &frame));
		if (is_leaf)
			return node;
		function = (layer + 1) * FUNCTIONS_PER_LAYER +
			   (function * 37 + line * 101) % FUNCTIONS_PER_LAYER;
	}
}

static struct slot *draw_slot(GRand *random, struct slot_tables *t)
{
	struct slot *slot = slot_new();
	slot->summary = (struct slot_summary){
		.duration_ns = NSEC_PER_SEC,
		.active_ns = NSEC_PER_SEC,
		.cpu_ns = NSEC_PER_SEC - g_rand_int_range(random, 0, 50 * NSEC_PER_MSEC),
		.period_ns = NSEC_PER_SEC / FREQUENCY_HZ,
		.host_weight = 1,
		.self_cpu_ns = g_rand_int_range(random, 0, NSEC_PER_MSEC),
	};
	uint32_t name = slot_add_string(t, "server");
	for (uint64_t i = 0; i < FREQUENCY_HZ; i++) {
		struct slot_thread thread = {100, g_rand_int_range(random, 100, 100 + N_THREADS),
					     name, name};
		struct slot_sample sample = {i * slot->summary.period_ns, slot->summary.period_ns,
					     draw_stack(random, t),
					     .thread = slot_add_thread(t, &thread)};
		slot_add_sample(slot, &sample);
	}
	return slot;
}

static void set_number(struct slot *slot, uint64_t number)
{
	slot->summary.number = number;
	slot->summary.start_wall_ns = (int64_t)((START_S + number) * NSEC_PER_SEC);
}

static int write_bytes(int dir_fd, const char *name, GBytes *bytes)
{
	return file_write_atomic(dir_fd, name, g_bytes_get_data(bytes, NULL),
				 g_bytes_get_size(bytes), false);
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
			set_number(slots->pdata[i], first + i);
		g_autoptr(GBytes) pack =
			pack_encode(&label, tables, (struct slot **)slots->pdata, n);
		g_autofree char *name =
			layout_file_name(&(struct slot_file){{first, first + n - 1}, n > 1});
		r = write_bytes(dir_fd, name, pack);
	}
	return r;
}

static int write_root(const char *path, uint64_t n_slots, size_t per_file)
{
	auto_free(history) history = NULL;
	int r = history_open(path, &history);
	auto_close int symbols_fd = r < 0 ? r : history_open_symbols(history, label.target);
	g_autofree char *name = layout_symbols_name(&server_id);
	g_autoptr(GBytes) symbols = make_symbols();
	r = symbols_fd < 0 ? symbols_fd : write_bytes(symbols_fd, name, symbols);
	auto_close int dir_fd = r < 0 ? r : folder_open(symbols_fd, "..");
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
	int r = write_root(argv[2], n_slots, g_str_equal(argv[1], "packed") ? SLOTS_PER_PACK : 1);
	if (r < 0)
		log_error("Cannot write %s: %s", argv[2], strerror(-r));
	return r < 0;
}

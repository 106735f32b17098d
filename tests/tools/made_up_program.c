#include "tests/tools/made_up_program.h"

#include "base/clock.h"
#include "base/os/file.h"
#include "store/folder/folder.h"
#include "store/folder/layout.h"
#include "store/history/history.h"
#include "store/symbols/symbols_writer.h"

#define N_LAYERS 24
#define FUNCTIONS_PER_LAYER 200
#define N_FUNCTIONS (N_LAYERS * FUNCTIONS_PER_LAYER)
#define LINES_PER_FUNCTION 16
#define LINE_BYTES 8
#define FUNCTION_BYTES (LINES_PER_FUNCTION * LINE_BYTES)
/* The outer layers are the event loop, which has one way down. */
#define N_LOOP_LAYERS 6

static const struct object_id server_id = {{1}};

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

uint32_t made_up_stack(GRand *random, struct slot_tables *t, uint32_t entry)
{
	struct slot_frame frame = {.object = slot_add_object(t, &server_id, "/usr/bin/server")};
	uint32_t node = 0, function = entry;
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

void made_up_number(struct slot_summary *s, uint64_t number)
{
	s->number = number;
	s->start_wall_ns = (int64_t)((MADE_UP_START_S + number) * NSEC_PER_SEC);
}

int made_up_write(int dir_fd, uint64_t first_slot, size_t n_slots, GBytes *pack)
{
	struct slot_file file = {{first_slot, first_slot + n_slots - 1}, n_slots > 1};
	g_autofree char *name = layout_file_name(&file);
	return folder_write(dir_fd, name, pack, false);
}

int made_up_open(const char *root, const char *target)
{
	auto_free(history) history = NULL;
	int r = history_open(root, &history);
	auto_close int symbols_fd = r < 0 ? r : history_open_symbols(history, target);
	g_autofree char *name = layout_symbols_name(&server_id);
	g_autoptr(GBytes) symbols = make_symbols();
	r = symbols_fd < 0 ? symbols_fd : folder_write(symbols_fd, name, symbols, false);
	return r < 0 ? r : folder_open(symbols_fd, "..");
}

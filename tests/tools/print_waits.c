/* print-waits PREFIX FILE...: prints the waits in those slot files that were ended by a thread
 * whose name starts with PREFIX. Each is a line of JSON with the waker, the thread, how the stack
 * ends, and the frames as they are stored, leaf first. No export has both a sample's waker and its
 * addresses. */
#include <jansson.h>
#include <stdio.h>

#include "base/log.h"
#include "store/pack/pack.h"

static json_t *text(const struct slot_tables *t, uint32_t index)
{
	g_autofree char *valid = g_utf8_make_valid(slot_string(t, index), -1);
	return json_string(valid);
}

static json_t *describe_frame(const struct slot_tables *t, const struct slot_frame *f)
{
	if (f->kind == FRAME_NATIVE)
		return json_pack("{so sI}", "file", text(t, slot_object(t, f->object)->path),
				 "offset", (json_int_t)f->offset);
	return json_pack("{so so so si sb}", "language", text(t, f->language), "name",
			 text(t, f->name), "file", text(t, f->file), "line", (int)f->line,
			 "inlined", f->flags & FRAME_INLINED);
}

static void print_wait(const struct slot_tables *t, const struct slot_sample *sample,
		       const char *prefix)
{
	if (sample->kind != SAMPLE_WAIT || !sample->node)
		return;
	const struct slot_node *leaf = slot_node(t, sample->node);
	const struct slot_frame *wait = slot_frame(t, leaf->frame);
	if (wait->kind != FRAME_WAIT || !g_str_has_prefix(slot_string(t, wait->file), prefix))
		return;

	json_t *frames = json_array();
	for (uint32_t node = leaf->parent; node; node = slot_node(t, node)->parent) {
		const struct slot_frame *frame = slot_frame(t, slot_node(t, node)->frame);
		if (frame->kind != FRAME_KERNEL)
			json_array_append_new(frames, describe_frame(t, frame));
	}
	json_t *line = json_pack("{so si si so}", "waker", text(t, wait->file), "tid",
				 (int)slot_thread(t, sample->thread)->tid, "cut",
				 stack_end_is_cut(sample->end) ? sample->end : 0, "frames", frames);
	json_dumpf(line, stdout, JSON_COMPACT);
	putchar('\n');
	json_decref(line);
}

static int print_file(const char *path, const char *prefix)
{
	char *data;
	gsize size;
	if (!g_file_get_contents(path, &data, &size, NULL))
		return -EIO;
	g_autoptr(GBytes) bytes = g_bytes_new_take(data, size);
	auto_free(pack) p = NULL;
	const struct slot_tables *tables;
	int r = pack_open(bytes, &p);
	if (r < 0 || (r = pack_tables(p, &tables)) < 0)
		return r;
	for (size_t i = 0; i < pack_n_slots(p); i++) {
		auto_free(slot) s = NULL;
		r = pack_slot(p, i, &s);
		if (r < 0)
			return r;
		for (guint j = 0; j < s->samples->len; j++)
			print_wait(tables, &g_array_index(s->samples, struct slot_sample, j),
				   prefix);
	}
	return 0;
}

int main(int argc, char *argv[])
{
	for (int i = 2; i < argc; i++) {
		int r = print_file(argv[i], argv[1]);
		if (r < 0) {
			log_error("%s: %s", argv[i], g_strerror(-r));
			return 1;
		}
	}
	return argc < 2 ? 2 : 0;
}

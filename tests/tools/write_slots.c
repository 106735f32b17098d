/* write-slots TARGET HOST: turns a description of slots on stdin into a pack on stdout, for tests
 * that need exact numbers or a long history. harness/history.py writes the description.
 *
 * Fields are separated by tabs, and names are in base64. Threads count from 0 and nodes from 1. */
#include <stdio.h>

#include "base/os/file.h"
#include "store/pack/pack.h"

struct input {
	struct slot_tables *tables;
	GPtrArray *slots;
	char *rest; /* Of the current line. */
};

static const char *next_field(struct input *in)
{
	return strsep(&in->rest, "\t\n") ?: "";
}

static uint64_t next_number(struct input *in)
{
	return g_ascii_strtoull(next_field(in), NULL, 10);
}

static uint32_t next_name(struct input *in)
{
	size_t size;
	g_autofree guchar *bytes = g_base64_decode(next_field(in), &size);
	g_autofree char *name = g_strndup((const char *)bytes, size);
	return slot_add_string(in->tables, name ?: "");
}

static void read_thread(struct input *in)
{
	struct slot_thread thread = {0};
	thread.pid = next_number(in);
	thread.tid = next_number(in);
	thread.name = thread.process_name = next_name(in);
	thread.labels = next_name(in);
	slot_add_thread(in->tables, &thread);
}

static void read_node(struct input *in)
{
	uint32_t parent = next_number(in);
	struct slot_frame frame = {.kind = next_number(in)};
	uint32_t name = next_name(in);
	frame.file = next_name(in);
	frame.line = next_number(in);
	frame.first_line = next_number(in);
	if (frame.kind == FRAME_NATIVE) {
		struct object_id id = {0};
		memcpy(id.bytes, &name, sizeof(name));
		frame.object = slot_add_object(in->tables, &id, slot_string(in->tables, name));
	} else {
		frame.name = name;
	}
	if (frame.kind == FRAME_LANGUAGE)
		frame.language = slot_add_string(in->tables, "python");
	slot_add_node(in->tables, parent, slot_add_frame(in->tables, &frame));
}

static void read_slot(struct input *in)
{
	struct slot *slot = slot_new();
	g_ptr_array_add(in->slots, slot);
	struct slot_summary *s = &slot->summary;
	s->number = next_number(in);
	s->start_wall_ns = (int64_t)next_number(in);
	s->duration_ns = next_number(in);
	s->active_ns = next_number(in);
	s->period_ns = next_number(in);
	s->host_weight = next_number(in);
	s->n_lost[LOSS_RING_FULL] = next_number(in);
}

static void read_sample(struct input *in)
{
	struct slot *slot = in->slots->pdata[in->slots->len - 1];
	struct slot_sample sample = {.time_ns = next_number(in)};
	sample.thread = next_number(in);
	sample.node = next_number(in);
	uint64_t wait_ns = next_number(in);
	sample.kind = wait_ns ? SAMPLE_WAIT : SAMPLE_CPU;
	sample.weight_ns = wait_ns ?: slot->summary.period_ns;
	slot->summary.cpu_ns += wait_ns ? 0 : sample.weight_ns;
	if (wait_ns)
		slot->summary.wait_period_ns = slot->summary.period_ns;
	slot->summary.blocked_ns += wait_ns;
	slot_add_sample(slot, &sample);
}

static void read_value(struct input *in)
{
	struct slot *slot = in->slots->pdata[in->slots->len - 1];
	struct slot_value value = {.labels = slot_string(in->tables, next_name(in))};
	value.name = next_field(in);
	value.unit = next_field(in);
	value.is_level = next_number(in);
	value.value = next_number(in);
	slot_values_put(&slot->values, &value);
}

static void read_event(struct input *in)
{
	struct slot *slot = in->slots->pdata[in->slots->len - 1];
	struct slot_event event = {.labels = slot_string(in->tables, next_name(in))};
	event.kind = next_field(in);
	event.details = slot_string(in->tables, next_name(in));
	slot_values_add_event(&slot->values, &event);
}

/* Samples of the first thread, each at the end of its own random walk through all frames so far. */
static void read_walks(struct input *in)
{
	struct slot *slot = in->slots->pdata[in->slots->len - 1];
	uint64_t n_samples = next_number(in), depth = next_number(in);
	g_autoptr(GRand) random = g_rand_new_with_seed(slot->summary.number);
	for (uint64_t i = 0; i < n_samples; i++) {
		struct slot_sample sample = {slot->summary.duration_ns * i / n_samples,
					     slot->summary.period_ns};
		for (uint64_t d = 0; d < depth; d++)
			sample.node =
				slot_add_node(in->tables, sample.node,
					      g_rand_int(random) % in->tables->frames.n_items);
		slot->summary.cpu_ns += sample.weight_ns;
		slot_add_sample(slot, &sample);
	}
}

int main(int argc, char *argv[])
{
	if (argc != 3)
		return 2;
	auto_free(slot_tables) tables = slot_tables_new();
	g_autoptr(GPtrArray) slots = g_ptr_array_new_with_free_func((GDestroyNotify)slot_free);
	g_autofree char *line = NULL;
	for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
		struct input in = {tables, slots, line};
		const char *what = next_field(&in);
		if (g_str_equal(what, "sample") && slots->len)
			read_sample(&in);
		else if (g_str_equal(what, "walks") && slots->len)
			read_walks(&in);
		else if (g_str_equal(what, "value") && slots->len)
			read_value(&in);
		else if (g_str_equal(what, "event") && slots->len)
			read_event(&in);
		else if (g_str_equal(what, "node"))
			read_node(&in);
		else if (g_str_equal(what, "thread"))
			read_thread(&in);
		else if (g_str_equal(what, "slot"))
			read_slot(&in);
		else
			return 2;
	}
	g_autoptr(GBytes) pack = pack_encode(&(struct pack_label){argv[1], argv[2]}, tables,
					     (struct slot **)slots->pdata, slots->len);
	const void *bytes = g_bytes_get_data(pack, NULL);
	return file_write_all(STDOUT_FILENO, bytes, g_bytes_get_size(pack)) < 0;
}

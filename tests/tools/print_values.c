/* print-values FILE...: prints each slot of those files as a line of JSON, with its times and its
 * values as they are stored: by their labels, and then by their names. */
#include <jansson.h>
#include <stdio.h>

#include "base/log.h"
#include "store/pack/pack.h"

static void print_slot(const struct slot_summary *s, const struct slot_values *values)
{
	json_t *by_labels = json_object();
	for (size_t i = 0; i < slot_n_values(values); i++) {
		const struct slot_value *value = slot_value(values, i);
		if (!json_object_get(by_labels, value->labels))
			json_object_set_new(by_labels, value->labels, json_object());
		json_object_set_new(json_object_get(by_labels, value->labels), value->name,
				    json_integer((json_int_t)value->value));
	}
	json_t *line = json_pack("{sI sI sI sI so}", "slot", (json_int_t)s->number, "duration_ns",
				 (json_int_t)s->duration_ns, "paused_ns", (json_int_t)s->paused_ns,
				 "cpu_ns", (json_int_t)s->cpu_ns, "values", by_labels);
	json_dumpf(line, stdout, JSON_COMPACT);
	putchar('\n');
	json_decref(line);
}

static int print_file(const char *path)
{
	char *data;
	gsize size;
	if (!g_file_get_contents(path, &data, &size, NULL))
		return -EIO;
	g_autoptr(GBytes) bytes = g_bytes_new_take(data, size);
	auto_free(pack) p = NULL;
	int r = pack_open(bytes, &p);
	for (size_t i = 0; r >= 0 && i < pack_n_slots(p); i++) {
		struct slot_values *values = NULL;
		r = pack_values(p, i, &values);
		if (r >= 0)
			print_slot(pack_summary(p, i), values);
		slot_values_free(values);
	}
	return r;
}

int main(int argc, char *argv[])
{
	for (int i = 1; i < argc; i++) {
		int r = print_file(argv[i]);
		if (r < 0) {
			log_error("%s: %s", argv[i], g_strerror(-r));
			return 1;
		}
	}
	return 0;
}

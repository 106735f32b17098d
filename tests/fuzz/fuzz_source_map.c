/* Fuzzes the reader of source maps, and the check of what it outputs. */
#include <assert.h>
#include <string.h>

#include "elf/source_map.h"
#include "store/symbols/source_table.h"

#define MAX_BYTES 512

static void look_up(GBytes *table)
{
	const struct source_table *t = g_bytes_get_data(table, NULL);
	for (uint32_t position = 0; position < 128; position++) {
		const char *file = "", *name = source_table_find_name(t, position) ?: "";
		source_table_find_line(t, position / 32 * 32, position, &file);
		assert(strlen(file) < g_bytes_get_size(table) &&
		       strlen(name) < g_bytes_get_size(table));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint32_t lines[] = {0, 32, 64, 96, 128};
	g_autoptr(GBytes) starts = g_bytes_new_static(lines, sizeof(lines));
	g_autoptr(GBytes) text = g_bytes_new(data, size);
	g_autoptr(GBytes) table = NULL;
	if (source_map_convert(text, starts, "/app", "", MAX_BYTES, &table) == 0) {
		assert(source_table_is_valid(table) && g_bytes_get_size(table) <= MAX_BYTES);
		look_up(table);
	}
	if (source_table_is_valid(text))
		look_up(text);
	return 0;
}

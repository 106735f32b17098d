#include "runtime/hotspot/code/java_lines.h"

#include "runtime/hotspot/jvm/jvm_numbers.h"

#define END_OF_TABLE 0
#define LONG_ENTRY 255

static uint32_t take_signed(struct cursor *c, uint8_t bias)
{
	uint32_t zigzag = jvm_take_number(c, bias);
	return zigzag >> 1 ^ -(zigzag & 1);
}

static int compare_lines(const void *a, const void *b)
{
	return ((const struct java_line *)a)->index - ((const struct java_line *)b)->index;
}

GArray *java_lines_decode(struct cursor table, uint8_t bias)
{
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct java_line));
	struct java_line at = {0};
	for (uint8_t byte; (byte = cursor_u8(&table)) != END_OF_TABLE;) {
		at.index += byte == LONG_ENTRY ? take_signed(&table, bias) : byte >> 3U;
		at.line += byte == LONG_ENTRY ? take_signed(&table, bias) : byte & 7U;
		if (!cursor_failed(&table))
			g_array_append_val(lines, at);
	}
	g_array_sort(lines, compare_lines);
	if (cursor_failed(&table) && lines->len)
		g_array_index(lines, struct java_line, lines->len - 1).line = 0;
	return lines;
}

uint32_t java_lines_find(const struct java_line *lines, uint32_t n_lines, uint32_t index)
{
	uint32_t low = 0, high = n_lines;
	while (low < high) {
		uint32_t middle = (low + high) / 2;
		if (lines[middle].index < index)
			low = middle + 1;
		else
			high = middle;
	}
	/* Of several entries for one bytecode, the JVM takes the first for that bytecode, and the
	 * last for those after it. */
	if (low < n_lines && lines[low].index == index)
		return lines[low].line;
	return low ? lines[low - 1].line : 0;
}

#include "runtime/v8/code/v8_positions.h"

/* The first four bytecodes are prefixes. The even ones make operands 2 bytes wide, the odd 4. */
#define N_PREFIXES 4

struct v8_point v8_point_unpack(uint32_t offset, uint64_t packed)
{
	/* Bit 0 marks a position in V8's own source. Both fields are stored plus 1. */
	int32_t position = packed & 1 ? V8_NO_POSITION : (int32_t)(packed >> 1 & 0x3fffffff) - 1;
	return (struct v8_point){offset, position, packed >> 31 & 0xffff};
}

struct v8_points v8_points_take(GArray *points)
{
	struct v8_points taken = {g_memdup2(points->data, points->len * sizeof(struct v8_point)),
				  points->len};
	g_array_unref(points);
	return taken;
}

uint32_t v8_points_count_to(struct v8_points points, uint32_t offset)
{
	uint32_t low = 0, high = points.n;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		if (points.at[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct v8_point *v8_points_find(struct v8_points points, uint32_t offset)
{
	uint32_t n = v8_points_count_to(points, offset);
	return n ? &points.at[n - 1] : NULL;
}

/* Adds a point that holds until the next. Of several at one offset, the last counts. */
static void append(GArray *points, struct v8_point point)
{
	const struct v8_point *all = (const struct v8_point *)(void *)points->data;
	if (points->len && all[points->len - 1].offset == point.offset)
		g_array_set_size(points, points->len - 1);
	if (!points->len || all[points->len - 1].position != point.position ||
	    all[points->len - 1].site != point.site)
		g_array_append_val(points, point);
}

static uint64_t read_advance(const struct v8_format *format, struct cursor *table)
{
	if (format->has_two_flags)
		return cursor_varint(table) >> 2;
	int64_t advance = cursor_svarint(table);
	return advance < 0 ? ~advance : advance;
}

struct v8_points v8_positions_decode(const struct v8_format *format, struct cursor table,
				     bool is_cut)
{
	GArray *points = g_array_new(FALSE, FALSE, sizeof(struct v8_point));
	/* The offset -1 stands for the entry into the function. */
	int64_t offset = -1;
	uint64_t packed = 0;
	while (cursor_left(&table)) {
		uint64_t advance = read_advance(format, &table);
		packed += (uint64_t)cursor_svarint(&table);
		if (cursor_failed(&table) || advance >= (uint64_t)(INT32_MAX - offset)) {
			is_cut = true;
			break;
		}
		offset += (int64_t)advance;
		append(points, v8_point_unpack(MAX(offset, 0), packed));
	}
	if (is_cut)
		append(points, (struct v8_point){MAX(offset, 0), V8_NO_POSITION, V8_UNKNOWN_SITE});
	return v8_points_take(points);
}

static void skip_bytecode(const struct v8_format *format, size_t n_known, struct cursor *bytecodes)
{
	unsigned opcode = cursor_u8(bytecodes), widening = 0;
	if (opcode < N_PREFIXES) {
		widening = opcode % 2 ? 3 : 1;
		opcode = cursor_u8(bytecodes);
	}
	if (opcode >= n_known)
		cursor_fail(bytecodes);
	else
		cursor_bytes(bytecodes, format->bytecode_sizes[opcode] - '1' +
						widening * (format->scaled_operands[opcode] - '0'));
}

struct v8_points v8_positions_of_baseline(const struct v8_format *format, struct cursor lengths,
					  struct cursor bytecodes, struct v8_points positions)
{
	GArray *points = g_array_new(FALSE, FALSE, sizeof(struct v8_point));
	size_t size = cursor_left(&bytecodes), n_known = strlen(format->bytecode_sizes);
	uint64_t offset = 0;
	/* The first length is the prologue's, which goes with the first bytecode. */
	uint64_t end = (uint32_t)cursor_varint(&lengths);
	while (cursor_left(&bytecodes) && end <= INT32_MAX) {
		const struct v8_point *p =
			v8_points_find(positions, size - cursor_left(&bytecodes));
		append(points, (struct v8_point){offset, p ? p->position : V8_NO_POSITION});
		skip_bytecode(format, n_known, &bytecodes);
		offset = end += (uint32_t)cursor_varint(&lengths);
	}
	if (cursor_failed(&lengths) || cursor_failed(&bytecodes) || cursor_left(&lengths) ||
	    cursor_left(&bytecodes))
		g_array_set_size(points, 0);
	return v8_points_take(points);
}

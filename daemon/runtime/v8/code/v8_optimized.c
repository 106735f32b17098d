/* Optimized code has two sources of positions. The position table has ranges of instructions, but
 * Maglev fills it only from Node 25, and never for its detours (v8_landmarks.h). The translations
 * are what V8 itself makes Error.stack from. They are exact, but exist only for the code's exits:
 * one for each check, and one for each call that may run JavaScript. The safepoints lead from a
 * call's return address to its exit.
 *
 * When V8 gives up on code that is on the stack, it points those return addresses at the exits,
 * about which the position table says nothing. So the safepoints are needed for TurboFan too. */
#include "runtime/v8/code/v8_optimized.h"

#include "runtime/v8/code/v8_translation.h"

#define MAX_TRANSLATION_STEPS (1 << 19)
#define MAX_TRANSLATED_SITES 1024
/* So many bytes before a landmark prepare for it, and are in its function. Those after it are often
 * in another. */
#define LEAD_IN_BYTES 16

struct decoder {
	const struct v8_points *functions;
	uint32_t n_functions;
	GArray *sites, *marks;
};

static void read_sites(struct decoder *d, struct cursor in)
{
	while (cursor_left(&in)) {
		struct v8_point call = v8_point_unpack(0, cursor_u64(&in));
		/* The index -1 stands for the code's own function, inlined into itself. */
		struct v8_site site = {(uint32_t)cursor_u64(&in) + 1, call.position, call.site};
		if (cursor_failed(&in))
			return;
		if (site.site > d->sites->len)
			site = (struct v8_site){site.function, V8_NO_POSITION, V8_UNKNOWN_SITE};
		g_array_append_val(d->sites, site);
	}
}

static uint32_t intern_site(struct decoder *d, struct v8_site site)
{
	for (guint i = 0; i < MIN(d->sites->len, MAX_TRANSLATED_SITES); i++)
		if (!memcmp(&g_array_index(d->sites, struct v8_site, i), &site, sizeof(site)))
			return i + 1;
	if (d->sites->len >= MAX_TRANSLATED_SITES)
		return V8_UNKNOWN_SITE;
	return g_array_append_val(d->sites, site)->len;
}

static struct v8_point translate(struct decoder *d, struct v8_translations *all, uint64_t index)
{
	struct v8_translated_frame frames[V8_MAX_TRANSLATED_FRAMES];
	uint32_t n_frames = v8_translation_read(all, index, frames);
	/* Looking through the sites counts as work too. */
	all->n_steps_left -= MIN(n_frames * d->sites->len / 16, all->n_steps_left);
	struct v8_point point = {0, V8_NO_POSITION, n_frames ? 0 : V8_UNKNOWN_SITE};
	for (uint32_t i = 0; i < n_frames; i++) {
		/* The literals begin with the inlined functions. */
		uint32_t function = i ? (uint32_t)MAX(frames[i].literal, -2) + 1 : 0;
		if (i)
			point.site = intern_site(
				d, (struct v8_site){function, point.position, point.site});
		const struct v8_point *found =
			function < d->n_functions
				? v8_points_find(d->functions[function],
						 MAX(frames[i].bytecode_offset, 0))
				: NULL;
		point.position = found ? found->position : V8_NO_POSITION;
	}
	return point;
}

/* Adds a mark for each exit, in the order of their numbers. An exit is three small integers, which
 * V8 keeps in the upper halves of words: a bytecode offset, a translation, and its own offset. */
static void read_exits(struct decoder *d, const struct v8_format *format, struct cursor exits,
		       struct cursor translations)
{
	struct v8_translations all = {format, translations, MAX_TRANSLATION_STEPS};
	while (cursor_bytes(&exits, 8)) {
		struct v8_point mark = translate(d, &all, cursor_u64(&exits) >> 32);
		mark.offset = cursor_u64(&exits) >> 32;
		if (!cursor_failed(&exits))
			g_array_append_val(d->marks, mark);
	}
}

/* Gives a call's return address and its exit the same point, from whichever of them has one. */
static void read_safepoints(struct decoder *d, struct v8_safepoint_widths widths, struct cursor in,
			    struct v8_points ranges)
{
	uint32_t n_exits = d->marks->len;
	while (widths.exit && cursor_left(&in) >= widths.all) {
		uint32_t address = cursor_uint(&in, widths.address);
		uint64_t exit = cursor_uint(&in, widths.exit);
		uint32_t exit_address = cursor_uint(&in, widths.address) - 1;
		cursor_bytes(&in, widths.rest);
		if (!exit)
			continue;
		const struct v8_point *range = v8_points_find(ranges, address - 1);
		struct v8_point mark = {0, V8_NO_POSITION, V8_UNKNOWN_SITE};
		if (exit <= n_exits)
			mark = g_array_index(d->marks, struct v8_point, exit - 1);
		else if (range)
			mark = *range;
		mark.offset = exit <= n_exits || !range ? address : exit_address;
		g_array_append_val(d->marks, mark);
	}
}

static int compare_offsets(const void *a, const void *b)
{
	const struct v8_point *x = a, *y = b;
	return (x->offset > y->offset) - (x->offset < y->offset);
}

struct v8_optimized v8_optimized_decode(const struct v8_format *format,
					const struct v8_code_record *record,
					const struct cursor parts[static V8_N_PARTS],
					const struct v8_points *functions, uint32_t n_functions)
{
	struct decoder d = {functions, n_functions,
			    g_array_new(FALSE, FALSE, sizeof(struct v8_site)),
			    g_array_new(FALSE, FALSE, sizeof(struct v8_point))};
	struct v8_optimized code = {
		.ranges =
			v8_positions_decode(format, parts[V8_PART_POSITIONS],
					    record->sizes[V8_PART_POSITIONS] == V8_MAX_PART_BYTES),
	};
	if (code.ranges.n)
		read_sites(&d, parts[V8_PART_SITES]);
	/* This must be settled before the translations add their own sites. */
	for (uint32_t i = 0; i < code.ranges.n; i++)
		if (code.ranges.at[i].site > d.sites->len)
			code.ranges.at[i].site = V8_UNKNOWN_SITE;
	if (format->translation_operands)
		read_exits(&d, format, parts[V8_PART_EXITS], parts[V8_PART_TRANSLATIONS]);
	read_safepoints(
		&d, v8_safepoint_widths_unpack(record->optimized.safepoint_widths, record->kind),
		parts[V8_PART_SAFEPOINTS], code.ranges);

	/* With nothing to go by, any inlined function may be running. */
	if (!code.ranges.n && !d.marks->len && n_functions > 1) {
		code.ranges = (struct v8_points){g_new(struct v8_point, 1), 1};
		code.ranges.at[0] = (struct v8_point){0, V8_NO_POSITION, V8_UNKNOWN_SITE};
	}
	g_array_sort(d.marks, compare_offsets);
	code.marks = v8_points_take(d.marks);
	if (!code.ranges.n || record->kind == V8_RECORD_MAGLEV)
		code.landmarks = v8_landmarks_find(parts[V8_PART_INSTRUCTIONS], code.marks,
						   record->optimized.first_exit);
	code.n_sites = d.sites->len;
	code.sites = g_memdup2(d.sites->data, code.n_sites * sizeof(*code.sites));
	g_array_unref(d.sites);
	return code;
}

void v8_optimized_clear(struct v8_optimized *code)
{
	g_free(code->ranges.at);
	g_free(code->marks.at);
	v8_landmarks_clear(&code->landmarks);
	g_free(code->sites);
}

size_t v8_optimized_bytes(const struct v8_optimized *code)
{
	return ((size_t)code->ranges.n + code->marks.n + code->landmarks.points.n) *
		       sizeof(struct v8_point) +
	       code->landmarks.n_detours * sizeof(struct v8_detour) +
	       code->n_sites * sizeof(struct v8_site);
}

/* Returns the point in the caller of an inlined function. */
static struct v8_point call_of(const struct v8_optimized *code, struct v8_point point)
{
	const struct v8_site *site = &code->sites[point.site - 1];
	return (struct v8_point){0, site->position, site->site};
}

/* Returns a point for an offset between two landmarks. It is in the innermost
 * function that has both, so that no function is named that may not be running. */
static struct v8_point find_by_landmarks(const struct v8_optimized *code, uint32_t offset)
{
	struct v8_points all = code->landmarks.points;
	uint32_t i = offset ? v8_points_count_to(all, offset - 1) : 0;
	struct v8_point outermost = {0, V8_NO_POSITION, 0};
	struct v8_point before = i ? all.at[i - 1] : outermost;
	struct v8_point after = i < all.n ? all.at[i] : outermost;
	if (i < all.n && after.offset - offset <= LEAD_IN_BYTES)
		return after;
	while (before.site != V8_UNKNOWN_SITE && after.site != V8_UNKNOWN_SITE) {
		if (before.site == after.site)
			return i < all.n ? after : before;
		if (before.site > after.site)
			before = call_of(code, before);
		else
			after = call_of(code, after);
	}
	return (struct v8_point){0, V8_NO_POSITION, V8_UNKNOWN_SITE};
}

struct v8_point v8_optimized_find(const struct v8_optimized *code, uint32_t place, bool *is_nearby)
{
	uint32_t offset = place & V8_PLACE_OFFSET;
	bool is_leaf = place & V8_PLACE_IS_LEAF;
	const struct v8_point *p = is_leaf ? NULL : v8_points_find(code->marks, offset);
	if (p && p->offset == offset && (p->site != V8_UNKNOWN_SITE || !code->ranges.n))
		return *p;
	offset = v8_landmarks_origin(&code->landmarks, offset - !is_leaf);
	/* What lies among the detours is beyond the table, whose last entry does not hold there. */
	bool is_beyond = code->landmarks.n_detours && offset >= code->landmarks.detours[0].start &&
			 v8_points_count_to(code->ranges, offset) == code->ranges.n;
	if (!code->ranges.n || is_beyond) {
		*is_nearby = true;
		return find_by_landmarks(code, offset);
	}
	p = v8_points_find(code->ranges, offset);
	return p ? *p : (struct v8_point){0, V8_NO_POSITION, 0};
}

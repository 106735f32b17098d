#include "runtime/v8/code/v8_landmarks.h"

#include <stdlib.h>

#include "runtime/v8/code/v8_jumps.h"

/* A detour has at most so many jumps, and comes back at most so many bytes after its origin. */
#define MAX_DETOUR_JUMPS 16
#define MAX_SKIPPED_BYTES 128
/* A detour may branch off another. */
#define MAX_NESTED_DETOURS 3

static const struct v8_jump *first_jump_after(const GArray *jumps, uint32_t offset)
{
	const struct v8_jump *all = (const struct v8_jump *)(void *)jumps->data;
	guint low = 0, high = jumps->len;
	while (low < high) {
		guint middle = (low + high) / 2;
		if (all[middle].end <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return all + low;
}

/* Returns the end of the detour to which the jump leads, or 0 if it leads to none. A loop does not
 * look like one, since no jump enters a loop in its middle. */
static uint32_t end_of_detour(const GArray *jumps, const struct v8_jump *out)
{
	const struct v8_jump *back = first_jump_after(jumps, out->target);
	const struct v8_jump *end = first_jump_after(jumps, UINT32_MAX);
	for (int i = 0; i < MAX_DETOUR_JUMPS && back < end; i++, back++)
		if (!back->is_conditional && back->target < out->target)
			return back->target - out->end <= MAX_SKIPPED_BYTES ? back->end : 0;
	return 0;
}

/* Orders points and detours, which both begin with an offset. */
static int compare_offsets(const void *a, const void *b)
{
	const uint32_t *x = a, *y = b;
	return (*x > *y) - (*x < *y);
}

static void find_detours(struct v8_landmarks *l, const GArray *jumps)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct v8_detour));
	for (guint i = 0; i < jumps->len; i++) {
		const struct v8_jump *out = &g_array_index(jumps, struct v8_jump, i);
		struct v8_detour detour = {out->target, end_of_detour(jumps, out), out->end - 1};
		if (detour.end)
			g_array_append_val(all, detour);
	}
	g_array_sort(all, compare_offsets);
	l->n_detours = all->len;
	l->detours = g_memdup2(all->data, all->len * sizeof(*l->detours));
	for (uint32_t i = 1; i < l->n_detours; i++)
		l->detours[i - 1].end = MIN(l->detours[i - 1].end, l->detours[i].start);
}

static void add_landmark(const struct v8_landmarks *l, GArray *points, struct v8_point point,
			 uint32_t end)
{
	point.offset = v8_landmarks_origin(l, end - 1);
	g_array_append_val(points, point);
}

struct v8_landmarks v8_landmarks_find(struct cursor instructions, struct v8_points marks,
				      uint32_t first_exit)
{
	struct v8_landmarks l = {0};
	g_autoptr(GArray) jumps =
		v8_jumps_find(instructions, marks.n ? marks.at[marks.n - 1].offset + 1 : 0);
	find_detours(&l, jumps);
	GArray *points = g_array_new(FALSE, FALSE, sizeof(struct v8_point));
	for (uint32_t i = 0; i < marks.n && marks.at[i].offset < first_exit; i++)
		add_landmark(&l, points, marks.at[i], marks.at[i].offset);
	for (guint i = 0; i < jumps->len; i++) {
		const struct v8_jump *jump = &g_array_index(jumps, struct v8_jump, i);
		const struct v8_point *exit = v8_points_find(marks, jump->target);
		if (jump->target >= first_exit && exit && exit->offset == jump->target)
			add_landmark(&l, points, *exit, jump->end);
	}
	g_array_sort(points, compare_offsets);
	l.points = v8_points_take(points);
	return l;
}

void v8_landmarks_clear(struct v8_landmarks *l)
{
	g_free(l->points.at);
	g_free(l->detours);
}

static int compare_with_detour(const void *offset, const void *detour)
{
	const uint32_t *at = offset;
	const struct v8_detour *d = detour;
	return (*at >= d->end) - (*at < d->start);
}

uint32_t v8_landmarks_origin(const struct v8_landmarks *l, uint32_t offset)
{
	for (int i = 0; i < MAX_NESTED_DETOURS && l->n_detours; i++) {
		const struct v8_detour *d =
			bsearch(&offset, l->detours, l->n_detours, sizeof(*d), compare_with_detour);
		if (!d)
			break;
		offset = d->origin;
	}
	return offset;
}

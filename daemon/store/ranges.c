#include "store/ranges.h"

static struct slot_range *range_at(const GArray *array, size_t index)
{
	return (struct slot_range *)(array->data +
				     index * g_array_get_element_size((GArray *)array));
}

GArray *ranges_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct slot_range));
}

void ranges_add(GArray *set, struct slot_range range)
{
	struct slot_range *last = set->len ? range_at(set, set->len - 1) : NULL;
	if (last && range.first <= last->last + 1)
		last->last = MAX(last->last, range.last);
	else
		g_array_append_val(set, range);
}

guint ranges_search(const GArray *array, uint64_t number)
{
	guint low = 0, high = array->len;
	while (low < high) {
		guint middle = low + (high - low) / 2;
		if (range_at(array, middle)->last < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool ranges_find(const GArray *set, struct slot_range within, struct slot_range *ret)
{
	guint index = ranges_search(set, within.first);
	if (within.first > within.last || index == set->len ||
	    range_at(set, index)->first > within.last)
		return false;
	if (ret)
		*ret = range_common(*range_at(set, index), within);
	return true;
}

uint64_t ranges_skip(const GArray *set, uint64_t number)
{
	guint index = ranges_search(set, number);
	bool is_in = index < set->len && range_at(set, index)->first <= number;
	return is_in ? range_at(set, index)->last + 1 : number;
}

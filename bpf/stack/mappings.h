/* The mappings that the daemon has published for each process. */
#pragma once

#include "bpf/task/task.h"

/* The number of the list's first mapping that ends above the address. */
__noinline int mappings_search(__u32 first, __u32 n_mappings, __u64 address)
{
	__u32 low = first, high = first + n_mappings;
	for (int i = MAX_MAPPINGS_PER_LIST; i > 0 && low < high; i /= 2) {
		__u32 middle = (low + high) / 2;
		const struct mapping_entry *mapping = bpf_map_lookup_elem(&mappings, &middle);
		if (mapping && mapping->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

SHARED_INLINE struct mapping_entry *mappings_get(const struct mapping_list *list, __u32 number)
{
	if (number >= list->first_mapping + list->n_mappings)
		return 0;
	return bpf_map_lookup_elem(&mappings, &number);
}

/* The kernel has found free addresses for a new mapping, so whatever we have listed there is gone.
 * Without this, a library that is loaded where another was would be walked by the old one's table
 * until the daemon next wakes. */
SEC("tp_btf/vm_unmapped_area")
int on_unmapped_area(__u64 *args)
{
	__u64 key = task_exec_id(bpf_get_current_task_btf());
	struct mapping_list *list = bpf_map_lookup_elem(&mapping_lists, &key);
	if (!list)
		return 0;

	__u64 start = args[0], length = ((struct vm_unmapped_area_info *)args[1])->length;
	__u32 number = mappings_search(list->first_mapping, list->n_mappings, start);
	/* The daemon catches what this bound and MAP_FIXED let through, at the price of a cut. */
	for (int i = 0; i < 16; i++) {
		struct mapping_entry *mapping = mappings_get(list, number + i);
		if (!mapping || mapping->start >= start + length)
			break;
		list->n_unmapped += mapping->kind != MAPPING_UNKNOWN;
		mapping->kind = MAPPING_UNKNOWN;
	}
	return 0;
}

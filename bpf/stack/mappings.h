/* Searches the executable mappings that the daemon has published for each process
 * (daemon/kernel/tables/mapping_lists.h). */
#pragma once

#include "bpf/maps.h"

/* Returns the index in `mappings` of the list's first mapping that ends above the address. */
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

/* Invalidates the entries in a process's published mappings when their addresses are reused. */
#pragma once

#include "bpf/stack/mappings.h"
#include "bpf/task/task.h"

/* The kernel has found free addresses for a new mapping, so any mapping that is listed there is
 * gone. Without this hook, a library that is loaded where another one was would be unwound with the
 * old library's table until the daemon next wakes. */
SEC("tp_btf/vm_unmapped_area")
int on_unmapped_area(__u64 *args)
{
	__u64 key = task_exec_id(bpf_get_current_task_btf());
	struct mapping_list *list = bpf_map_lookup_elem(&mapping_lists, &key);
	if (!list)
		return 0;

	__u64 start = args[0], length = ((struct vm_unmapped_area_info *)args[1])->length;
	__u32 number = mappings_search(list->first_mapping, list->n_mappings, start);
	/* This misses MAP_FIXED, and mappings beyond the loop's bound. The daemon detects those
	 * cases, but then the stack is cut. */
	for (int i = 0; i < 16; i++) {
		struct mapping_entry *mapping = mappings_get(list, number + i);
		if (!mapping || mapping->start >= start + length)
			break;
		list->n_unmapped += mapping->kind != MAPPING_UNKNOWN;
		mapping->kind = MAPPING_UNKNOWN;
	}
	return 0;
}

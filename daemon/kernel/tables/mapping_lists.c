#include "kernel/tables/mapping_lists.h"

#include <sys/mman.h>

#include "kernel/skeleton.h"
#include "kernel/tables/extents.h"

#define MAPPED_SIZE (MAX_MAPPINGS * sizeof(struct mapping_entry))
/* A list longer than this is refused unless it leaves a quarter of the array free. Otherwise a
 * process that keeps changing a long list would fill the array with copies that are withdrawn but
 * not yet freed. */
#define LONG_LIST 256

struct mapping_lists {
	int map_fd;
	struct mapping_entry *mappings;
	struct extents extents;
	/* Entries in use: n_taken includes withdrawn lists, and n_published does not. */
	uint32_t n_taken, n_published;
	/* The withdrawn ranges (struct extent), which a running BPF program may still read. Index 0
	 * has those of this slot, and index 1 those of the slot before. */
	GArray *withdrawn[2];
};

int mapping_lists_open(struct program *program, struct mapping_lists **ret)
{
	void *mappings = mmap(NULL, MAPPED_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
			      bpf_map__fd(program->bpf->maps.mappings), 0);
	if (mappings == MAP_FAILED)
		return -errno;
	struct mapping_lists *lists = g_new0(struct mapping_lists, 1);
	lists->map_fd = bpf_map__fd(program->bpf->maps.mapping_lists);
	lists->mappings = mappings;
	extents_init(&lists->extents, MAX_MAPPINGS);
	for (int age = 0; age < 2; age++)
		lists->withdrawn[age] = g_array_new(FALSE, FALSE, sizeof(struct extent));
	*ret = lists;
	return 0;
}

void mapping_lists_free(struct mapping_lists *lists)
{
	if (!lists)
		return;
	munmap(lists->mappings, MAPPED_SIZE);
	extents_clear(&lists->extents);
	for (int age = 0; age < 2; age++)
		g_array_unref(lists->withdrawn[age]);
	g_free(lists);
}

static void retire(struct mapping_lists *lists, const struct mapping_list *entry)
{
	struct extent range = {entry->first_mapping, entry->n_mappings};
	g_array_append_val(lists->withdrawn[0], range);
	lists->n_published -= range.length;
}

void mapping_lists_withdraw(struct mapping_lists *lists, uint64_t exec_id)
{
	struct mapping_list old;
	if (bpf_map_lookup_and_delete_elem(lists->map_fd, &exec_id, &old) == 0)
		retire(lists, &old);
}

/* If the published list equals this one, only updates its time and returns true. Every stack copy
 * causes its process's list to be published again, and that should not take new room. */
static bool renew(struct mapping_lists *lists, uint64_t exec_id,
		  const struct mapping_entry *mappings, uint32_t n_mappings, uint64_t mappings_ns)
{
	struct mapping_list entry;
	if (bpf_map_lookup_elem(lists->map_fd, &exec_id, &entry) < 0 ||
	    entry.n_mappings != n_mappings ||
	    (n_mappings && memcmp(lists->mappings + entry.first_mapping, mappings,
				  n_mappings * sizeof(*mappings)) != 0))
		return false;
	entry.mappings_ns = mappings_ns;
	entry.next_wake_ns = 0;
	return bpf_map_update_elem(lists->map_fd, &exec_id, &entry, BPF_EXIST) == 0;
}

int mapping_lists_publish(struct mapping_lists *lists, uint64_t exec_id,
			  const struct mapping_entry *mappings, uint32_t n_mappings,
			  uint64_t mappings_ns)
{
	if (renew(lists, exec_id, mappings, n_mappings, mappings_ns))
		return 0;
	mapping_lists_withdraw(lists, exec_id);
	struct extent range;
	if (n_mappings > MAX_MAPPINGS_PER_LIST ||
	    (n_mappings > LONG_LIST && lists->n_taken + n_mappings > MAX_MAPPINGS / 4 * 3) ||
	    !extents_take(&lists->extents, n_mappings, &range))
		return -ENOSPC;
	for (uint32_t n = 0; n < n_mappings; n++)
		lists->mappings[range.start + n] = mappings[n];

	struct mapping_list entry = {range.start, range.length, mappings_ns, 0};
	int r = bpf_map_update_elem(lists->map_fd, &exec_id, &entry, BPF_ANY);
	if (r < 0) {
		extents_give(&lists->extents, range);
		return r;
	}
	lists->n_taken += n_mappings;
	lists->n_published += n_mappings;
	return 0;
}

bool mapping_lists_are_crowded(const struct mapping_lists *lists)
{
	return lists->n_published > MAX_MAPPINGS / 2;
}

void mapping_lists_tick(struct mapping_lists *lists)
{
	GArray *old = lists->withdrawn[1];
	for (guint n = 0; n < old->len; n++) {
		extents_give(&lists->extents, g_array_index(old, struct extent, n));
		lists->n_taken -= g_array_index(old, struct extent, n).length;
	}
	lists->withdrawn[1] = lists->withdrawn[0];
	lists->withdrawn[0] = g_array_set_size(old, 0);
}

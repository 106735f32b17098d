#include "kernel/images.h"

#include <sys/mman.h>

#include "kernel/extents.h"
#include "kernel/skeleton.h"

#define MAPPED_SIZE (MAX_MAPPINGS * sizeof(struct mapping_entry))

struct images {
	int map_fd;
	struct mapping_entry *mappings;
	struct extents extents;
	/* struct extent. A running program may still read these; the older ones come second. */
	GArray *withdrawn[2];
};

int images_open(struct program *program, struct images **ret)
{
	void *mappings = mmap(NULL, MAPPED_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
			      bpf_map__fd(program->bpf->maps.mappings), 0);
	if (mappings == MAP_FAILED)
		return -errno;
	struct images *i = g_new(struct images, 1);
	i->map_fd = bpf_map__fd(program->bpf->maps.images);
	i->mappings = mappings;
	extents_init(&i->extents, MAX_MAPPINGS);
	for (int age = 0; age < 2; age++)
		i->withdrawn[age] = g_array_new(FALSE, FALSE, sizeof(struct extent));
	*ret = i;
	return 0;
}

void images_free(struct images *i)
{
	if (!i)
		return;
	munmap(i->mappings, MAPPED_SIZE);
	extents_clear(&i->extents);
	for (int age = 0; age < 2; age++)
		g_array_unref(i->withdrawn[age]);
	g_free(i);
}

static void retire(struct images *i, const struct image_entry *entry)
{
	struct extent range = {entry->first_mapping, entry->n_mappings};
	g_array_append_val(i->withdrawn[0], range);
}

void images_withdraw(struct images *i, uint64_t image)
{
	struct image_entry old;
	if (bpf_map_lookup_and_delete_elem(i->map_fd, &image, &old) == 0)
		retire(i, &old);
}

int images_publish(struct images *i, uint64_t image, const struct mapping_entry *mappings,
		   uint32_t n_mappings, uint64_t mappings_ns)
{
	images_withdraw(i, image);
	struct extent range;
	if (n_mappings > MAX_MAPPINGS_PER_IMAGE || !extents_take(&i->extents, n_mappings, &range))
		return -ENOSPC;
	for (uint32_t n = 0; n < n_mappings; n++)
		i->mappings[range.start + n] = mappings[n];

	struct image_entry entry = {range.start, range.length, mappings_ns, 0};
	int r = bpf_map_update_elem(i->map_fd, &image, &entry, BPF_ANY);
	if (r < 0)
		extents_give(&i->extents, range);
	return r;
}

void images_tick(struct images *i)
{
	GArray *old = i->withdrawn[1];
	for (guint n = 0; n < old->len; n++)
		extents_give(&i->extents, g_array_index(old, struct extent, n));
	i->withdrawn[1] = i->withdrawn[0];
	i->withdrawn[0] = g_array_set_size(old, 0);
}

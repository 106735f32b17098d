/* One listing of the folder. A file's name says which slots it holds, so none is opened until it
 * is asked for. */
#include "store/catalog.h"

#include <assert.h>

#include "store/folder.h"
#include "store/layout.h"

struct catalog {
	int dir_fd;
	struct catalog_entry *entries;
	size_t n_entries;
};

static void collect_slot(int dir_fd, const char *name, void *numbers)
{
	uint64_t number;
	if (layout_parse_slot_name(name, &number))
		g_array_append_val(numbers, number);
}

int catalog_open(int dir_fd, struct catalog **ret)
{
	g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	int r = folder_list(dir_fd, collect_slot, numbers);
	if (r < 0)
		return r;
	folder_sort_numbers(numbers);

	struct catalog *c = g_new(struct catalog, 1);
	*c = (struct catalog){.dir_fd = dir_fd,
			      .entries = g_new(struct catalog_entry, numbers->len)};
	for (guint i = 0; i < numbers->len; i++) {
		uint64_t number = g_array_index(numbers, uint64_t, i);
		/* A name that is replaced during a listing can come twice. */
		if (i == 0 || number != g_array_index(numbers, uint64_t, i - 1))
			c->entries[c->n_entries++] = (struct catalog_entry){number, number};
	}
	*ret = c;
	return 0;
}

void catalog_free(struct catalog *c)
{
	if (!c)
		return;
	g_free(c->entries);
	g_free(c);
}

size_t catalog_n_entries(const struct catalog *c)
{
	return c->n_entries;
}

const struct catalog_entry *catalog_entry(const struct catalog *c, size_t index)
{
	assert(index < c->n_entries);
	return &c->entries[index];
}

char *catalog_entry_name(const struct catalog *c, size_t index)
{
	return layout_slot_name(catalog_entry(c, index)->first_slot);
}

int catalog_read(const struct catalog *c, size_t index, struct pack **ret)
{
	return folder_read_slot(c->dir_fd, catalog_entry(c, index)->first_slot, ret);
}

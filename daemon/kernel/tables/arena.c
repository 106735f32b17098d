#include "kernel/tables/arena.h"

#include <sys/mman.h>

#include "kernel/skeleton.h"
#include "kernel/tables/extents.h"

#define CELL_SIZE sizeof(union unwind_cell)
#define FIRST_ARENA_BYTES (1 << 20)

struct arena {
	int fd;
	union unwind_cell *cells; /* NULL if this arena is not in use. */
	uint32_t n_cells;
	struct extents extents;
};

struct arenas {
	int map_fd;
	uint64_t bytes, budget_bytes;
	bool removed; /* A program that is running may still read a table that was removed. */
	struct arena all[MAX_ARENAS];
};

struct arenas *arenas_new(struct program *program, uint64_t budget_bytes)
{
	struct arenas *a = g_new0(struct arenas, 1);
	a->map_fd = bpf_map__fd(program->bpf->maps.arenas);
	a->budget_bytes = MIN(budget_bytes, CELL_SIZE << TABLE_CELL_BITS);
	return a;
}

static void close_arena(struct arenas *a, uint32_t number)
{
	struct arena *arena = &a->all[number];
	bpf_map_delete_elem(a->map_fd, &number);
	munmap(arena->cells, arena->n_cells * CELL_SIZE);
	close(arena->fd);
	extents_clear(&arena->extents);
	a->bytes -= arena->n_cells * CELL_SIZE;
	*arena = (struct arena){0};
}

void arenas_free(struct arenas *a)
{
	for (uint32_t i = 0; a && i < MAX_ARENAS; i++)
		if (a->all[i].cells)
			close_arena(a, i);
	g_free(a);
}

static int open_arena(struct arenas *a, uint32_t number, uint64_t bytes)
{
	struct bpf_map_create_opts options = {
		.sz = sizeof(options),
		.map_flags = BPF_F_MMAPABLE | BPF_F_INNER_MAP,
	};
	uint32_t n_cells = bytes / CELL_SIZE;
	auto_close int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "arena", sizeof(uint32_t), CELL_SIZE,
					   n_cells, &options);
	if (fd < 0 || bpf_map_update_elem(a->map_fd, &number, &fd, BPF_ANY) < 0)
		return -errno;
	void *cells = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (cells == MAP_FAILED)
		return -errno;

	a->all[number] = (struct arena){.fd = g_steal_fd(&fd), .cells = cells, .n_cells = n_cells};
	extents_init(&a->all[number].extents, n_cells);
	a->bytes += bytes;
	return (int)number;
}

/* Returns the number of an arena with room for the cells, and opens a new arena if necessary. */
static int find_room(struct arenas *a, uint32_t n_cells)
{
	int unused = -1;
	for (int i = MAX_ARENAS - 1; i >= 0; i--)
		if (!a->all[i].cells)
			unused = i;
	for (int i = 0; i < MAX_ARENAS; i++)
		if (a->all[i].cells && extents_longest(&a->all[i].extents) >= n_cells)
			return i;

	uint64_t needed = n_cells * CELL_SIZE, left = a->budget_bytes - a->bytes;
	if (unused < 0 || needed > left)
		return -ENOSPC;
	/* Each new arena adds half of the total so far, which keeps their number small. The last
	 * one takes the rest of the budget. */
	uint64_t wanted = unused == MAX_ARENAS - 1 ? left : MAX(FIRST_ARENA_BYTES, a->bytes / 2);
	return open_arena(a, unused, MAX(needed, MIN(wanted, left)));
}

int arenas_add(struct arenas *a, const union unwind_cell *cells, uint32_t n_cells,
	       uint32_t *ret_table, const union unwind_cell **ret_cells)
{
	int r = find_room(a, n_cells);
	if (r < 0)
		return r;
	uint32_t number = r;
	struct arena *arena = &a->all[number];
	/* Before the cells of a removed table are overwritten, wait for the BPF programs that may
	 * still be reading them. An update of a map of maps returns only when those have
	 * finished. */
	if (a->removed)
		bpf_map_update_elem(a->map_fd, &number, &arena->fd, BPF_ANY);
	a->removed = false;

	struct extent range;
	extents_take(&arena->extents, n_cells, &range);
	*ret_cells = memcpy(arena->cells + range.start, cells, n_cells * CELL_SIZE);
	*ret_table = number << TABLE_CELL_BITS | range.start;
	return 0;
}

void arenas_remove(struct arenas *a, uint32_t table, uint32_t n_cells)
{
	uint32_t number = table >> TABLE_CELL_BITS;
	struct arena *arena = &a->all[number];
	extents_give(&arena->extents, (struct extent){table % (1 << TABLE_CELL_BITS), n_cells});
	a->removed = true;
	if (extents_longest(&arena->extents) == arena->n_cells)
		close_arena(a, number);
}

uint64_t arenas_bytes(const struct arenas *a)
{
	return a->bytes;
}

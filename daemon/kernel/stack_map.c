#include "kernel/stack_map.h"

#include "base/clock.h"
#include "base/epoch_cache.h"
#include "kernel/skeleton.h"

/* After this time, a BPF program that read the old map's number has long finished. */
#define IN_FLIGHT_NS (500 * NSEC_PER_MSEC)
/* The chance that a new stack collides equals the share of the kernel's map that is in use, so the
 * two maps are swapped when a quarter is. */
#define FLIP_AT_ENTRIES (KERNEL_STACK_MAP_ENTRIES / 4)

struct known_stack {
	uint32_t n_frames;
	uint64_t frames[];
};

struct stack_map {
	struct program *program;
	struct epoch_cache own; /* Our map, of struct known_stack. */

	/* Copies of the entries of the kernel's maps. An entry never changes until the daemon
	 * deletes it, so each is read only once. */
	struct known_stack *copies[2][KERNEL_STACK_MAP_ENTRIES];
	unsigned n_copies[2];
	uint64_t flipped_ns;
};

struct stack_map *stack_map_new(struct program *program, size_t budget_bytes)
{
	struct stack_map *m = g_new0(struct stack_map, 1);
	m->program = program;
	m->own = (struct epoch_cache){
		.epoch = &program->control->stack_epoch,
		.free_entry = g_free,
		.renew_bytes = budget_bytes / 2,
		.max_bytes = budget_bytes / 2,
		.stale_ns = 30 * NSEC_PER_SEC,
		.stale_bytes = 256 << 10,
	};
	epoch_cache_init(&m->own);
	return m;
}

static int kernel_map_fd(const struct stack_map *m, unsigned number)
{
	const struct profd_bpf *bpf = m->program->bpf;
	return bpf_map__fd(number ? bpf->maps.stacks_1 : bpf->maps.stacks_0);
}

static void empty_kernel_map(struct stack_map *m, unsigned number)
{
	for (uint32_t id = 0; id < KERNEL_STACK_MAP_ENTRIES; id++) {
		if (m->copies[number][id])
			bpf_map_delete_elem(kernel_map_fd(m, number), &id);
		g_clear_pointer(&m->copies[number][id], g_free);
	}
	m->n_copies[number] = 0;
}

void stack_map_free(struct stack_map *m)
{
	if (!m)
		return;
	empty_kernel_map(m, 0);
	empty_kernel_map(m, 1);
	epoch_cache_clear(&m->own);
	g_free(m);
}

static struct known_stack *known_stack_new(const uint64_t *frames, uint32_t n_frames)
{
	struct known_stack *k = g_malloc(sizeof(*k) + n_frames * sizeof(*frames));
	k->n_frames = n_frames;
	memcpy(k->frames, frames, n_frames * sizeof(*frames));
	return k;
}

static const struct known_stack *from_kernel_map(struct stack_map *m, uint64_t ref_id)
{
	unsigned number = ref_id >> 32 & 1;
	uint32_t id = ref_id % KERNEL_STACK_MAP_ENTRIES, n_frames = 0;
	if (!m->copies[number][id]) {
		uint64_t frames[KERNEL_MAX_FRAMES];
		if (bpf_map_lookup_elem(kernel_map_fd(m, number), &id, frames) < 0)
			return NULL;
		while (n_frames < KERNEL_MAX_FRAMES && frames[n_frames])
			n_frames++;
		m->copies[number][id] = known_stack_new(frames, n_frames);
		m->n_copies[number]++;
	}
	return m->copies[number][id];
}

/* Adds a stack to our map. Native stacks are charged to no owner in the cache: processes share
 * them, and a stack that finds no room is just sent inline. */
static void remember(struct stack_map *m, uint64_t id, const uint64_t *frames, uint32_t n_frames)
{
	if (!epoch_cache_is_current(&m->own, id))
		epoch_cache_put(&m->own, id, 0, known_stack_new(frames, n_frames),
				sizeof(struct known_stack) + n_frames * sizeof(*frames) + 32);
}

int stack_map_resolve(struct stack_map *m, const struct stack_ref *ref, const uint64_t *frames,
		      bool by_kernel, uint64_t *scratch, struct stack *ret)
{
	uint32_t n_frames = ref->n_inline;
	if (ref->place == STACK_INLINE && ref->id)
		remember(m, ref->id, frames, n_frames);
	if (ref->place == STACK_SEEN || ref->place == STACK_KERNEL_MAP) {
		const struct known_stack *k = ref->place == STACK_SEEN
						      ? epoch_cache_find(&m->own, ref->id)
						      : from_kernel_map(m, ref->id);
		if (!k)
			return -ENOENT;
		frames = k->frames;
		n_frames = k->n_frames;
	}

	for (uint32_t i = 0; i < n_frames; i++)
		scratch[i] = frames[i] - (by_kernel && i > 0);
	if (ref->place == STACK_SEEN)
		scratch[0] = ref->leaf;
	*ret = (struct stack){scratch, n_frames};
	return 0;
}

void stack_map_tidy(struct stack_map *m, uint64_t now_ns)
{
	struct control *control = m->program->control;
	epoch_cache_tidy(&m->own, now_ns);
	/* New stacks can arrive faster than the epoch may change. While the cache is full, BPF
	 * sends stacks inline and without an id. */
	m->program->bpf->data->stack_map_is_full = epoch_cache_is_full(&m->own);

	unsigned active = control->kernel_stack_map;
	if (m->n_copies[active] >= FLIP_AT_ENTRIES && now_ns > m->flipped_ns + IN_FLIGHT_NS) {
		empty_kernel_map(m, !active);
		control->kernel_stack_map = !active;
		m->flipped_ns = clock_ns(CLOCK_MONOTONIC);
	}
}

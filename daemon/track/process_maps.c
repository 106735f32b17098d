#include "track/process_maps.h"

#include "base/clock.h"
#include "track/files/proc.h"

/* Being idle for longer than this adds nothing to a process's weight. */
#define MAX_IDLE_S 30
/* Adding to a long list of mappings is slow, and is wasted on a process that is never sampled. */
#define MAX_UNSAMPLED_MAPPINGS 2048
/* A program moves the code of one file at a time. Further parts count as generated code. */
#define MAX_COPIES 8
#define RUNTIME_STRUCTS_BYTES 512
/* Reads of /proc that only confirm what BPF knows are spaced by this multiple of the time that the
 * last read took. A long list takes tens of milliseconds, so while the side band overflows, a few
 * such processes would otherwise keep all the workers busy. */
#define CONFIRMING_SLOWDOWN 20
#define MAX_CONFIRMING_GAP_NS (10 * NSEC_PER_SEC)

static bool is_same(const struct mapping *known, const struct proc_map *map)
{
	return known && known->file && known->file->inode == map->inode &&
	       known->start - known->offset == map->start - (map->inode ? map->offset : 0) &&
	       g_str_has_prefix(map->path, known->file->path);
}

/* Returns the memory that the new file takes. */
static size_t map_copy(const struct processes *all, struct space **s, struct mapping range,
		       const char *path, uint64_t inode)
{
	struct mapped_file *file = processes_map(all, s, range, path, inode);
	if (file)
		file->is_copy = true;
	return mapped_file_bytes(file);
}

/* Builds a space from /proc's list. Mappings that are unchanged since `former` keep their files,
 * which are already open. */
static struct space *space_of_maps(const struct processes *all, const struct space *former,
				   const GArray *maps, uint64_t time_ns)
{
	struct space *s = space_new(true);
	/* Equal paths are one string, so this is keyed by pointer. A file's mappings share one
	 * struct. */
	g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
	for (guint n = 0; n < maps->len; n++) {
		const struct proc_map *map = &g_array_index(maps, struct proc_map, n);
		struct mapping m = {map->start, map->end, map->offset, former ? time_ns : 0};
		const struct mapping *known = former ? space_find(former, map->start) : NULL;
		struct mapped_file *shared = g_hash_table_lookup(files, map->path);
		s->lacks_some |= map->follows_gap;
		if (is_same(known, map)) {
			m.offset = map->start - (known->start - known->offset);
			m.since_ns = known->since_ns;
			m.file = known->file;
			space_map(&s, &m);
		} else if (map->is_copy) {
			map_copy(all, &s, m, map->path, map->inode);
		} else if (shared && shared->inode == map->inode && map->inode) {
			m.file = shared;
			space_map(&s, &m);
		} else {
			g_hash_table_insert(files, map->path,
					    processes_map(all, &s, m, map->path, map->inode));
		}
	}
	return s;
}

/* Marks the process's mappings as unknown from time_ns on. A complete space is kept as `former`. */
static void doubt(struct process *p, uint64_t time_ns)
{
	if (p->space->complete) {
		space_unref(p->former);
		p->former = space_ref(p->space);
		p->former_until_ns = MAX(time_ns, p->maps_read_ns);
	}
	space_unref(p->space);
	p->space = space_new(false);
	p->maps_tried = false;
	p->doubted_ns = time_ns;
	g_clear_pointer(&p->origin, process_unref);
}

void processes_take_maps(struct processes *all, struct process *p, const GArray *maps,
			 uint64_t time_ns)
{
	p->maps_tried = true;
	p->maps_read_ns = time_ns;
	uint64_t took_ns = clock_ns(CLOCK_MONOTONIC) - time_ns;
	p->next_confirming_ns = time_ns + MIN(CONFIRMING_SLOWDOWN * took_ns, MAX_CONFIRMING_GAP_NS);
	if (!maps || p->space->complete)
		return;
	struct space *found = space_of_maps(all, p->former, maps, time_ns);
	space_underlay(&p->space, found);
	space_unref(found);
	g_clear_pointer(&p->origin, process_unref);
	g_clear_pointer(&p->former, space_unref);
	all->bytes += space_bytes(p->space);
	/* The list is valid for the samples before the read, but later records may have been
	 * lost. */
	if (time_ns < MAX(all->lost_until_ns, p->doubted_ns))
		doubt(p, time_ns);
}

void processes_doubt(struct processes *all, uint64_t time_ns, uint64_t now_ns)
{
	all->lost_until_ns = now_ns;
	all->swept_ns = 0; /* Exit records may have been lost too, so force a full sweep. */
	GHashTableIter i;
	g_hash_table_iter_init(&i, all->by_pid);
	for (gpointer value; g_hash_table_iter_next(&i, NULL, &value);) {
		struct process *p = value;
		if (p->exec_id) {
			doubt(p, time_ns);
		} else {
			g_hash_table_iter_remove(&i);
			processes_release(all, p, time_ns);
		}
	}
}

static bool is_code_of_file(const struct mapping *m)
{
	return !mapping_is_jit(m) && !proc_map_is_anonymous(m->file->path, m->file->inode) &&
	       m->file->inode;
}

/* Returns a new reference to the space if the range replaces code of a file there, or NULL. */
static struct space *keep_if_replaced(struct space *s, const struct mapping *range)
{
	for (guint i = space_first_above(s, range->start);
	     i < s->mappings->len && space_mapping(s, i)->start < range->end; i++)
		if (is_code_of_file(space_mapping(s, i)))
			return space_ref(s);
	return NULL;
}

/* Maps the parts of an anonymous range that were a file's code `before` as possible copies. */
static void map_copies(struct processes *all, struct process *p, const struct space *before,
		       const struct mapping *range)
{
	unsigned n_copies = 0;
	for (guint i = space_first_above(before, range->start);
	     i < before->mappings->len && space_mapping(before, i)->start < range->end; i++) {
		const struct mapping *old = space_mapping(before, i);
		uint64_t start = MAX(old->start, range->start);
		struct mapping part = {start, MIN(old->end, range->end),
				       old->offset + start - old->start, range->since_ns};
		if (is_code_of_file(old) && n_copies++ < MAX_COPIES)
			all->bytes +=
				map_copy(all, &p->space, part, old->file->path, old->file->inode);
	}
}

void processes_add_mapping(struct processes *all, pid_t pid, struct mapping range, const char *path,
			   uint64_t inode)
{
	struct process *p = processes_get(all, pid);
	/* No record reports munmap(), so most of these mappings are probably gone. Start over. */
	if (p->space->mappings->len >= (p->exec_id ? SPACE_MAX_MAPPINGS : MAX_UNSAMPLED_MAPPINGS)) {
		doubt(p, range.since_ns);
		if (!p->exec_id)
			g_clear_pointer(&p->former, space_unref);
		p->has_lost_mappings = true;
		all->n_dropped++;
	}
	guint n_new = 2 + (p->space->n_refs > 1 ? p->space->mappings->len : 0);
	struct space *before =
		proc_map_is_anonymous(path, inode) ? keep_if_replaced(p->space, &range) : NULL;
	const struct mapped_file *file = processes_map(all, &p->space, range, path, inode);
	all->bytes += 2 * sizeof(struct mapping) * n_new + mapped_file_bytes(file);
	if (before)
		map_copies(all, p, before, &range);
	space_unref(before);
}

struct weighed {
	struct process *process;
	uint64_t weight;
};

/* Returns the process's memory use. A shared space is divided equally among its holders. */
static size_t process_bytes(const struct process *p)
{
	const struct space *spaces[] = {p->space, p->former, p->published};
	size_t bytes = PROCESS_BYTES + (p->runtimes ? RUNTIME_STRUCTS_BYTES : 0);
	for (size_t i = 0; i < G_N_ELEMENTS(spaces); i++)
		bytes += spaces[i] ? space_bytes(spaces[i]) / spaces[i]->n_refs : 0;
	return bytes;
}

static size_t count_bytes(const struct processes *all)
{
	size_t bytes = 0;
	GHashTableIter i;
	g_hash_table_iter_init(&i, all->by_pid);
	for (gpointer p; g_hash_table_iter_next(&i, NULL, &p);)
		bytes += process_bytes(p);
	return bytes;
}

static gint heaviest_first(gconstpointer a, gconstpointer b)
{
	uint64_t x = ((const struct weighed *)a)->weight, y = ((const struct weighed *)b)->weight;
	return (x < y) - (x > y);
}

/* Returns the processes in order of eviction, by size times idle time. A shared space counts in
 * full for each process, or many forks would hide a large one. An idle process goes before a young
 * or busy one of the same size, which may exit before /proc can be read. */
static GArray *weigh(const struct processes *all, uint64_t now_ns)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct weighed));
	GHashTableIter i;
	g_hash_table_iter_init(&i, all->by_pid);
	for (gpointer value; g_hash_table_iter_next(&i, NULL, &value);) {
		struct process *p = value;
		uint64_t idle_s = (now_ns - MIN(p->active_ns, now_ns)) / NSEC_PER_SEC;
		uint64_t bytes = MAX(process_bytes(p), PROCESS_BYTES + space_bytes(p->space));
		struct weighed entry = {p, bytes * (1 + MIN(idle_s, MAX_IDLE_S))};
		g_array_append_val(list, entry);
	}
	g_array_sort(list, heaviest_first);
	return list;
}

/* Evicts the process, or only its mappings if it is still needed. Returns roughly the bytes
 * freed. */
static size_t shed(struct processes *all, struct process *p, uint64_t now_ns)
{
	size_t bytes = process_bytes(p);
	bool has_mappings = p->space->mappings->len || p->former || p->published;
	all->n_dropped++;
	if (p->n_refs == 1 && (!p->exec_id || !has_mappings)) {
		g_hash_table_remove(all->by_pid, GINT_TO_POINTER(p->pid));
		processes_release(all, p, now_ns);
		return bytes;
	}
	doubt(p, now_ns);
	g_clear_pointer(&p->former, space_unref);
	p->has_lost_mappings = true;
	if (p->published)
		all->on_shedding(all->context, p);
	return bytes - MIN(process_bytes(p), bytes);
}

void processes_make_room(struct processes *all, uint64_t now_ns)
{
	if (all->bytes <= all->max_bytes)
		return;
	all->bytes = count_bytes(all);
	if (all->bytes <= all->max_bytes / 8 * 7)
		return;
	g_autoptr(GArray) list = weigh(all, now_ns);
	for (guint i = 0; i < list->len && all->bytes > all->max_bytes / 4 * 3; i++) {
		size_t freed = shed(all, g_array_index(list, struct weighed, i).process, now_ns);
		all->bytes -= MIN(freed, all->bytes);
	}
	/* Processes whose samples are waiting cannot be evicted. Cap the estimate, so that they do
	 * not cause a recount at every call. */
	size_t left = count_bytes(all);
	all->bytes = MIN(left, all->max_bytes / 8 * 7);
}

struct space *process_space_at(const struct process *p, uint64_t time_ns)
{
	if (p->space->complete)
		return p->space;
	return time_ns <= p->former_until_ns ? p->former : NULL;
}

bool process_may_read_maps(const struct process *p, uint64_t time_ns)
{
	return !p->maps_tried && p->maps_read_ns < time_ns;
}

const char *process_maps_note(const struct process *p, enum stack_end end)
{
	if (!p || end != STACK_CUT_UNMAPPED)
		return NULL;
	if (p->space->lacks_some)
		return "Some stacks are cut because a process has more executable mappings than "
		       "profd follows.";
	if (p->has_lost_mappings && !p->space->complete)
		return "Some stacks are cut because a process's mappings did not fit in its share "
		       "of memory_limit, and could not be read again in time.";
	return NULL;
}

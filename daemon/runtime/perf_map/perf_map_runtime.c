/* Names generated code from the lists that programs write for perf: /tmp/perf-PID.map and jitdump
 * files. This needs no walker, since such code is walked by its frame pointers. */
#include "base/os/time_namespace.h"
#include "runtime/perf_map/jit_hint.h"
#include "runtime/perf_map/jit_source.h"
#include "track/files/file_finder.h"

extern const struct runtime perf_map_runtime;

/* The state for one process. It is created when an inspection first finds generated code there. */
struct listing {
	struct jit_source *source;
	struct jit_map *map;  /* NULL until one of the files is found. */
	uint64_t read_ns;     /* When the last reading of the files began. */
	uint64_t surveyed_ns; /* The value of read_ns at the last survey; see wants_survey(). */
	struct jit_hints hints;
};

/* One reading of the files. The worker thread uses only `source` and `news`. */
struct reading {
	struct jit_source *source;
	struct jit_news *news;
	struct jit_budget *budget;
};

static struct listing *listing_of(const struct process *p)
{
	const struct runtime_process *found = process_find_runtime(p, &perf_map_runtime);
	return found ? found->own : NULL;
}

static void free_listing(void *listing)
{
	struct listing *l = listing;
	jit_map_free(l->map);
	jit_source_free(l->source);
	g_free(l);
}

static bool has_generated_code(const struct space *space)
{
	for (guint i = 0; i < space->mappings->len; i++) {
		const struct mapping *m = space_mapping(space, i);
		if (mapping_is_jit(m) || jit_source_is_dump(m->file->path))
			return true;
	}
	return false;
}

static struct listing *ensure_listing(struct process *p)
{
	struct runtime_process *process = process_add_runtime(p, &perf_map_runtime);
	if (!process->own)
		process->own =
			g_memdup2(&(struct listing){jit_source_new()}, sizeof(struct listing));
	return process->own;
}

static void *begin_reading(void *budget, struct process *p, const struct space *space)
{
	if (!listing_of(p) && !has_generated_code(space))
		return NULL;
	struct listing *l = ensure_listing(p);
	struct reading reading = {l->source, jit_map_ask(l->map, budget), budget};
	return g_memdup2(&reading, sizeof(reading));
}

/* Returns the offset of the process's monotonic clock from the host's. A process that has exited is
 * assumed to have been in the time namespace that its ancestors give their children. */
static int64_t find_clock_offset_ns(const struct file_finder *finder)
{
	struct clock_offsets offsets = {0};
	int r = time_namespace_of_process(finder->places[FIND_IN_PROCESS].proc_fd, &offsets);
	for (int n = FIND_IN_ANCESTORS; r < 0 && n < N_FIND_PLACES && finder->places[n].opened; n++)
		r = time_namespace_of_children(finder->places[n].proc_fd, &offsets);
	return offsets.monotonic_ns;
}

static void take_dump(void *reading, int fd, const struct inspected *process)
{
	jit_source_set_dump(((struct reading *)reading)->source, fd,
			    find_clock_offset_ns(process->finder));
}

static void run_reading(void *reading, const struct inspected *process)
{
	struct reading *r = reading;
	jit_source_find_perf_map(r->source, process->proc_fd, process->root_fd,
				 process->start_wall_ns);
	jit_source_read(r->source, r->news);
	jit_source_spare_descriptor(r->source, process->first_scarce_fd);
}

static void finish_reading(void *reading, struct process *p, uint64_t started_ns, bool had_trouble)
{
	g_autofree struct reading *r = reading;
	struct listing *l = listing_of(p);
	if (jit_source_found(l->source)) {
		l->map = l->map ?: jit_map_new(r->budget);
		jit_map_add(l->map, r->news, started_ns);
	}
	if (!had_trouble)
		l->read_ns = started_ns;
	jit_news_free(r->news);
}

static bool name_frame(struct process *p, struct user_frame *frame, uint64_t time_ns)
{
	const struct listing *l = listing_of(p);
	const struct jit_code *code =
		l && l->map ? jit_map_find(l->map, frame->address, time_ns) : NULL;
	if (code) {
		frame->function = &code->function;
		frame->line = code->function.first_line;
	}
	if (!l || l->read_ns < time_ns)
		return false;
	return code || !l->map || !jit_map_want(l->map, frame->address);
}

/* A partial map searches its file for the names that it has evicted. Normally only the oldest
 * sample in the backlog would ask for names, but one search should serve them all. So once per
 * reading, this asks to see all of the process's samples in the backlog. */
static bool wants_survey(struct process *p)
{
	struct listing *l = listing_of(p);
	if (!l || !l->map || !jit_map_is_partial(l->map) || l->surveyed_ns == l->read_ns)
		return false;
	l->surveyed_ns = l->read_ns;
	return true;
}

static void advise(struct process *p, const struct user_stack *stack, const char *ret[static 2])
{
	struct listing *l = listing_of(p);
	if (l)
		jit_hints_advise(&l->hints, l->map, process_last_space(p), stack, ret);
}

static void *open_budget(size_t budget_bytes)
{
	return g_memdup2(&(struct jit_budget){.max_bytes = budget_bytes},
			 sizeof(struct jit_budget));
}

static uint64_t count_names_missed(const void *budget)
{
	return ((const struct jit_budget *)budget)->n_missed;
}

static const struct runtime_inspector inspector = {
	begin_reading, jit_source_is_dump, take_dump, run_reading, finish_reading,
};

const struct runtime perf_map_runtime = {
	.open = open_budget,
	.close = g_free,
	.inspector = &inspector,
	.free_process = free_listing,
	.name_frame = name_frame,
	.wants_survey = wants_survey,
	.advise = advise,
	.count_names_missed = count_names_missed,
};

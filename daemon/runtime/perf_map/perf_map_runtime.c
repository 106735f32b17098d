/* Names generated code from the lists that programs write for perf: /tmp/perf-PID.map and jitdump
 * files. This has no walker of its own, since such code is walked as a part of the native stack
 * (docs/stacks.md).
 *
 * A process whose runtime has a walker may write such a list all the same. The list is left unread,
 * unless the process turns out to spend its time in code that the walker does not name. */
#include "base/clock.h"
#include "base/os/time_namespace.h"
#include "runtime/perf_map/jit_heritage.h"
#include "runtime/perf_map/jit_hint.h"
#include "runtime/perf_map/jit_source.h"
#include "track/files/file_finder.h"
#include "track/files/trouble.h"

#define MAX_DUMPS 16
/* Beside a walker, the lists are read once so many of STACKS_JUDGED stacks had unnamed code. */
#define MIN_STRAY_STACKS 64
#define STACKS_JUDGED 256

extern const struct runtime perf_map_runtime;

/* A mapping of a jitdump. Its `wanted.path` is owned. */
struct dump {
	struct wanted_file wanted;
	uint64_t since_ns;
};

/* The lists that name one process's code. While a reading runs, only its thread may use them. */
struct lists {
	struct jit_source *own;
	uint64_t dump_inode, dump_since_ns; /* Of the last own jitdump that was tried. */
	bool has_lineage;
	struct jit_lineage lineage;
	bool has_sought_heritage;
	struct jit_heritage *heritage; /* NULL unless a forebear has a list. */
};

/* The state for one process. It is created when an inspection first finds generated code there, or
 * a runtime that cannot be read. */
struct listing {
	struct lists lists;
	struct jit_map *map;       /* NULL until one of the process's own files is found. */
	struct jit_map *inherited; /* NULL until there is a heritage. */
	uint64_t read_ns;          /* When the last reading of the files began. */
	uint64_t surveyed_ns; /* The value of read_ns at the last survey; see wants_survey(). */
	struct jit_hints hints;
	/* An inspection has left the files unread, for each of the reasons in puts_off(). */
	bool waited_for_mappings, waited_for_walker;
	bool has_strays;            /* A walker leaves much of the generated code unnamed. */
	uint32_t n_judged, n_stray; /* The stacks by which that is decided. */
};

/* One reading of the files. The worker thread does not use `budget`. */
struct reading {
	struct lists *lists;
	struct jit_news *news, *inherited_news;
	struct jit_budget *budget;
	GArray *dumps; /* struct dump */
	bool knows_all_dumps;
	struct ancestors ancestors;
	struct births births;
	uint64_t start_ns;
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
	jit_map_free(l->inherited);
	jit_source_free(l->lists.own);
	jit_heritage_free(l->lists.heritage);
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
			g_memdup2(&(struct listing){{jit_source_new()}}, sizeof(struct listing));
	return process->own;
}

static void clear_dump(gpointer dump)
{
	g_free((char *)((struct dump *)dump)->wanted.path);
}

/* An inspection opens a mapped file only for the first of the processes that share the mapping, and
 * each of them needs the jitdump. So a reading opens it by itself. */
static GArray *list_dumps(const struct space *space)
{
	GArray *dumps = g_array_new(FALSE, FALSE, sizeof(struct dump));
	g_array_set_clear_func(dumps, clear_dump);
	int64_t wall_offset_ns = (int64_t)(clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC));
	for (guint i = 0; i < space->mappings->len && dumps->len < MAX_DUMPS; i++) {
		const struct mapping *m = space_mapping(space, i);
		if (!m->file || m->file->object || !jit_source_is_dump(m->file->path))
			continue;
		struct dump dump = {
			{m->start, m->end, m->file->inode, g_strdup(m->file->path),
			 m->since_ns ? (int64_t)m->since_ns + wall_offset_ns : INT64_MAX},
			m->since_ns};
		g_array_append_val(dumps, dump);
	}
	return dumps;
}

static bool has_walker(const struct process *p)
{
	const struct runtime_process *walker = process_find_walker(p, WALKER_STEPS);
	return walker && !*walker->file->note && !*walker->note;
}

static bool needs_lists(const struct process *p, const struct listing *l)
{
	return !has_walker(p) || (l && l->has_strays);
}

/* Whether a walker can read the runtime is known once one inspection has read the mappings, and the
 * next has opened their files. */
static bool puts_off(const struct process *p, struct listing *l, const struct space *space)
{
	bool *has_waited = space->complete ? &l->waited_for_walker : &l->waited_for_mappings;
	if (*has_waited || process_find_walker(p, WALKER_STEPS) ||
	    (space->complete && !jit_hint_expects_walker(space)))
		return false;
	*has_waited = true;
	return true;
}

static void *begin_reading(void *budget, struct process *p, const struct space *space)
{
	const struct compiler *unreadable = jit_hint_find_unreadable(space);
	if (!listing_of(p) && !unreadable && !has_generated_code(space))
		return NULL;
	struct listing *l = ensure_listing(p);
	l->hints.unreadable = unreadable;
	if (!needs_lists(p, l) || puts_off(p, l, process_last_space(p)))
		return NULL;
	struct reading reading = {
		.lists = &l->lists,
		.news = jit_map_ask(l->map, budget),
		.inherited_news = jit_map_ask(l->inherited, budget),
		.budget = budget,
		.dumps = list_dumps(space),
		.knows_all_dumps = space->complete,
		.ancestors = p->ancestors,
		.births = p->births,
		.start_ns = p->start_ns,
	};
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

static int open_dump(const struct reading *r, const struct dump *dump,
		     const struct inspected *process, int64_t *ret_offset_ns)
{
	struct file_finder finder = file_finder_start(process->pid, process->tid, &r->ancestors);
	auto_close int root_fd = -1;
	auto_close int fd = file_finder_open(&finder, &dump->wanted, &root_fd);
	*ret_offset_ns = find_clock_offset_ns(&finder);
	file_finder_end(&finder);
	/* The file would be kept open, and descriptors are scarce. */
	return fd >= process->first_scarce_fd ? trouble_note(-EMFILE) : g_steal_fd(&fd);
}

/* A forked process has its forebears' jitdumps mapped too. */
static bool is_own(const struct jit_lineage *lineage, const struct dump *dump)
{
	return !lineage->is_forked ||
	       jit_source_dump_writer(dump->wanted.path) == lineage->identity.inner_pid;
}

/* Takes the jitdump that the process has mapped last, unless it has been tried. */
static void find_own_dump(const struct reading *r, const struct inspected *process)
{
	struct lists *lists = r->lists;
	const struct dump *last = NULL;
	for (guint i = 0; i < r->dumps->len; i++) {
		const struct dump *dump = &g_array_index(r->dumps, struct dump, i);
		if (is_own(&lists->lineage, dump) && (!last || dump->since_ns >= last->since_ns))
			last = dump;
	}
	if (!last ||
	    (last->wanted.inode == lists->dump_inode && last->since_ns == lists->dump_since_ns))
		return;
	int64_t offset_ns;
	int fd = open_dump(r, last, process, &offset_ns);
	if (trouble_is(fd))
		return;
	lists->dump_inode = last->wanted.inode;
	lists->dump_since_ns = last->since_ns;
	if (fd >= 0)
		jit_source_set_dump(lists->own, fd, offset_ns);
}

static void find_own_perf_map(struct lists *lists, const struct inspected *process)
{
	jit_source_find_perf_map(lists->own, process->proc_fd, process->root_fd,
				 process->start_wall_ns);
	if (!lists->heritage || process->root_fd >= 0 || jit_source_found(lists->own))
		return;
	/* It may have replaced inherited code, and begun a list, just before it ended. */
	auto_close int root_fd = jit_lineage_open_root(&lists->lineage, 0);
	jit_source_open_perf_map(lists->own, &lists->lineage.identity, root_fd,
				 process->start_wall_ns);
}

static void find_heritage(const struct reading *r, const struct inspected *process)
{
	struct lists *lists = r->lists;
	auto_free(jit_heritage) h = jit_heritage_new(&lists->lineage, process, r->start_ns);
	for (guint i = 0; i < r->dumps->len; i++) {
		const struct dump *dump = &g_array_index(r->dumps, struct dump, i);
		int64_t offset_ns;
		int fd = is_own(&lists->lineage, dump) ? -1
						       : open_dump(r, dump, process, &offset_ns);
		if (fd >= 0)
			jit_heritage_add_dump(h, jit_source_dump_writer(dump->wanted.path), fd,
					      offset_ns);
	}
	lists->has_sought_heritage = !trouble_peek();
	if (lists->has_sought_heritage && !jit_heritage_is_empty(h))
		lists->heritage = g_steal_pointer(&h);
}

static void run_reading(void *reading, const struct inspected *process)
{
	struct reading *r = reading;
	struct lists *lists = r->lists;
	if (!lists->has_lineage) {
		lists->lineage = jit_lineage_find(process, &r->ancestors, &r->births, r->start_ns);
		lists->has_lineage = !trouble_peek();
	}
	if (lists->has_lineage)
		find_own_dump(r, process);
	find_own_perf_map(lists, process);
	jit_source_read(lists->own, r->news);
	jit_source_spare_descriptor(lists->own, process->first_scarce_fd);

	/* A process that has gone may have had a list of its own, which would come first. */
	if (lists->has_lineage && lists->lineage.is_forked && !lists->lineage.is_gone &&
	    r->knows_all_dumps && !lists->has_sought_heritage)
		find_heritage(r, process);
	if (lists->heritage)
		jit_heritage_read(lists->heritage, process, r->inherited_news);
}

static void finish_reading(void *reading, struct process *p, uint64_t started_ns, bool had_trouble)
{
	g_autofree struct reading *r = reading;
	struct listing *l = listing_of(p);
	if (jit_source_found(l->lists.own)) {
		l->map = l->map ?: jit_map_new(r->budget);
		jit_map_add(l->map, r->news, started_ns);
	}
	if (l->lists.heritage) {
		l->inherited = l->inherited ?: jit_map_new_inherited(r->budget);
		jit_map_add(l->inherited, r->inherited_news, started_ns);
	}
	if (!had_trouble)
		l->read_ns = started_ns;
	jit_news_free(r->news);
	jit_news_free(r->inherited_news);
	g_array_unref(r->dumps);
}

/* Code that the process has listed itself replaces what it has inherited. */
static bool name_frame(struct process *p, struct user_frame *frame, uint64_t time_ns)
{
	const struct listing *l = listing_of(p);
	if (!needs_lists(p, l))
		return true;
	if (!l)
		return false;
	struct jit_map *map = l->map;
	const struct jit_code *code = map ? jit_map_find(map, frame->address, time_ns) : NULL;
	if (!code && l->inherited && !(map && jit_map_lacks(map, frame->address))) {
		map = l->inherited;
		code = jit_map_find(map, frame->address, time_ns);
	}
	if (code) {
		frame->function = &code->function;
		frame->line = code->function.first_line;
	}
	if (l->read_ns < time_ns)
		return false;
	return code || !map || !jit_map_want(map, frame->address);
}

/* A partial map searches its file for the names that it has evicted. Normally only the oldest
 * sample in the backlog would ask for names, but one search should serve them all. So once per
 * reading, this asks to see all of the process's samples in the backlog. */
static bool wants_survey(struct process *p)
{
	struct listing *l = listing_of(p);
	bool searches = l && (l->inherited || (l->map && jit_map_is_partial(l->map)));
	if (!searches || l->surveyed_ns == l->read_ns)
		return false;
	l->surveyed_ns = l->read_ns;
	return true;
}

static void count_strays(struct listing *l, const struct user_stack *stack)
{
	/* A list tells nothing new about code that the walker has merely failed to get past. */
	bool is_stray = false;
	for (uint32_t i = 0; i < stack->n_frames && !stack_end_is_cut(stack->end); i++) {
		const struct user_frame *f = &stack->frames[i];
		is_stray |= !f->function && f->mapping && mapping_is_jit(f->mapping);
	}
	l->n_stray += is_stray;
	l->has_strays |= l->n_stray >= MIN_STRAY_STACKS;
	if (++l->n_judged == STACKS_JUDGED)
		l->n_judged = l->n_stray = 0;
}

static void advise(struct process *p, const struct user_stack *stack, const char *ret[static 2])
{
	struct listing *l = listing_of(p);
	if (has_walker(p))
		count_strays(ensure_listing(p), stack);
	else if (l)
		jit_hints_advise(&l->hints, l->map, l->inherited, process_last_space(p), stack,
				 ret);
}

static void *open_budget(size_t budget_bytes)
{
	struct jit_budget budget = {.max_bytes = budget_bytes, .max_news_bytes = budget_bytes / 3};
	return g_memdup2(&budget, sizeof(budget));
}

static void give_up(void *budget, size_t bytes)
{
	jit_budget_lower(budget, bytes);
}

static uint64_t count_names_missed(const void *budget)
{
	return ((const struct jit_budget *)budget)->n_missed;
}

static const struct runtime_inspector inspector = {
	.begin = begin_reading,
	.run = run_reading,
	.finish = finish_reading,
};

const struct runtime perf_map_runtime = {
	.open = open_budget,
	.close = g_free,
	.give_up = give_up,
	.inspector = &inspector,
	.free_process = free_listing,
	.name_frame = name_frame,
	.wants_survey = wants_survey,
	.advise = advise,
	.count_names_missed = count_names_missed,
};

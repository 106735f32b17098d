#include "runtime/perf_map/jit_heritage.h"

#include "base/clock.h"
#include "runtime/perf_map/jit_search.h"
#include "runtime/perf_map/jit_source.h"
#include "track/files/trouble.h"

/* A file's time may lag behind the write by a tick of the kernel's. */
#define FILE_CLOCK_LAG_NS ((int64_t)(20 * NSEC_PER_MSEC))
/* At most this much machine code is compared on each side of an address. */
#define COMPARED_BYTES (32 << 10)
#define MAX_LISTS (2 * MAX_ANCESTORS)

/* When a list was last written, compared with the fork. */
enum writing {
	WRITTEN_BEFORE,
	WRITTEN_AROUND,
	WRITTEN_AFTER,
};

struct jit_heritage {
	struct jit_lineage lineage;
	uint64_t start_ns;
	/* One for each forebear, and then the jitdumps of forebears that are not known. An entry
	 * may be NULL. */
	struct jit_source *lists[MAX_LISTS];
};

/* One search of all lists. */
struct sifting {
	const struct jit_heritage *heritage;
	struct jit_search *search;
	unsigned list; /* The one that is being read. */
	enum writing written[MAX_LISTS];
};

static int64_t wall_ns(const struct jit_heritage *h, const struct inspected *process, uint64_t ns)
{
	return process->start_wall_ns + (int64_t)(ns - h->start_ns);
}

static struct jit_source *open_perf_map(const struct jit_heritage *h, unsigned list,
					const struct inspected *process)
{
	const struct jit_forebear *f = &h->lineage.forebears[list];
	auto_close int root_fd = f->start_ticks ? jit_lineage_open_root(&h->lineage, list) : -1;
	struct jit_source *s = jit_source_new();
	if (f->identity.inner_pid)
		jit_source_open_perf_map(s, &f->identity, root_fd >= 0 ? root_fd : process->root_fd,
					 wall_ns(h, process, f->born_ns));
	/* The file cannot be opened again later, since its writer may have removed it by then. */
	if (jit_source_spare_descriptor(s, process->first_scarce_fd))
		trouble_note(-EMFILE);
	if (!jit_source_found(s))
		g_clear_pointer(&s, jit_source_free);
	return s;
}

struct jit_heritage *jit_heritage_new(const struct jit_lineage *lineage,
				      const struct inspected *process, uint64_t start_ns)
{
	struct jit_heritage *h = g_new(struct jit_heritage, 1);
	*h = (struct jit_heritage){*lineage, start_ns};
	for (unsigned n = 0; n < lineage->n_forebears; n++)
		h->lists[n] = open_perf_map(h, n, process);
	return h;
}

void jit_heritage_free(struct jit_heritage *h)
{
	for (unsigned n = 0; h && n < MAX_LISTS; n++)
		jit_source_free(h->lists[n]);
	g_free(h);
}

void jit_heritage_add_dump(struct jit_heritage *h, pid_t writer, int fd, int64_t offset_ns)
{
	const struct jit_lineage *l = &h->lineage;
	unsigned n = 0;
	while (n < l->n_forebears && (!writer || l->forebears[n].identity.inner_pid != writer))
		n++;
	while (n >= l->n_forebears && n < MAX_LISTS && h->lists[n])
		n++;
	if (n == MAX_LISTS) {
		close_fd(&fd);
		return;
	}
	h->lists[n] = h->lists[n] ?: jit_source_new();
	jit_source_set_dump(h->lists[n], fd, offset_ns);
}

bool jit_heritage_is_empty(const struct jit_heritage *h)
{
	for (unsigned n = 0; n < MAX_LISTS; n++)
		if (h->lists[n])
			return false;
	return true;
}

/* Returns the writer of a list. Of one that is not known, this says only that it forked no later
 * than the eldest that is. */
static struct jit_forebear writer_of(const struct jit_heritage *h, unsigned list)
{
	const struct jit_lineage *l = &h->lineage;
	if (list < l->n_forebears)
		return l->forebears[list];
	return (struct jit_forebear){
		.forked_until_ns = l->n_forebears ? l->forebears[l->n_forebears - 1].forked_until_ns
						  : h->start_ns};
}

/* Returns whether a record was written by the process itself, or by a forebear nearer than the
 * list's and before that one forked. */
static bool is_from_heir(const struct jit_heritage *h, unsigned list, const struct jit_entry *entry)
{
	const struct jit_lineage *l = &h->lineage;
	for (unsigned n = 0; n < MIN(list, l->n_forebears); n++)
		if (entry->pid == l->forebears[n].identity.inner_pid &&
		    entry->time_ns <= l->forebears[n].forked_from_ns)
			return true;
	return entry->pid == l->identity.inner_pid;
}

static void sift_entry(void *sifting, const struct jit_entry *entry, size_t name_length)
{
	struct sifting *s = sifting;
	const struct jit_heritage *h = s->heritage;
	struct jit_forebear writer = writer_of(h, s->list);
	struct jit_entry e = *entry;
	/* The order of the unknown forebears is unknown too, so their lists count as one. */
	e.list = MIN(s->list, h->lineage.n_forebears);
	if (!e.time_ns) {
		e.must_agree = s->written[s->list] != WRITTEN_BEFORE;
	} else if (!e.pid || !is_from_heir(h, s->list, &e)) {
		if (e.time_ns > writer.forked_until_ns && e.pid)
			return;
		/* A later record without a pid may be anyone's. */
		if (e.time_ns > writer.forked_until_ns)
			e.name = NULL;
		e.must_agree = e.time_ns > writer.forked_from_ns;
	}
	jit_search_take(s->search, &e, name_length);
}

/* Cuts the entry to the code around `address`, and compares that in two processes. Returns 1 if it
 * is the same, 0 if not, and a negative errno if the first process's cannot be read. */
static int compare_code(const struct inspected *process, pid_t other, uint64_t address,
			struct jit_entry *entry)
{
	entry->start = address - MIN(address - entry->start, COMPARED_BYTES);
	entry->end = address + MIN(entry->end - address, COMPARED_BYTES);
	size_t size = entry->end - entry->start;
	g_autofree char *ours = g_malloc(2 * size);
	ssize_t n = foreign_read_memory(process->pid, process->tid, ours, size, entry->start);
	if (n <= 0)
		return n < 0 ? trouble_note((int)n) : -EFAULT;
	ssize_t n_other = foreign_read_memory(other, other, ours + size, n, entry->start);
	entry->end = MAX(entry->start + n, address + 1);
	return trouble_note((int)n_other) == n && memcmp(ours, ours + size, n) == 0;
}

/* Takes the names from those entries without a time that are not surely the process's code. */
static void confirm(const struct sifting *s, const struct inspected *process, struct jit_news *news)
{
	const struct jit_heritage *h = s->heritage;
	bool is_alive[MAX_LISTS] = {0};
	for (unsigned n = 0; n < h->lineage.n_forebears; n++)
		is_alive[n] =
			h->lists[n] && jit_lineage_is_alive(&h->lineage, &h->lineage.forebears[n]);

	for (guint i = 0; i < news->found->len && !trouble_peek(); i++) {
		struct jit_entry *e = &g_array_index(news->found, struct jit_entry, i);
		if (!e->name || e->time_ns)
			continue;
		int same = is_alive[e->list]
				   ? compare_code(process, writer_of(h, e->list).pid,
						  g_array_index(news->wanted, uint64_t, i), e)
				   : -ESRCH;
		if (same == 0 || (same < 0 && s->written[e->list] == WRITTEN_AFTER))
			g_clear_pointer(&e->name, g_free);
	}
	if (trouble_peek())
		g_array_set_size(news->found, 0);
}

static enum writing find_writing(const struct jit_heritage *h, unsigned list,
				 const struct inspected *process)
{
	struct jit_forebear writer = writer_of(h, list);
	int64_t written_ns = jit_source_written_wall_ns(h->lists[list]);
	if (list >= h->lineage.n_forebears ||
	    written_ns > wall_ns(h, process, writer.forked_until_ns))
		return WRITTEN_AFTER;
	return written_ns + FILE_CLOCK_LAG_NS < wall_ns(h, process, writer.forked_from_ns)
		       ? WRITTEN_BEFORE
		       : WRITTEN_AROUND;
}

/* The eldest list comes first, so that a nearer forebear's code replaces what it had inherited. */
static void search(const struct jit_heritage *h, const struct inspected *process,
		   struct jit_news *news)
{
	auto_free(jit_search) search = jit_search_new(news);
	struct sifting s = {h, search};
	bool is_whole = true;
	for (s.list = MAX_LISTS; is_whole && s.list--;) {
		if (!h->lists[s.list])
			continue;
		s.written[s.list] = find_writing(h, s.list, process);
		is_whole = jit_source_read_again(h->lists[s.list], sift_entry, &s);
	}
	if (is_whole) {
		jit_search_finish(search);
		confirm(&s, process, news);
	}
}

/* Adds to `news` what makes a map forget the names that a list's new entries may have changed. */
static void follow(struct jit_source *list, struct jit_news *news)
{
	auto_free(jit_news) added = jit_news_new(news->max_bytes);
	jit_source_read(list, added);
	if (added->was_rewritten || added->skipped)
		jit_news_skip(news);
	for (guint i = 0; i < added->entries->len; i++) {
		const struct jit_entry *e = &g_array_index(added->entries, struct jit_entry, i);
		jit_news_add(news, &(struct jit_entry){e->start, e->end}, 0);
	}
}

/* Moves to the end of a list. Without room for entries, a perf map is not parsed. A jitdump is, and
 * one that is short enough to be searched takes up to two readings. */
static void skip_to_end(struct jit_source *list)
{
	for (int i = 0; i < 2; i++) {
		auto_free(jit_news) ignored = jit_news_new(0);
		jit_source_read(list, ignored);
	}
}

void jit_heritage_read(struct jit_heritage *h, const struct inspected *process,
		       struct jit_news *news)
{
	if (news->has_no_code && !news->wanted->len)
		return;
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (unsigned n = 0; n < MAX_LISTS; n++)
		if (h->lists[n] && news->has_no_code)
			skip_to_end(h->lists[n]);
		else if (h->lists[n])
			follow(h->lists[n], news);
	if (news->wanted->len)
		search(h, process, news);
	news->search_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

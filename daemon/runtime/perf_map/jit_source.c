#include "runtime/perf_map/jit_source.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/os/closer.h"
#include "runtime/perf_map/jit_search.h"
#include "track/files/foreign.h"
#include "track/files/proc.h"
#include "track/files/trouble.h"

#define CHUNK_SIZE (256 << 10)
/* These bound the time for which one process's file can keep a worker. */
#define MAX_BYTES_A_PASS (512 << 20)
#define MAX_CPU_A_PASS_NS (2 * NSEC_PER_SEC)
/* File times come from a coarse clock. */
#define CLOCK_SLACK_NS (50 * NSEC_PER_MSEC)

struct jit_source {
	int map_fd, dump_fd;
	bool has_map; /* A perf map was found, though map_fd may be closed for now. */
	off_t map_done, dump_done;
	/* The last bytes that were read from the perf map. The JVM rewrites the whole file at each
	 * request, and comparing these bytes is the only way to tell that from an append. */
	char map_tail[128];
	struct jitdump_state dump;
	int64_t dump_offset_ns;
	/* Two offsets at which records start, since a jitdump cannot be parsed from anywhere else.
	 * Searches begin at the first. As the file grows the second replaces it, which bounds the
	 * length of a search. */
	off_t dump_marks[2];
};

struct jit_source *jit_source_new(void)
{
	struct jit_source *s = g_new0(struct jit_source, 1);
	s->map_fd = s->dump_fd = -1;
	return s;
}

void jit_source_free(struct jit_source *s)
{
	if (!s)
		return;
	close_later(&s->map_fd);
	close_later(&s->dump_fd);
	g_free(s);
}

bool jit_source_is_dump(const char *path)
{
	const char *name = strrchr(path, '/');
	return name && g_pattern_match_simple("/jit-*.dump", name);
}

pid_t jit_source_dump_writer(const char *path)
{
	return (pid_t)MIN(g_ascii_strtoull(strrchr(path, '/') + strlen("/jit-"), NULL, 10),
			  INT_MAX);
}

void jit_source_set_dump(struct jit_source *s, int fd, int64_t offset_ns)
{
	close_fd(&s->dump_fd);
	s->dump_fd = fd;
	s->dump_offset_ns = offset_ns;
	s->dump_done = s->dump_marks[0] = s->dump_marks[1] = 0;
	s->dump = (struct jitdump_state){0};
}

void jit_source_open_perf_map(struct jit_source *s, const struct proc_identity *writer, int root_fd,
			      int64_t start_wall_ns)
{
	g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", writer->inner_pid);
	/* The file may be owned by root, since a program can drop privileges after creating it. So
	 * symlinks and hard links are refused: either could put the lines of root's private files
	 * into a profile. */
	struct foreign_info info = {0};
	auto_close int fd = foreign_open(root_fd, path, FOREIGN_IN_ROOT | FOREIGN_NOFOLLOW, &info);
	const struct stat st = info.st;
	if (fd < 0 || st.st_nlink > 1 || (st.st_uid != writer->uid && st.st_uid != 0))
		return;
	int64_t written_ns = timespec_ns(st.st_mtim);
	if (written_ns + (int64_t)CLOCK_SLACK_NS < start_wall_ns)
		return;
	close_fd(&s->map_fd);
	s->map_fd = g_steal_fd(&fd);
	s->has_map = true;
}

void jit_source_find_perf_map(struct jit_source *s, int proc_fd, int root_fd, int64_t start_wall_ns)
{
	struct proc_identity identity;
	if (proc_read_identity(proc_fd, &identity) == 0)
		jit_source_open_perf_map(s, &identity, root_fd, start_wall_ns);
}

bool jit_source_spare_descriptor(struct jit_source *s, int first_scarce_fd)
{
	bool is_scarce = s->map_fd >= first_scarce_fd;
	if (is_scarce)
		close_fd(&s->map_fd);
	return is_scarce;
}

bool jit_source_found(const struct jit_source *s)
{
	return s->has_map || s->dump_fd >= 0;
}

static bool read_tail(const struct jit_source *s, char tail[static sizeof(s->map_tail)])
{
	off_t size = MIN(s->map_done, (off_t)sizeof(s->map_tail));
	memset(tail, 0, sizeof(s->map_tail));
	return !size || foreign_read(s->map_fd, tail, size, s->map_done - size) == size;
}

/* One run through a part of a file. */
struct pass {
	int fd;
	struct jitdump_state *dump; /* NULL for a perf map. */
	off_t at, end;
	jit_parse_fn *take;
	void *context;
	int64_t clock_offset_ns;
};

static void take_in_host_time(void *pass, const struct jit_entry *entry, size_t name_length)
{
	const struct pass *p = pass;
	struct jit_entry e = *entry;
	int64_t host_ns = (int64_t)(e.time_ns - (uint64_t)p->clock_offset_ns);
	e.time_ns = e.time_ns ? MAX(host_ns, 0) : 0;
	p->take(p->context, &e, name_length);
}

static size_t parse_chunk(struct pass *p, const char *chunk, size_t size)
{
	if (p->dump)
		return jit_parse_jitdump(p->dump, chunk, size, take_in_host_time, p);
	size_t done = jit_parse_perf_map(chunk, size, p->take, p->context);
	/* Skip a line that fills the whole chunk, or the pass would never get past it. */
	return done == 0 && size == CHUNK_SIZE ? size : done;
}

/* Returns false if the pass ran out of CPU time, or had trouble reading (track/files/trouble.h). */
static bool run_pass(struct pass *p)
{
	g_autofree char *chunk = g_malloc(CHUNK_SIZE);
	uint64_t until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + MAX_CPU_A_PASS_NS;
	while (p->at < p->end) {
		ssize_t size = foreign_read(p->fd, chunk, MIN(CHUNK_SIZE, p->end - p->at), p->at);
		size_t n = size > 0 ? parse_chunk(p, chunk, size) : 0;
		if (n == 0)
			break;
		p->at += (off_t)n;
		if (clock_ns(CLOCK_THREAD_CPUTIME_ID) > until_ns)
			return false;
	}
	return !trouble_peek();
}

static void search(struct pass p, bool is_from_start, struct jit_news *news)
{
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	auto_free(jit_search) s = jit_search_new(news);
	p.take = jit_search_take;
	p.context = s;
	if (run_pass(&p))
		jit_search_finish(s);
	news->searched_end_only = !is_from_start;
	news->search_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

static off_t size_of(int fd)
{
	struct stat st;
	return foreign_stat(fd, &st) == 0 ? st.st_size : 0;
}

static void read_dump(struct jit_source *s, struct jit_news *news)
{
	news->was_rewritten = s->dump_done == 0;
	off_t end = MIN(size_of(s->dump_fd), s->dump_done + MAX_BYTES_A_PASS / 2);
	struct pass p = {s->dump_fd,   &s->dump, s->dump_done,     end,
			 jit_news_add, news,     s->dump_offset_ns};
	run_pass(&p);
	s->dump_done = p.at;

	if (s->dump_done - s->dump_marks[1] >= MAX_BYTES_A_PASS / 2) {
		s->dump_marks[0] = s->dump_marks[1];
		s->dump_marks[1] = s->dump_done;
	}
	off_t from = s->dump_marks[0];
	struct jitdump_state state = {.has_header = from > 0};
	if (news->wanted->len)
		search((struct pass){s->dump_fd, &state, from, s->dump_done}, from == 0, news);
}

/* Returns the start of the line that contains `offset`, or `offset` itself if no line starts
 * shortly before it. */
static off_t line_start(int fd, off_t offset)
{
	char text[4 * JIT_MAX_NAME];
	off_t from = MAX(offset - (off_t)sizeof(text), 0);
	ssize_t size = foreign_read(fd, text, offset - from, from);
	const char *newline = size > 0 ? memrchr(text, '\n', size) : NULL;
	return newline ? from + (newline + 1 - text) : from ? offset : 0;
}

static void read_map(struct jit_source *s, struct jit_news *news)
{
	char tail[sizeof(s->map_tail)];
	bool has_tail = read_tail(s, tail);
	if (trouble_peek())
		return;
	news->was_rewritten =
		s->dump_done > 0 || !has_tail || memcmp(tail, s->map_tail, sizeof(tail)) != 0;
	if (news->was_rewritten)
		s->map_done = s->dump_done = 0;

	struct pass p = {s->map_fd, NULL, s->map_done, size_of(s->map_fd), jit_news_add, news};
	if (p.end - p.at > (off_t)MIN(news->max_bytes, MAX_BYTES_A_PASS)) {
		jit_news_skip(news);
		p.at = line_start(p.fd, p.end);
	}
	run_pass(&p);
	s->map_done = p.at;
	read_tail(s, s->map_tail);

	if (!news->wanted->len)
		return;
	off_t from = line_start(p.fd, MAX(s->map_done - MAX_BYTES_A_PASS, 0));
	search((struct pass){p.fd, NULL, from, s->map_done}, from == 0, news);
}

void jit_source_read(struct jit_source *s, struct jit_news *news)
{
	/* The perf map is preferred. A jitdump also has times, but V8 buffers megabytes of it, and
	 * does not buffer its perf map. */
	if (s->map_fd >= 0)
		read_map(s, news);
	else if (s->dump_fd >= 0 && !s->has_map)
		read_dump(s, news);
}

bool jit_source_read_again(const struct jit_source *s, jit_parse_fn *take, void *context)
{
	struct jitdump_state state = {0};
	struct pass p = {s->map_fd, NULL, 0, s->map_done, take, context};
	if (!s->has_map)
		p = (struct pass){s->dump_fd, &state,           0, s->dump_done, take,
				  context,    s->dump_offset_ns};
	return p.end <= MAX_BYTES_A_PASS && run_pass(&p);
}

int64_t jit_source_written_wall_ns(const struct jit_source *s)
{
	struct stat st;
	return foreign_stat(s->has_map ? s->map_fd : s->dump_fd, &st) == 0 ? timespec_ns(st.st_mtim)
									   : INT64_MAX;
}

#include "kernel/timer/side_band.h"

#include <sys/epoll.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/cursor.h"

#define BUFFER_SIZE (256 << 10)
#define SMALL_BUFFER_SIZE (64 << 10) /* Used on hosts with more than MANY_CPUS CPUs. */
#define MANY_CPUS 32
/* The buffers double with each doubling of memory_limit past its default, up to MAX_BUFFER_SIZE. */
#define USUAL_MEMORY_LIMIT (256 << 20)
#define MAX_BUFFER_SIZE (8 << 20)
/* The kernel drops records once there is no room for the largest, a mapping with a long path. */
#define MAX_RECORD_SIZE (PATH_MAX + 128)

struct buffer {
	int fd;
	struct perf_event_mmap_page *page;
	uint64_t head, tail;
	uint64_t next_ns; /* The time of the record at `tail`, if there is one. */
	bool overflowed;
};

struct side_band {
	struct buffer *buffers;
	size_t n_buffers, buffer_size, mapped_size;
	int epoll_fd;
	side_band_fn *callback;
	void *context;
	uint64_t scanned_ns; /* Every record before this time lies below its buffer's `head`. */
	struct buffer *earliest;
};

static int open_buffer(struct side_band *s, int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.watermark = 1,
		.wakeup_watermark = s->buffer_size / 4,
	};
	auto_close int fd = cpus_open_event(&attr, cpu);
	if (fd < 0)
		return fd == -ENODEV ? 0 : fd;
	struct epoll_event event = {.events = EPOLLIN | EPOLLET};
	if (epoll_ctl(s->epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0)
		return -errno;
	void *page = mmap(NULL, s->mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return -errno;
	s->buffers[s->n_buffers++] = (struct buffer){.fd = g_steal_fd(&fd), .page = page};
	return 0;
}

static int open_with_size(const struct cpus *cpus, size_t buffer_size, side_band_fn *callback,
			  void *context, struct side_band **ret)
{
	auto_free(side_band) s = g_new(struct side_band, 1);
	*s = (struct side_band){
		.buffers = g_new(struct buffer, cpus->online->len),
		.buffer_size = buffer_size,
		.epoll_fd = epoll_create1(EPOLL_CLOEXEC),
		.callback = callback,
		.context = context,
	};
	if (s->epoll_fd < 0)
		return -errno;
	s->mapped_size = s->buffer_size + getpagesize();
	for (guint i = 0; i < cpus->online->len; i++) {
		int r = open_buffer(s, g_array_index(cpus->online, int, i));
		if (r < 0)
			return r;
	}
	*ret = g_steal_pointer(&s);
	return 0;
}

size_t side_band_buffer_bytes(unsigned n_cpus, uint64_t memory_limit_bytes)
{
	size_t size = n_cpus > MANY_CPUS ? SMALL_BUFFER_SIZE : BUFFER_SIZE;
	for (uint64_t n = memory_limit_bytes / USUAL_MEMORY_LIMIT; n > 1; n /= 2)
		size = MIN(2 * size, MAX_BUFFER_SIZE);
	return size;
}

int side_band_open(const struct cpus *cpus, uint64_t memory_limit_bytes, side_band_fn *callback,
		   void *context, struct side_band **ret)
{
	size_t least = side_band_buffer_bytes(cpus->online->len, 0);
	size_t size = side_band_buffer_bytes(cpus->online->len, memory_limit_bytes);
	/* Without CAP_IPC_LOCK, the buffers count against the limit on locked memory. */
	for (;; size /= 2) {
		int r = open_with_size(cpus, size, callback, context, ret);
		if (r != -EPERM || size == least)
			return r;
	}
}

void side_band_free(struct side_band *s)
{
	if (!s)
		return;
	for (size_t i = 0; i < s->n_buffers; i++) {
		munmap(s->buffers[i].page, s->mapped_size);
		close(s->buffers[i].fd);
	}
	close_fd(&s->epoll_fd);
	g_free(s->buffers);
	g_free(s);
}

int side_band_fd(const struct side_band *s)
{
	return s->epoll_fd;
}

static void copy_out(const struct side_band *s, const struct buffer *b, uint64_t position, void *to,
		     size_t size)
{
	const char *data = (const char *)b->page + b->page->data_offset;
	size_t offset = position % s->buffer_size, first = MIN(size, s->buffer_size - offset);
	memcpy(to, data + offset, first);
	memcpy((char *)to + first, data, size - first);
}

/* Reads the time of the buffer's next record, which is in the record's last 8 bytes. */
static void peek(const struct side_band *s, struct buffer *b)
{
	struct perf_event_header header;
	if (b->tail == b->head)
		return;
	copy_out(s, b, b->tail, &header, sizeof(header));
	copy_out(s, b, b->tail + header.size - sizeof(b->next_ns), &b->next_ns, sizeof(b->next_ns));
}

static void find_earliest(struct side_band *s)
{
	s->earliest = NULL;
	for (struct buffer *b = s->buffers; b < s->buffers + s->n_buffers; b++)
		if (b->tail != b->head && (!s->earliest || b->next_ns < s->earliest->next_ns))
			s->earliest = b;
}

static void scan(struct side_band *s)
{
	s->scanned_ns = clock_ns(CLOCK_MONOTONIC);
	for (struct buffer *b = s->buffers; b < s->buffers + s->n_buffers; b++) {
		b->head = __atomic_load_n(&b->page->data_head, __ATOMIC_ACQUIRE);
		b->overflowed |= b->head - b->tail > s->buffer_size - MAX_RECORD_SIZE;
		peek(s, b);
	}
	find_earliest(s);
}

/* Returns whether the record is of interest. */
static bool decode(const struct perf_event_header *header, struct cursor *c, struct side_event *e)
{
	if (header->type == PERF_RECORD_LOST) {
		e->type = SIDE_LOST;
		cursor_u64(c);
		e->n_lost = cursor_u64(c);
		return true;
	}
	e->pid = (pid_t)cursor_u32(c);
	switch (header->type) {
	case PERF_RECORD_MMAP2:
		e->type = SIDE_MAP;
		cursor_u32(c); /* The thread. */
		e->start = cursor_u64(c);
		e->end = e->start + cursor_u64(c);
		e->offset = cursor_u64(c);
		cursor_u64(c); /* The device, which on btrfs and overlayfs is not stat()'s. */
		e->inode = cursor_u64(c);
		cursor_bytes(c, 16); /* The inode's generation, the protection and the flags. */
		e->path = cursor_string(c);
		return true;
	case PERF_RECORD_COMM:
		e->type = SIDE_EXEC;
		return header->misc & PERF_RECORD_MISC_COMM_EXEC;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		e->type = header->type == PERF_RECORD_FORK ? SIDE_FORK : SIDE_EXIT;
		e->parent_pid = (pid_t)cursor_u32(c);
		return (pid_t)cursor_u32(c) == e->pid;
	default:
		return false;
	}
}

static void deliver_earliest(struct side_band *s)
{
	struct buffer *b = s->earliest;
	struct perf_event_header header;
	char body[MAX_RECORD_SIZE];
	copy_out(s, b, b->tail, &header, sizeof(header));
	size_t size = MIN(header.size - sizeof(header), sizeof(body));
	copy_out(s, b, b->tail + sizeof(header), body, size);

	struct side_event event = {.time_ns = b->next_ns};
	b->tail += header.size;
	__atomic_store_n(&b->page->data_tail, b->tail, __ATOMIC_RELEASE);
	peek(s, b);
	find_earliest(s);

	struct cursor c = cursor_make(body, size);
	/* Tasks outside our pid namespace have the pid 0. */
	if (decode(&header, &c, &event) && !cursor_failed(&c) &&
	    (event.pid > 0 || event.type == SIDE_LOST))
		s->callback(s->context, &event);

	/* The kernel reports a loss only with the CPU's next record, which may come much later. So
	 * a buffer that was seen full is reported as soon as it has been read. */
	if (b->overflowed && b->tail == b->head) {
		b->overflowed = false;
		s->callback(s->context,
			    &(struct side_event){.type = SIDE_LOST, .time_ns = event.time_ns});
	}
}

void side_band_advance(struct side_band *s, uint64_t time_ns)
{
	if (time_ns > s->scanned_ns)
		scan(s);
	while (s->earliest && s->earliest->next_ns < time_ns)
		deliver_earliest(s);
}

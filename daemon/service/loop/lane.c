/* Jobs go to the threads through the queue `waiting` and come back through `finished`. An eventfd
 * wakes the event loop, which calls their done().
 *
 * A job can block for long, for example on a mount that does not answer. In a pool of a fixed size,
 * a few such jobs would hold up all the others. So each thread publishes a pulse, the time at which
 * it last made progress, and while jobs are queued the event loop checks the pulses. It starts
 * extra threads for those that are held up, up to MAX_THREADS in all, and dismisses the surplus
 * afterwards. A lane of one thread never grows, so its jobs stay in order.
 *
 * A thread is dismissed by queueing the marker `stop`. Whichever thread takes the marker reports
 * its `farewell` as if that were a finished job, and the event loop then joins the thread. */
#include "service/loop/lane.h"

#include <glib.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "service/loop/alarm.h"
#include "track/files/stall.h"
#include "track/files/trouble.h"

/* A thread that has made no progress on its job for this long counts as held up. */
#define HELD_UP_NS (500 * NSEC_PER_MSEC)
#define LOOK_GAP_NS (250 * NSEC_PER_MSEC)
/* The limit for one lane, including the threads that are held up. */
#define MAX_THREADS 64

struct worker {
	struct lane *lane;
	GThread *thread;
	/* When the thread last made progress. Accessed atomically; NULL between jobs. */
	const uint64_t *pulse_ns;
	struct lane_job farewell;
};

struct lane {
	const char *name;
	unsigned max_threads, n_jobs;
	/* A thread never exits during a job, because a helper program dies with the thread that
	 * started it. */
	GPtrArray *workers;
	unsigned n_leaving;
	GAsyncQueue *waiting, *finished;
	int wake_fd;
	sd_event_source *source;
	struct alarm look;
	bool is_looking;
};

static struct lane_job stop;

static void report(struct lane *l, struct lane_job *job)
{
	g_async_queue_push(l->finished, job);
	eventfd_write(l->wake_fd, 1);
}

static gpointer work(gpointer worker)
{
	struct worker *w = worker;
	struct lane *l = w->lane;
	for (struct lane_job *job; (job = g_async_queue_pop(l->waiting)) != &stop;) {
		gboolean reports = job->done != NULL;
		trouble_take();
		stall_beat();
		__atomic_store_n(&w->pulse_ns, stall_pulse_ns(), __ATOMIC_RELEASE);
		job->run(job);
		__atomic_store_n(&w->pulse_ns, NULL, __ATOMIC_RELEASE);
		if (reports)
			report(l, job);
	}
	report(l, &w->farewell);
	return NULL;
}

static void complete(struct lane *l, struct lane_job *job)
{
	if (job->done) {
		l->n_jobs--;
		job->done(job);
		return;
	}
	struct worker *w = G_STRUCT_MEMBER_P(job, -G_STRUCT_OFFSET(struct worker, farewell));
	g_thread_join(w->thread);
	g_ptr_array_remove_fast(l->workers, w);
	l->n_leaving--;
}

static unsigned n_staying(const struct lane *l)
{
	return l->workers->len - l->n_leaving;
}

static void add_worker(struct lane *l)
{
	struct worker *w = g_new0(struct worker, 1);
	w->lane = l;
	w->thread = g_thread_new(l->name, work, w);
	g_ptr_array_add(l->workers, w);
}

static void dismiss_worker(struct lane *l)
{
	l->n_leaving++;
	g_async_queue_push(l->waiting, &stop);
}

static unsigned count_held_up(const struct lane *l)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	unsigned n = 0;
	for (guint i = 0; i < l->workers->len; i++) {
		const struct worker *w = l->workers->pdata[i];
		const uint64_t *pulse_ns = __atomic_load_n(&w->pulse_ns, __ATOMIC_ACQUIRE);
		n += pulse_ns && __atomic_load_n(pulse_ns, __ATOMIC_RELAXED) + HELD_UP_NS < now_ns;
	}
	return n;
}

/* Schedules the next check of the pulses, but only while jobs are waiting for a thread or the lane
 * has surplus threads. */
static void keep_looking(struct lane *l)
{
	if (l->is_looking || l->max_threads == 1 || MAX(l->n_jobs, n_staying(l)) <= l->max_threads)
		return;
	l->is_looking = true;
	alarm_set_in(&l->look, LOOK_GAP_NS);
}

/* Adjusts the number of threads. Each thread that is held up is replaced by two, since the jobs
 * queued behind it are probably for the same mount. */
static void on_look(void *lane)
{
	struct lane *l = lane;
	unsigned n_allowed = l->max_threads + 2 * count_held_up(l);
	while (n_staying(l) < MIN(l->n_jobs, n_allowed) && l->workers->len < MAX_THREADS)
		add_worker(l);
	while (n_staying(l) > n_allowed)
		dismiss_worker(l);
	l->is_looking = false;
	keep_looking(l);
}

static int on_wake(sd_event_source *source, int fd, uint32_t events, void *lane)
{
	struct lane *l = lane;
	eventfd_t n_finished = 0;
	eventfd_read(fd, &n_finished);
	/* Complete only as many jobs as were signalled. Otherwise jobs whose done() queues another
	 * job could keep the event loop here. */
	for (struct lane_job *job; n_finished-- && (job = g_async_queue_try_pop(l->finished));)
		complete(l, job);
	return 0;
}

struct lane *lane_new(sd_event *event, const char *name, unsigned max_threads)
{
	struct lane *l = g_new(struct lane, 1);
	*l = (struct lane){
		.name = name,
		.max_threads = max_threads,
		.workers = g_ptr_array_new_with_free_func(g_free),
		.waiting = g_async_queue_new(),
		.finished = g_async_queue_new(),
		.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.look = {event, on_look, l},
	};
	int r = sd_event_add_io(event, &l->source, l->wake_fd, EPOLLIN, on_wake, l);
	if (r < 0)
		g_error("Cannot wait for threads: %s", g_strerror(-r));
	return l;
}

void lane_free(struct lane *l)
{
	if (!l)
		return;
	lane_finish(l);
	while (n_staying(l))
		dismiss_worker(l);
	while (l->workers->len)
		complete(l, g_async_queue_pop(l->finished));
	alarm_clear(&l->look);
	sd_event_source_disable_unref(l->source);
	close(l->wake_fd);
	g_async_queue_unref(l->waiting);
	g_async_queue_unref(l->finished);
	g_ptr_array_unref(l->workers);
	g_free(l);
}

void lane_free_or_leave(struct lane *l)
{
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + 2 * STALL_DEADLINE_NS;
	while (l->n_jobs && clock_ns(CLOCK_MONOTONIC) < end_ns) {
		poll(&(struct pollfd){l->wake_fd, POLLIN}, 1, LOOK_GAP_NS / NSEC_PER_MSEC);
		on_wake(l->source, l->wake_fd, EPOLLIN, l);
	}
	if (!l->n_jobs) {
		lane_free(l);
		return;
	}
	alarm_clear(&l->look);
	l->source = sd_event_source_disable_unref(l->source);
}

void lane_push(struct lane *l, struct lane_job *job)
{
	l->n_jobs += job->done != NULL;
	if (n_staying(l) < CLAMP(l->n_jobs, 1, l->max_threads))
		add_worker(l);
	g_async_queue_push(l->waiting, job);
	keep_looking(l);
}

unsigned lane_n_jobs(const struct lane *l)
{
	return l->n_jobs;
}

void lane_finish(struct lane *l)
{
	while (l->n_jobs)
		complete(l, g_async_queue_pop(l->finished));
}

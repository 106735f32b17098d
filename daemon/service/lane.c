#include "service/lane.h"

#include <glib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct lane {
	const char *name;
	unsigned max_threads, n_jobs;
	/* They live as long as the lane: a helper program dies with the thread that started it. */
	GPtrArray *threads;
	GAsyncQueue *waiting, *finished;
	int wake_fd;
	sd_event_source *source;
};

static struct lane_job stop;

static gpointer work(gpointer lane)
{
	struct lane *l = lane;
	for (struct lane_job *job; (job = g_async_queue_pop(l->waiting)) != &stop;) {
		gboolean reports = job->done != NULL;
		job->run(job);
		if (reports) {
			g_async_queue_push(l->finished, job);
			eventfd_write(l->wake_fd, 1);
		}
	}
	return NULL;
}

static void complete(struct lane *l, struct lane_job *job)
{
	l->n_jobs--;
	job->done(job);
}

static int on_wake(sd_event_source *source, int fd, uint32_t events, void *lane)
{
	struct lane *l = lane;
	eventfd_t n_finished = 0;
	eventfd_read(fd, &n_finished);
	/* No more than that, or jobs that beget jobs could keep the event loop here. */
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
		.threads = g_ptr_array_new(),
		.waiting = g_async_queue_new(),
		.finished = g_async_queue_new(),
		.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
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
	for (guint i = 0; i < l->threads->len; i++)
		g_async_queue_push(l->waiting, &stop);
	for (guint i = 0; i < l->threads->len; i++)
		g_thread_join(l->threads->pdata[i]);
	sd_event_source_disable_unref(l->source);
	close(l->wake_fd);
	g_async_queue_unref(l->waiting);
	g_async_queue_unref(l->finished);
	g_ptr_array_unref(l->threads);
	g_free(l);
}

void lane_push(struct lane *l, struct lane_job *job)
{
	l->n_jobs += job->done != NULL;
	if (l->threads->len < CLAMP(l->n_jobs, 1, l->max_threads))
		g_ptr_array_add(l->threads, g_thread_new(l->name, work, l));
	g_async_queue_push(l->waiting, job);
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

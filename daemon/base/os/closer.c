#include "base/os/closer.h"

#include <glib.h>
#include <unistd.h>

#define MAX_THREADS 64

static GMutex lock;
/* Holds each descriptor plus one, since NULL cannot be queued. */
static GAsyncQueue *queue;
static unsigned n_threads, n_idle;

static gpointer work(gpointer unused);

/* Starts a thread if none is idle, up to MAX_THREADS. The caller holds the lock. */
static void keep_one_idle(void)
{
	if (n_idle || n_threads == MAX_THREADS)
		return;
	GThread *thread = g_thread_try_new("closer", work, NULL, NULL);
	if (!thread)
		return;
	g_thread_unref(thread);
	n_threads++;
	n_idle++;
}

static gpointer work(gpointer unused)
{
	for (;;) {
		int fd = GPOINTER_TO_INT(g_async_queue_pop(queue)) - 1;
		/* This close() may never return, so make sure that another thread is ready for the
		 * next descriptor. */
		g_mutex_lock(&lock);
		n_idle--;
		keep_one_idle();
		g_mutex_unlock(&lock);

		close(fd);

		g_mutex_lock(&lock);
		n_idle++;
		g_mutex_unlock(&lock);
	}
	return NULL;
}

void close_later(int *fd)
{
	if (*fd >= 0) {
		g_mutex_lock(&lock);
		if (!queue)
			queue = g_async_queue_new();
		keep_one_idle();
		g_mutex_unlock(&lock);
		g_async_queue_push(queue, GINT_TO_POINTER(*fd + 1));
	}
	*fd = -1;
}

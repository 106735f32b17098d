/* Descriptors come in bursts, and waking a thread costs more than a close(). So while any are
 * queued, just one thread is "summoned". It waits a moment for the rest of the burst, and then
 * closes them all. Since any close() may never return, it first summons a thread to take over what
 * is left. */
#include "base/os/closer.h"

#include <glib.h>
#include <stdbool.h>
#include <unistd.h>

#define MAX_THREADS 64
#define GATHER_US 10000

static GMutex lock;
static GQueue queue;
static GAsyncQueue *summonses; /* Idle threads wait on this. Its items mean nothing. */
static bool is_summoned;
static unsigned n_threads, n_idle;

static gpointer work(gpointer unused);

/* The caller holds the lock. */
static void summon(void)
{
	if (is_summoned || g_queue_is_empty(&queue))
		return;
	if (!summonses)
		summonses = g_async_queue_new();
	GThread *thread = n_idle || n_threads == MAX_THREADS
				  ? NULL
				  : g_thread_try_new("closer", work, NULL, NULL);
	if (thread) {
		g_thread_unref(thread);
		n_threads++;
		n_idle++;
	}
	is_summoned = n_idle > 0;
	if (is_summoned)
		g_async_queue_push(summonses, &queue);
}

static gpointer work(gpointer unused)
{
	for (;;) {
		g_async_queue_pop(summonses);
		g_usleep(GATHER_US);
		g_mutex_lock(&lock);
		is_summoned = false;
		n_idle--;
		while (!g_queue_is_empty(&queue)) {
			int fd = GPOINTER_TO_INT(g_queue_pop_head(&queue));
			summon();
			g_mutex_unlock(&lock);
			close(fd);
			g_mutex_lock(&lock);
		}
		n_idle++;
		g_mutex_unlock(&lock);
	}
	return NULL;
}

void close_later(int *fd)
{
	if (*fd >= 0) {
		g_mutex_lock(&lock);
		g_queue_push_tail(&queue, GINT_TO_POINTER(*fd));
		summon();
		g_mutex_unlock(&lock);
	}
	*fd = -1;
}

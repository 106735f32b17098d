#include "query/explain/wakers.h"

/* A waker is shown only if the samples with a waker number at least this fraction of those
 * without. */
#define MIN_WAKER_SHARE 0.1
/* While the host is over max_wakeups, wake-ups are traced in one slot out of ten. So this many
 * waits end with an unknown waker for each wait whose end is traced. */
#define UNSEEN_PER_SEEN 9.0

struct key {
	uint32_t path, tid;
};

struct choice {
	uint32_t n_wakers, waker_wait;
	double score;
};

/* Chooses the main waker of each path. times_ns[i] is the weight of the profile's wait i. Returns
 * an array with one choice for each path, which the caller g_free()s.
 *
 * Choosing the thread that ended the most waiting time would often miss a lock's holder. The holder
 * wakes only the first thread in the queue, and each waiter then wakes the next. So the score of a
 * waker that did not itself wait on the path is multiplied by the number of threads that did. The
 * waiters are interned first, which makes an index of n_waiters or more mean such a waker. */
static struct choice *choose(const struct wait_paths *w, const double times_ns[])
{
	const struct profile *p = w->profile;
	struct intern threads = INTERN_INIT(struct key);
	for (guint i = 0; i < p->waits->len; i++) {
		uint32_t tid = profile_thread(p, profile_wait(p, i)->thread)->tid;
		if (times_ns[i] > 0)
			intern_add(&threads, &(struct key){w->path_of_wait[i], tid});
	}
	uint32_t n_waiters = threads.n_items;

	g_autofree double *sums_ns = g_new0(double, n_waiters + p->waits->len);
	struct choice *choices = g_new(struct choice, w->n_paths);
	for (uint32_t i = 0; i < w->n_paths; i++)
		choices[i] = (struct choice){.waker_wait = PROFILE_NONE};
	for (guint i = 0; i < p->waits->len; i++) {
		struct key key = {w->path_of_wait[i], profile_wait(p, i)->waker_tid};
		if (!key.tid || times_ns[i] <= 0)
			continue;
		struct choice *best = &choices[key.path];
		uint32_t waker = intern_add(&threads, &key);
		best->n_wakers += sums_ns[waker] <= 0;
		sums_ns[waker] += times_ns[i];
		double score =
			sums_ns[waker] * (waker >= n_waiters ? w->paths[key.path].n_threads : 1);
		if (score >= best->score) {
			best->score = score;
			best->waker_wait = i;
		}
	}
	intern_clear(&threads);
	return choices;
}

/* Returns true if too few of a path's samples have a waker for one to be shown. A thread that
 * interrupted one sleep out of a thousand must not be reported as ending them all.
 *
 * `n_named` samples have a waker, and `n_unknown` ended while wake-ups were not traced. Each of the
 * `n_nameless` either was not ended by a thread, or is the start of a wait that continued into the
 * next slot. Some of these are the starts of the waits with an unknown waker. They are discounted,
 * so that they do not outvote the few waits whose end was traced. */
static bool is_rare(double n_named, double n_nameless, double n_unknown)
{
	double n_against =
		MAX(n_nameless - n_unknown, MIN(n_nameless, n_unknown / UNSEEN_PER_SEEN));
	return n_named < MIN_WAKER_SHARE * n_against;
}

void wakers_name(struct wait_paths *w)
{
	const struct profile *p = w->profile;
	g_autofree double *times_ns = g_new(double, p->waits->len);
	g_autofree double *n_named = g_new0(double, w->n_paths);
	g_autofree double *n_nameless = g_new0(double, w->n_paths);
	for (guint i = 0; i < p->waits->len; i++) {
		const struct wait *wait = profile_wait(p, i);
		uint32_t path = w->path_of_wait[i];
		times_ns[i] = (double)wait->time_ns;
		if (wait->is_waker_unknown)
			w->paths[path].n_wakers_unknown += wait->n_samples;
		else if (wait->waker_tid)
			n_named[path] += (double)wait->n_samples;
		else
			n_nameless[path] += (double)(wait->n_samples - wait->n_unbroken);
	}
	g_autofree struct choice *choices = choose(w, times_ns);
	for (uint32_t i = 0; i < w->n_paths; i++) {
		if (!is_rare(n_named[i], n_nameless[i], (double)w->paths[i].n_wakers_unknown)) {
			w->paths[i].waker_wait = choices[i].waker_wait;
			w->paths[i].n_wakers = choices[i].n_wakers;
		}
	}
}

/* Adds the time that `path` waited in the slots from `first` up to `end` to `times_ns`, crediting
 * it to the waits that record how it ended. Returns all of that time, whether or not the waits
 * ended.
 *
 * A long wait is recorded as one piece in each slot. Only the last piece names the waker, and it
 * may lie in the slot after the range, so that slot is read too. Each piece that records an ending
 * takes over the time of the same thread's earlier pieces. */
static double add_times_by_ending(const struct wait_paths *w, uint32_t path, size_t first,
				  size_t end, double times_ns[])
{
	const struct profile *p = w->profile;
	double all_ns = 0;
	g_autofree double *open_ns = g_new0(double, p->threads->len);
	size_t end_hit = profile_first_wait_hit(p, end);
	size_t end_of_next = profile_first_wait_hit(p, end + 1);
	for (size_t h = profile_first_wait_hit(p, first); h < end_of_next; h++) {
		const struct wait_hit *hit = profile_wait_hit(p, h);
		const struct wait *wait = profile_wait(p, hit->wait);
		if (w->path_of_wait[hit->wait] != path)
			continue;
		double piece_ns = h < end_hit ? hit->weight_ns : 0;
		all_ns += piece_ns;
		open_ns[wait->thread] += piece_ns;
		if (wait->waker_tid || wait->is_waker_unknown) {
			times_ns[hit->wait] += open_ns[wait->thread];
			open_ns[wait->thread] = 0;
		}
	}
	return all_ns;
}

struct ending wakers_of_slots(const struct wait_paths *w, const struct wait_path *path,
			      size_t first, size_t end)
{
	const struct profile *p = w->profile;
	uint32_t index = path - w->paths;
	g_autofree double *times_ns = g_new0(double, p->waits->len);
	double stall_ns = add_times_by_ending(w, index, first, end, times_ns);
	double named_ns = 0, unknown_ns = 0;
	for (guint i = 0; i < p->waits->len; i++) {
		named_ns += profile_wait(p, i)->waker_tid ? times_ns[i] : 0;
		unknown_ns += profile_wait(p, i)->is_waker_unknown ? times_ns[i] : 0;
	}

	/* Even over max_wakeups, some of a stall's waits should have a known waker. If those waits
	 * hold far less time than that, they are unrelated to the stall. */
	if (path->waker_wait == PROFILE_NONE || 2 * UNSEEN_PER_SEEN * named_ns < stall_ns)
		return (struct ending){PROFILE_NONE, unknown_ns > 0};
	g_autofree struct choice *choices = choose(w, times_ns);
	return (struct ending){choices[index].waker_wait, unknown_ns > 0};
}

/* A lane is a queue of blocking jobs, with the threads that run them. Each kind of work has its own
 * lane, so that a stalled disk does not delay unwind tables and a huge binary does not delay slots.
 * Only the event loop's thread may call these functions. */
#pragma once

#include <stdbool.h>
#include <systemd/sd-event.h>

/* Embed this as the first member of the job's own struct. run() is called on a thread of the
 * lane. */
struct lane_job {
	void (*run)(struct lane_job *job);
	/* Called on the event loop's thread after run(). If it is NULL, run() must free the job,
	 * and the event loop is not woken. */
	void (*done)(struct lane_job *job);
};

struct lane;

/* Threads start when they are first needed. With one thread, jobs run in order. With more, a thread
 * that is held up (track/files/stall.h) does not count towards `max_threads`, so that the other
 * jobs still run. */
struct lane *lane_new(sd_event *event, const char *name, unsigned max_threads);
/* Waits for all jobs to finish, and frees the lane. */
void lane_free(struct lane *l);
/* Like lane_free(), but waits only a few seconds. If jobs remain, the lane and its jobs are leaked
 * until the process exits, so run() must use only what the job itself keeps alive. */
void lane_free_or_leave(struct lane *l);

void lane_push(struct lane *l, struct lane_job *job);
/* Returns the number of unfinished jobs. Jobs without a done() are not counted. */
unsigned lane_n_jobs(const struct lane *l);
/* Blocks until lane_n_jobs() is 0, calling done() for each job that finishes. */
void lane_finish(struct lane *l);

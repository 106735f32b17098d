/* Threads for work that blocks. Each kind of work has a lane of its own, so that a stalled disk
 * holds up no unwind table and a huge binary no slot. Only the event loop's thread calls these. */
#pragma once

#include <stdbool.h>
#include <systemd/sd-event.h>

/* The first member of a job's own struct. */
struct lane_job {
	void (*run)(struct lane_job *job);
	/* Back on the event loop. If it is NULL, run() frees the job and nobody is woken. */
	void (*done)(struct lane_job *job);
};

struct lane;

/* Threads start when they are first needed. With one thread, jobs run in order. With more, one
 * that is held up (track/files/stall.h) does not count, so that the other jobs still get theirs. */
struct lane *lane_new(sd_event *event, const char *name, unsigned max_threads);
/* Finishes the jobs first. */
void lane_free(struct lane *l);
/* The same, if they finish within a few seconds. If not, the lane and its jobs are left for the end
 * of the process to clear away, so run() must use only what the job itself keeps alive. */
void lane_free_or_leave(struct lane *l);

void lane_push(struct lane *l, struct lane_job *job);
/* Of those with a done(). */
unsigned lane_n_jobs(const struct lane *l);
/* Blocks until there are none of those. */
void lane_finish(struct lane *l);

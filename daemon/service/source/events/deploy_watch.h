/* Notices deploys, and adds them to the slots as events.
 *
 * BPF reports each exec in a target, and nearly all are dismissed at once: a child of the service's
 * program, or the same file again. For the rest, the service gets a *look* a moment later. A BPF
 * iterator lists the processes that it has then, a worker thread reads the executables that are
 * new, and deploy_rules.h decides. Meanwhile the slot of the exec is held, so that a deploy has the
 * time at which its version started. A service that starts nothing costs nothing. */
#pragma once

#include "service/sample/reader.h"

struct deploy_watch;

struct deploy_watch *deploy_watch_new(const struct daemon_parts *parts, struct program *program,
				      struct reader *reader, struct intake *const *intakes);
void deploy_watch_free(struct deploy_watch *w);

/* Has the services of each target that has begun or resumed recording looked at. */
void deploy_watch_follow_targets(struct deploy_watch *w);
/* Does the same once the present handler has returned, by when a new target has its selection. */
void deploy_watch_expect_target(struct deploy_watch *w);
/* These take the exit of an instance that the target covers, and the start of such a container. */
void deploy_watch_note_exit(struct deploy_watch *w, const struct intake *in,
			    const struct instance *instance);
void deploy_watch_note_container(struct deploy_watch *w, struct intake *in,
				 struct instance *container, uint64_t time_ns);

/* Decides whether a service has been deployed, from what is remembered of it and from the processes
 * that it has a moment after it started a program. It does no I/O and reads no clock.
 *
 * Comparing each new executable with the one before would fail in two ways. A service that runs
 * several programs would seem to be deployed all the time, so a service has one program, known by
 * its name, and others are ignored unless they take its place. And old and new replicas that run
 * side by side would flap, so a version that has been running all along is no deploy. */
#pragma once

#include <glib.h>

#include "base/clock.h"
#include "service/source/events/version.h"

/* How long after an exec the service is looked at. By then a wrapper has started the program, a
 * daemon has forked, and a command such as `nginx -s reload` is over. */
#define DEPLOY_SETTLE_NS (400 * NSEC_PER_MSEC)
/* A program of another name must run this long to take the place of the service's own. */
#define DEPLOY_REPLACING_NS (2 * NSEC_PER_SEC)
#define DEPLOY_REPLICAS 8

/* What is remembered of one service of one target. Initialize it with zeros. */
struct deploy_state {
	struct version current, previous;
	/* The current program has not run long enough to be surely the service's own. */
	bool is_tentative;
	bool runs_builds; /* Its wrapper has been seen to run ever new builds among other programs.
			   */
	char prelude[PROGRAM_NAME_SIZE]; /* The family of a program that precedes the service's. */

	/* The rest is not kept when profd ends. */
	uint64_t run_ns;     /* That of the current program's latest runner. */
	bool has_run_others; /* In that run, the wrapper has started other programs since. */
	/* Hashes of the labels of containers that have run each version. */
	uint32_t replicas[DEPLOY_REPLICAS], previous_replicas[DEPLOY_REPLICAS];
	uint64_t missing_since_ns; /* When only the previous version was first found, or 0. */
};

enum deploy_interest {
	DEPLOY_IGNORE,
	DEPLOY_LEARN, /* Look at the service soon. */
	DEPLOY_MAYBE, /* Likewise, and keep the slot open, since this may be a deploy. */
};

/* Takes a runner that has just called exec, or a container that has just started. */
enum deploy_interest deploy_rules_note_start(struct deploy_state *s, const struct runner *started);

enum look_reason {
	LOOK_AT_START,
	LOOK_AT_FIRST,   /* The recording has begun. */
	LOOK_AT_ROLLOUT, /* Containers of two versions were running. */
};

struct deploy_look {
	enum look_reason reason;
	const struct runner *started; /* For LOOK_AT_START. It may have exited. */
	const struct runner *runners; /* All that the service has now. */
	size_t n_runners;
	/* The service is all of a target, whose selector may have changed since it was last
	 * seen. */
	bool is_whole_target;
	bool is_unit_changing; /* systemd is starting or stopping it, or it is a one-shot job. */
	uint64_t now_ns;
};

struct deploy_verdict {
	const struct runner *deployed; /* The first runner of the new version, or NULL. */
	uint64_t time_ns;              /* When that version started. */
	bool has_changed_state;        /* What is kept on disk has changed. */
	bool is_undecided;             /* This may yet turn out to be a deploy. */
	bool wants_another_look;       /* For the same reason, or for a rollout if `is_mixed`. */
	bool is_mixed;
};

struct deploy_verdict deploy_rules_look(struct deploy_state *s, const struct deploy_look *look);

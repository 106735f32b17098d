/* Parses and checks the parameters of a Query. The request borrows its strings from the JSON of the
 * RPC. */
#pragma once

#include <stdbool.h>

#include "proto/measure.h"
#include "query/reply/reply.h"
#include "runtime/language.h"

enum range_kind {
	RANGE_ALL,
	RANGE_NEWEST,
	RANGE_SLOTS,
	RANGE_TIME,
	RANGE_AFTER, /* The slots that were added since an earlier answer. There may be none. */
};

/* What --at makes of a range. */
enum moment_kind {
	MOMENT_NONE,
	MOMENT_INSTANT, /* Only the first slot of each source is taken. */
	MOMENT_PERIOD,
};

#define RANGE_OPEN_END UINT64_MAX

struct range {
	bool is_baseline;
	bool is_derived; /* It is the time of another target's slots, and not what was asked for. */
	enum range_kind kind;
	uint64_t n_newest;
	uint64_t first_slot, last_slot; /* Both included. */
	int64_t since_ns, until_ns;     /* INT64_MIN and INT64_MAX where open. */
	enum moment_kind moment;
	uint64_t n_around; /* So many slots before and after the range are read too. */
};

/* The values of --by, which adds an outermost frame for the thread, the process, and so on. */
enum split {
	SPLIT_NONE,
	SPLIT_THREAD,
	SPLIT_PROCESS,
	SPLIT_HOST,
	SPLIT_SERVICE,
	SPLIT_CONTAINER,
};

enum frames_shown {
	/* All frames, but an interpreter's own are hidden in a stack that has language frames. */
	SHOW_DEFAULT,
	SHOW_NATIVE,
	SHOW_ONE_LANGUAGE,
};

/* The names of enum split, as requests and profctl spell them. The list ends with NULL. */
extern const char *const split_names[];

struct filter {
	json_t *threads;  /* Strings: ids and globs. NULL for all. */
	json_t *pids;     /* Integers. NULL for all. */
	json_t *services; /* Strings: the globs of --service. NULL for all. */
	/* query/scope/subject.h sets these. If NAME is not a target, it stands for a service, or
	 * for an instance, which is a pod or a container. */
	const char *service, *instance;
	bool is_excerpt;     /* The sources were saved with only some of their services. */
	GHashTable *answers; /* The cache of query/scope/wanted.h, or NULL. */
	GRegex *focus, *ignore;
	bool no_kernel;
	enum split by;
	enum frames_shown frames;
	const struct language *only; /* With SHOW_ONE_LANGUAGE. */
	enum measure measure;
};

enum baseline_kind {
	BASELINE_SLOTS,
	BASELINE_TIME,
	BASELINE_DEPLOY,
	BASELINE_FILE,
};

struct request {
	const char *view, *format;
	const char *target; /* NAME, which is a target or a service, or NULL. */
	struct range range;
	bool has_baseline;
	enum baseline_kind baseline_kind;
	struct range baseline; /* With BASELINE_SLOTS and BASELINE_TIME. */
	/* For all kinds but slots, query/baseline/baseline.h sets what is read as the baseline. */
	GPtrArray *baseline_sources;
	const struct request *baseline_request;
	struct filter filter;
	json_t *options;
	uint32_t max_stacks; /* A call tree with more nodes is pruned. */
	/* Set if several targets are read: says whose samples count. See query/scope/narrow.h. */
	struct overlap *overlap;
	/* Several targets of one root are read. A report then has the slot numbers of the first. */
	bool has_lead;
	/* Those numbers. They include the slots for which another target stands in. */
	uint64_t lead_first_slot, lead_last_slot;
	/* The sources were chosen among several targets, and not by NAME. */
	bool is_one_of_many;
};

/* On failure the error has been sent. Call request_clear() either way. */
int request_parse(json_t *call, struct reply *reply, struct request *ret);
void request_clear(struct request *r);

/* Returns one of the view's own options as it was typed: "" for a flag, and NULL if it was not
 * given. */
const char *request_option(const struct request *r, const char *name);

/* Whether the answer is for people, and not a file or a table for programs. */
bool request_is_text(const struct request *r);

/* Whether the filter can leave CPU samples out in a way that a slot's summary does not show. A
 * choice of services does show there, since summaries are narrowed to it. */
bool filter_drops_samples(const struct filter *f);
/* Whether the report is on some services, and not on all that the target recorded. */
bool filter_picks_services(const struct filter *f);

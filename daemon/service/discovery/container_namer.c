/* Each instance that waits has a `wait`, which belongs to the event loop, and at most one `attempt`
 * on the lane. An attempt owns copies of all that it reads, so it may outlast its wait and the
 * namer.
 *
 * The first attempt nearly always succeeds, because a runtime writes its record before it makes the
 * cgroup. The next few are for the kubelet's link to the log, which comes up to a second later.
 * Slots wait for the name, so after those the instance gets the one that its cgroup's path gives.
 * Attempts are counted and not timed, because a host in trouble can hold the daemon up for seconds,
 * and the deadline is only for one that hangs. The search goes on at ever longer gaps, since the
 * disk may only have been slow. */
#include "service/discovery/container_namer.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text/text.h"
#include "service/discovery/container_files.h"
#include "service/discovery/container_workload.h"
#include "service/loop/alarm.h"
#include "service/loop/lane.h"
#include "store/slot/labels.h"

#define FIRST_PAUSE_NS (150 * NSEC_PER_MSEC)
#define LAST_AWAITED_PAUSE_NS (8 * FIRST_PAUSE_NS)
#define DEADLINE_NS (15 * NSEC_PER_SEC)
#define MAX_PAUSE_NS (600 * NSEC_PER_SEC)
#define MAX_ATTEMPTS_ON_LANE 4096

struct container_namer {
	const struct daemon_parts *parts;
	container_named_fn *on_named;
	void *context;
	struct lane *lane;
	GQueue waits;
	bool has_warned;
};

struct wait {
	GList link;
	struct container_namer *namer;
	struct instance *instance;
	struct container_id id; /* Empty for a cgroup that may be a task of containerd. */
	struct attempt *attempt;
	struct alarm alarm; /* For the deadline during an attempt, and else for the next attempt. */
	uint64_t deadline_ns, pause_ns;
};

struct attempt {
	struct lane_job job;
	struct wait *wait; /* NULL once that has ended. The lane reads it atomically. */
	struct container_settings places;
	struct container_id id;
	char *path;
	struct container_record record;
};

static char *workload_of(const struct wait *w, const char *pod)
{
	if (!w->id.is_in_static_pod)
		return container_workload_of_pod(pod);
	struct utsname names = {0};
	uname(&names);
	char *nodes[] = {names.nodename, w->namer->parts->settings->host, NULL};
	return container_workload_of_static_pod(pod, nodes);
}

static void set_names(const struct wait *w, const struct container_record *r)
{
	g_autofree char *workload = r->pod ? workload_of(w, r->pod) : NULL;
	g_autofree char *service =
		r->pod ? g_strjoin("/", r->namespace, workload, r->name, NULL) : g_strdup(r->name);
	const struct label labels[] = {
		{LABEL_SERVICE, service}, {LABEL_CONTAINER, r->name},      {LABEL_IMAGE, r->image},
		{LABEL_POD, r->pod},      {LABEL_NAMESPACE, r->namespace},
	};
	struct instance *i = w->instance;
	i->kind = INSTANCE_CONTAINER;
	i->image_id = r->image_id;
	g_free(i->labels);
	g_free(i->service);
	i->labels = labels_encode(labels, G_N_ELEMENTS(labels));
	i->service = labels_get(i->labels, LABEL_SERVICE);
}

static void end_wait(struct wait *w)
{
	if (w->attempt)
		g_atomic_pointer_set(&w->attempt->wait, NULL);
	alarm_clear(&w->alarm);
	g_queue_unlink(&w->namer->waits, &w->link);
	instance_unref(w->instance);
	g_free(w);
}

static void name_by_path(const struct wait *w)
{
	if (w->instance->is_named)
		return;
	g_autofree char *short_id = g_strndup(w->id.digits, CONTAINER_SHORT_ID_DIGITS);
	if (*short_id)
		set_names(w, &(struct container_record){.name = short_id});
	w->namer->on_named(w->namer->context, w->instance);
}

static void warn_once(struct container_namer *n, const struct instance *instance)
{
	if (!n->has_warned)
		log_warning(
			"Found no name for the container in the cgroup %s, so it and others like "
			"it go by their ids. If its runtime keeps its files in an unusual place, "
			"add that to the setting `containers`.",
			instance->path);
	n->has_warned = true;
}

static void run_attempt(struct lane_job *job)
{
	struct attempt *a = (struct attempt *)job;
	if (!g_atomic_pointer_get(&a->wait))
		return;
	if (*a->id.digits)
		container_files_find(&a->places, &a->id, &a->record);
	else
		container_files_find_task(&a->places, a->path, &a->record);
}

static void retry(struct wait *w)
{
	const struct instance *i = w->instance;
	uint64_t next_ns = clock_ns(CLOCK_MONOTONIC) + w->pause_ns;
	if (!*w->id.digits || w->pause_ns > LAST_AWAITED_PAUSE_NS)
		name_by_path(w);
	if (!*w->id.digits || (i->is_named && i->is_removed) || w->pause_ns > MAX_PAUSE_NS) {
		end_wait(w);
		return;
	}
	if (i->is_named && i->is_wanted)
		warn_once(w->namer, i);
	w->pause_ns *= 2;
	alarm_set(&w->alarm, next_ns);
}

static void on_attempt_done(struct lane_job *job)
{
	struct attempt *a = (struct attempt *)job;
	struct wait *w = a->wait;
	if (w)
		w->attempt = NULL;
	if (w && a->record.name) {
		set_names(w, &a->record);
		w->namer->on_named(w->namer->context, w->instance);
		end_wait(w);
	} else if (w) {
		retry(w);
	}
	container_record_clear(&a->record);
	g_strfreev(a->places.containerd_dirs);
	g_strfreev(a->places.docker_dirs);
	g_strfreev(a->places.docker_configs);
	g_strfreev(a->places.storage_dirs);
	g_strfreev(a->places.log_dirs);
	g_free(a->path);
	g_free(a);
}

static void start_attempt(struct wait *w)
{
	struct container_namer *n = w->namer;
	if (!w->instance->is_named)
		alarm_set(&w->alarm, w->deadline_ns);
	if (lane_n_jobs(n->lane) >= MAX_ATTEMPTS_ON_LANE) {
		if (w->instance->is_named)
			retry(w);
		return;
	}
	const struct container_settings *places = &n->parts->settings->containers;
	w->attempt = g_new(struct attempt, 1);
	*w->attempt = (struct attempt){
		.job = {run_attempt, on_attempt_done},
		.wait = w,
		.places = {.containerd_dirs = g_strdupv(places->containerd_dirs),
			   .docker_dirs = g_strdupv(places->docker_dirs),
			   .docker_configs = g_strdupv(places->docker_configs),
			   .storage_dirs = g_strdupv(places->storage_dirs),
			   .log_dirs = g_strdupv(places->log_dirs)},
		.id = w->id,
		.path = g_strdup(w->instance->path),
	};
	lane_push(n->lane, &w->attempt->job);
}

static void on_alarm(void *wait)
{
	struct wait *w = wait;
	if (w->attempt || clock_ns(CLOCK_MONOTONIC) >= w->deadline_ns)
		name_by_path(w);
	if (!w->attempt)
		start_attempt(w);
}

struct container_namer *container_namer_new(const struct daemon_parts *parts,
					    container_named_fn *on_named, void *context)
{
	struct container_namer *n = g_new(struct container_namer, 1);
	*n = (struct container_namer){parts, on_named, context,
				      lane_new(parts->event, "containers", 2)};
	return n;
}

void container_namer_free(struct container_namer *n)
{
	if (!n)
		return;
	while (n->waits.head)
		end_wait(n->waits.head->data);
	lane_free_or_leave(n->lane);
	g_free(n);
}

/* The cgroup of a task is /NAMESPACE/NAME, and systemd made neither of the two. */
static bool may_be_task(const struct instance *i)
{
	g_autofree char *parent = g_path_get_dirname(i->path);
	return i->kind == INSTANCE_OTHER && *text_base_name(parent) &&
	       !g_str_has_suffix(parent, ".slice") && !g_str_has_suffix(i->path, ".slice");
}

bool container_namer_start(struct container_namer *n, struct instance *instance)
{
	struct container_id id = {0};
	if (!container_id_parse(instance->path, &id) && !may_be_task(instance))
		return false;
	struct wait *w = g_new(struct wait, 1);
	*w = (struct wait){
		.link.data = w,
		.namer = n,
		.instance = instance_ref(instance),
		.id = id,
		.alarm = {n->parts->event, on_alarm, w},
		.deadline_ns = clock_ns(CLOCK_MONOTONIC) + DEADLINE_NS,
		.pause_ns = FIRST_PAUSE_NS,
	};
	g_queue_push_tail_link(&n->waits, &w->link);
	start_attempt(w);
	return true;
}

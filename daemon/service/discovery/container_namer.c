/* Each instance that waits has a `wait`, which belongs to the event loop, and at most one `attempt`
 * on the lane. An attempt owns copies of all that it reads, so it may outlast its wait and the
 * namer. It does if the disk is slow: the wait ends at its deadline, with the name that the
 * cgroup's path gave.
 *
 * The first attempt nearly always succeeds, because a runtime writes its record before it makes the
 * cgroup. The others are for the kubelet's link to the log, which comes up to a second later. */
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
#define DEADLINE_NS (2900 * NSEC_PER_MSEC)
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

static void end_wait(struct wait *w, const struct container_record *r)
{
	struct container_namer *n = w->namer;
	g_autofree char *short_id = g_strndup(w->id.digits, CONTAINER_SHORT_ID_DIGITS);
	if (r || *short_id)
		set_names(w, r ?: &(struct container_record){.name = short_id});
	if (w->attempt)
		g_atomic_pointer_set(&w->attempt->wait, NULL);
	alarm_clear(&w->alarm);
	g_queue_unlink(&n->waits, &w->link);
	n->on_named(n->context, w->instance);
	instance_unref(w->instance);
	g_free(w);
}

static void give_up(struct wait *w)
{
	if (*w->id.digits && !w->instance->is_removed && !w->namer->has_warned) {
		w->namer->has_warned = true;
		log_warning(
			"Found no name for the container in the cgroup %s, so it and others like "
			"it go by their ids. If its runtime keeps its files in an unusual place, "
			"add that to the setting `containers`.",
			w->instance->path);
	}
	end_wait(w, NULL);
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
	uint64_t next_ns = clock_ns(CLOCK_MONOTONIC) + w->pause_ns;
	w->pause_ns *= 2;
	if (*w->id.digits && next_ns < w->deadline_ns)
		alarm_set(&w->alarm, next_ns);
	else
		give_up(w);
}

static void on_attempt_done(struct lane_job *job)
{
	struct attempt *a = (struct attempt *)job;
	if (a->wait) {
		a->wait->attempt = NULL;
		if (a->record.name)
			end_wait(a->wait, &a->record);
		else
			retry(a->wait);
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
	alarm_set(&w->alarm, w->deadline_ns);
	if (lane_n_jobs(n->lane) >= MAX_ATTEMPTS_ON_LANE)
		return;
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
		give_up(w);
	else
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
		end_wait(n->waits.head->data, NULL);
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

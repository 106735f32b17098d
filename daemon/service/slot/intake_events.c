#include "service/slot/intake_events.h"

#include <inttypes.h>
#include <signal.h>

#include "store/slot/labels.h"
#include "store/slot/value_names.h"

static bool has_room(const struct draft *d, const struct instance *instance, const char *kind)
{
	bool is_ordinary = g_str_equal(kind, EVENT_START) || g_str_equal(kind, EVENT_EXIT);
	return (!d->labels.events ||
		d->labels.events->len < (is_ordinary ? EVENTS_MAX_ORDINARY : EVENTS_MAX_IN_SLOT)) &&
	       draft_labels_count_events(&d->labels, instance, kind) < EVENTS_MAX_ALIKE;
}

void intake_add_event(struct intake *in, struct instance *instance, const struct slot_event *event)
{
	if (!intake_takes_events(in))
		return;
	struct draft *d = series_draft_at(&in->series, event->time_ns);
	if (!has_room(d, instance, event->kind)) {
		d->n_events_dropped++;
		return;
	}
	struct slot_event placed = *event;
	placed.time_ns = CLAMP(event->time_ns, d->start_ns, d->end_ns - 1) - d->start_ns;
	draft_labels_add_event(&d->labels, instance, &placed);
}

void intake_finish_events(struct draft *d)
{
	if (!d->n_events_dropped)
		return;
	g_autofree char *details = g_strdup_printf("events=%" PRIu64, d->n_events_dropped);
	draft_labels_add_event(
		&d->labels, NULL,
		&(struct slot_event){NULL, EVENT_DROPPED, details, d->end_ns - 1 - d->start_ns});
}

/* Returns whether the process is a helper of profd. A target can include a profd, as a whole-host
 * target does. profd kills its helpers when their answer is no longer wanted or they exceed a
 * limit, and reports their failures itself, so such a death is no event. */
static bool is_helper(const char *name)
{
	static const char *const helpers[] = {"profd-query", "profd-elf", "profd-match",
					      "profd-files", "profd-debuginfod"};
	for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++)
		if (strncmp(name, helpers[i], COMM_SIZE - 1) == 0)
			return true;
	return false;
}

static struct instance *instance_of(const struct intake *in, const struct member_record *record)
{
	return in->directory ? directory_find(in->directory, record->cgroup_id) : NULL;
}

/* A runtime ends every pod by sending SIGKILL to its sandbox. That is told by the name of its one
 * process, because a sandbox never runs, and so its instance may have no name yet. */
static bool is_end_of_sandbox(const struct instance *i, const char *process, unsigned signal)
{
	return signal == SIGKILL && i && i->kind == INSTANCE_CONTAINER &&
	       g_str_equal(process, "pause");
}

void intake_add_death(struct intake *in, const struct member_record *record)
{
	/* The OOM killer picks a helper first, but running out of memory is still an incident. */
	bool by_oom = record->event == MEMBER_OOM_KILLED;
	if (!intake_takes_events(in) || (!by_oom && is_helper(record->name)))
		return;
	/* Two threads that exit together may both be reported as the process's last. */
	if (record->pid && record->pid == in->last_dead_pid)
		return;
	in->last_dead_pid = record->pid;

	g_autofree char *process = g_strndup(record->name, COMM_SIZE);
	struct instance *instance = instance_of(in, record);
	if (!by_oom && is_end_of_sandbox(instance, process, record->signal))
		return;
	const char *name = sigabbrev_np((int)record->signal);
	g_autofree char *signal = name ? g_strconcat("SIG", name, NULL)
				       : g_strdup_printf("signal %u", record->signal);
	g_autofree char *details = labels_encode(
		(const struct label[]){{"process", process}, {"signal", by_oom ? NULL : signal}},
		2);
	g_autofree char *sentence =
		g_strdup_printf("%s (%" PRIu64 ") was killed by %s", process, (uint64_t)record->pid,
				by_oom ? "the OOM killer" : signal);
	const char *kind = by_oom ? EVENT_OOM_KILL : EVENT_SIGNAL;
	intake_add_event(
		in, instance,
		&(struct slot_event){NULL, kind, details, record->time_ns, (uint32_t)record->pid});
	incidents_note(&in->incidents, instance, kind, record->time_ns, sentence);
}

void intake_add_unit_failure(struct intake *in, struct instance *instance, const char *unit,
			     const char *result, uint64_t time_ns)
{
	if (!intake_takes_events(in) || time_ns <= in->followed_since_ns)
		return;
	g_autofree char *details = labels_encode(&(struct label){"result", result}, 1);
	g_autofree char *sentence = g_strdup_printf("%s failed with result %s", unit, result);
	intake_add_event(in, instance,
			 &(struct slot_event){NULL, EVENT_UNIT_FAILED, details, time_ns});
	incidents_note(&in->incidents, instance, EVENT_UNIT_FAILED, time_ns, sentence);
}

void intake_add_coming_or_going(struct intake *in, const struct member_record *record,
				bool was_present)
{
	/* The processes that run already join before followed_since_ns is set. */
	bool comes = !was_present && record->event == MEMBER_JOINED;
	bool goes = was_present && record->event == MEMBER_EXITING;
	if (!in->followed_since_ns || (!comes && !goes) || intake_is_present(in) == was_present)
		return;
	intake_add_event(in, instance_of(in, record),
			 &(struct slot_event){NULL, comes ? EVENT_START : EVENT_EXIT, NULL,
					      record->time_ns, (uint32_t)record->pid});
}

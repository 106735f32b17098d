#include "service/slot/incident_rules.h"

#include <inttypes.h>

#include "base/text/parse.h"

/* These words are in file names and in the output of `profctl incidents`. */
static const char *const cause_names[] = {
	[INCIDENT_OOM_KILL] = "oom_kill",
	[INCIDENT_SIGNAL] = "signal",
	[INCIDENT_UNIT_FAILED] = "unit_failed",
};
#define CAUSE_CPU "cpu"

void incidents_clear(struct incidents *i)
{
	for (int cause = 0; cause < N_EVENT_CAUSES; cause++)
		g_free(i->events[cause].detail);
	g_free(i->unit_result);
	*i = (struct incidents){0};
}

/* Counts an event. Takes ownership of `detail`. */
static void note(struct incidents *i, enum incident_cause cause, uint64_t time_ns, char *detail)
{
	struct incident_events *events = &i->events[cause];
	if (events->n++)
		g_free(detail);
	else
		*events = (struct incident_events){1, time_ns, detail};
}

/* Returns whether the process is a helper of profd. A target can include a profd, as a whole-host
 * target does. profd kills its helpers when their answer is no longer wanted or they exceed a
 * limit, and reports their failures itself, so such a death is no incident. */
static bool is_helper(const struct member_record *record)
{
	static const char *const helpers[] = {"profd-query", "profd-elf", "profd-match",
					      "profd-files", "profd-debuginfod"};
	for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++)
		if (strncmp(record->name, helpers[i], COMM_SIZE - 1) == 0)
			return true;
	return false;
}

void incidents_note_death(struct incidents *i, const struct member_record *record)
{
	/* The OOM killer picks a helper first, but running out of memory is still an incident. */
	if (record->event == MEMBER_KILLED && is_helper(record))
		return;
	/* Two threads that exit together may both be reported as the process's last. */
	if (record->pid && record->pid == i->last_dead_pid)
		return;
	i->last_dead_pid = record->pid;

	bool by_oom = record->event == MEMBER_OOM_KILLED;
	const char *name = sigabbrev_np((int)record->signal);
	g_autofree char *killer = by_oom ? g_strdup("the OOM killer")
				  : name ? g_strconcat("SIG", name, NULL)
					 : g_strdup_printf("signal %u", record->signal);
	note(i, by_oom ? INCIDENT_OOM_KILL : INCIDENT_SIGNAL, record->time_ns,
	     g_strdup_printf("%.*s (%" PRIu64 ") was killed by %s", COMM_SIZE, record->name,
			     (uint64_t)record->pid, killer));
}

void incidents_note_unit_result(struct incidents *i, const char *result)
{
	g_free(i->unit_result);
	i->unit_result = g_str_equal(result, "success") ? NULL : g_strdup(result);
	i->unit_failure_noted &= i->unit_result != NULL;
}

void incidents_note_unit_change(struct incidents *i, const char *unit, uint64_t time_ns)
{
	if (!i->unit_result || i->unit_failure_noted)
		return;
	i->unit_failure_noted = true;
	note(i, INCIDENT_UNIT_FAILED, time_ns,
	     g_strdup_printf("%s failed with result %s", unit, i->unit_result));
}

/* Returns whether this slot makes the run of high CPU use long enough to be an incident. A run
 * counts only once, however long it lasts. */
static bool follow_cpu(struct incidents *i, const struct incident_settings *rules,
		       const struct slot_summary *slot)
{
	if (rules->cpu_above_percent <= 0 ||
	    100 * (double)slot->cpu_ns <= rules->cpu_above_percent * (double)slot->duration_ns) {
		i->hot_ns = 0;
		i->hot_pinned = false;
		return false;
	}
	if (!i->hot_ns) {
		i->hot_first_slot = slot->number;
		i->hot_start_wall_ns = slot->start_wall_ns;
	}
	i->hot_ns += slot->duration_ns;
	if (i->hot_pinned || i->hot_ns < rules->cpu_for_ns)
		return false;
	i->hot_pinned = true;
	return true;
}

static struct slot_range around(uint64_t first, uint64_t last, uint64_t margin)
{
	return (struct slot_range){first - MIN(first, margin), MIN(last + margin, INT64_MAX)};
}

void incidents_end_slot(struct incidents *i, const struct incident_settings *rules,
			uint64_t slot_duration_ns, const struct slot_summary *slot,
			uint64_t start_ns, incidents_fn *on_incident, void *context)
{
	uint64_t margin = (rules->window_ns / 2 + slot_duration_ns - 1) / slot_duration_ns;
	if (follow_cpu(i, rules, slot)) {
		g_autofree char *length = format_duration(rules->cpu_for_ns);
		g_autofree char *detail =
			g_strdup_printf("CPU above %g%% for %s", rules->cpu_above_percent, length);
		on_incident(context, &(struct pin){around(i->hot_first_slot, slot->number, margin),
						   CAUSE_CPU, i->hot_start_wall_ns,
						   i->hot_first_slot, 1, detail});
	}

	const bool wanted[] = {[INCIDENT_OOM_KILL] = rules->oom_kill,
			       [INCIDENT_SIGNAL] = rules->signal,
			       [INCIDENT_UNIT_FAILED] = rules->unit_failed};
	for (int cause = 0; cause < N_EVENT_CAUSES; cause++) {
		struct incident_events *events = &i->events[cause];
		if (!events->n || events->time_ns > start_ns + slot->duration_ns)
			continue;
		int64_t time_ns = slot->start_wall_ns + (int64_t)(events->time_ns - start_ns);
		if (wanted[cause])
			on_incident(context,
				    &(struct pin){around(slot->number, slot->number, margin),
						  (char *)cause_names[cause], time_ns, slot->number,
						  events->n, events->detail});
		g_clear_pointer(&events->detail, g_free);
		events->n = i->last_dead_pid = 0;
	}
}

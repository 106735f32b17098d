#include "query/vitals/usage.h"

#include <glib.h>

#include "store/slot/value_names.h"

static const char *const amount_names[N_AMOUNTS] = {
	[AMOUNT_CPU] = VALUE_CPU,
	[AMOUNT_SAMPLES] = VALUE_SAMPLES,
	[AMOUNT_TRUNCATED] = VALUE_TRUNCATED,
	[AMOUNT_RUNNABLE] = VALUE_RUNNABLE,
	[AMOUNT_BLOCKED] = VALUE_BLOCKED,
	[AMOUNT_THROTTLED] = VALUE_THROTTLED,
	[AMOUNT_CPU_PRESSURE] = VALUE_CPU_PRESSURE,
	[AMOUNT_MEMORY_PRESSURE] = VALUE_MEMORY_PRESSURE,
	[AMOUNT_IO_PRESSURE] = VALUE_IO_PRESSURE,
	[AMOUNT_STOLEN] = VALUE_STOLEN,
	[AMOUNT_DISK_READ] = VALUE_DISK_READ,
	[AMOUNT_DISK_WRITTEN] = VALUE_DISK_WRITTEN,
};

static const struct {
	const char *name, *noun;
} kinds[N_EVENT_KINDS] = {
	[KIND_START] = {EVENT_START, "start"},
	[KIND_EXIT] = {EVENT_EXIT, "exit"},
	[KIND_DEPLOY] = {EVENT_DEPLOY, "deploy"},
	[KIND_OOM_KILL] = {EVENT_OOM_KILL, "OOM kill"},
	[KIND_SIGNAL] = {EVENT_SIGNAL, "fatal signal"},
	[KIND_UNIT_FAILED] = {EVENT_UNIT_FAILED, "failure"},
	[KIND_INCIDENT] = {EVENT_INCIDENT, "incident"},
	[KIND_OTHER] = {"other", "event"},
};

void usage_add(struct usage *sum, const struct usage *part)
{
	for (int i = 0; i < N_AMOUNTS; i++)
		sum->amounts[i] += part->amounts[i];
	for (int i = 0; i < N_EVENT_KINDS; i++)
		sum->n_events[i] += part->n_events[i];
	sum->measured |= part->measured;
	sum->peak_rss_bytes = MAX(sum->peak_rss_bytes, part->peak_rss_bytes);
	sum->has_peak_rss |= part->has_peak_rss;
}

bool usage_is_any(const struct usage *u)
{
	bool is_any = false;
	for (int i = 0; i < N_AMOUNTS; i++)
		is_any |= u->amounts[i] > 0;
	for (int i = 0; i < N_EVENT_KINDS; i++)
		is_any |= u->n_events[i] > 0;
	return is_any;
}

enum amount usage_find_amount(const char *name)
{
	enum amount amount = 0;
	while (amount < N_AMOUNTS && !g_str_equal(name, amount_names[amount]))
		amount++;
	return amount;
}

enum event_kind usage_find_kind(const char *name)
{
	enum event_kind kind = 0;
	while (kind < KIND_OTHER && !g_str_equal(name, kinds[kind].name))
		kind++;
	return kind;
}

const char *usage_kind_name(enum event_kind kind)
{
	return kinds[kind].name;
}

const char *usage_kind_noun(enum event_kind kind)
{
	return kinds[kind].noun;
}

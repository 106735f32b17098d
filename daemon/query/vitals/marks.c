#include "query/vitals/marks.h"

#include <inttypes.h>

#include "proto/varlink.h"
#include "store/slot/labels.h"
#include "store/slot/value_names.h"

#define MAX_NAMED_EVENTS 3
/* A row lists so many different events. The rest are only counted by their kinds. */
#define MAX_LISTED_EVENTS 100

static const enum event_kind by_gravity[N_EVENT_KINDS] = {
	KIND_OOM_KILL, KIND_UNIT_FAILED, KIND_SIGNAL, KIND_DEPLOY,
	KIND_INCIDENT, KIND_OTHER,       KIND_EXIT,   KIND_START};

static bool is_grave(enum event_kind kind)
{
	return kind != KIND_START && kind != KIND_EXIT;
}

static GString *separated(GString *text)
{
	return g_string_append(text, text->len ? ", " : "");
}

double marks_percent(const struct usage *u, enum amount amount, uint64_t duration_ns)
{
	return duration_ns ? 100 * (double)u->amounts[amount] / (double)duration_ns : 0;
}

double marks_disk_rate(const struct usage *u, uint64_t duration_ns)
{
	return (marks_percent(u, AMOUNT_DISK_READ, duration_ns) +
		marks_percent(u, AMOUNT_DISK_WRITTEN, duration_ns)) *
	       1e7;
}

struct stall {
	const char *name;
	double percent; /* 0 if it says nothing. */
};

static struct stall highest_pressure(const struct usage *u, uint64_t duration_ns)
{
	double cpu = marks_percent(u, AMOUNT_CPU_PRESSURE, duration_ns);
	double memory = marks_percent(u, AMOUNT_MEMORY_PRESSURE, duration_ns);
	double io = marks_percent(u, AMOUNT_IO_PRESSURE, duration_ns);
	double most = MAX(cpu - marks_percent(u, AMOUNT_THROTTLED, duration_ns), MAX(memory, io));
	return most < MARKS_MIN_PERCENT ? (struct stall){""}
	       : most == memory         ? (struct stall){"mem", memory}
	       : most == io             ? (struct stall){"io", io}
					: (struct stall){"cpu", cpu};
}

struct words marks_pressure(const struct usage *u, uint64_t duration_ns)
{
	struct stall stall = highest_pressure(u, duration_ns);
	struct words w = {""};
	if (stall.percent > 0)
		g_snprintf(w.text, sizeof(w.text), "%s %.0f%%", stall.name, stall.percent);
	return w;
}

static struct words count_of(enum event_kind kind, uint64_t n)
{
	struct words w = wording_count(n, usage_kind_noun(kind));
	if (n == 1)
		g_strlcpy(w.text, usage_kind_noun(kind), sizeof(w.text));
	return w;
}

struct words marks_event_counts(const struct usage *u)
{
	struct words w = {""};
	uint64_t n_others = 0;
	for (int i = 0; i < N_EVENT_KINDS; i++) {
		uint32_t n = u->n_events[by_gravity[i]];
		if (*w.text)
			n_others += n;
		else if (n)
			w = count_of(by_gravity[i], n);
	}
	size_t length = strlen(w.text);
	if (n_others)
		g_snprintf(w.text + length, sizeof(w.text) - length, " +%" PRIu64, n_others);
	return w;
}

bool marks_has_grave_events(const struct usage *u)
{
	for (int kind = 0; kind < N_EVENT_KINDS; kind++)
		if (u->n_events[kind] && is_grave(kind))
			return true;
	return false;
}

void marks_add_vitals(GString *text, const struct usage *u, uint64_t duration_ns, unsigned n_most)
{
	if (!(u->measured >> FIRST_VITAL))
		return;
	double throttled = marks_percent(u, AMOUNT_THROTTLED, duration_ns);
	double stolen = marks_percent(u, AMOUNT_STOLEN, duration_ns);
	struct stall stalls[] = {
		highest_pressure(u, duration_ns),
		{"throttled", throttled >= MARKS_MIN_THROTTLED_PERCENT ? throttled : 0},
		{"stolen", stolen >= MARKS_MIN_PERCENT ? stolen : 0},
	};
	for (; n_most > 0; n_most--) {
		struct stall *top = stalls;
		for (size_t i = 1; i < G_N_ELEMENTS(stalls); i++)
			top = stalls[i].percent > top->percent ? &stalls[i] : top;
		if (top->percent == 0)
			break;
		g_string_append_printf(separated(text), "%s%s %.0f%%", top->name,
				       top == stalls ? " stall" : "", top->percent);
		top->percent = 0;
	}
	double disk = marks_disk_rate(u, duration_ns);
	if (n_most && disk >= MARKS_MIN_DISK_BYTES_PER_S)
		g_string_append_printf(separated(text), "disk %.0fM/s", disk / (1 << 20));
}

static const struct period_event *event_at(const GArray *events, guint index)
{
	return &g_array_index(events, struct period_event, index);
}

static void add_named(GString *text, enum event_kind kind, uint64_t n, const char *service)
{
	g_string_append(separated(text), count_of(kind, n).text);
	bool is_within = kind == KIND_OOM_KILL || kind == KIND_SIGNAL || kind == KIND_INCIDENT;
	if (service)
		g_string_append_printf(text, " %s %s", is_within ? "in" : "of", service);
}

void marks_add_events(GString *text, const GArray *events)
{
	struct named {
		enum event_kind kind;
		const char *service;
		uint64_t n;
	} named[MAX_NAMED_EVENTS];
	size_t n_named = 0;
	uint64_t n_more = 0, n_dropped = 0;
	for (const enum event_kind *kind = by_gravity;
	     events->len && kind < by_gravity + N_EVENT_KINDS; kind++) {
		for (guint i = 0; i < events->len; i++) {
			if (usage_find_kind(event_at(events, i)->kind) != *kind)
				continue;
			if (g_str_equal(event_at(events, i)->kind, EVENT_DROPPED)) {
				g_autofree char *n =
					labels_get(event_at(events, i)->details, "events");
				n_dropped += g_ascii_strtoull(n ?: "", NULL, 10);
				continue;
			}
			struct named this = {*kind, event_at(events, i)->instance->service};
			size_t at = 0;
			while (at < n_named &&
			       (named[at].kind != this.kind || named[at].service != this.service))
				at++;
			if (at == n_named && at < MAX_NAMED_EVENTS)
				named[n_named++] = this;
			(*(at < n_named ? &named[at].n : &n_more))++;
		}
	}
	for (size_t i = 0; i < n_named; i++)
		add_named(text, named[i].kind, named[i].n, named[i].service);
	if (n_more)
		g_string_append_printf(text, ", and %" PRIu64 " more", n_more);
	if (n_dropped)
		g_string_append_printf(separated(text), "%s left out",
				       wording_count(n_dropped, "event").text);
}

static json_t *details_of(const char *details)
{
	json_t *object = json_object();
	g_auto(GStrv) pairs = g_strsplit(details, "&", -1);
	for (char **key = pairs; *key; key++) {
		*strchrnul(*key, '=') = '\0';
		g_autofree char *value = labels_get(details, *key);
		if (value)
			json_object_set_new(object, *key, json_string(value));
	}
	return object;
}

static json_t *entry_of(const struct period_event *e)
{
	return json_pack("{so sI ss? ss? so so si}", "kind", json_text(e->kind), "time",
			 (json_int_t)e->wall_ns, "service", e->instance->service, "container",
			 e->instance->container, "pid", e->pid ? json_integer(e->pid) : json_null(),
			 "details", details_of(e->details), "count", 0);
}

char *marks_event_list(const GArray *events)
{
	/* The roster has one address for each string. */
	struct key {
		const void *instance, *kind, *details;
		uint64_t pid;
	};
	static const struct instance nobody;
	struct intern keys = INTERN_INIT(struct key);
	json_auto_t *list = json_array();
	for (guint i = 0; i < events->len; i++) {
		struct period_event e = *event_at(events, i);
		if (keys.n_items >= MAX_LISTED_EVENTS)
			e = (struct period_event){&nobody, e.kind, "", e.wall_ns};
		uint32_t at =
			intern_add(&keys, &(struct key){e.instance, e.kind, e.details, e.pid});
		if (at == json_array_size(list))
			json_array_append_new(list, entry_of(&e));
		json_t *count = json_object_get(json_array_get(list, at), "count");
		json_integer_set(count, json_integer_value(count) + 1);
	}
	intern_clear(&keys);
	return json_dumps(list, JSON_COMPACT);
}

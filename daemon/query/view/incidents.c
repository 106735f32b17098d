/* The `incidents` view lists the pinned ranges of slots, whether a rule or a user pinned them. */
#include "base/clock.h"
#include "base/text/parse.h"
#include "proto/varlink.h"
#include "query/reply/wording.h"
#include "query/report/view.h"
#include "query/scope/census.h"
#include "query/scope/wanted.h"
#include "store/folder/pins.h"
#include "store/slot/labels.h"

#define MINUTE_NS (60 * NSEC_PER_SEC)

/* Text has the target and the service near the start. Programs get them last, since they may count
 * the columns. */
static const struct column columns[] = {
	{"source", "Source", COLUMN_TEXT, FOR_ALL},
	{"time", "Time", COLUMN_TIME, FOR_ALL},
	{"target", "Target", COLUMN_TEXT, FOR_PEOPLE},
	{"service", "Service", COLUMN_TEXT, FOR_PEOPLE},
	{"cause", "Cause", COLUMN_TEXT, FOR_ALL},
	{"slot", "Slot", COLUMN_COUNT, FOR_ALL},
	{"pinned", "Pinned", COLUMN_TEXT, FOR_PEOPLE},
	{"first_slot", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"last_slot", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"events", "Events", COLUMN_COUNT, FOR_ALL},
	{"detail", "Detail", COLUMN_TEXT, FOR_ALL},
	{"target", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"service", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"container", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"last_time", NULL, COLUMN_TIME, FOR_PROGRAMS},
};

static json_t *cells_of(const struct source *source, const struct pin *pin, bool is_text)
{
	json_t *cells = json_pack("{so ss ss sI sI so}", "source", json_text(source_name(source)),
				  "cause", pin->cause, "pinned",
				  wording_range(pin->slots.first, pin->slots.last).text,
				  "first_slot", (json_int_t)pin->slots.first, "last_slot",
				  (json_int_t)pin->slots.last, "detail", json_text(pin->detail));
	json_object_set_new(cells, "target", json_text(source_target(source)));
	if (*pin->service)
		json_object_set_new(cells, "service", json_text(pin->service));
	g_autofree char *container = labels_get(pin->labels ?: "", LABEL_CONTAINER);
	if (container)
		json_object_set_new(cells, "container", json_text(container));
	if (pin->time_ns)
		json_object_set_new(cells, "time", json_integer(pin->time_ns));
	if (pin->time_ns && !pin_is_manual(pin)) {
		json_object_set_new(cells, "slot", json_integer((json_int_t)pin->slot));
		json_object_set_new(cells, "events", json_integer((json_int_t)pin->n_events));
	}
	if (pin->last_time_ns || (pin->time_ns && !pin_is_manual(pin) && pin->n_events == 1))
		json_object_set_new(cells, "last_time",
				    json_integer(pin->last_time_ns ?: pin->time_ns));
	if (is_text && pin->last_time_ns &&
	    pin->last_time_ns - pin->time_ns >= (int64_t)MINUTE_NS) {
		g_autofree char *length = format_duration(
			(uint64_t)(pin->last_time_ns - pin->time_ns) / MINUTE_NS * MINUTE_NS);
		g_autofree char *detail =
			g_strdup_printf("%s, and again and again for %s", pin->detail, length);
		json_object_set_new(cells, "detail", json_text(detail));
	}
	return cells;
}

/* Returns true if there is no filter, or if a sample in the pin's slots passes it. Only those slots
 * are loaded, since the request's range is the whole history by default. */
static bool passes_filter(const struct query *q, struct source *source, const struct pin *pin)
{
	if (!filter_drops_samples(&q->request->filter))
		return true;
	/* RANGE_AFTER is used because it may be empty and does not warn of missing slots. */
	struct request request = *q->request;
	request.range = (struct range){
		.kind = RANGE_AFTER, .first_slot = pin->slots.first, .last_slot = pin->slots.last};
	g_autoptr(GPtrArray) sources = g_ptr_array_new();
	g_ptr_array_add(sources, source);
	auto_free(profile) p = NULL;
	return load_profile(sources, &request, LOAD_STACKS, q->reply, &p) == 0 && p->n_samples;
}

/* A manual pin keeps the slots of all services. */
static bool is_of_wanted_service(const struct query *q, const struct pin *pin)
{
	return pin_is_manual(pin) || wanted_labels(&q->request->filter, pin->labels ?: "");
}

/* Returns whether the source has slots in the request's range. Each source numbers its own. */
static bool find_range(const struct query *q, const struct profile *p, struct source *source,
		       struct slot_range *ret)
{
	if (q->request->range.kind == RANGE_ALL) {
		*ret = (struct slot_range){0, INT64_MAX};
		return true;
	}
	if (q->sources->len == 1) {
		*ret = (struct slot_range){p->first_slot, p->last_slot};
		return true;
	}
	auto_free(census) c = census_take(source, &q->request->range, NULL);
	*ret = (struct slot_range){c->oldest.number, c->newest.number};
	return c->n_slots;
}

/* The first pin of a crash loop stands for the events after its slots too. */
static bool is_in_range(const struct query *q, const struct pin *pin, struct slot_range slots)
{
	const struct range *asked = &q->request->range;
	return range_overlaps(pin->slots, slots) ||
	       (asked->kind == RANGE_TIME && pin->last_time_ns && pin->slots.last < slots.first &&
		pin->last_time_ns >= asked->since_ns);
}

static void add_rows(const struct query *q, struct source *source, struct slot_range range,
		     GPtrArray *rows)
{
	g_autoptr(GPtrArray) pins = pins_new();
	int r = source_read_pins(source, pins);
	if (r < 0)
		reply_warning(q->reply, "%s %s.", source_name(source), source_strerror(r));
	for (guint i = 0; i < pins->len; i++) {
		const struct pin *pin = pins->pdata[i];
		if (!is_in_range(q, pin, range) || !is_of_wanted_service(q, pin) ||
		    !passes_filter(q, source, pin))
			continue;
		g_autofree char *name = pin_file_name(pin);
		if (pin->error)
			reply_warning(q->reply, "%s/%s %s. Its slots stay pinned.",
				      source_name(source), name, source_strerror(pin->error));
		g_ptr_array_add(rows, cells_of(source, pin, request_is_text(q->request)));
	}
}

static int compare_times(const void *left, const void *right)
{
	json_int_t a = json_integer_value(json_object_get(*(json_t *const *)left, "time"));
	json_int_t b = json_integer_value(json_object_get(*(json_t *const *)right, "time"));
	return (a > b) - (a < b);
}

static bool is_shown(const struct query *q, const struct column *c, const GPtrArray *rows)
{
	guint n_targets = sources_count_targets(q->sources, false);
	if (g_str_equal(c->key, "source"))
		return q->sources->len > (request_is_text(q->request) ? n_targets : 1);
	if (c->use != FOR_PEOPLE)
		return true;
	if (!request_is_text(q->request))
		return false;
	if (g_str_equal(c->key, "target"))
		return n_targets > 1;
	for (guint i = 0; i < rows->len; i++)
		if (json_object_get(rows->pdata[i], c->key))
			return true;
	return false;
}

int view_incidents(const struct query *q, const struct profile *p)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	for (guint i = 0; i < q->sources->len; i++) {
		struct slot_range range;
		if (find_range(q, p, q->sources->pdata[i], &range))
			add_rows(q, q->sources->pdata[i], range, rows);
	}
	bool has_several = sources_count_targets(q->sources, false) > 1;
	if (has_several)
		g_ptr_array_sort(rows, compare_times);

	const struct filter *filter = &q->request->filter;
	if (!rows->len && request_is_text(q->request)) {
		const char *name = filter->service ?: filter->instance ?: has_several ? NULL : p->target;
		reply_line(q->reply, STYLE_PLAIN, "%s%s no incidents%s and no pins%s%s.",
			   name ?: "There", name ? " has" : " are",
			   filter->services ? " of those services" : "",
			   q->request->range.kind == RANGE_ALL ? "" : " in that range",
			   filter_drops_samples(filter) ? " with samples that pass the filters"
							: "");
		return 0;
	}

	struct column shown[G_N_ELEMENTS(columns)];
	size_t n_shown = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
		if (is_shown(q, &columns[i], rows))
			shown[n_shown++] = columns[i];
	reply_table(q->reply, shown, n_shown);
	for (guint i = 0; i < rows->len; i++)
		reply_row(q->reply, STYLE_PLAIN, rows->pdata[i]);
	return 0;
}

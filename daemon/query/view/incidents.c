/* The `incidents` view lists the pinned ranges of slots, whether a rule or a user pinned them. */
#include "proto/varlink.h"
#include "query/reply/wording.h"
#include "query/report/view.h"
#include "store/folder/pins.h"

/* The first column is shown only if there are several sources. */
static const struct column columns[] = {
	{"source", "Source", COLUMN_TEXT, FOR_ALL},
	{"time", "Time", COLUMN_TIME, FOR_ALL},
	{"cause", "Cause", COLUMN_TEXT, FOR_ALL},
	{"slot", "Slot", COLUMN_COUNT, FOR_ALL},
	{"pinned", "Pinned", COLUMN_TEXT, FOR_PEOPLE},
	{"first_slot", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"last_slot", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"events", "Events", COLUMN_COUNT, FOR_ALL},
	{"detail", "Detail", COLUMN_TEXT, FOR_ALL},
};

static json_t *cells_of(const struct source *source, const struct pin *pin)
{
	json_t *cells = json_pack("{so ss ss sI sI so}", "source", json_text(source_name(source)),
				  "cause", pin->cause, "pinned",
				  wording_range(pin->slots.first, pin->slots.last).text,
				  "first_slot", (json_int_t)pin->slots.first, "last_slot",
				  (json_int_t)pin->slots.last, "detail", json_text(pin->detail));
	if (pin->time_ns)
		json_object_set_new(cells, "time", json_integer(pin->time_ns));
	if (pin->time_ns && !pin_is_manual(pin)) {
		json_object_set_new(cells, "slot", json_integer((json_int_t)pin->slot));
		json_object_set_new(cells, "events", json_integer((json_int_t)pin->n_events));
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

static void add_rows(const struct query *q, struct source *source, struct slot_range range,
		     json_t *rows)
{
	g_autoptr(GPtrArray) pins = pins_new();
	int r = source_read_pins(source, pins);
	if (r < 0)
		reply_warning(q->reply, "%s %s.", source_name(source), source_strerror(r));
	for (guint i = 0; i < pins->len; i++) {
		const struct pin *pin = pins->pdata[i];
		if (!range_overlaps(pin->slots, range) || !passes_filter(q, source, pin))
			continue;
		g_autofree char *name = pin_file_name(pin);
		if (pin->error)
			reply_warning(q->reply, "%s/%s %s. Its slots stay pinned.",
				      source_name(source), name, source_strerror(pin->error));
		json_array_append_new(rows, cells_of(source, pin));
	}
}

int view_incidents(const struct query *q, const struct profile *p)
{
	struct slot_range range = {0, INT64_MAX};
	if (q->request->range.kind != RANGE_ALL)
		range = (struct slot_range){p->first_slot, p->last_slot};
	json_auto_t *rows = json_array();
	for (guint i = 0; i < q->sources->len; i++)
		add_rows(q, q->sources->pdata[i], range, rows);
	if (!json_array_size(rows) && request_is_text(q->request)) {
		reply_line(q->reply, STYLE_PLAIN, "%s has no incidents and no pins%s%s.", p->target,
			   q->request->range.kind == RANGE_ALL ? "" : " in that range",
			   filter_drops_samples(&q->request->filter)
				   ? " with samples that pass the filters"
				   : "");
		return 0;
	}

	size_t first_column = q->sources->len > 1 ? 0 : 1;
	reply_table(q->reply, columns + first_column, G_N_ELEMENTS(columns) - first_column);
	for (size_t i = 0; i < json_array_size(rows); i++)
		reply_row(q->reply, STYLE_PLAIN, json_incref(json_array_get(rows, i)));
	return 0;
}

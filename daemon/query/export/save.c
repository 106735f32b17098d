/* The `save` export writes a range of slots as one file, laid out as docs/saved-format.md
 * describes.
 *
 * Slots are copied as the loader reads them, so the range and the filters mean the same as in a
 * report. They keep their stored form, in which a native frame is an offset and not a name, so
 * every report can read a saved file as it would read the folder. After the slots of each source
 * come excerpts of its symbol files, which cover only the offsets that the saved slots use. */
#include "query/export/common.h"
#include "query/read/copies.h"
#include "query/report/summary.h"
#include "query/report/view.h"
#include "query/scope/tally.h"
#include "store/folder/saved.h"
#include "store/pack/pack_builder.h"
#include "store/slot/value_names.h"
#include "store/symbols/symbols_excerpt.h"

/* Larger packs repeat fewer stacks; smaller ones make a short range quicker to read. */
#define MAX_PACK_SLOTS 1024
#define MAX_PACK_MEMORY_BYTES (32 << 20)

#define LACKS_NOTES_NOTE \
	"The target had notes on this range, which were not saved with a part of it."

/* A place in native code. */
struct site {
	struct object_id object;
	uint64_t offset;
};

struct saver {
	struct reply *reply;
	struct saved_writer *file;
	struct pack_builder *builder;
	bool is_filtered, has_waits;
	bool is_excerpt;     /* Only some services are saved. */
	const char *service; /* The name under which they are saved, or NULL for the target's. */

	/* The source that is being copied, and each struct site that its slots have used. */
	const struct source *source;
	struct intern sites;
	/* The host and the slot numbers of the pack that is being built. */
	char *host;
	struct catalog_entry slots;
};

static void send_bytes(void *reply, const void *data, size_t size)
{
	reply_bytes(reply, data, size);
}

static struct pack_label current_label(const struct saver *s)
{
	return (struct pack_label){s->service ?: source_target(s->source), s->host};
}

static void end_pack(struct saver *s)
{
	if (!pack_builder_n_slots(s->builder))
		return;
	const struct slot_tables *tables = pack_builder_tables(s->builder);
	for (uint32_t i = 0; i < tables->frames.n_items; i++) {
		const struct slot_frame *f = slot_frame(tables, i);
		if (f->kind == FRAME_NATIVE)
			intern_add(&s->sites,
				   &(struct site){slot_object(tables, f->object)->id, f->offset});
	}
	struct pack_label label = current_label(s);
	g_autoptr(GBytes) pack = pack_builder_finish(s->builder, &label);
	saved_writer_add_pack(s->file, &s->slots, pack);
}

/* Saves an excerpt of one object's symbol file. A file that is missing or damaged is left out
 * without a warning, since the loader has already reported it. */
static void add_symbols(struct saver *s, const struct site sites[], size_t n_sites)
{
	g_autofree uint64_t *offsets = g_new(uint64_t, n_sites);
	for (size_t i = 0; i < n_sites; i++)
		offsets[i] = sites[i].offset;
	g_autoptr(GBytes) whole = NULL;
	g_autoptr(GBytes) excerpt = NULL;
	auto_free(symbols) symbols = NULL;
	if (source_read_symbols(s->source, &sites->object, &whole) == 0 &&
	    symbols_open(whole, &symbols) == 0 &&
	    symbols_excerpt(symbols, offsets, n_sites, &excerpt) == 0)
		saved_writer_add_symbols(s->file, &sites->object, excerpt);
}

static int compare_objects(const void *left, const void *right)
{
	const struct site *a = left, *b = right;
	return memcmp(&a->object, &b->object, sizeof(a->object));
}

static void end_history(struct saver *s)
{
	if (!s->source)
		return;
	end_pack(s);
	struct site *sites = s->sites.items;
	size_t n = s->sites.n_items;
	if (n)
		qsort(sites, n, sizeof(*sites), compare_objects);
	for (size_t first = 0, end = 0; first < n; first = end) {
		reply_progress(s->reply, "Saving names", first, n);
		while (end < n && compare_objects(&sites[first], &sites[end]) == 0)
			end++;
		add_symbols(s, sites + first, end - first);
	}
	intern_clear(&s->sites);
	struct pack_label label = current_label(s);
	saved_writer_end_history(s->file, &label);
}

static void mark_filtered(struct saver *s, struct slot *slot)
{
	struct slot_tables *tables = pack_builder_tables(s->builder);
	struct tally all = {0};
	g_autoptr(GHashTable) tallies =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	for (guint i = 0; i < slot->samples->len; i++) {
		const struct slot_sample *sample =
			&g_array_index(slot->samples, struct slot_sample, i);
		const char *labels =
			slot_string(tables, slot_thread(tables, sample->thread)->labels);
		struct tally *tally = g_hash_table_lookup(tallies, labels);
		if (!tally)
			g_hash_table_insert(tallies, (char *)labels,
					    tally = g_new0(struct tally, 1));
		tally_add_sample(tally, tables, sample);
		tally_add_sample(&all, tables, sample);
	}
	slot->summary.n_samples = all.n_samples;
	slot->summary.n_truncated = all.n_truncated;
	for (size_t i = 0; i < slot_n_values(slot->values); i++) {
		struct slot_value *v = &g_array_index(slot->values->values, struct slot_value, i);
		const struct tally *tally = g_hash_table_lookup(tallies, v->labels);
		if (g_str_equal(v->name, VALUE_SAMPLES))
			v->value = tally ? tally->n_samples : 0;
		else if (g_str_equal(v->name, VALUE_TRUNCATED))
			v->value = tally ? tally->n_truncated : 0;
	}
	slot_add_note(slot, tables, COPIES_FILTERED_NOTE);
}

/* The target's notes may name the processes and files of any of its services, so none is kept. */
static struct slot *add_excerpt(struct saver *s, const struct slot *slot)
{
	g_autoptr(GArray) no_notes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	struct slot excerpt = *slot;
	excerpt.notes = no_notes;
	struct slot *copy = pack_builder_add(s->builder, &excerpt);
	slot_values_count(&copy->values, VALUE_EXCERPT, 1);
	if (slot->notes->len && slot->samples->len)
		slot_add_note(copy, pack_builder_tables(s->builder), LACKS_NOTES_NOTE);
	return copy;
}

static void add_slot(void *context, const struct loaded_slot *loaded)
{
	struct saver *s = context;
	const struct slot *slot = loaded->slot;
	uint64_t number = slot->summary.number;
	if (loaded->source != s->source)
		end_history(s);
	else if (number != s->slots.last_slot + 1 || !g_str_equal(loaded->host, s->host) ||
		 pack_builder_n_slots(s->builder) >= MAX_PACK_SLOTS ||
		 pack_builder_bytes(s->builder) >= MAX_PACK_MEMORY_BYTES)
		end_pack(s);

	if (!pack_builder_n_slots(s->builder)) {
		s->source = loaded->source;
		s->slots.first_slot = number;
		g_free(s->host);
		s->host = g_strdup(loaded->host);
	}
	s->slots.last_slot = number;
	if (loaded->has_new_tables)
		pack_builder_read_from(s->builder, loaded->tables);
	struct slot *copy =
		s->is_excerpt ? add_excerpt(s, slot) : pack_builder_add(s->builder, slot);
	if (s->is_filtered)
		mark_filtered(s, copy);
	for (guint i = 0; i < copy->samples->len && !s->has_waits; i++)
		s->has_waits =
			g_array_index(copy->samples, struct slot_sample, i).kind == SAMPLE_WAIT;
}

int export_save(const struct query *q, struct profile **ret)
{
	if (q->sources->len > SAVED_MAX_HISTORIES)
		return reply_fail(q->reply, "Failed",
				  "One file can hold %u histories, and these are %u.",
				  SAVED_MAX_HISTORIES, q->sources->len);
	struct request request = *q->request;
	struct filter *filter = &request.filter;
	if (filter->no_kernel || filter->by != SPLIT_NONE || filter->frames != SHOW_DEFAULT ||
	    filter->measure)
		reply_warning(q->reply,
			      "A saved file keeps whole stacks and all kinds of time. Give "
			      "--no-kernel, --by, --native, --%s and --measure when you read it.",
			      (filter->only ?: languages[0])->only_flag);

	auto_free(saved_writer) file = saved_writer_new(send_bytes, q->reply);
	auto_free(pack_builder) builder = pack_builder_new();
	struct saver s = {
		.reply = q->reply,
		.file = file,
		.builder = builder,
		.is_filtered = filter->threads || filter->pids || filter->focus || filter->ignore ||
			       (filter->services && !filter->service && !filter->instance),
		.is_excerpt = filter_picks_services(filter),
		/* Several targets keep their names, which tell their slots of one moment apart. */
		.service = request.overlap ? NULL : filter->service ?: filter->instance,
		.sites = INTERN_INIT(struct site),
	};
	filter->measure = MEASURE_WALL;
	/* Whole targets are saved whole. Reading the file counts a sample once again. */
	if (!s.is_excerpt)
		request.overlap = NULL;
	int r = load_profile_and_tell(q->sources, &request, LOAD_STACKS, q->reply,
				      &(struct load_listener){add_slot, &s}, ret);
	if (r == 0) {
		end_history(&s);
		saved_writer_finish(file);
		/* The file has whole stacks even if the profile was pruned, so the footer must not
		 * report pruning. */
		(*ret)->n_pruned = (*ret)->lacks_call_lines = 0;
		(*ret)->measure = s.has_waits ? MEASURE_WALL : MEASURE_CPU;
		g_autofree char *title = export_title(*ret);
		reply_line(q->reply, STYLE_PLAIN, "Saved %s.", title);
		summary_footer(*ret, q->reply);
	}
	intern_clear(&s.sites);
	g_free(s.host);
	return r;
}

/* Exports the pstats format that Python's cProfile saves: one dictionary in the marshal format,
 * with no header.
 *
 *   (file, line, name): (calls, calls, self_s, total_s, {caller: (calls, calls, self_s, total_s)})
 *
 * Programs that read this format divide by the number of calls. So where calls were not counted,
 * the number of samples that contain the function is written instead. */
#include "base/buffer.h"
#include "query/load/call_counts.h"
#include "query/report/view.h"

/* The file name that this format gives to a function without a source file. */
#define NO_FILE "~"

struct entry {
	const char *file, *name;
	uint32_t line;
	bool is_counted;
	uint64_t n_calls;
};

struct call {
	uint32_t callee, caller; /* Indexes into the entries. */
};

struct stats {
	GArray *entries;
	struct cost *entry_costs;
	struct intern calls;
	struct cost *call_costs;
};

static struct entry make_entry(const struct profile *p, const struct function *f)
{
	const char *object = f->object == PROFILE_NONE ? "" : profile_object(p, f->object)->path;
	return (struct entry){*f->file  ? f->file
			      : *object ? object
					: NO_FILE,
			      function_is_anonymous(f) ? f->label : f->title, f->first_line};
}

/* Creates the entries, and returns the index of each function's entry. Functions with the same
 * file, line and name share an entry, since in a dictionary the last would replace the others. */
static uint32_t *add_entries(struct stats *s, const struct profile *p)
{
	g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	uint32_t *entry_of = g_new0(uint32_t, p->functions->len);
	for (guint i = 0; i < p->functions->len; i++) {
		const struct function *f = profile_function(p, i);
		if (!f->cost.n_total && !f->calls.n_calls)
			continue;
		struct entry e = make_entry(p, f);
		g_autofree char *key = g_strdup_printf("%s\n%u\n%s", e.file, e.line, e.name);
		gpointer index = GUINT_TO_POINTER(s->entries->len);
		if (!g_hash_table_contains(known, key)) {
			g_hash_table_insert(known, g_strdup(key), index);
			g_array_append_val(s->entries, e);
		}
		entry_of[i] = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));
		struct entry *kept = &g_array_index(s->entries, struct entry, entry_of[i]);
		kept->is_counted |= function_is_counted(f);
		kept->n_calls += f->calls.n_calls;
	}
	return entry_of;
}

static void add_up(struct stats *s, const struct profile *p)
{
	g_autofree uint32_t *entry_of = add_entries(s, p);
	g_autofree uint32_t *entries = g_new0(uint32_t, profile_n_calls(p, GRAIN_NAME_AND_PLACE));
	for (uint32_t i = 1; i < profile_n_calls(p, GRAIN_NAME_AND_PLACE); i++) {
		uint32_t frame = profile_call(p, GRAIN_NAME_AND_PLACE, i).frame;
		entries[i] = entry_of[profile_frame(p, frame)->function];
	}
	g_autofree uint32_t *calls = g_new0(uint32_t, profile_n_calls(p, GRAIN_CALL));
	for (uint32_t i = 1; i < profile_n_calls(p, GRAIN_CALL); i++) {
		struct frame_call frames = profile_call(p, GRAIN_CALL, i);
		calls[i] = PROFILE_NONE;
		if (frames.caller == PROFILE_NONE)
			continue;
		struct call call = {entry_of[profile_frame(p, frames.frame)->function],
				    entry_of[profile_frame(p, frames.caller)->function]};
		calls[i] = intern_add(&s->calls, &call);
	}
	/* pstats refuses an empty dictionary. */
	if (!s->entries->len)
		g_array_append_vals(s->entries, &(struct entry){NO_FILE, "[no samples]", 0}, 1);
	s->entry_costs = profile_tally_calls(p, GRAIN_NAME_AND_PLACE, entries, s->entries->len);
	s->call_costs = profile_tally_calls(p, GRAIN_CALL, calls, s->calls.n_items);
	for (guint i = 0; i < s->entries->len; i++)
		if (g_array_index(s->entries, struct entry, i).is_counted)
			s->entry_costs[i].n_total =
				g_array_index(s->entries, struct entry, i).n_calls;
}

/* A marshalled value is a letter for its type and a little-endian number. */
static void put_value(GByteArray *out, char type, uint64_t number, size_t size)
{
	buffer_bytes(out, &type, 1);
	buffer_uint(out, number, size);
}

static void put_integer(GByteArray *out, uint64_t value)
{
	put_value(out, 'i', MIN(value, INT32_MAX), 4);
}

static void put_seconds(GByteArray *out, uint64_t ns)
{
	union {
		double seconds;
		uint64_t bits;
	} value = {(double)ns / 1e9};
	put_value(out, 'g', value.bits, 8);
}

static void put_text(GByteArray *out, const char *text)
{
	put_value(out, 'u', strlen(text), 4);
	buffer_bytes(out, text, strlen(text));
}

static void begin_tuple(GByteArray *out, uint32_t n_items)
{
	put_value(out, '(', n_items, 4);
}

/* Writes an entry's key and the start of its value, which is a tuple of `n_items`. The cost fills
 * the first four items. */
static void put_item(GByteArray *out, const struct stats *s, uint32_t entry, uint32_t n_items,
		     const struct cost *cost)
{
	const struct entry *e = &g_array_index(s->entries, struct entry, entry);
	begin_tuple(out, 3);
	put_text(out, e->file);
	put_integer(out, e->line);
	put_text(out, e->name);

	begin_tuple(out, n_items);
	put_integer(out, cost->n_total);
	put_integer(out, cost->n_total);
	put_seconds(out, cost->self_ns);
	put_seconds(out, cost->total_ns);
}

static void send_stats(const struct stats *s, struct reply *reply)
{
	/* Chains the calls by callee. A link is an index plus one, and 0 ends a chain. */
	const struct call *calls = s->calls.items;
	g_autofree uint32_t *first = g_new0(uint32_t, s->entries->len);
	g_autofree uint32_t *next = g_new(uint32_t, s->calls.n_items);
	for (uint32_t i = 0; i < s->calls.n_items; i++) {
		next[i] = first[calls[i].callee];
		first[calls[i].callee] = i + 1;
	}

	g_autoptr(GByteArray) out = g_byte_array_new();
	reply_bytes(reply, "{", 1);
	for (uint32_t i = 0; i < s->entries->len; i++) {
		put_item(g_byte_array_set_size(out, 0), s, i, 5, &s->entry_costs[i]);
		buffer_bytes(out, "{", 1);
		for (uint32_t link = first[i]; link; link = next[link - 1])
			put_item(out, s, calls[link - 1].caller, 4, &s->call_costs[link - 1]);
		buffer_bytes(out, "0", 1);
		reply_bytes(reply, out->data, out->len);
	}
	reply_bytes(reply, "0", 1);
}

int export_pstats(const struct query *q, const struct profile *p)
{
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	struct stats s = {.entries = entries, .calls = INTERN_INIT(struct call)};
	add_up(&s, p);
	send_stats(&s, q->reply);
	reply_line(q->reply, STYLE_PLAIN, "What this file gives as calls are counts of samples%s.",
		   p->calls.n_slots
			   ? ", except in the totals of the functions that `profctl calls` lists"
			   : "");
	call_counts_warn_if_partial(p, q->reply);
	intern_clear(&s.calls);
	g_free(s.entry_costs);
	g_free(s.call_costs);
	return 0;
}

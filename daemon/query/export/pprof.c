/* Exports a profile in pprof's format, with everything that Go's compiler needs for profile-guided
 * optimisation: inlined calls, lines, and the first line of each function.
 *
 * Concatenated protocol buffers are read as one message whose repeated fields are joined. So each
 * string, function, location and sample is sent as a Profile message of its own, on first use, and
 * the whole message is never in memory. */
#include <zlib.h>

#include "pprof.pb-c.h"
#include "query/export/common.h"
#include "query/model/code_class.h"
#include "query/reply/wording.h"
#include "query/report/view.h"
#include "store/slot/labels.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8
#define CHUNK_BYTES (64 << 10)
#define PAGE_MASK UINT64_C(0xfff)

/* pprof stores a file for each function and not for each line. So a function with lines in several
 * files is written once for each file. */
struct function_key {
	const char *file;
	uint64_t function;
};

/* The range of addresses seen in one object, and the file offset of the lowest. */
struct extent {
	uint64_t low, high;
	uint64_t low_offset;
};

struct writer {
	const struct profile *profile;
	struct reply *reply;
	z_stream gzip;
	GByteArray *plain;       /* Output that has not been compressed yet. */
	GHashTable *strings;     /* Maps each string that was sent to its index. */
	struct intern functions; /* struct function_key */
	/* A location is identified by its innermost frame, which belongs to only one address. */
	struct numbering *locations;
	/* Numbers the objects. Entries past the last object stand for the code classes, which give
	 * a mapping to frames that have no object. */
	struct numbering *mappings;
	struct extent *extents; /* One for each of the profile's objects. */
};

static void compress_plain(struct writer *w, int flush)
{
	uint8_t chunk[CHUNK_BYTES];
	w->gzip.next_in = w->plain->data;
	w->gzip.avail_in = w->plain->len;
	do {
		w->gzip.next_out = chunk;
		w->gzip.avail_out = sizeof(chunk);
		deflate(&w->gzip, flush);
		reply_bytes(w->reply, chunk, sizeof(chunk) - w->gzip.avail_out);
	} while (!w->gzip.avail_out);
	g_byte_array_set_size(w->plain, 0);
}

static void send_piece(struct writer *w, const Pprof__Profile *piece)
{
	guint at = w->plain->len;
	g_byte_array_set_size(w->plain, at + pprof__profile__get_packed_size(piece));
	pprof__profile__pack(piece, w->plain->data + at);
	if (w->plain->len >= CHUNK_BYTES)
		compress_plain(w, Z_NO_FLUSH);
}

/* Appends one entry to a list of the Profile. */
#define SEND_ENTRY(w, list, entry)                           \
	do {                                                 \
		Pprof__Profile piece = PPROF__PROFILE__INIT; \
		__auto_type one = (entry);                   \
		piece.n_##list = 1;                          \
		piece.list = &one;                           \
		send_piece(w, &piece);                       \
	} while (0)

static int64_t string_index(struct writer *w, const char *text)
{
	gpointer index;
	if (!g_hash_table_lookup_extended(w->strings, text, NULL, &index)) {
		index = GUINT_TO_POINTER(g_hash_table_size(w->strings));
		g_hash_table_insert(w->strings, g_strdup(text), index);
		SEND_ENTRY(w, string_table, (char *)text);
	}
	return GPOINTER_TO_UINT(index);
}

static Pprof__ValueType value_type(struct writer *w, const char *type, const char *unit)
{
	Pprof__ValueType value = PPROF__VALUE_TYPE__INIT;
	value.type = string_index(w, type);
	value.unit = string_index(w, unit);
	return value;
}

static void send_comment(struct writer *w, const char *text)
{
	g_autofree char *comment = g_strconcat("profd: ", text, NULL);
	SEND_ENTRY(w, comment, string_index(w, comment));
}

/* Sends the sample types, the times and the comments. The types match those of Go's own CPU
 * profiles, so that pprof can merge such profiles with ours. */
static void send_head(struct writer *w)
{
	const struct profile *p = w->profile;
	string_index(w, "");
	Pprof__ValueType count = value_type(w, "samples", "count");
	Pprof__ValueType time =
		value_type(w, measure_names[p->measure], measures[p->measure].pprof_unit);

	Pprof__Profile head = PPROF__PROFILE__INIT;
	head.n_sample_type = 2;
	head.sample_type = (Pprof__ValueType *[]){&count, &time};
	head.time_nanos = p->start_wall_ns;
	head.duration_nanos = (int64_t)((uint64_t)p->end_wall_ns - (uint64_t)p->start_wall_ns);
	head.period_type = &time;
	head.period = (int64_t)p->period_ns;
	send_piece(w, &head);

	g_autofree char *title = export_title(p);
	send_comment(w, title);
	/* A scraped profile comes without a report's footer, so its losses go in a comment. */
	if (slot_summary_lost(&p->sum)) {
		g_autofree char *loss =
			g_strconcat(wording_count(slot_summary_lost(&p->sum), "sample").text,
				    p->picks_services ? " lost in all services" : " lost", NULL);
		send_comment(w, loss);
	}
	if (p->n_pruned) {
		g_autofree char *pruning = g_strconcat(
			"rare calls pruned from ", wording_count(p->n_pruned, "sample").text, NULL);
		send_comment(w, pruning);
	}
}

static uint64_t function_id(struct writer *w, const struct frame *frame)
{
	const struct function *f = profile_function(w->profile, frame->function);
	struct function_key key = {*frame->file ? frame->file : f->file, frame->function};
	uint32_t n_sent = w->functions.n_items;
	Pprof__Function function = PPROF__FUNCTION__INIT;
	function.id = intern_add(&w->functions, &key) + 1;
	if (function.id > n_sent) {
		function.name = string_index(w, f->label);
		/* If name and system_name are equal, pprof treats the name as C++ and cuts out
		 * <...> and (...). */
		function.system_name = f->mangled == f->label ? 0 : string_index(w, f->mangled);
		function.filename = string_index(w, key.file);
		function.start_line = f->first_line;
		SEND_ENTRY(w, function, &function);
	}
	return function.id;
}

static uint64_t mapping_id(struct writer *w, const struct frame *frame)
{
	const struct profile *p = w->profile;
	if (frame->object == PROFILE_NONE)
		return 1 + numbering_of(w->mappings,
					p->objects->len + code_class_number(profile_function(
								  p, frame->function)));
	struct extent *e = &w->extents[frame->object];
	if (!e->high || frame->address < e->low) {
		e->low = frame->address;
		e->low_offset = frame->offset;
	}
	e->high = MAX(e->high, frame->address + 1);
	return 1 + numbering_of(w->mappings, frame->object);
}

/* Skips the inlined frames at the end of a stack and the real function that contains them. Returns
 * the stack of that function's caller. */
static uint32_t real_caller(const struct profile *p, uint32_t stack)
{
	const struct stack *s = profile_stack(p, stack);
	while (s->parent && profile_frame(p, s->frame)->inlined)
		s = profile_stack(p, s->parent);
	return s->parent;
}

static uint64_t location_id(struct writer *w, uint32_t stack)
{
	const struct profile *p = w->profile;
	uint32_t n_sent = w->locations->n_used, innermost = profile_stack(p, stack)->frame;
	Pprof__Location location = PPROF__LOCATION__INIT;
	location.id = numbering_of(w->locations, innermost) + 1;
	if (location.id <= n_sent)
		return location.id;

	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	for (uint32_t end = real_caller(p, stack); stack != end;
	     stack = profile_stack(p, stack)->parent) {
		const struct frame *frame = profile_frame(p, profile_stack(p, stack)->frame);
		Pprof__Line line = PPROF__LINE__INIT;
		line.function_id = function_id(w, frame);
		line.line = frame->line;
		g_ptr_array_add(lines, g_memdup2(&line, sizeof(line)));
	}
	location.mapping_id = mapping_id(w, profile_frame(p, innermost));
	location.address = profile_frame(p, innermost)->address;
	location.n_line = lines->len;
	location.line = (Pprof__Line **)lines->pdata;
	SEND_ENTRY(w, location, &location);
	return location.id;
}

static const char *const label_keys[] = {LABEL_SERVICE, LABEL_CONTAINER, LABEL_IMAGE, LABEL_POD,
					 LABEL_NAMESPACE};

struct sample_labels {
	Pprof__Label labels[G_N_ELEMENTS(label_keys)], *list[G_N_ELEMENTS(label_keys)];
	size_t n;
};

static struct sample_labels *make_labels(struct writer *w, const struct thread *t)
{
	struct sample_labels *made = g_new0(struct sample_labels, 1);
	for (size_t i = 0; i < G_N_ELEMENTS(label_keys); i++) {
		g_autofree char *value = g_str_equal(label_keys[i], LABEL_CONTAINER)
						 ? labels_get_container(t->labels)
						 : labels_get(t->labels, label_keys[i]);
		if (!value)
			continue;
		Pprof__Label *label = made->list[made->n++] = &made->labels[i];
		pprof__label__init(label);
		label->key = string_index(w, label_keys[i]);
		label->str = string_index(w, value);
	}
	return made;
}

static void send_samples(struct writer *w)
{
	const struct profile *p = w->profile;
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(GHashTable) known = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	uint64_t sum_ns = 0;
	for (guint i = 0; i < p->shares->len; i++) {
		const struct stack_share *share = profile_share(p, i);
		reply_progress(w->reply, "Writing stacks", i, p->shares->len);
		g_array_set_size(ids, 0);
		for (uint32_t stack = share->stack; stack; stack = real_caller(p, stack))
			g_array_append_vals(ids, &(uint64_t){location_id(w, stack)}, 1);
		const struct thread *t = profile_thread(p, share->thread);
		struct sample_labels *labels = g_hash_table_lookup(known, t->labels);
		if (!labels)
			g_hash_table_insert(known, (char *)t->labels, labels = make_labels(w, t));

		/* Go's compiler reads the count and not the time, so the count is weighted too. */
		uint64_t count = measures[p->measure].is_periodic
					 ? profile_count_part(p, share->time_ns, &sum_ns)
					 : share->n_samples;
		Pprof__Sample sample = PPROF__SAMPLE__INIT;
		sample.n_location_id = ids->len;
		sample.location_id = (uint64_t *)ids->data;
		sample.n_value = 2;
		sample.value = (int64_t[]){(int64_t)count, (int64_t)share->time_ns};
		sample.n_label = labels->n;
		sample.label = labels->list;
		SEND_ENTRY(w, sample, &sample);
	}
}

/* pprof treats the first mapping as the main program. This gives the first number to the object
 * with the most total time, apart from libraries. */
static void number_program_first(struct writer *w)
{
	const struct profile *p = w->profile;
	g_autofree uint32_t *objects = g_new0(uint32_t, p->stacks->len);
	for (guint i = 1; i < p->stacks->len; i++)
		objects[i] = profile_frame(p, profile_stack(p, i)->frame)->object;
	g_autofree struct cost *costs = profile_tally(p, objects, p->objects->len);

	uint32_t program = PROFILE_NONE;
	uint64_t most_ns = 0;
	for (guint i = 0; i < p->objects->len; i++) {
		const char *name = profile_object(p, i)->name;
		bool is_library =
			*name == '[' || g_str_has_suffix(name, ".so") || strstr(name, ".so.");
		if (!is_library && costs[i].total_ns > most_ns) {
			program = i;
			most_ns = costs[i].total_ns;
		}
	}
	if (program != PROFILE_NONE)
		numbering_of(w->mappings, program);
}

/* Sends one mapping. An object is placed at the addresses that its ELF file gives, which is enough
 * for pprof to disassemble it. */
static void send_mapping(struct writer *w, uint32_t number)
{
	const struct profile *p = w->profile;
	uint32_t entry = w->mappings->entries[number];
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	mapping.id = number + 1;
	if (entry < p->objects->len) {
		const struct extent *e = &w->extents[entry];
		mapping.memory_start = e->low & ~PAGE_MASK;
		mapping.memory_limit = (e->high + PAGE_MASK) & ~PAGE_MASK;
		mapping.file_offset = e->low_offset & ~PAGE_MASK;
		mapping.filename = string_index(w, profile_object(p, entry)->path);
		mapping.build_id = string_index(w, profile_object(p, entry)->build_id);
	} else {
		uint32_t class = entry - p->objects->len;
		g_autofree char *name = g_strdup_printf(
			"[%s]",
			class + 1 == code_class_count() ? "profd" : code_class_get(class).name);
		mapping.filename = string_index(w, name);
	}
	/* Without these flags pprof would symbolise the addresses again, from whichever build is at
	 * that path when it runs. */
	mapping.has_functions = mapping.has_filenames = true;
	mapping.has_line_numbers = mapping.has_inline_frames = true;
	SEND_ENTRY(w, mapping, &mapping);
}

int export_pprof(const struct query *q, const struct profile *p)
{
	g_autoptr(GByteArray) plain = g_byte_array_new();
	g_autoptr(GHashTable) strings =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	auto_free(numbering) locations = numbering_new(p->frames->len);
	auto_free(numbering) mappings = numbering_new(p->objects->len + code_class_count());
	g_autofree struct extent *extents = g_new0(struct extent, p->objects->len);
	struct writer w = {
		.profile = p,
		.reply = q->reply,
		.plain = plain,
		.strings = strings,
		.functions = INTERN_INIT(struct function_key),
		.locations = locations,
		.mappings = mappings,
		.extents = extents,
	};
	if (deflateInit2(&w.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory");

	send_head(&w);
	number_program_first(&w);
	send_samples(&w);
	for (uint32_t i = 0; i < mappings->n_used; i++)
		send_mapping(&w, i);
	compress_plain(&w, Z_FINISH);
	deflateEnd(&w.gzip);
	intern_clear(&w.functions);
	return 0;
}

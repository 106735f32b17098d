#include "query/read/merged.h"

#include <jansson.h>

#include "base/clock.h"

#define MISSING_LABEL "[not in ClickHouse]"
#define ALL_THREADS "all threads"

/* A map from one or two 64-bit ids to an index. */
struct index {
	struct intern keys;
	GArray *values;
};

struct key {
	uint64_t first, second;
};

struct stack_place {
	uint32_t node, end;
};

struct parser {
	struct merged *m;
	unsigned splits;
	struct index frames, stacks, threads;
	GArray *stack_places;
	/* Finds the current part's slots by step and host. Either is 0 unless the query splits by
	 * it. */
	struct index slots;
	struct index alike; /* Finds them by step, and by what alike_key() returns. */
	/* The sections of samples. They are parsed after the summaries, which they refer to. */
	struct cursor cpu, waits;
};

static struct index index_new(void)
{
	return (struct index){INTERN_INIT(struct key), g_array_new(FALSE, TRUE, sizeof(uint32_t))};
}

static void index_clear(struct index *x)
{
	intern_clear(&x->keys);
	g_array_unref(x->values);
}

/* Returns a pointer to the key's value, which is an index plus one, or 0 for a new key. */
static uint32_t *index_at(struct index *x, uint64_t first, uint64_t second)
{
	uint32_t at = intern_add(&x->keys, &(struct key){first, second});
	if (at == x->values->len)
		g_array_set_size(x->values, at + 1);
	return &g_array_index(x->values, uint32_t, at);
}

static const char *read_string(struct parser *p, struct cursor *in)
{
	g_autofree char *string = row_string(in);
	return g_string_chunk_insert_const(p->m->strings, string);
}

static json_t *read_json(struct cursor *in)
{
	size_t size = cursor_left(in);
	return json_loadb(cursor_bytes(in, size), size, 0, NULL);
}

static void read_header(struct parser *p, struct cursor *in)
{
	json_auto_t *header = read_json(in);
	const char *target = "";
	int splits = 0, step_s = 0, lacks_shard = false, is_unreplicated = false;
	if (json_unpack(header, "{ss si si sb s?b}", "target", &target, "splits", &splits, "step_s",
			&step_s, "partial", &lacks_shard, "unreplicated", &is_unreplicated) < 0)
		cursor_fail(in);
	p->m->target = g_string_chunk_insert(p->m->strings, target);
	p->m->lacks_shard = lacks_shard;
	p->m->is_unreplicated = is_unreplicated;
	p->m->step_ns = (unsigned)step_s * NSEC_PER_SEC;
	p->splits = splits;
}

/* Reads the five parallel arrays of a frame's row: symbols, files, lines, function files and first
 * lines. Returns their common length, or 0 if that is invalid. */
static size_t read_calls(struct parser *p, struct cursor *in, struct symbols_frame calls[])
{
	uint64_t n = 0;
	for (int column = 0; column < 5; column++) {
		uint64_t length = cursor_varint(in);
		if (!length || length > SYMBOLS_MAX_FRAMES || (n && length != n)) {
			cursor_fail(in);
			return 0;
		}
		n = length;
		for (struct symbols_frame *c = calls; c < calls + n; c++) {
			if (column == 2 || column == 4)
				*(column == 2 ? &c->line : &c->first_line) = cursor_u32(in);
			else
				*(column == 0   ? &c->name
				  : column == 1 ? &c->file
						: &c->function_file) = read_string(p, in);
		}
	}
	return n;
}

static void read_frame(struct parser *p, struct cursor *in)
{
	struct merged *m = p->m;
	uint64_t id = cursor_u64(in);
	struct slot_frame frame = {.kind = cursor_u8(in)};
	struct merged_site site = {.first_call = m->calls->len};
	site.object.path = read_string(p, in);
	site.object.build_id = read_string(p, in);
	site.object.package = read_string(p, in);
	uint8_t flags = cursor_u8(in);
	site.object.has_symtab = flags & FLEET_HAS_SYMTAB;
	site.object.has_lines = flags & FLEET_HAS_LINES;
	site.object.lacks_split_units = flags & FLEET_LACKS_SPLIT_UNITS;
	site.has_symbol_file = !(flags & FLEET_NO_SYMBOL_FILE);
	struct object_id object = {0};
	memcpy(object.bytes, &(uint64_t){cursor_u64(in)}, sizeof(uint64_t));
	frame.offset = cursor_u64(in);
	site.address = cursor_u64(in);
	site.function_address = cursor_u64(in);
	struct symbols_frame calls[SYMBOLS_MAX_FRAMES];
	site.n_calls = read_calls(p, in, calls);
	if (!site.n_calls)
		return;

	if (frame.kind == FRAME_NATIVE) {
		frame.object = slot_add_object(m->tables, &object, site.object.path);
	} else {
		frame.name = slot_add_string(m->tables, calls->name);
		frame.file = slot_add_string(m->tables, calls->file);
		frame.line = calls->line;
		frame.first_line = calls->first_line;
		frame.detail = slot_add_string(m->tables, calls->function_file);
		frame.flags = flags;
		if (frame.kind == FRAME_LANGUAGE ||
		    (frame.kind == FRAME_JIT && *site.object.package)) {
			frame.language = slot_add_string(m->tables, frame.kind == FRAME_JIT
									    ? site.object.package
									    : FLEET_1_LANGUAGE);
			frame.kind = FRAME_LANGUAGE;
		}
	}
	site.frame = slot_add_frame(m->tables, &frame);
	*index_at(&p->frames, id, 0) = site.frame + 1;
	if (frame.kind == FRAME_NATIVE) {
		g_array_append_vals(m->calls, calls, site.n_calls);
		g_array_append_val(m->sites, site);
	}
}

static uint32_t missing_frame(struct merged *m)
{
	m->lacks_names = true;
	return slot_add_frame(
		m->tables, &(struct slot_frame){.kind = FRAME_UNNAMED,
						.name = slot_add_string(m->tables, MISSING_LABEL)});
}

static void read_stack(struct parser *p, struct cursor *in)
{
	uint64_t id = cursor_u64(in);
	struct stack_place place = {.end = cursor_u8(in)};
	for (uint64_t n = cursor_varint(in); n && !cursor_failed(in); n--) {
		uint32_t frame = *index_at(&p->frames, cursor_u64(in), 0);
		place.node = slot_add_node(p->m->tables, place.node,
					   frame ? frame - 1 : missing_frame(p->m));
	}
	g_array_append_val(p->stack_places, place);
	*index_at(&p->stacks, id, 0) = p->stack_places->len;
}

static void read_part(struct parser *p, struct cursor *in)
{
	struct merged *m = p->m;
	json_auto_t *about = read_json(in);
	const char *scope;
	json_int_t since_ns, until_ns;
	if (m->n_parts == G_N_ELEMENTS(m->parts) ||
	    json_unpack(about, "{ss sI sI}", "scope", &scope, "since_ns", &since_ns, "until_ns",
			&until_ns) < 0) {
		cursor_fail(in);
		return;
	}
	m->parts[m->n_parts++] =
		(struct merged_part){g_string_chunk_insert(m->strings, scope),
				     since_ns,
				     until_ns,
				     g_array_new(FALSE, FALSE, sizeof(struct merged_slots)),
				     g_array_new(FALSE, FALSE, sizeof(struct merged_samples)),
				     g_ptr_array_new(),
				     g_array_new(FALSE, FALSE, sizeof(struct merged_value)),
				     g_array_new(FALSE, FALSE, sizeof(struct merged_service))};
	index_clear(&p->slots);
	p->slots = index_new();
	index_clear(&p->alike);
	p->alike = index_new();
}

static void read_thread(struct parser *p, struct cursor *in)
{
	uint32_t *index = index_at(&p->threads, cursor_u64(in), 0);
	struct merged_thread t = {.host = read_string(p, in)};
	t.pid = cursor_u32(in);
	t.tid = cursor_u32(in);
	t.name = read_string(p, in);
	t.process_name = read_string(p, in);
	if (!*index) {
		g_array_append_val(p->m->threads, t);
		*index = p->m->threads->len;
	}
}

static void read_thread_labels(struct parser *p, struct cursor *in)
{
	uint32_t index = *index_at(&p->threads, cursor_u64(in), 0);
	const char *labels = read_string(p, in);
	if (index)
		g_array_index(p->m->threads, struct merged_thread, index - 1).labels = labels;
}

static void read_sighting(struct parser *p, struct cursor *in)
{
	uint32_t stack = *index_at(&p->stacks, cursor_u64(in), 0);
	uint32_t thread = *index_at(&p->threads, cursor_u64(in), 0);
	struct merged_sighting s = {.thread = thread - 1, .first_ns = (int64_t)cursor_u64(in)};
	s.last_ns = (int64_t)cursor_u64(in);
	if (!stack || !thread)
		return;
	s.node = g_array_index(p->stack_places, struct stack_place, stack - 1).node;
	g_array_append_val(p->m->sightings, s);
}

static uint64_t read_split(const struct parser *p, struct cursor *in, enum fleet_split split)
{
	return p->splits & split ? cursor_u64(in) : 0;
}

/* Mixes the host's id with the columns by which its slots are kept apart. */
static uint64_t alike_key(uint64_t host_id, const struct slot_summary *s)
{
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	return ((host_id * odd + s->host_weight) * odd + s->period_ns) * odd + s->wait_period_ns;
}

static uint64_t *summary_field(struct slot_summary *s, const struct fleet_summary_column *c)
{
	return (uint64_t *)((char *)s + c->offset);
}

static void read_summary(struct parser *p, struct cursor *in, struct merged_part *part)
{
	struct merged_slots s = {.host = read_string(p, in)};
	uint64_t host_id = cursor_u64(in), step = read_split(p, in, SPLITS_STEP);
	for (const struct fleet_summary_column *c = fleet_summary_columns; c->name; c++) {
		uint64_t value = cursor_u64(in);
		if (!c->is_counter)
			*summary_field(&s.summary, c) = value;
	}
	s.summary.number = step;
	s.summary.start_wall_ns = (int64_t)cursor_u64(in);
	s.end_wall_ns = (int64_t)cursor_u64(in);
	s.n_slots = cursor_u64(in);
	s.n_active = cursor_u64(in);
	s.n_missed = cursor_u64(in);
	for (uint64_t n = cursor_varint(in); n && !cursor_failed(in); n--)
		g_ptr_array_add(part->notes, (char *)read_string(p, in));
	g_array_append_val(part->slots, s);
	*index_at(&p->slots, step, p->splits & SPLITS_HOST ? host_id : 0) = part->slots->len;
	*index_at(&p->alike, step, alike_key(host_id, &s.summary)) = part->slots->len;
}

/* Returns the part that is being read. If there is none, the cursor fails. */
static struct merged_part *current_part(const struct parser *p, struct cursor *in)
{
	if (p->m->n_parts)
		return &p->m->parts[p->m->n_parts - 1];
	cursor_fail(in);
	return NULL;
}

static void read_share(struct parser *p, struct cursor *in)
{
	struct merged_part *part = current_part(p, in);
	uint64_t host_id = cursor_u64(in), step = read_split(p, in, SPLITS_STEP);
	struct slot_summary share = {0};
	p->m->has_shares = true;
	for (const struct fleet_summary_column *c = fleet_summary_columns; c->name; c++)
		if (!c->merger || c->is_shared)
			*summary_field(&share, c) = cursor_u64(in);
	uint32_t index = *index_at(&p->alike, step, alike_key(host_id, &share));
	if (!part || !index)
		return;
	struct slot_summary *s =
		&g_array_index(part->slots, struct merged_slots, index - 1).summary;
	for (const struct fleet_summary_column *c = fleet_summary_columns; c->name; c++)
		if (c->is_shared)
			*summary_field(s, c) += *summary_field(&share, c);
}

static void read_value(struct parser *p, struct cursor *in)
{
	struct merged_part *part = current_part(p, in);
	struct merged_value v = {.host = read_string(p, in)};
	v.step = read_split(p, in, SPLITS_STEP);
	v.labels = read_string(p, in);
	v.name = read_string(p, in);
	v.host_weight = cursor_u64(in);
	v.sum = cursor_u64(in);
	v.last = cursor_u64(in);
	v.largest = cursor_u64(in);
	if (part)
		g_array_append_val(part->values, v);
}

static void read_service(struct parser *p, struct cursor *in)
{
	struct merged_part *part = current_part(p, in);
	struct merged_service s = {.host = read_string(p, in)};
	s.step = read_split(p, in, SPLITS_STEP);
	s.labels = read_string(p, in);
	s.target = read_string(p, in);
	uint64_t *numbers[] = {&s.host_weight, &s.wait_period_ns, &s.cpu_ns,   &s.runnable_ns,
			       &s.blocked_ns,  &s.n_samples,      &s.active_ns};
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		*numbers[i] = cursor_u64(in);
	if (part)
		g_array_append_val(part->services, s);
}

/* Returns the index of a thread. If the query does not split by thread, one entry stands for all
 * threads, or for all of one host if it splits by host. */
static uint32_t find_thread(struct parser *p, uint64_t id, uint64_t host_id, const char *host)
{
	uint32_t *index = index_at(&p->threads, id, id ? 0 : host_id);
	if (!*index) {
		struct merged_thread t = {host_id ? host : "", ALL_THREADS, p->m->target};
		g_array_append_val(p->m->threads, t);
		*index = p->m->threads->len;
	}
	return *index - 1;
}

/* Puts the waker into the stack's leaf frame, where a pack has it. Returns the new leaf node. */
static uint32_t add_waker(struct parser *p, uint32_t node, uint64_t waker_id)
{
	struct slot_tables *tables = p->m->tables;
	uint32_t thread = waker_id && node ? *index_at(&p->threads, waker_id, 0) : 0;
	if (!thread || slot_frame(tables, slot_node(tables, node)->frame)->kind != FRAME_WAIT)
		return node;
	const struct merged_thread *t =
		&g_array_index(p->m->threads, struct merged_thread, thread - 1);
	struct slot_frame leaf = *slot_frame(tables, slot_node(tables, node)->frame);
	leaf.file = slot_add_string(tables, t->name);
	leaf.line = t->tid;
	return slot_add_node(tables, slot_node(tables, node)->parent,
			     slot_add_frame(tables, &leaf));
}

static void read_samples(struct parser *p, struct cursor *in, struct merged_part *part,
			 enum sample_kind kind)
{
	uint32_t stack = *index_at(&p->stacks, cursor_u64(in), 0);
	struct stack_place place =
		stack ? g_array_index(p->stack_places, struct stack_place, stack - 1)
		      : (struct stack_place){slot_add_node(p->m->tables, 0, missing_frame(p->m))};
	struct merged_samples s = {{.node = place.node, .kind = kind, .end = place.end}};
	s.n_samples = cursor_u64(in);
	s.like.weight_ns = cursor_u64(in);
	uint64_t step = read_split(p, in, SPLITS_STEP);
	uint64_t host_id = read_split(p, in, SPLITS_HOST);
	s.slots = MAX(*index_at(&p->slots, step, host_id), 1) - 1;
	s.like.thread = find_thread(p, read_split(p, in, SPLITS_THREAD), host_id,
				    g_array_index(part->slots, struct merged_slots, s.slots).host);
	if (kind == SAMPLE_WAIT) {
		s.like.node = add_waker(p, s.like.node, read_split(p, in, SPLITS_WAKER));
		s.n_unbroken = read_split(p, in, SPLITS_UNBROKEN);
	}
	g_array_append_val(part->samples, s);
}

/* The summaries come after the sections of samples and threads, so the part's samples can be parsed
 * here too. */
static void read_summaries(struct parser *p, struct cursor *in)
{
	struct merged_part *part = current_part(p, in);
	if (!part)
		return;
	while (cursor_left(in))
		read_summary(p, in, part);
	while (cursor_left(&p->cpu))
		read_samples(p, &p->cpu, part, SAMPLE_CPU);
	while (cursor_left(&p->waits))
		read_samples(p, &p->waits, part, SAMPLE_WAIT);
	if (cursor_failed(&p->cpu) || cursor_failed(&p->waits))
		cursor_fail(in);
}

static bool read_sections(struct parser *p, struct cursor file)
{
	static void (*const readers[])(struct parser *, struct cursor *) = {
		[MERGE_HEADER] = read_header,       [MERGE_FRAMES] = read_frame,
		[MERGE_STACKS] = read_stack,        [MERGE_PART] = read_part,
		[MERGE_SUMMARIES] = read_summaries, [MERGE_THREADS] = read_thread,
		[MERGE_SIGHTINGS] = read_sighting,  [MERGE_THREAD_LABELS] = read_thread_labels,
		[MERGE_SHARES] = read_share,        [MERGE_VALUES] = read_value,
		[MERGE_SERVICES] = read_service,
	};
	cursor_bytes(&file, strlen(FLEET_MERGE_MAGIC));
	while (cursor_left(&file)) {
		uint8_t tag = cursor_u8(&file);
		struct cursor in = row_bytes(&file);
		if (tag == MERGE_CPU || tag == MERGE_WAITS)
			*(tag == MERGE_CPU ? &p->cpu : &p->waits) = in;
		while (tag < G_N_ELEMENTS(readers) && readers[tag] && cursor_left(&in))
			readers[tag](p, &in);
		if (cursor_failed(&in))
			return false;
	}
	for (size_t i = 0; i < p->m->n_parts; i++)
		if (!p->m->parts[i].slots->len)
			return false;
	return !cursor_failed(&file) && p->m->n_parts;
}

bool merged_is_in(int fd)
{
	char magic[sizeof(FLEET_MERGE_MAGIC)] = "";
	return pread(fd, magic, sizeof(magic) - 1, 0) > 0 && g_str_equal(magic, FLEET_MERGE_MAGIC);
}

int merged_read(int fd, struct merged **ret)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
	if (!file)
		return -EIO;
	auto_free(merged) m = g_new(struct merged, 1);
	*m = (struct merged){
		.target = "",
		.tables = slot_tables_new(),
		.sites = g_array_new(FALSE, FALSE, sizeof(struct merged_site)),
		.calls = g_array_new(FALSE, FALSE, sizeof(struct symbols_frame)),
		.threads = g_array_new(FALSE, FALSE, sizeof(struct merged_thread)),
		.sightings = g_array_new(FALSE, FALSE, sizeof(struct merged_sighting)),
		.strings = g_string_chunk_new(1 << 16),
	};
	g_autoptr(GArray) stack_places = g_array_new(FALSE, FALSE, sizeof(struct stack_place));
	struct parser p = {m,           0,           index_new(),
			   index_new(), index_new(), stack_places,
			   index_new(), index_new()};
	bool is_sound = read_sections(
		&p, cursor_make(g_mapped_file_get_contents(file), g_mapped_file_get_length(file)));
	index_clear(&p.frames);
	index_clear(&p.stacks);
	index_clear(&p.threads);
	index_clear(&p.slots);
	index_clear(&p.alike);
	if (!is_sound)
		return -EBADMSG;
	*ret = g_steal_pointer(&m);
	return 0;
}

void merged_free(struct merged *m)
{
	if (!m)
		return;
	for (size_t i = 0; i < m->n_parts; i++) {
		g_array_unref(m->parts[i].slots);
		g_array_unref(m->parts[i].samples);
		g_ptr_array_unref(m->parts[i].notes);
		g_array_unref(m->parts[i].values);
		g_array_unref(m->parts[i].services);
	}
	slot_tables_free(m->tables);
	g_array_unref(m->sites);
	g_array_unref(m->calls);
	g_array_unref(m->threads);
	g_array_unref(m->sightings);
	g_string_chunk_free(m->strings);
	g_free(m);
}

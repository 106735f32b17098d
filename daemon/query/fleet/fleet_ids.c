/* A frame's row holds everything that the symbol file says about it, and not just its label. So the
 * namer of a query of the fleet can tell functions apart as it does for local history, whichever
 * batches their frames were sent in. */
#include "query/fleet/fleet_ids.h"

#include "query/names/namer.h"

struct known {
	uint64_t id; /* 0 until a sample has the frame or node. */
	bool lacks_names;
	/* The id and the site of the frame, or of the node's innermost frame. */
	uint64_t frame_id;
	uint32_t site;
};

struct written {
	uint64_t id, day_s;
};

struct fleet_ids {
	const struct source *source;
	struct profile *profile;
	struct namer *namer;
	GByteArray *out;
	struct intern written;
	GArray *sites; /* struct known for each of the namer's sites, on the current day. */

	const struct slot_tables *tables;
	const char *host;
	uint32_t day_s;
	struct known *frames, *nodes;
	GArray *path; /* uint32_t nodes, innermost first. */
};

struct fleet_ids *fleet_ids_new(const struct source *source, struct reply *reply, GByteArray *out)
{
	struct fleet_ids *d = g_new(struct fleet_ids, 1);
	*d = (struct fleet_ids){
		.source = source,
		.profile = profile_new(),
		.out = out,
		.written = INTERN_INIT(struct written),
		.sites = g_array_new(FALSE, TRUE, sizeof(struct known)),
		.path = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	};
	d->namer = namer_new(d->profile, reply);
	return d;
}

void fleet_ids_free(struct fleet_ids *d)
{
	if (!d)
		return;
	namer_free(d->namer);
	profile_free(d->profile);
	intern_clear(&d->written);
	g_array_unref(d->sites);
	g_array_unref(d->path);
	g_free(d->frames);
	g_free(d->nodes);
	g_free(d);
}

void fleet_ids_read_from(struct fleet_ids *d, const struct slot_tables *tables, const char *host,
			 uint32_t day_s)
{
	if (day_s != d->day_s)
		g_array_set_size(d->sites, 0);
	g_free(d->frames);
	g_free(d->nodes);
	d->frames = g_new0(struct known, tables->frames.n_items);
	d->nodes = g_new0(struct known, tables->nodes.n_items);
	d->tables = tables;
	d->host = host;
	d->day_s = day_s;
}

uint64_t fleet_ids_hash(const GByteArray *bytes)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
	uint8_t digest[16];
	g_checksum_update(checksum, bytes->data, bytes->len);
	g_checksum_get_digest(checksum, digest, &(gsize){sizeof(digest)});
	struct cursor c = cursor_make(digest, sizeof(digest));
	return cursor_u64(&c) ?: 1;
}

/* Mixes one more value into a stack's id, with SplitMix64's finalizer. An MD5 of every stack would
 * cost more than all the rest of the export. */
static uint64_t chain(uint64_t so_far, uint64_t next)
{
	uint64_t x = so_far * 0x9e3779b97f4a7c15 + next + 1;
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

void fleet_ids_put_record(GByteArray *out, enum fleet_table table, uint64_t first, uint64_t second,
			  const GByteArray *row)
{
	buffer_uint(out, table, 1);
	buffer_uint(out, first, 8);
	buffer_uint(out, second, 8);
	row_put_bytes(out, row->data, row->len);
}

/* Starts a row with the columns that frames and stacks share. Returns NULL if the row has already
 * been written. */
static GByteArray *start_row(struct fleet_ids *d, uint64_t id)
{
	uint32_t n_before = d->written.n_items;
	if (intern_add(&d->written, &(struct written){id, d->day_s}) < n_before)
		return NULL;
	GByteArray *row = g_byte_array_sized_new(256);
	row_put_string(row, source_target(d->source));
	buffer_uint(row, d->day_s, 4);
	row_put_string(row, d->host);
	buffer_uint(row, id, 8);
	return row;
}

/* Appends the columns that describe an object. A frame without an object stores its own flags in
 * the column for the object's flags. */
static void put_object(GByteArray *b, const struct object *o, const struct object_id *id,
		       uint8_t frame_flags)
{
	g_autoptr(GByteArray) facts = g_byte_array_new();
	row_put_string(facts, o->path);
	row_put_string(facts, o->build_id);
	row_put_string(facts, o->package);
	buffer_uint(facts,
		    (o->has_symtab ? FLEET_HAS_SYMTAB : 0) | (o->has_lines ? FLEET_HAS_LINES : 0) |
			    (o->lacks_split_units ? FLEET_LACKS_SPLIT_UNITS : 0) |
			    (o->symbols_error ? FLEET_NO_SYMBOL_FILE : 0) | (id ? 0 : frame_flags),
		    1);
	buffer_bytes(b, facts->data, facts->len);
	/* Without a build-id nothing shows that two hosts have the same file, so the host's own id
	 * for the object is hashed too. */
	if (id && !*o->build_id)
		buffer_bytes(facts, id, sizeof(*id));
	buffer_uint(b, id ? fleet_ids_hash(facts) : 0, 8);
}

static void put_location(GByteArray *b, const struct symbols_location *at)
{
#define PUT_COLUMN(put)                           \
	buffer_varint(b, at->n_frames);           \
	for (size_t i = 0; i < at->n_frames; i++) \
	put

	buffer_uint(b, at->address, 8);
	buffer_uint(b, at->function_address, 8);
	PUT_COLUMN(row_put_string(b, at->frames[i].name));
	PUT_COLUMN(row_put_string(b, at->frames[i].file));
	PUT_COLUMN(buffer_uint(b, at->frames[i].line, 4));
	PUT_COLUMN(row_put_string(b, at->frames[i].function_file));
	PUT_COLUMN(buffer_uint(b, at->frames[i].first_line, 4));
#undef PUT_COLUMN
}

/* Computes a frame's id, and writes its row if it is new. `run` is empty for the frame that holds a
 * wait's reason. The waker is left out here, because it goes into the slot's row. */
static struct known write_frame(struct fleet_ids *d, const struct slot_frame *f, uint32_t site,
				struct frame_run run)
{
	const struct profile *p = d->profile;
	const char *language = slot_string(d->tables, f->language);
	bool is_new_language =
		f->kind == FRAME_LANGUAGE && !g_str_equal(language, FLEET_1_LANGUAGE);
	const struct object *object = &(struct object){
		.path = "", .build_id = "", .package = is_new_language ? language : ""};
	const struct object_id *id = NULL;
	bool is_wait = f->kind == FRAME_WAIT;
	struct symbols_location at;
	if (f->kind == FRAME_NATIVE) {
		namer_locate(d->namer, site, &at);
		object = profile_object(p, profile_frame(p, run.first)->object);
		id = &slot_object(d->tables, f->object)->id;
	} else {
		at.address = at.function_address = 0;
		at.n_frames = 1;
		at.frames[0] = (struct symbols_frame){
			slot_string(d->tables, f->name),
			is_wait ? "" : slot_string(d->tables, f->file), is_wait ? 0 : f->line,
			slot_string(d->tables, f->detail), f->first_line};
	}

	g_autoptr(GByteArray) content = g_byte_array_new();
	buffer_uint(content, is_new_language ? FRAME_JIT : f->kind, 1);
	put_object(content, object, id, f->flags);
	buffer_uint(content, id ? namer_offset(d->namer, site) : f->offset, 8);
	put_location(content, &at);
	uint64_t hash = fleet_ids_hash(content);
	struct known known = {hash, object->symbols_error == -ENOENT, hash, site};
	g_autoptr(GByteArray) row = start_row(d, known.id);
	if (!row)
		return known;
	buffer_bytes(row, content->data, content->len);
	buffer_varint(row, run.n_frames);
	for (uint32_t i = 0; i < run.n_frames; i++)
		row_put_string(row, profile_frame_function(p, run.first + i)->label);
	fleet_ids_put_record(d->out, FLEET_FRAMES, known.id, d->day_s, row);
	return known;
}

static struct known find_site(struct fleet_ids *d, const struct slot_frame *f, uint32_t site)
{
	g_array_set_size(d->sites, MAX(d->sites->len, site + 1));
	struct known *known = &g_array_index(d->sites, struct known, site);
	if (!known->id)
		*known = write_frame(d, f, site, namer_frames(d->namer, site));
	return *known;
}

static struct known find_frame(struct fleet_ids *d, uint32_t frame)
{
	const struct slot_frame *f = slot_frame(d->tables, frame);
	if (d->frames[frame].id)
		return d->frames[frame];
	if (f->kind == FRAME_WAIT)
		return d->frames[frame] = write_frame(d, f, PROFILE_NONE, (struct frame_run){0});

	uint32_t site = namer_site(d->namer, d->source, d->tables, frame);
	/* The namer can give one site to frames of a runtime whose rows differ, so these must not
	 * be cached by site. */
	if (f->language || f->detail || f->flags)
		return d->frames[frame] = write_frame(d, f, site, namer_frames(d->namer, site));
	return d->frames[frame] = find_site(d, f, site);
}

/* Finds the frame of a node, whose parent has an id already. */
static struct known find_called_frame(struct fleet_ids *d, const struct slot_node *node)
{
	struct known frame = find_frame(d, node->frame);
	if (!node->parent || frame.site == PROFILE_NONE)
		return frame;
	uint32_t site = namer_called_site(d->namer, d->nodes[node->parent].site, frame.site);
	return site == frame.site ? frame : find_site(d, slot_frame(d->tables, node->frame), site);
}

/* Lists the nodes from the leaf up: all of them, or those that have no id yet. */
static const uint32_t *list_path(struct fleet_ids *d, uint32_t leaf, bool whole)
{
	g_array_set_size(d->path, 0);
	for (uint32_t node = leaf; node && (whole || !d->nodes[node].id);
	     node = slot_node(d->tables, node)->parent)
		g_array_append_val(d->path, node);
	return (const uint32_t *)d->path->data;
}

uint64_t fleet_ids_stack(struct fleet_ids *d, uint32_t node, enum stack_end end, bool *lacks_names)
{
	const uint32_t *path = list_path(d, node, false);
	for (guint i = d->path->len; i-- > 0;) {
		const struct slot_node *n = slot_node(d->tables, path[i]);
		struct known parent = d->nodes[n->parent], frame = find_called_frame(d, n);
		d->nodes[path[i]] = (struct known){chain(parent.id, frame.id),
						   parent.lacks_names || frame.lacks_names,
						   frame.id, frame.site};
	}
	*lacks_names |= d->nodes[node].lacks_names;

	uint64_t id = chain(d->nodes[node].id, end);
	g_autoptr(GByteArray) row = start_row(d, id);
	if (!row)
		return id;
	path = list_path(d, node, true);
	buffer_uint(row, end, 1);
	buffer_varint(row, d->path->len);
	for (guint i = d->path->len; i-- > 0;)
		buffer_uint(row, d->nodes[path[i]].frame_id, 8);
	fleet_ids_put_record(d->out, FLEET_STACKS, id, d->day_s, row);
	return id;
}

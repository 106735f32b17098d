#include "query/names/namer.h"

#include <inttypes.h>

#include "base/text/text.h"
#include "query/model/demangle.h"
#include "query/model/language_frames.h"
#include "query/names/lineage.h"
#include "store/folder/layout.h"

#define SITE_MARKER N_FRAME_KINDS

/* A stored frame without the indexes of its pack. The strings belong to the namer, and have not
 * been made printable. */
struct site {
	uint64_t offset;
	const char *name, *file;
	const char *detail; /* NULL if it has none. */
	const struct language *language;
	uint16_t kind;  /* enum frame_kind, or SITE_MARKER */
	uint16_t flags; /* enum frame_flag */
	uint32_t object;
	uint32_t line, first_line;
};

/* Symbols are looked up in the source that a frame came from, and in no other. */
struct object_key {
	const struct source *source;
	struct object_id id;
};

struct object_symbols {
	bool opened;
	struct symbols *symbols;
};

/* What symbols_callee() says about a site. */
struct call {
	bool is_known;
	uint64_t callee;
};

struct namer {
	struct profile *profile;
	struct reply *reply;
	GStringChunk *strings;
	struct intern sites;
	GArray *runs;          /* struct frame_run, for each site; empty until it is named. */
	GArray *calls;         /* struct call, for each site. */
	struct intern objects; /* struct object_key, for each of the profile's objects. */
	GArray *symbols;       /* struct object_symbols, likewise. */
	GArray *bare_frames;   /* uint32_t, for each function; 0 until it has one. */
	GHashTable *functions; /* A function's identity across builds -> its index. */
	GHashTable *builds;    /* A build-id, and which symbols it has -> its first object. */
	GHashTable *natives;   /* A function's identity within its build -> its index. */
	/* A build, key and clone suffix -> a count, for number_in_build(). */
	GHashTable *namesakes;
};

static GHashTable *string_table_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

struct namer *namer_new(struct profile *profile, struct reply *reply)
{
	struct namer *n = g_new(struct namer, 1);
	*n = (struct namer){
		.profile = profile,
		.reply = reply,
		.strings = g_string_chunk_new(1 << 16),
		.sites = INTERN_INIT(struct site),
		.runs = g_array_new(FALSE, TRUE, sizeof(struct frame_run)),
		.calls = g_array_new(FALSE, TRUE, sizeof(struct call)),
		.objects = INTERN_INIT(struct object_key),
		.symbols = g_array_new(FALSE, TRUE, sizeof(struct object_symbols)),
		.bare_frames = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
		.functions = string_table_new(),
		.builds = string_table_new(),
		.natives = string_table_new(),
		.namesakes = string_table_new(),
	};
	return n;
}

void namer_free(struct namer *n)
{
	if (!n)
		return;
	for (guint i = 0; i < n->symbols->len; i++)
		symbols_free(g_array_index(n->symbols, struct object_symbols, i).symbols);
	g_string_chunk_free(n->strings);
	intern_clear(&n->sites);
	intern_clear(&n->objects);
	g_array_unref(n->runs);
	g_array_unref(n->calls);
	g_array_unref(n->symbols);
	g_array_unref(n->bare_frames);
	g_hash_table_unref(n->functions);
	g_hash_table_unref(n->builds);
	g_hash_table_unref(n->natives);
	g_hash_table_unref(n->namesakes);
	g_free(n);
}

static uint32_t add_object(struct namer *n, const struct source *source,
			   const struct slot_tables *tables, const struct slot_object *stored)
{
	struct profile *p = n->profile;
	uint32_t index = intern_add(&n->objects, &(struct object_key){source, stored->id});
	if (index == p->objects->len) {
		const char *path = profile_string(p, slot_string(tables, stored->path));
		/* A file that is a mount of its own, as runc makes of itself, has the path "/". */
		struct object object = {.path = path,
					.name = *text_base_name(path) ? text_base_name(path)
								      : "(no path)",
					.build_id = "",
					.package = "",
					.build = index};
		g_array_append_val(p->objects, object);
		g_array_set_size(n->symbols, index + 1);
	}
	return index;
}

uint32_t namer_site(struct namer *n, const struct source *source, const struct slot_tables *tables,
		    uint32_t frame)
{
	const struct slot_frame *f = slot_frame(tables, frame);
	struct site site = {.kind = f->kind, .object = PROFILE_NONE};
	if (f->kind == FRAME_NATIVE) {
		site.offset = f->offset;
		site.object = add_object(n, source, tables, slot_object(tables, f->object));
	} else {
		site.kind = MIN(f->kind, FRAME_UNNAMED);
		site.name = g_string_chunk_insert_const(n->strings, slot_string(tables, f->name));
		site.file = g_string_chunk_insert_const(n->strings, slot_string(tables, f->file));
		site.language = f->kind == FRAME_LANGUAGE
					? language_find(slot_string(tables, f->language))
					: NULL;
		if (f->kind == FRAME_LANGUAGE && !site.language)
			site.kind = FRAME_JIT;
		if (f->detail)
			site.detail = g_string_chunk_insert_const(n->strings,
								  slot_string(tables, f->detail));
		site.flags = f->flags;
		site.line = f->line;
		site.first_line = f->first_line;
	}
	return intern_add(&n->sites, &site);
}

static void blame_symbols(struct namer *n, struct object *object, int error)
{
	const struct object_key *keys = n->objects.items;
	g_autofree char *name =
		layout_symbols_name(&keys[object - profile_object(n->profile, 0)].id);
	if (!object->symbols_error && error != -ENOENT)
		reply_warning(n->reply, "The symbol file of %s %s: %s/%s", object->path,
			      source_strerror(error), LAYOUT_SYMBOLS_DIR, name);
	object->symbols_error = error;
}

static void describe_object(struct namer *n, struct object *object, const struct symbols_info *info)
{
	object->build_id = profile_string(n->profile, info->build_id);
	object->package = profile_string(n->profile, info->package);
	object->has_symtab = info->has_symtab;
	object->has_lines = info->has_lines;
	object->lacks_split_units = info->lacks_split_units;
	object->built_ns = info->built_ns;
	if (!*info->build_id)
		return;
	g_autofree char *build =
		g_strdup_printf("%s %d %d", info->build_id, info->has_symtab, info->has_lines);
	if (!g_hash_table_contains(n->builds, build))
		g_hash_table_insert(n->builds, g_strdup(build), GUINT_TO_POINTER(object->build));
	object->build = GPOINTER_TO_UINT(g_hash_table_lookup(n->builds, build));
}

/* Opens the object's symbol file on first use. Returns NULL if it has no usable one. */
static struct symbols *open_symbols(struct namer *n, uint32_t index)
{
	struct object_symbols *s = &g_array_index(n->symbols, struct object_symbols, index);
	if (s->opened)
		return s->symbols;
	s->opened = true;

	const struct object_key *key = (const struct object_key *)n->objects.items + index;
	struct object *object = profile_object(n->profile, index);
	g_autoptr(GBytes) bytes = NULL;
	int r = source_read_symbols(key->source, &key->id, &bytes);
	if (r < 0 || (r = symbols_open(bytes, &s->symbols)) < 0) {
		blame_symbols(n, object, r);
		return NULL;
	}
	describe_object(n, object, symbols_info(s->symbols));
	return s->symbols;
}

static uint64_t find_callee(struct namer *n, uint32_t index)
{
	if (index >= n->calls->len)
		g_array_set_size(n->calls, n->sites.n_items);
	struct call *call = &g_array_index(n->calls, struct call, index);
	if (call->is_known)
		return call->callee;
	const struct site *site = (const struct site *)n->sites.items + index;
	const struct object_key *objects = n->objects.items;
	/* A fleet's frames have no source. Their hosts have already chosen the variants. */
	struct symbols *symbols = site->kind == FRAME_NATIVE && objects[site->object].source
					  ? open_symbols(n, site->object)
					  : NULL;
	*call = (struct call){true, symbols ? symbols_callee(symbols, site->offset) : 0};
	return call->callee;
}

uint32_t namer_called_site(struct namer *n, uint32_t caller, uint32_t site)
{
	uint64_t callee = caller == PROFILE_NONE ? 0 : find_callee(n, caller);
	const struct site *sites = n->sites.items;
	if (!callee || sites[site].object != sites[caller].object)
		return site;
	struct site entered = sites[site];
	entered.offset = symbols_enter(open_symbols(n, entered.object), callee, entered.offset);
	return intern_add(&n->sites, &entered);
}

uint64_t namer_offset(const struct namer *n, uint32_t site)
{
	return ((const struct site *)n->sites.items)[site].offset;
}

/* Returns the index of the function with that identity. If there is none, adds a copy of `raw`
 * whose strings are made printable and belong to the profile. */
static uint32_t add_function(struct namer *n, const char *identity, const struct function *raw)
{
	struct profile *p = n->profile;
	gpointer index;
	if (g_hash_table_lookup_extended(n->functions, identity, NULL, &index))
		return GPOINTER_TO_UINT(index);

	struct function f = *raw;
	g_autofree char *label =
		g_strconcat(raw->name, raw->kind == FUNCTION_KERNEL ? "_[k]" : "", NULL);
	f.key = raw->key ? g_string_chunk_insert_const(p->strings, raw->key) : NULL;
	f.name = profile_string(p, raw->name);
	f.title = f.label = profile_string(p, label);
	f.detail = profile_string(p, raw->detail ?: "");
	f.mangled = profile_string(p, raw->mangled);
	f.file = profile_string(p, raw->file);
	language_frames_classify(p, &f);
	g_hash_table_insert(n->functions, g_strdup(identity), GUINT_TO_POINTER(p->functions->len));
	g_array_append_val(p->functions, f);
	return p->functions->len - 1;
}

static uint32_t add_unnamed_function(struct namer *n, uint32_t object, uint64_t address)
{
	const struct object *o = profile_object(n->profile, object);
	g_autofree char *name = g_strdup_printf("[%s+0x%" PRIx64 "]", o->name, address);
	/* An address means nothing in another build. */
	g_autofree char *identity = g_strconcat(name, "\n", o->build_id, NULL);
	struct function f = {
		.name = name, .mangled = name, .file = "", .object = object, .unnamed = true};
	return add_function(n, identity, &f);
}

/* A clone is a compiler's copy or piece of a function, such as "f.cold". Without debug data it has
 * an address of its own and nothing that leads to its original, and a build may have several
 * functions of one name. So they are matched in the order in which they are seen: the first clone
 * with a given suffix goes with the first function of that name, and so on. Returns a string that
 * the clone and its original then share. */
static char *number_in_build(struct namer *n, uint32_t build, const char *key, const char *suffix,
			     uint64_t address)
{
	unsigned count = 0;
	if (address) {
		char *kind = g_strdup_printf("%u\n%s%s", build, key, suffix);
		count = GPOINTER_TO_UINT(g_hash_table_lookup(n->namesakes, kind));
		g_hash_table_insert(n->namesakes, kind, GUINT_TO_POINTER(count + 1));
	}
	return g_strdup_printf("#%u\n%s\n%u", build, key, count);
}

/* Within a build, a function is identified by its symbol and source file, or without debug data by
 * its symbol and address. Folders, lines, addresses and Rust's hashes may change between builds.
 * The function then gets a second entry, and lineage.c joins the two. */
static uint32_t add_native_function(struct namer *n, uint32_t object, uint64_t address,
				    const struct symbols_frame *s)
{
	const struct object *o = profile_object(n->profile, object);
	bool has_file = *s->function_file;
	bool is_go = g_str_has_suffix(s->function_file, ".go") || g_str_has_suffix(s->file, ".go");
	g_autofree char *symbol = is_go ? g_strdup(s->name) : symbol_strip_clone(s->name);
	g_autofree char *in_build =
		has_file ? g_strdup_printf("%u\n%s\n%s", o->build, symbol, s->function_file)
			 : g_strdup_printf("%u\n%s\n%" PRIx64, o->build, s->name, address);
	gpointer known;
	if (g_hash_table_lookup_extended(n->natives, in_build, NULL, &known))
		return GPOINTER_TO_UINT(known);

	g_autofree char *name = demangle(symbol);
	g_autofree char *key =
		lineage_native_key(demangle_is_rust(symbol) ? name : symbol, o->name);
	g_autofree char *numbered =
		has_file ? NULL
			 : number_in_build(n, o->build, key, s->name + strlen(symbol), address);
	if (!numbered || !g_hash_table_lookup_extended(n->natives, numbered, NULL, &known)) {
		g_autofree char *identity =
			g_strdup_printf("%s\n%s\n%s\n%" PRIx64, key, symbol, s->function_file,
					has_file ? s->first_line : address);
		struct function f = {.name = name,
				     .mangled = symbol,
				     .file = s->function_file,
				     .key = key,
				     .address = address,
				     .first_line = s->first_line,
				     .object = object};
		known = GUINT_TO_POINTER(add_function(n, identity, &f));
	}
	if (numbered)
		g_hash_table_insert(n->natives, g_steal_pointer(&numbered), known);
	g_hash_table_insert(n->natives, g_steal_pointer(&in_build), known);
	return GPOINTER_TO_UINT(known);
}

void namer_locate(struct namer *n, uint32_t index, struct symbols_location *ret)
{
	const struct site *site = (const struct site *)n->sites.items + index;
	struct symbols *symbols = open_symbols(n, site->object);
	int r = symbols ? symbols_lookup(symbols, site->offset, ret) : 0;
	if (r < 0)
		blame_symbols(n, profile_object(n->profile, site->object), r);
	if (!symbols || r < 0) {
		ret->address = ret->function_address = site->offset;
		ret->n_frames = 1;
		ret->frames[0] =
			(struct symbols_frame){.name = "", .file = "", .function_file = ""};
	}
}

/* Returns what `folded_into` is for the site's frame. */
static uint32_t find_fold(struct namer *n, const struct site *site)
{
	struct symbols *symbols =
		g_array_index(n->symbols, struct object_symbols, site->object).symbols;
	struct symbols_location at;
	if (!symbols_variant_of(site->offset) || !symbols ||
	    symbols_lookup(symbols, symbols_without_variant(site->offset), &at) < 0)
		return 0;
	return 1 + add_native_function(n, site->object, at.function_address, at.frames);
}

static void name_native(struct namer *n, const struct site *site, const struct symbols_location *at)
{
	for (size_t i = 0; i < at->n_frames; i++) {
		const struct symbols_frame *s = &at->frames[i];
		if (i && !*s->name)
			continue;
		struct frame frame = {
			.address = at->address,
			.offset = symbols_without_variant(site->offset),
			.checksum = s->checksum,
			.file = profile_string(n->profile, s->file),
			.line = s->line,
			.object = site->object,
			.folded_into = i ? 0 : find_fold(n, site),
			.inlined = i > 0,
		};
		frame.function =
			*s->name ? add_native_function(n, site->object,
						       i ? 0 : at->function_address, s)
				 : add_unnamed_function(n, site->object, at->function_address);
		g_array_append_val(n->profile->frames, frame);
	}
}

/* Names a site that is not native code. Such a frame has its name stored in the slot. */
static void name_stored(struct namer *n, const struct site *site)
{
	static const enum function_kind kinds[] = {
		[FRAME_KERNEL] = FUNCTION_KERNEL,     [FRAME_JIT] = FUNCTION_JIT,
		[FRAME_LANGUAGE] = FUNCTION_LANGUAGE, [FRAME_UNNAMED] = FUNCTION_JIT,
		[SITE_MARKER] = FUNCTION_MARKER,
	};
	bool is_kernel = site->kind == FRAME_KERNEL;
	bool is_unread = site->kind == FRAME_LANGUAGE && !*site->file;
	const char *given = *site->name ? site->name
			    : is_unread ? site->language->unread_label
					: "[unknown]";
	g_autofree char *symbol = is_kernel ? symbol_strip_clone(given) : g_strdup(given);
	g_autofree char *name = is_kernel ? demangle(symbol) : name_printable(symbol);
	g_autofree char *identity = g_strdup_printf(
		"\n%u\n%s\n%s\n%s\n%u\n%s", site->kind, site->language ? site->language->name : "",
		symbol, site->file, site->first_line, site->detail ?: "");
	struct function f = {
		.name = name,
		.mangled = symbol,
		.detail = site->detail,
		.file = site->file,
		.first_line = site->first_line,
		.object = PROFILE_NONE,
		.kind = kinds[site->kind],
		.language = site->language,
		.unnamed = site->kind == FRAME_UNNAMED || !*site->name,
	};
	g_autofree char *key = *site->file && !is_kernel ? lineage_script_key(&f) : NULL;
	f.key = key;
	struct frame frame = {
		.file = profile_string(n->profile, site->file),
		.line = site->line,
		.function = add_function(n, identity, &f),
		.object = PROFILE_NONE,
		.inlined = site->flags & FRAME_INLINED,
		.is_approximate = site->flags & FRAME_LINE_APPROXIMATE,
	};
	g_array_append_val(n->profile->frames, frame);
}

/* Names the site, once. A native site is looked up in its symbol file, unless `known` gives its
 * symbols. */
static struct frame_run name_site(struct namer *n, uint32_t site,
				  const struct symbols_location *known)
{
	if (site >= n->runs->len)
		g_array_set_size(n->runs, n->sites.n_items);
	struct frame_run *run = &g_array_index(n->runs, struct frame_run, site);
	if (run->n_frames)
		return *run;

	const struct site *s = (const struct site *)n->sites.items + site;
	struct symbols_location found;
	run->first = n->profile->frames->len;
	if (s->kind == FRAME_NATIVE && !known)
		namer_locate(n, site, &found);
	if (s->kind == FRAME_NATIVE)
		name_native(n, s, known ?: &found);
	else
		name_stored(n, s);
	run->n_frames = n->profile->frames->len - run->first;
	return *run;
}

struct frame_run namer_frames(struct namer *n, uint32_t site)
{
	return name_site(n, site, NULL);
}

void namer_take_merged(struct namer *n, const struct merged *m)
{
	for (guint i = 0; i < m->sites->len; i++) {
		const struct merged_site *given = &g_array_index(m->sites, struct merged_site, i);
		uint32_t site = namer_site(n, NULL, m->tables, given->frame);
		struct object *object = profile_object(
			n->profile, ((const struct site *)n->sites.items)[site].object);
		describe_object(n, object, &given->object);
		object->symbols_error = given->has_symbol_file ? 0 : -ENOENT;

		struct symbols_location at = {given->address, given->function_address,
					      given->n_calls};
		memcpy(at.frames, &g_array_index(m->calls, struct symbols_frame, given->first_call),
		       given->n_calls * sizeof(*at.frames));
		name_site(n, site, &at);
	}
}

uint32_t namer_bare_frame(struct namer *n, uint32_t frame)
{
	struct profile *p = n->profile;
	const struct frame *f = profile_frame(p, frame);
	if (!f->line && f->object == PROFILE_NONE)
		return frame;
	g_array_set_size(n->bare_frames, p->functions->len);
	uint32_t *known = &g_array_index(n->bare_frames, uint32_t, f->function);
	if (!*known) {
		struct frame bare = {.file = profile_function(p, f->function)->file,
				     .function = f->function,
				     .object = PROFILE_NONE};
		*known = p->frames->len;
		g_array_append_val(p->frames, bare);
	}
	return *known;
}

uint32_t namer_marker(struct namer *n, const char *label)
{
	struct site site = {.name = g_string_chunk_insert_const(n->strings, label),
			    .file = g_string_chunk_insert_const(n->strings, ""),
			    .kind = SITE_MARKER,
			    .object = PROFILE_NONE};
	return namer_frames(n, intern_add(&n->sites, &site)).first;
}

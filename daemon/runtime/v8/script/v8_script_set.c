#include "runtime/v8/script/v8_script_set.h"

#include "base/clock.h"
#include "runtime/common/code_catalog.h"
#include "runtime/v8/code/v8_code.h"
#include "runtime/v8/script/v8_reading.h"
#include "runtime/v8/script/v8_text.h"
#include "track/process.h"

#define MAX_SCRIPTS_A_JOB 128
/* One script or map can take seconds. After this long in either phase, a job leaves the rest to the
 * next inspection, so that other processes get their turn. */
#define MAX_PHASE_NS NSEC_PER_SEC
/* What a listing takes besides its tables: itself, its key and its entries in hash tables. */
#define LISTING_BYTES 384
/* A process keeps at least so many listings that no script uses. */
#define MIN_IDLE_LISTINGS 2048
#define MAX_TROUBLES 3
/* A wanted script outlives its epoch in the catalog, so those of all processes may take only this
 * part of the budget. Each process may still want a few, and asks for the rest again later. */
#define WANTED_SHARE 8
#define MIN_WANTED 8

extern const struct runtime v8_runtime;

struct script_set {
	size_t bytes, max_bytes;
	size_t wanted_bytes; /* Of the scripts in the owners' queues and in jobs. */
	GHashTable *tables;  /* The number of listings that have each GBytes. */
	GQueue owners;
};

struct kept {
	struct v8_listing listing;
	struct script_set *set;
	unsigned n_holders;
};

/* The scripts of one process. */
struct owner {
	GList link;
	struct script_set *set;
	GHashTable *listings; /* By key_of(). */
	guint n_after_sweep;
	GQueue wanted; /* Scripts that are not ready, and in no job. */
	struct v8_user user;
	unsigned n_troubles; /* Inspections in a row that have met trouble. */
	const char *note;
};

struct job {
	struct v8_user user;
	bool is_gone; /* The pid may by now be that of a program with more rights. */
	uint64_t gathered_ns;
	size_t room, n_scripts, n_gathered;
	struct v8_script *scripts[MAX_SCRIPTS_A_JOB];
	struct v8_reading readings[MAX_SCRIPTS_A_JOB];
};

/* Tables may have megabytes, and are hashed on the event loop, so this looks only at their end. */
static guint hash_table(gconstpointer table)
{
	size_t size = g_bytes_get_size((GBytes *)table), n = MIN(size, 256);
	g_autoptr(GBytes) end = g_bytes_new_from_bytes((GBytes *)table, size - n, n);
	return g_bytes_hash(end) + size;
}

void *v8_script_set_open(size_t budget_bytes)
{
	struct script_set *set = g_new0(struct script_set, 1);
	set->max_bytes = budget_bytes;
	set->tables = g_hash_table_new_full(hash_table, g_bytes_equal, NULL, NULL);
	return set;
}

void v8_script_set_close(void *shared)
{
	struct script_set *set = shared;
	g_hash_table_unref(set->tables);
	g_free(set);
}

static void release_table(struct script_set *set, GBytes *table)
{
	if (!table)
		return;
	guint n_left = GPOINTER_TO_UINT(g_hash_table_lookup(set->tables, table)) - 1;
	if (n_left) {
		g_hash_table_insert(set->tables, table, GUINT_TO_POINTER(n_left));
		return;
	}
	g_hash_table_remove(set->tables, table);
	set->bytes -= g_bytes_get_size(table);
	g_bytes_unref(table);
}

static void release(struct v8_listing *listing)
{
	struct kept *k = (struct kept *)listing;
	if (--k->n_holders)
		return;
	release_table(k->set, listing->starts);
	release_table(k->set, listing->table);
	k->set->bytes -= LISTING_BYTES;
	g_free(k);
}

static gboolean is_idle(gpointer key, gpointer kept, gpointer unused)
{
	return ((struct kept *)kept)->n_holders == 1;
}

static void sweep(struct owner *o)
{
	g_hash_table_foreach_remove(o->listings, is_idle, NULL);
	o->n_after_sweep = g_hash_table_size(o->listings);
}

/* Returns the set's copy of the table, or NULL if there is no room for it. */
static GBytes *hold_table(struct script_set *set, GBytes *table)
{
	gpointer found = NULL, count = NULL;
	if (!table)
		return NULL;
	if (!g_hash_table_lookup_extended(set->tables, table, &found, &count)) {
		if (set->bytes + g_bytes_get_size(table) + LISTING_BYTES > set->max_bytes)
			return NULL;
		set->bytes += g_bytes_get_size(table);
		found = g_bytes_ref(table);
	}
	g_hash_table_insert(set->tables, found, GUINT_TO_POINTER(GPOINTER_TO_UINT(count) + 1));
	return found;
}

static size_t size_of(const struct v8_listing *l)
{
	return LISTING_BYTES + (l->starts ? g_bytes_get_size(l->starts) : 0) +
	       (l->table ? g_bytes_get_size(l->table) : 0);
}

/* Each thread numbers its scripts by itself. The rest tells apart threads that had the same id. */
static char *key_of(const struct v8_script_facts *f)
{
	return g_strdup_printf("%x %x %x %x %x", f->thread_id, f->number, f->length,
			       g_str_hash(f->file), g_bytes_hash(f->head));
}

/* Makes the script ready if its process has a listing for it. */
static bool reuse(struct owner *o, struct v8_script *s)
{
	g_autofree char *key = key_of(&s->facts);
	struct kept *k = g_hash_table_lookup(o->listings, key);
	if (k) {
		k->n_holders++;
		v8_script_settle(s, &k->listing, release);
	}
	return k;
}

/* Makes the script ready, with as much of the listing as there is room for. A script without lines
 * leaves nothing behind, and so is tried again in the next epoch. */
static void keep(struct owner *o, struct v8_script *s, const struct v8_listing *listing)
{
	struct script_set *set = o->set;
	if (reuse(o, s))
		return;
	if (set->bytes + size_of(listing) > set->max_bytes)
		for (GList *l = set->owners.head; l; l = l->next)
			sweep(l->data);
	else if (g_hash_table_size(o->listings) > 2 * o->n_after_sweep + MIN_IDLE_LISTINGS)
		sweep(o);
	struct v8_listing held = {0};
	if (set->bytes + LISTING_BYTES <= set->max_bytes &&
	    (held.starts = hold_table(set, listing->starts)))
		held.table = hold_table(set, listing->table);
	if (size_of(&held) < size_of(listing))
		o->note = v8_reading_no_room;
	if (!held.starts) {
		v8_script_settle(s, NULL, NULL);
		return;
	}
	struct kept *k = g_new(struct kept, 1);
	*k = (struct kept){held, set, 2};
	set->bytes += LISTING_BYTES;
	g_hash_table_insert(o->listings, key_of(&s->facts), k);
	v8_script_settle(s, &k->listing, release);
}

/* A small script with no file, as from eval(), needs no inspection unless it has a source map. */
static bool keep_at_once(struct owner *o, struct v8_script *s)
{
	auto_free(v8_lines) text =
		*s->facts.file == '/' ? NULL : v8_text_from_head(&s->facts, UINT32_MAX);
	if (!text || v8_lines_map_url(text))
		return false;
	g_autoptr(GBytes) starts = v8_lines_starts(text);
	keep(o, s, &(struct v8_listing){starts});
	return true;
}

static struct owner *owner_new(struct script_set *set)
{
	struct owner *o = g_new(struct owner, 1);
	*o = (struct owner){
		.link.data = o,
		.set = set,
		.listings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						  (GDestroyNotify)release),
		.user = V8_ANY_USER,
	};
	g_queue_push_tail_link(&set->owners, &o->link);
	return o;
}

static struct owner *owner_of(const struct process *p)
{
	const struct runtime_process *found = process_find_runtime(p, &v8_runtime);
	return found ? found->own : NULL;
}

static void want(struct owner *o, struct v8_script *s)
{
	if (o->wanted.length >= MIN_WANTED &&
	    o->set->wanted_bytes > o->set->max_bytes / WANTED_SHARE)
		return;
	s->is_wanted = true;
	o->set->wanted_bytes += s->source.piece.head.bytes;
	g_queue_push_tail(&o->wanted, g_rc_box_acquire(s));
}

static void drop_wanted(struct script_set *set, struct v8_script *s)
{
	set->wanted_bytes -= s->source.piece.head.bytes;
	runtime_code_unref(&s->source.piece.head);
}

void v8_script_set_free_process(void *own)
{
	struct owner *o = own;
	if (!o)
		return;
	for (struct v8_script *s; (s = g_queue_pop_head(&o->wanted));) {
		v8_script_settle(s, NULL, NULL);
		drop_wanted(o->set, s);
	}
	g_queue_unlink(&o->set->owners, &o->link);
	g_hash_table_unref(o->listings);
	g_free(o);
}

struct preparation {
	struct owner *owner;
	bool is_ready;
};

static bool prepare_script(const struct v8_source *source, void *preparation)
{
	struct preparation *p = preparation;
	struct v8_script *s = (struct v8_script *)source;
	if (!s->is_ready && !s->is_wanted && !reuse(p->owner, s) && !keep_at_once(p->owner, s))
		want(p->owner, s);
	p->is_ready &= s->is_ready;
	return false;
}

bool v8_script_set_prepare(void *shared, struct runtime_process *process,
			   const struct runtime_code *code)
{
	if (!process->own)
		process->own = owner_new(shared);
	struct preparation p = {process->own, true};
	if (((const struct v8_piece *)code)->kind != V8_RECORD_SCRIPT)
		v8_code_any_script(code, prepare_script, &p);
	return p.is_ready;
}

void v8_script_set_advise(struct process *p, const struct user_stack *stack,
			  const char *ret[static 2])
{
	const struct owner *o = owner_of(p);
	if (o && o->note)
		ret[0] = o->note;
}

static void *begin(void *shared, struct process *p, const struct space *space)
{
	struct owner *o = owner_of(p);
	if (!o || !o->wanted.length)
		return NULL;
	struct job *j = g_new0(struct job, 1);
	j->user = o->user;
	j->is_gone = p->replaced_ns;
	j->room = o->set->max_bytes / 4 * 3;
	for (; o->wanted.length && j->n_scripts < MAX_SCRIPTS_A_JOB; j->n_scripts++) {
		struct v8_script *s = j->scripts[j->n_scripts] = g_queue_pop_head(&o->wanted);
		j->readings[j->n_scripts] =
			(struct v8_reading){&s->facts, .is_gone = j->is_gone, .map_fd = -1};
	}
	return j;
}

static void run(void *job, const struct inspected *process)
{
	struct job *j = job;
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + MAX_PHASE_NS;
	if (!j->is_gone)
		v8_reading_identify(process, &j->user);
	for (size_t map_bytes = 0; j->n_gathered < j->n_scripts;) {
		struct v8_reading *r = &j->readings[j->n_gathered++];
		r->max_bytes = j->room;
		v8_reading_gather(r, process, &j->user);
		j->room -= MIN(j->room, size_of(&r->listing));
		/* An inline map waits in memory, and is no larger than its script. The remaining
		 * scripts are left to the next inspection. */
		map_bytes += r->map_fd >= 0 ? r->facts->length : 0;
		if (r->map_fd >= process->first_scarce_fd || map_bytes > j->room ||
		    clock_ns(CLOCK_MONOTONIC) > end_ns)
			break;
	}
	j->gathered_ns = clock_ns(CLOCK_MONOTONIC);
}

static void digest(void *job, const struct elf_options *options)
{
	struct job *j = job;
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + MAX_PHASE_NS;
	for (struct v8_reading *r = j->readings; r < j->readings + j->n_gathered; r++) {
		if (r->map_fd < 0)
			continue;
		r->max_bytes = j->room;
		v8_reading_convert_map(r, options);
		j->room -= r->listing.table ? g_bytes_get_size(r->listing.table) : 0;
		if (clock_ns(CLOCK_MONOTONIC) > end_ns)
			break;
	}
}

static void finish(void *job, struct process *p, uint64_t started_ns, bool had_trouble)
{
	g_autofree struct job *j = job;
	struct owner *o = owner_of(p);
	/* The scripts are then read again, with what was known of the process before. */
	bool is_void = !j->is_gone && process_was_replaced(p, j->gathered_ns);
	if (!is_void)
		o->user = j->user;
	o->n_troubles = had_trouble ? o->n_troubles + 1 : 0;
	for (size_t i = 0; i < j->n_scripts; i++) {
		struct v8_reading *r = &j->readings[i];
		if (is_void || i >= j->n_gathered || r->map_fd >= 0 ||
		    (r->note && had_trouble && o->n_troubles < MAX_TROUBLES)) {
			g_queue_push_tail(&o->wanted, j->scripts[i]);
		} else {
			o->note = r->note ?: o->note;
			keep(o, j->scripts[i], &r->listing);
			drop_wanted(o->set, j->scripts[i]);
		}
		v8_reading_clear(r);
	}
}

const struct runtime_inspector v8_script_set_inspector = {begin, run, finish, digest};

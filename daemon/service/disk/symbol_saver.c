/* Jobs and waiters share one queue, `entries`, in the order of their arrival. A waiter is called
 * when no job that concerns it is left ahead of it, so later work cannot delay it. Jobs for the
 * same object run one at a time, so that a second target can hard-link the file of the first
 * instead of having it built again.
 *
 * A job that fails leaves `entries`, and so holds up no waiter. After a temporary failure it goes
 * to `troubled`, keeps its object open, and is run again. After any other it goes to `failed`,
 * where it keeps the object marked as saved for up to RETRY_NS, so that not every sample repeats
 * the attempt. */
#include "service/disk/symbol_saver.h"

#include "base/clock.h"
#include "base/log.h"
#include "service/loop/lane.h"
#include "store/folder/layout.h"
#include "track/elf_client/elf_helper.h"
#include "track/files/trouble.h"

#define RETRY_NS (10 * NSEC_PER_SEC)
/* How long a job is retried after temporary failures, in case the object's mount comes back. */
#define MAX_TROUBLE_NS (3600 * NSEC_PER_SEC)
#define IMPROVE_GAP_NS (250 * NSEC_PER_MSEC)
/* At most this many searches of containers' images are made in this time. */
#define MAX_IMAGE_SEARCHES 4096
#define IMAGE_SEARCH_PERIOD_NS (600 * NSEC_PER_SEC)

/* A job, or (if `done` is set) a waiter for the jobs that are ahead of it. */
struct entry {
	struct lane_job job;
	GList link;
	struct symbol_saver *symbol_saver;
	char *target;
	bool downloads;

	struct object *object; /* The object to save, or NULL to improve the whole folder. */
	unsigned target_id;
	char *twin; /* Another target that has the object's file, or NULL. */
	struct elf_options *options;
	struct opening *opening;
	bool trusts_root;     /* Whether to search for debug files under the opening's root. */
	uint64_t troubled_ns; /* When the job first had a temporary failure, or 0. */
	int result;

	/* If this is set, only this object is improved, from the image of the process's container.
	 */
	struct object *improved;
	pid_t pid;

	done_fn *done;
	void *context;
};

struct image_search {
	struct object_id object;
	uint64_t target_id, home;
};

struct symbol_saver {
	struct helpers *helpers;
	struct writer *writer;
	struct lane *local, *remote;
	GQueue entries, failed, troubled;
	unsigned n_waiting;
	struct alarm retry, resume;
	GHashTable *improved_ns; /* When each target's files were last improved. */
	struct intern image_searches;
	uint64_t image_searches_cleared_ns;
};

static struct entry *enqueue(struct symbol_saver *saver, const char *target, bool downloads)
{
	struct entry *e = g_new(struct entry, 1);
	*e = (struct entry){.link.data = e,
			    .symbol_saver = saver,
			    .target = g_strdup(target),
			    .downloads = downloads};
	g_queue_push_tail_link(&saver->entries, &e->link);
	return e;
}

static void entry_free(struct entry *e)
{
	if (e->object) {
		e->object->n_saving--;
		object_take_back(e->object, e->opening);
	}
	if (e->improved)
		object_unref(e->improved);
	g_clear_pointer(&e->options, helpers_drop_options);
	g_free(e->target);
	g_free(e->twin);
	g_free(e);
}

static bool is_held_up(const struct entry *waiter)
{
	for (const GList *link = waiter->link.prev; link; link = link->prev) {
		const struct entry *e = link->data;
		if (!e->done && (!e->downloads || waiter->downloads) &&
		    (!waiter->target || g_str_equal(waiter->target, e->target)))
			return true;
	}
	return false;
}

static struct entry *first_free_waiter(const struct symbol_saver *saver)
{
	for (const GList *link = saver->entries.head; link && saver->n_waiting; link = link->next) {
		struct entry *e = link->data;
		if (e->done && !is_held_up(e))
			return e;
	}
	return NULL;
}

static void wake_waiters(struct symbol_saver *saver)
{
	for (struct entry *e; (e = first_free_waiter(saver));) {
		g_queue_unlink(&saver->entries, &e->link);
		saver->n_waiting--;
		e->done(e->context);
		entry_free(e);
	}
}

void symbol_saver_wait(struct symbol_saver *saver, const char *target, bool with_downloads,
		       done_fn *done, void *context)
{
	struct entry *e = enqueue(saver, target, with_downloads);
	e->done = done;
	e->context = context;
	saver->n_waiting++;
	wake_waiters(saver);
}

void symbol_saver_stop_waiting(struct symbol_saver *saver, const void *context)
{
	for (GList *link = saver->entries.head; link; link = link->next) {
		struct entry *e = link->data;
		if (e->done && e->context == context) {
			g_queue_unlink(&saver->entries, link);
			saver->n_waiting--;
			entry_free(e);
			return;
		}
	}
}

/* Symbol files are only ever replaced, never changed, so two folders can share one. */
static void link_from_twin(const struct entry *e, int symbols_fd)
{
	g_autofree char *folder = layout_target_dir(e->twin);
	g_autofree char *name = layout_symbols_name(&e->object->id);
	g_autofree char *path = g_build_filename(folder, LAYOUT_SYMBOLS_DIR, name, NULL);
	linkat(history_root_fd(writer_history(e->symbol_saver->writer)), path, symbols_fd, name, 0);
}

static int save(const struct entry *e, int symbols_fd)
{
	struct elf_source source = e->opening->source;
	source.root_fd = e->trusts_root ? source.root_fd : -1;
	return elf_job_symbols(e->options, &source, symbols_fd, &e->object->id);
}

static bool has_folder(const struct history *history, const char *target)
{
	g_autofree char *folder = layout_target_dir(target);
	return faccessat(history_root_fd(history), folder, F_OK, 0) == 0;
}

static void run_entry(struct lane_job *job)
{
	struct entry *e = (struct entry *)job;
	const struct history *history = writer_history(e->symbol_saver->writer);
	/* The target's history has been deleted meanwhile. */
	if (e->troubled_ns && !has_folder(history, e->target)) {
		e->result = -ENOENT;
		return;
	}
	if (e->object)
		history_claim_symbols(history, e->target, &e->object->id);
	auto_close int fd = history_open_symbols(history, e->target);
	if (fd >= 0 && e->twin)
		link_from_twin(e, fd);
	if (fd < 0)
		e->result = fd;
	else if (e->object)
		e->result = save(e, fd);
	else if (e->improved)
		e->result = elf_job_improve_from_image(e->options, fd, &e->improved->id, e->pid);
	else
		e->result = elf_job_improve(e->options, fd, e->downloads);
}

static void finish_entry(struct lane_job *job);

static void start(struct entry *e)
{
	struct symbol_saver *saver = e->symbol_saver;
	e->job = (struct lane_job){run_entry, finish_entry};
	g_free(e->twin);
	e->twin = e->object ? g_strdup(e->object->saved_by) : NULL;
	e->options = helpers_take_options(saver->helpers);
	lane_push(e->downloads ? saver->remote : saver->local, &e->job);
}

static unsigned count_work(const struct symbol_saver *saver, const char *target, bool downloads)
{
	unsigned count = 0;
	for (const GList *link = saver->entries.head; link; link = link->next) {
		const struct entry *e = link->data;
		count += !e->done && e->downloads == downloads && g_str_equal(e->target, target);
	}
	return count;
}

/* Queues a debuginfod download for the target, if servers are configured. A running download may
 * have listed the folder already, so a second is allowed to queue behind it. */
static void download(struct symbol_saver *saver, const char *target)
{
	const char *const *urls = saver->helpers->options->debuginfod_urls;
	if (urls && *urls && count_work(saver, target, true) < 2)
		start(enqueue(saver, target, true));
}

static struct entry *find_work(const struct symbol_saver *saver, const struct object *object)
{
	for (const GList *link = saver->entries.head; link; link = link->next)
		if (((struct entry *)link->data)->object == object)
			return link->data;
	return NULL;
}

/* Starts the next job for the same object, if there is one. */
static void start_twin(const struct entry *done)
{
	if (done->result == 0) {
		g_free(done->object->saved_by);
		done->object->saved_by = g_strdup(done->target);
	}
	struct entry *next = find_work(done->symbol_saver, done->object);
	if (next)
		start(next);
}

/* Schedules a retry after a temporary failure. The process may exit before the failure passes, so
 * the retry cannot be left to another sample. */
static void put_off(struct entry *e)
{
	struct symbol_saver *saver = e->symbol_saver;
	if (g_queue_is_empty(&saver->troubled))
		alarm_set_in(&saver->resume, TROUBLE_RETRY_NS);
	g_queue_push_tail_link(&saver->troubled, &e->link);
	if (e->troubled_ns)
		return;
	e->troubled_ns = clock_ns(CLOCK_MONOTONIC);
	log_warning("Some names of %s for %s have to wait: %s", e->object->path, e->target,
		    elf_helper_error(e->result));
	/* The symbols in the object itself may have been saved in spite of the failure. */
	writer_symbols_changed(saver->writer, e->target);
}

static void finish_saving(struct entry *e)
{
	struct symbol_saver *saver = e->symbol_saver;
	start_twin(e);
	e->object->names_trouble = trouble_is(e->result) ? e->result : 0;
	if (e->result >= 0) {
		writer_symbols_changed(saver->writer, e->target);
		download(saver, e->target);
		entry_free(e);
	} else if (e->result == -ECANCELED) {
		entry_free(e);
	} else if (trouble_is(e->result) &&
		   (!e->troubled_ns ||
		    clock_ns(CLOCK_MONOTONIC) < e->troubled_ns + MAX_TROUBLE_NS)) {
		put_off(e);
	} else {
		if (g_queue_is_empty(&saver->failed)) {
			log_warning("Cannot save the names of %s for %s: %s", e->object->path,
				    e->target, g_strerror(-e->result));
			alarm_set_in(&saver->retry, RETRY_NS);
		}
		if (e->result == -ESTALE)
			object_close(e->object);
		g_queue_push_tail_link(&saver->failed, &e->link);
	}
}

static void finish_entry(struct lane_job *job)
{
	struct entry *e = (struct entry *)job;
	struct symbol_saver *saver = e->symbol_saver;
	g_queue_unlink(&saver->entries, &e->link);
	g_clear_pointer(&e->options, helpers_drop_options);
	if (e->object) {
		finish_saving(e);
	} else {
		/* Other targets must not get a container's own names. */
		if (e->result > 0 && e->improved)
			g_clear_pointer(&e->improved->saved_by, g_free);
		if (e->result > 0)
			writer_symbols_changed(saver->writer, e->target);
		entry_free(e);
	}
	wake_waiters(saver);
}

static void forget(GQueue *entries)
{
	for (GList *link; (link = g_queue_pop_head_link(entries));) {
		struct entry *e = link->data;
		target_set_put(&e->object->saved, e->target_id, false);
		entry_free(e);
	}
}

static void forget_failures(void *symbol_saver)
{
	forget(&((struct symbol_saver *)symbol_saver)->failed);
}

/* Starts the job unless an earlier one is for the same object, so that the symbol file is built
 * only once. */
static void start_in_turn(struct entry *e)
{
	if (find_work(e->symbol_saver, e->object) == e)
		start(e);
}

static void resume_troubled(void *symbol_saver)
{
	struct symbol_saver *saver = symbol_saver;
	for (GList *link; (link = g_queue_pop_head_link(&saver->troubled));) {
		g_queue_push_tail_link(&saver->entries, link);
		start_in_turn(link->data);
	}
}

void symbol_saver_save(struct symbol_saver *saver, struct object *object, const char *target,
		       unsigned target_id)
{
	if (object->opening)
		symbol_saver_save_as(saver, object, target, target_id, true);
}

void symbol_saver_save_as(struct symbol_saver *saver, struct object *object, const char *target,
			  unsigned target_id, bool trusts_root)
{
	target_set_put(&object->saved, target_id, true);
	struct entry *e = enqueue(saver, target, false);
	e->object = object;
	object->n_saving++;
	e->opening = object_lend(object);
	e->trusts_root = trusts_root;
	e->target_id = target_id;
	start_in_turn(e);
}

void symbol_saver_search_image(struct symbol_saver *saver, struct object *object,
			       const char *target, unsigned target_id, uint64_t home, pid_t pid)
{
	struct intern *searches = &saver->image_searches;
	if (searches->n_items == MAX_IMAGE_SEARCHES) {
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
		if (now_ns < saver->image_searches_cleared_ns + IMAGE_SEARCH_PERIOD_NS)
			return;
		saver->image_searches_cleared_ns = now_ns;
		intern_clear(searches);
	}
	/* Until the first job for the object has ended, there may be no file to improve. */
	uint32_t n_before = searches->n_items;
	if (object->n_saving ||
	    intern_add(searches, &(struct image_search){object->id, target_id, home}) < n_before)
		return;
	struct entry *e = enqueue(saver, target, false);
	e->improved = object_ref(object);
	e->pid = pid;
	start(e);
}

void symbol_saver_improve(struct symbol_saver *saver, const char *target)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	const uint64_t *last_ns = g_hash_table_lookup(saver->improved_ns, target);
	if ((last_ns && now_ns < *last_ns + IMPROVE_GAP_NS) || count_work(saver, target, false))
		return;
	g_hash_table_insert(saver->improved_ns, g_strdup(target),
			    g_memdup2(&now_ns, sizeof(now_ns)));
	start(enqueue(saver, target, false));
	download(saver, target);
}

struct symbol_saver *symbol_saver_new(sd_event *event, struct helpers *helpers,
				      struct writer *writer)
{
	struct symbol_saver *saver = g_new(struct symbol_saver, 1);
	*saver = (struct symbol_saver){
		.helpers = helpers,
		.writer = writer,
		.local = lane_new(event, "names", 2),
		.remote = lane_new(event, "downloads", 1),
		.retry = {event, forget_failures, saver},
		.resume = {event, resume_troubled, saver},
		.improved_ns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.image_searches = INTERN_INIT(struct image_search),
	};
	return saver;
}

void symbol_saver_free(struct symbol_saver *saver)
{
	if (!saver)
		return;
	lane_free(saver->local);
	lane_free(saver->remote);
	forget_failures(saver);
	forget(&saver->troubled);
	alarm_clear(&saver->retry);
	alarm_clear(&saver->resume);
	g_hash_table_unref(saver->improved_ns);
	intern_clear(&saver->image_searches);
	g_free(saver);
}

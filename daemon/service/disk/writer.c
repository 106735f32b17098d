#include "service/disk/writer.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/os/file.h"
#include "service/disk/writer_state.h"
#include "service/loop/budget.h"

static void task_free(struct task *t)
{
	g_free(t->name);
	slot_tables_free(t->tables);
	slot_free(t->slot);
	g_clear_pointer(&t->content, g_bytes_unref);
	g_free(t->incident.cause);
	g_free(t->incident.detail);
	g_free(t->incident.labels);
	g_clear_pointer(&t->unused_symbols, g_array_unref);
	g_free(t);
}

static void run_task(struct lane_job *job)
{
	struct task *t = (struct task *)job;
	t->result = t->run ? t->run(t->writer, t) : 0;
	if (!t->done)
		task_free(t);
}

static void finish_task(struct lane_job *job)
{
	struct task *t = (struct task *)job;
	t->done(t->context, t->result);
	task_free(t);
}

void writer_push(struct writer *w, const char *name, struct task task)
{
	task.job = (struct lane_job){run_task, task.done ? finish_task : NULL};
	task.writer = w;
	task.name = g_strdup(name);
	lane_push(w->lane, g_memdup2(&task, sizeof(task)));
}

/* Returns the target's account, creating it if necessary. The caller holds the mutex. */
static struct account *account_of(struct writer *w, const char *target)
{
	struct account *a = g_hash_table_lookup(w->accounts, target);
	if (!a) {
		a = g_new0(struct account, 1);
		g_hash_table_insert(w->accounts, g_strdup(target), a);
	}
	return a;
}

static void note_extent(struct writer *w, const char *target)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->mutex);
	account_of(w, target)->ledger.extent = history_extent(w->history, target);
}

struct ledger writer_ledger(struct writer *w, const char *target)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->mutex);
	const struct account *a = g_hash_table_lookup(w->accounts, target);
	return a ? a->ledger : (struct ledger){0};
}

/* Enters a slot into the account, as written or, with an `error`, as lost. `n_earlier` is the
 * number of samples of earlier unwritten slots that this slot reports as lost; the ledger has
 * counted those already. The caller holds the mutex. */
static void enter_slot(struct account *a, const struct slot *slot, uint64_t n_earlier, int error)
{
	const struct slot_summary *s = &slot->summary;
	a->ledger.error = error;
	a->ledger.n_lost += slot_summary_lost(s) - n_earlier;
	if (error) {
		a->ledger.n_lost += s->n_samples;
		a->n_unwritten += s->n_samples + slot_summary_lost(s);
	} else {
		a->ledger.n_samples += s->n_samples;
		a->ledger.n_truncated += s->n_truncated;
		for (size_t i = 0; languages[i]; i++)
			a->ledger.n_unread[i] +=
				slot_values_counter(slot->values, languages[i]->unread_counter);
	}
}

static int add_slot(struct writer *w, struct task *t)
{
	g_mutex_lock(&w->mutex);
	struct account *a = account_of(w, t->name);
	uint64_t n_earlier = a->n_unwritten;
	int last_error = a->ledger.error;
	a->n_unwritten = 0;
	g_mutex_unlock(&w->mutex);

	t->slot->summary.n_lost[LOSS_WRITE_FAILED] = n_earlier;
	int r = history_reserve(w->history, t->name, t->slot->summary.number);
	if (r == 0)
		r = history_add_slot(w->history, &(struct pack_label){t->name, w->host}, t->tables,
				     t->slot);
	if (r < 0 && r != last_error)
		log_error("Cannot write the slots of %s: %s", t->name, g_strerror(-r));
	else if (r == 0 && last_error)
		log_info("The slots of %s are being written again.", t->name);

	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->mutex);
	enter_slot(a, t->slot, n_earlier, r);
	a->ledger.extent = history_extent(w->history, t->name);
	w->queued_bytes -= t->bytes;
	return r;
}

void writer_add_slot(struct writer *w, const char *target, struct slot_tables *tables,
		     struct slot *slot)
{
	size_t bytes = sizeof(struct task) + sizeof(*slot) + slot_tables_bytes(tables) +
		       slot->samples->len * sizeof(struct slot_sample) +
		       slot_values_bytes(slot->values);
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->mutex);
	if (w->queued_bytes > w->max_queued_bytes) {
		enter_slot(account_of(w, target), slot, 0, -ETIME);
		slot_tables_free(tables);
		slot_free(slot);
		return;
	}
	w->queued_bytes += bytes;
	writer_push(w, target,
		    (struct task){.run = add_slot, .tables = tables, .slot = slot, .bytes = bytes});
	syncer_expect(w->syncer);
}

static int run_history_job(struct writer *w, struct task *t)
{
	return t->history_job(w->history, t->context);
}

void writer_run(struct writer *w, int (*job)(struct history *h, void *context), writer_fn *done,
		void *context)
{
	writer_push(w, NULL,
		    (struct task){.run = run_history_job,
				  .history_job = job,
				  .done = done,
				  .context = context});
}

static int measure_symbols(struct writer *w, struct task *t)
{
	history_symbols_changed(w->history, t->name);
	note_extent(w, t->name);
	return 0;
}

void writer_symbols_changed(struct writer *w, const char *target)
{
	writer_push(w, target, (struct task){.run = measure_symbols});
}

static int reset(struct writer *w, struct task *t)
{
	int r = history_reset(w->history, t->name);
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->mutex);
	struct account *a = account_of(w, t->name);
	if (r == 0)
		*a = (struct account){0};
	a->ledger.extent = history_extent(w->history, t->name);
	return r;
}

void writer_reset(struct writer *w, const char *target, writer_fn *done, void *context)
{
	writer_push(w, target, (struct task){.run = reset, .done = done, .context = context});
}

static int put_file(struct writer *w, struct task *t)
{
	return file_write_atomic(history_root_fd(w->history), t->name,
				 g_bytes_get_data(t->content, NULL), g_bytes_get_size(t->content),
				 true);
}

void writer_put_file(struct writer *w, const char *name, GBytes *content, writer_fn *done,
		     void *context)
{
	writer_push(w, name,
		    (struct task){.run = put_file,
				  .content = g_bytes_ref(content),
				  .done = done,
				  .context = context});
}

/* Makes the root folder readable for profd-query, which shares only our group. A folder that was
 * created by hand may not give that group access. */
static int let_group_read(int root_fd)
{
	struct stat st;
	if (fstat(root_fd, &st) < 0)
		return -errno;
	bool ours = st.st_gid == getegid();
	mode_t needed = ours ? S_IRGRP | S_IXGRP : S_IROTH | S_IXOTH;
	if (geteuid() != 0 || (st.st_mode & needed) == needed)
		return 0;
	if (fchown(root_fd, -1, getegid()) < 0 ||
	    fchmod(root_fd, (st.st_mode & ALLPERMS & ~S_IWGRP) | S_IRGRP | S_IXGRP) < 0)
		return -errno;
	return 0;
}

static const char *remedy(int error)
{
	switch (error) {
	case -EBUSY:
		return "another profd is using it. Stop that one, or set another root_path.";
	case -EROFS:
		return "it is read-only. Under systemd, name it in ReadWritePaths= with "
		       "`systemctl edit profd`. In a container, mount a volume there.";
	case -EACCES:
		return "permission denied. Run profd as root, or set another root_path.";
	default:
		return g_strerror(-error);
	}
}

static void warn_of_skipped_slots(const struct history *history, const char *target)
{
	struct history_extent extent = history_extent(history, target);
	if (extent.next_slot > extent.next_stored)
		log_warning(
			"%s: profd was not stopped cleanly, and its last slots may be lost. The "
			"numbers %" PRIu64 "-%" PRIu64 " are skipped.",
			target, extent.next_stored, extent.next_slot - 1);
}

int writer_open(sd_event *event, const struct settings *settings, struct writer **ret,
		char **ret_error)
{
	sd_id128_t boot;
	int r = sd_id128_get_boot(&boot);
	if (r < 0) {
		*ret_error = g_strdup_printf("Cannot read /proc/sys/kernel/random/boot_id: %s",
					     g_strerror(-r));
		return r;
	}
	auto_free(history) history = NULL;
	r = history_open(settings->root_path, &history);
	if (r < 0 || (r = let_group_read(history_root_fd(history))) < 0) {
		*ret_error = g_strdup_printf("Cannot keep history in %s: %s", settings->root_path,
					     remedy(r));
		return r;
	}

	struct writer *w = g_new(struct writer, 1);
	*w = (struct writer){
		.first_targets = history_targets(history),
		.lane = lane_new(event, "writer", 1),
		.tidy_alarm = {event, (done_fn *)writer_tidy, w},
		.limited = g_ptr_array_new_with_free_func(g_free),
		.accounts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.max_queued_bytes = BUDGET_UNWRITTEN(settings->memory_limit_bytes),
	};
	w->history = g_steal_pointer(&history);
	g_mutex_init(&w->mutex);
	sd_id128_to_string(boot, w->boot_id);
	w->syncer = syncer_new(event, w);
	w->slot_counter = slot_counter_open(settings->socket_path, w->boot_id, w->history);
	writer_read_clocks(w);
	for (char **target = w->first_targets; *target; target++) {
		note_extent(w, *target);
		warn_of_skipped_slots(w->history, *target);
	}
	writer_configure(w, settings);
	*ret = w;
	return 0;
}

void writer_free(struct writer *w)
{
	if (!w)
		return;
	lane_free(w->lane);
	alarm_clear(&w->tidy_alarm);
	syncer_free(w->syncer);
	writer_read_clocks(w);
	int r = history_close(w->history);
	if (r < 0)
		log_warning("Cannot sync the history: %s", g_strerror(-r));
	slot_counter_free(w->slot_counter);
	history_free(w->history);
	g_strfreev(w->first_targets);
	g_ptr_array_unref(w->limited);
	g_free(w->host);
	g_clear_pointer(&w->unused_symbols, g_array_unref);
	g_hash_table_unref(w->accounts);
	g_mutex_clear(&w->mutex);
	g_free(w);
}

const struct history *writer_history(const struct writer *w)
{
	return w->history;
}

char *const *writer_first_targets(const struct writer *w)
{
	return w->first_targets;
}

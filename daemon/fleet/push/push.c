/* The pusher works in rounds. A round fills a batch from all targets' folders and sends it, and
 * repeats that until each target has reached the slot that was its newest when the round first
 * looked. The cursor, a file that says how far each target has been sent, is saved after each
 * batch.
 *
 * The cursor moves only after ClickHouse has confirmed a batch, and a slot that is sent again
 * replaces its earlier row. So a failure needs no undoing: the batch is dropped, and the next round
 * starts from the cursor. For the same reason this process may be killed at any moment, and needs
 * no signal handler. */
#include "fleet/push/push.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/failure.h"
#include "base/log.h"
#include "fleet/database/replicas.h"
#include "fleet/database/tables.h"
#include "fleet/push/batch.h"
#include "fleet/push/queue.h"
#include "fleet/push/state.h"
#include "store/folder/folder.h"

#define FIRST_RETRY_NS NSEC_PER_SEC
#define LONGEST_RETRY_NS (120 * NSEC_PER_SEC)
#define NAMES_RETRY_NS (200 * NSEC_PER_MSEC)
#define EXPIRY_INTERVAL_NS (3600 * NSEC_PER_SEC)

/* A target during one round. */
struct job {
	const char *target;
	struct fleet_place place; /* Ahead of the cursor by the slots that are in the batch. */
	uint64_t end_slot;        /* The round stops here, even if more slots arrive. */
	bool is_done;
};

struct pusher {
	const struct settings *settings;
	const struct endpoint *endpoint;
	bool once;
	struct state *state;
	struct clickhouse *clickhouse;
	struct batch *batch; /* NULL at the start and after a failure. */
	bool has_shares, has_warned_of_shares;
	uint64_t n_sent;
	uint64_t expiry_due_ns;
};

static void sleep_ns(uint64_t ns)
{
	g_usleep(ns / NSEC_PER_USEC);
}

/* Adds a target's unsent slots to the batch. Returns 1 if it has to wait for symbol files. */
static int add_target(struct pusher *p, struct job *job, char **ret_error)
{
	struct fleet_place *place = &job->place;
	g_autofree char *name = layout_target_dir(job->target);
	g_autofree char *path = g_build_filename(p->state->root_path, name, NULL);
	auto_close int fd = folder_open(p->state->root_fd, name);
	struct queue q;
	int r = fd < 0 ? fd : queue_inspect(fd, place, &q);
	job->is_done = true;
	if (r == -ENOENT || r == -ENOTDIR)
		return 0;
	if (r < 0)
		return fail_with(ret_error, -r, "Cannot read %s: %s.", path, g_strerror(-r));

	if (q.was_renumbered) {
		log_info("%s numbers its slots anew, so all of them are sent.", job->target);
		*place = (struct fleet_place){q.is_all_new ? 0 : q.first_slot, place->n_missed};
		q.has_unsent = q.first_slot < q.end_slot;
	}
	job->end_slot = MIN(job->end_slot, q.end_slot);
	if (place->next_slot >= job->end_slot)
		return 0;
	if (!q.has_unsent) {
		place->n_missed += job->end_slot - place->next_slot;
		place->next_slot = job->end_slot;
		return 0;
	}
	/* Check the labels now. All slots to be sent began before this moment, so the list then
	 * covers them. */
	if ((r = state_follow_labels(p->state, ret_error)) < 0)
		return r;
	r = batch_add(p->batch, fd, path, job->end_slot - 1, place, ret_error);
	job->is_done = place->next_slot >= job->end_slot || (r == 1 && !p->once);
	return r;
}

/* Until the tables have room for services, the slots are sent without them. */
static int hold_back_shares(struct pusher *p, char **ret_error)
{
	if (p->has_shares || !batch_drop_shares(p->batch))
		return 0;
	if (!p->has_warned_of_shares)
		log_warning("The fleet's tables are from an older profd, so slots are sent without "
			    "their services and vitals. Those follow once `profctl fleet init` has "
			    "been run.");
	p->has_warned_of_shares = true;
	return state_owe_shares(p->state, ret_error);
}

static int check_shares(struct pusher *p, char **ret_error)
{
	int r = p->has_shares ? 0 : tables_have_shares(p->clickhouse, &p->has_shares, ret_error);
	return r == 0 && p->has_shares ? state_repay_shares(p->state, ret_error) : r;
}

static int send_batch(struct pusher *p, const struct job jobs[], size_t n_jobs, char **ret_error)
{
	uint64_t n_slots = batch_n_slots(p->batch);
	int r = hold_back_shares(p, ret_error);
	if (r < 0 || (r = batch_send(p->batch, p->clickhouse, ret_error)) < 0)
		return r;
	p->n_sent += n_slots;
	struct fleet_cursor *cursor = p->state->cursor;
	for (const struct job *job = jobs; job < jobs + n_jobs; job++) {
		struct fleet_place *place = fleet_cursor_place(cursor, job->target);
		if (job->place.n_missed > place->n_missed)
			log_warning("%" PRIu64 " slots of %s were missed: retention removed them "
				    "before they were sent, or they were damaged or never written.",
				    job->place.n_missed - place->n_missed, job->target);
		*place = job->place;
	}
	g_clear_pointer(&cursor->error, g_free);
	cursor->succeeded_ns = (int64_t)clock_ns(CLOCK_REALTIME);
	return state_save(p->state, ret_error);
}

static int run_jobs(struct pusher *p, struct job jobs[], size_t n_jobs, char **ret_error)
{
	for (bool is_done = false; !is_done;) {
		bool awaits_names = false;
		is_done = true;
		for (struct job *job = jobs; job < jobs + n_jobs; job++) {
			int r = job->is_done || batch_is_full(p->batch)
					? 0
					: add_target(p, job, ret_error);
			if (r < 0)
				return r;
			awaits_names |= r;
			is_done &= job->is_done;
		}
		int r = send_batch(p, jobs, n_jobs, ret_error);
		if (r < 0)
			return r;
		if (awaits_names && !is_done)
			sleep_ns(NAMES_RETRY_NS);
	}
	return 0;
}

/* Checks the tables and makes a batch. Tables that should be replicated but are not cause only a
 * warning, because the slots would otherwise be lost to retention. */
static int start_sending(struct pusher *p, char **ret_error)
{
	int r = tables_check(p->clickhouse, ret_error);
	if (r < 0)
		return r;
	if (replicas_lack_replication(p->clickhouse))
		log_warning(FLEET_UNREPLICATED_TEXT);
	p->batch = batch_new(p->state->labels);
	return 0;
}

static int send_all(struct pusher *p, char **ret_error)
{
	int r = state_follow_labels(p->state, ret_error);
	if (r < 0 || (!p->batch && (r = start_sending(p, ret_error)) < 0) ||
	    (r = check_shares(p, ret_error)) < 0)
		return r;
	g_autoptr(GPtrArray) targets = NULL;
	if ((r = queue_list_targets(p->state->root_fd, &targets)) < 0)
		return fail_with(ret_error, -r, "Cannot read %s: %s.", p->state->root_path,
				 g_strerror(-r));
	g_autofree struct job *jobs = g_new(struct job, targets->len + 1);
	for (guint i = 0; i < targets->len; i++)
		jobs[i] = (struct job){targets->pdata[i],
				       *fleet_cursor_place(p->state->cursor, targets->pdata[i]),
				       UINT64_MAX};
	return run_jobs(p, jobs, targets->len, ret_error);
}

static void expire(struct pusher *p)
{
	g_autofree char *error = NULL;
	if (clock_ns(CLOCK_BOOTTIME) < p->expiry_due_ns)
		return;
	p->expiry_due_ns = clock_ns(CLOCK_BOOTTIME) + EXPIRY_INTERVAL_NS;
	if (tables_expire(p->settings, p->endpoint, &error) < 0)
		log_warning("Cannot drop the days past max_age. %s", error);
}

static int run_round(struct pusher *p, char **ret_error)
{
	int r = send_all(p, ret_error);
	if (r == 0) {
		expire(p);
		return 0;
	}
	g_clear_pointer(&p->batch, batch_free);
	g_autofree char *second_error = NULL;
	g_free(p->state->cursor->error);
	p->state->cursor->error = g_strdup(*ret_error);
	state_save(p->state, &second_error);
	return r;
}

/* Runs rounds, with exponential backoff after a failure. Each wait is shortened at random, so that
 * the hosts of a fleet do not all return at once when their server comes back. */
static void run_for_ever(struct pusher *p)
{
	log_info("Sending %s to %s.", p->state->root_path, p->endpoint->url);
	for (uint64_t retry_ns = 0;;) {
		g_autofree char *error = NULL;
		if (run_round(p, &error) == 0) {
			if (retry_ns)
				log_info("Slots are being sent again.");
			retry_ns = 0;
			sleep_ns((uint64_t)((double)p->settings->push_interval_ns *
					    g_random_double_range(0.9, 1)));
			continue;
		}
		retry_ns = CLAMP(2 * retry_ns, FIRST_RETRY_NS, LONGEST_RETRY_NS);
		double wait_ns = (double)retry_ns * g_random_double_range(0.6, 1);
		log_warning("%s Trying again in %.1f s.", error, wait_ns / NSEC_PER_SEC);
		sleep_ns((uint64_t)wait_ns);
	}
}

int push_run(const struct settings *s, const char *settings_path, const struct endpoint *endpoint,
	     bool once, char **ret_error)
{
	auto_free(state) state = NULL;
	int r = state_open(s, settings_path, endpoint, &state, ret_error);
	if (r < 0)
		return r;
	auto_free(clickhouse) clickhouse = clickhouse_new(endpoint, endpoint->url);
	struct pusher p = {s, endpoint, once, state, clickhouse};
	if (!once)
		run_for_ever(&p);
	r = run_round(&p, ret_error);
	batch_free(p.batch);
	if (r == 0)
		log_info("Sent %" PRIu64 " slot%s to %s.", p.n_sent, p.n_sent == 1 ? "" : "s",
			 endpoint->url);
	return r;
}

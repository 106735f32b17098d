/* A count is a chain of steps. Those that block run as jobs of a lane, one at a time, and each
 * job's completion starts the next step from the event loop.
 *
 * The preparation runs find_files(), waits for the symbol saver, runs make_plan(), and repeats
 * attach() until the processes have settled. The target may change meanwhile, so goes_on() checks
 * it between the steps. begin() then installs a tap, which adds the counts to each slot.
 *
 * While the count runs, on_check() watches the time limit and the overhead, and schedules follow()
 * to give new processes their probes. Every count, successful or not, ends with detach() and then
 * reply(). If guards must stay because a debugger is attached, a struct watch takes them over, so
 * that the reply need not wait for the debugger. */
#include "service/socket/count_calls.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/log.h"
#include "base/text/call_glob.h"
#include "service/disk/symbol_saver.h"
#include "service/loop/lane.h"
#include "service/source/calls/call_tally.h"

#define MAX_DURATION_S (24 * 3600)
#define CHECK_NS (50 * NSEC_PER_MSEC)
/* The target's processes are listed again after FOLLOW_NS, or after FOLLOW_REST_FACTOR times the
 * CPU time of the last round if that is longer, but at least once a second. */
#define FOLLOW_NS (50 * NSEC_PER_MSEC)
#define FOLLOW_REST_FACTOR 50
/* How long the start waits for processes to settle. Those that take longer join later. */
#define MAX_SETTLING_NS (5 * NSEC_PER_SEC)
#define GUARD_CHECK_NS (500 * NSEC_PER_MSEC)
#define N_THREADS 4

struct calls {
	const struct daemon_parts *parts;
	struct engine *engine;
	struct lane *lane;
	GPtrArray *busy; /* The targets that have a count. */
	GPtrArray *watches;
};

/* Keeps the guards that a finished count has left (service/source/calls/call_probes.h) until the
 * debuggers have detached. */
struct watch {
	struct lane_job job;
	struct calls *all;
	struct call_probes *probes;
	struct alarm check;
};

/* One count in progress. While its job runs, the event loop touches only the fields before `error`.
 * Once the count has begun, it also reads the plan and the counter. */
struct count {
	struct lane_job job;
	struct calls *all;
	struct target *target;
	struct rpc *rpc;
	bool is_abandoned, is_following, is_stopped;
	int target_id;
	struct target_config config; /* The target's config when the count was requested. */
	uint64_t duration_ns, end_ns, first_slot, last_slot;
	uint64_t settled_by_ns, follow_ns;
	struct slot_tap tap;
	struct alarm check, retry;
	struct call_tally tally;

	char *error; /* Belongs to the event loop once the count has begun. */
	struct elf_options *options;
	struct call_probes *probes;
	GArray *files;
	struct call_plan plan;
	bool is_settling;
	struct call_coverage coverage;
	uint64_t round_cpu_ns;
};

static void push(struct count *c, void (*run)(struct lane_job *), void (*done)(struct lane_job *))
{
	c->job = (struct lane_job){run, done};
	lane_push(c->all->lane, &c->job);
}

static void reply(void *count)
{
	g_autofree struct count *c = count;
	rpc_end(c->rpc, c->error ? varlink_errorf("Failed", "%s", c->error)
				 : varlink_reply(json_pack("{sI sI}", "first_slot",
							   (json_int_t)c->first_slot, "last_slot",
							   (json_int_t)c->last_slot),
						 false));
	g_ptr_array_remove(c->all->busy, c->target);
	recording_keep_symbols(c->target->recording, false);
	g_clear_pointer(&c->options, helpers_drop_options);
	call_tally_clear(&c->tally);
	call_plan_clear(&c->plan);
	target_config_clear(&c->config);
	g_free(c->coverage.obstacle);
	g_free(c->coverage.danger);
	alarm_clear(&c->retry);
	g_free(c->error);
}

static void free_watch(gpointer watch)
{
	struct watch *w = watch;
	alarm_clear(&w->check);
	if (w->probes)
		log_warning("A debugger that came during a count of calls is still attached. If it "
			    "has a breakpoint in a counted function, its program may die there.");
	call_probes_free(w->probes);
	g_free(w);
}

static void release_guards(struct lane_job *job)
{
	struct watch *w = (struct watch *)job;
	call_probes_release_guards(w->probes);
	if (!call_probes_has_guards(w->probes))
		g_clear_pointer(&w->probes, call_probes_free);
}

static void on_guards(struct lane_job *job)
{
	struct watch *w = (struct watch *)job;
	if (w->probes)
		alarm_set_in(&w->check, GUARD_CHECK_NS);
	else
		g_ptr_array_remove(w->all->watches, w);
}

static void check_guards(void *watch)
{
	struct watch *w = watch;
	lane_push(w->all->lane, &w->job);
}

/* Takes ownership of `probes`, and checks periodically whether their guards can be removed. */
static void watch_guards(struct calls *all, struct call_probes *probes)
{
	struct watch *w = g_new(struct watch, 1);
	*w = (struct watch){
		{release_guards, on_guards}, all, probes, {all->parts->event, check_guards, w}};
	g_ptr_array_add(all->watches, w);
	alarm_set_in(&w->check, GUARD_CHECK_NS);
}

static void detach(struct lane_job *job)
{
	struct count *c = (struct count *)job;
	if (c->probes)
		call_probes_remove(c->probes);
	if (c->probes && !call_probes_has_guards(c->probes))
		g_clear_pointer(&c->probes, call_probes_free);
	g_clear_pointer(&c->files, g_array_unref);
}

static void on_detached(struct lane_job *job)
{
	struct count *c = (struct count *)job;
	if (c->probes)
		watch_guards(c->all, g_steal_pointer(&c->probes));
	recording_settle(c->target->recording, reply, c);
}

/* Stops a count that has begun. `reason` is a sentence on why it ends early, or NULL. */
static void stop(struct count *c, const char *reason)
{
	alarm_clear(&c->check);
	c->last_slot = recording_set_tap(c->target->recording, NULL) - 1;
	if (reason)
		c->error = g_strdup_printf("Counting was stopped. %s For the counts until then: "
					   "profctl calls %s --slots %" PRIu64 "-%" PRIu64,
					   reason, c->target->name, c->first_slot, c->last_slot);
	else if (!call_tally_has_counts(&c->tally))
		c->error = g_strdup_printf(
			"No native function matches, and no %s function that does was called. %s",
			c->plan.interpreter->language->title,
			c->plan.interpreter->entry_probe->naming);
	c->is_stopped = true;
	if (!c->is_following)
		push(c, detach, on_detached);
}

static void fill_slot(void *count, struct draft *d)
{
	call_tally_fill(&((struct count *)count)->tally, d);
}

static void on_break(void *count)
{
	struct count *c = count;
	if (c->target->all->stopped)
		stop(c, "profd is stopping.");
	else
		stop(c, "The target was paused, disabled, reset or given another selector.");
}

static void on_hangup(void *count)
{
	((struct count *)count)->is_abandoned = true;
}

/* A pid whose processes have all ended can never match again. */
static bool has_ended(const struct target *t)
{
	return t->config.selector.kind == SELECT_PID &&
	       recording_state(t->recording) == STATE_WAITING;
}

static void follow(struct lane_job *job)
{
	struct count *c = (struct count *)job;
	uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	g_free(c->coverage.obstacle);
	g_free(c->coverage.danger);
	c->coverage = call_probes_follow(c->probes, &c->plan);
	c->round_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
}

static void on_followed(struct lane_job *job)
{
	struct count *c = (struct count *)job;
	c->is_following = false;
	c->follow_ns = clock_ns(CLOCK_MONOTONIC) +
		       CLAMP(c->round_cpu_ns * FOLLOW_REST_FACTOR, FOLLOW_NS, NSEC_PER_SEC);
	if (c->is_stopped) {
		push(c, detach, on_detached);
		return;
	}
	call_tally_cover(&c->tally, &c->coverage);
	if (!c->coverage.danger)
		return;
	g_autofree char *reason = g_strconcat(
		c->coverage.danger,
		c->coverage.is_traced
			? " Breakpoints where the probes were work again once it has detached."
			: "",
		NULL);
	stop(c, reason);
}

static void on_check(void *count)
{
	struct count *c = count;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool is_over = now_ns >= c->end_ns || c->is_abandoned || has_ended(c->target);
	g_autofree char *excess = is_over ? NULL : call_tally_check_cost(&c->tally, now_ns);
	if (is_over || excess) {
		stop(c, excess);
		return;
	}
	alarm_set(&c->check, MIN(now_ns + CHECK_NS, c->end_ns));
	if (!c->is_following && now_ns >= c->follow_ns) {
		c->is_following = true;
		push(c, follow, on_followed);
	}
}

/* Checks, between two steps of the preparation, whether the count can go on. If not, it starts the
 * cleanup and returns false. */
static bool goes_on(struct count *c)
{
	bool is_same = recording_target_id(c->target->recording) == c->target_id &&
		       selector_equal(&c->config.selector, &c->target->config.selector);
	if (!c->error && (c->is_abandoned || !is_same))
		c->error = g_strdup("The recording stopped before the probes were in place.");
	if (c->error)
		push(c, detach, on_detached);
	return !c->error;
}

static void begin(struct count *c)
{
	c->first_slot = recording_set_tap(c->target->recording, &c->tap);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	call_tally_start(&c->tally, &c->plan, call_probes_counter(c->probes), &c->coverage, now_ns);
	c->end_ns = now_ns + c->duration_ns;
	alarm_set(&c->check, MIN(now_ns + CHECK_NS, c->end_ns));

	json_t *warnings = json_array();
	for (guint i = 0; i < c->plan.warnings->len; i++)
		json_array_append_new(warnings, json_text(c->plan.warnings->pdata[i]));
	rpc_continue(c->rpc, json_pack("{si so sI}", "probes", c->plan.probes->len, "warnings",
				       warnings, "first_slot", (json_int_t)c->first_slot));
}

static void attach(struct lane_job *job)
{
	struct count *c = (struct count *)job;
	c->is_settling =
		call_probes_are_settling(c->probes) && clock_ns(CLOCK_MONOTONIC) < c->settled_by_ns;
	if (c->is_settling)
		return;
	g_autofree char *obstacle = call_probes_find_obstacle(c->probes, &c->plan);
	if (!obstacle)
		follow(job);
	const char *refusal = obstacle ?: c->coverage.danger ?: c->coverage.obstacle;
	if (refusal)
		c->error = g_strdup_printf("Calls cannot be counted. %s", refusal);
}

static void on_attached(struct lane_job *job)
{
	struct count *c = (struct count *)job;
	if (!goes_on(c))
		return;
	if (c->is_settling)
		alarm_set_in(&c->retry, FOLLOW_NS);
	else
		begin(c);
}

static void try_to_attach(void *count)
{
	if (goes_on(count))
		push(count, attach, on_attached);
}

static void on_planned(struct lane_job *job)
{
	struct count *c = (struct count *)job;
	c->settled_by_ns = clock_ns(CLOCK_MONOTONIC) + MAX_SETTLING_NS;
	try_to_attach(c);
}

static void make_plan(struct lane_job *job)
{
	struct count *c = (struct count *)job;
	const struct history *history = writer_history(c->all->parts->writer);
	auto_close int symbols_fd = history_open_symbols(history, c->target->name);
	call_plan_make(&c->plan, c->options, c->files, symbols_fd, &c->error);
}

static void on_named(void *count)
{
	if (goes_on(count))
		push(count, make_plan, on_planned);
}

static void save_names(struct count *c, const struct call_file *file)
{
	const struct daemon_parts *parts = c->all->parts;
	auto_close int fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	auto_close int root_fd = fcntl(file->root_fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0 || root_fd < 0)
		return;
	struct object *object =
		objects_add(engine_objects(c->all->engine), &file->id, file->path, -1, -1);
	/* The object may be open through another container, whose debug files are not this
	 * target's. */
	object_reopen(object, file->path, g_steal_fd(&fd), g_steal_fd(&root_fd));
	object_note_file(object, &file->info);
	/* Save the symbols even if they were saved before, since debug data may have been installed
	 * in the meantime. */
	symbol_saver_save(parts->symbol_saver, object, c->target->name, c->target_id);
	object_unref(object);
}

static void on_files(struct lane_job *job)
{
	struct count *c = (struct count *)job;
	if (!goes_on(c))
		return;
	for (guint i = 0; i < c->files->len; i++)
		save_names(c, &g_array_index(c->files, struct call_file, i));
	symbol_saver_wait(c->all->parts->symbol_saver, c->target->name, false, on_named, c);
}

static void find_files(struct lane_job *job)
{
	struct count *c = (struct count *)job;
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	int r = call_probes_load(engine_program(c->all->engine), c->target_id, &c->probes);
	if (r < 0 || (r = call_probes_list(c->probes, pids)) < 0)
		c->error = g_strdup_printf("The kernel refused the program that counts calls: %s.",
					   g_strerror(-r));
	else if (call_files_find(pids, &c->files, &c->plan.unread) < 0)
		c->error = g_strdup_printf("%s runs more than %d programs and libraries. Count in "
					   "a target that selects less.",
					   c->target->name, CALL_MAX_FILES);
	else if (!c->files->len)
		c->error = g_strdup_printf("%s has no process to look for functions in.",
					   c->target->name);
}

/* Returns the globs, or NULL if their number or any of their lengths is out of bounds. */
static char **read_globs(const json_t *list)
{
	g_autoptr(GStrvBuilder) globs = g_strv_builder_new();
	size_t n = json_array_size(list);
	for (size_t i = 0; i < n; i++) {
		const char *glob = json_string_value(json_array_get(list, i));
		if (!glob || !*glob || strlen(glob) > CALL_MAX_GLOB_BYTES)
			return NULL;
		g_strv_builder_add(globs, glob);
	}
	return n && n <= CALL_MAX_GLOBS ? g_strv_builder_end(globs) : NULL;
}

static json_t *refuse_target(const struct calls *all, const struct target *t)
{
	if (g_ptr_array_find(all->busy, t, NULL))
		return varlink_errorf("Failed", "Calls are being counted in %s already.", t->name);
	enum recording_state state = recording_state(t->recording);
	if (state == STATE_DISABLED || state == STATE_PAUSED)
		return varlink_errorf("Failed",
				      "%s is not being recorded, and the times come from its "
				      "samples. First run: profctl %s %s",
				      t->name, state == STATE_PAUSED ? "resume" : "enable",
				      t->name);
	if (recording_target_id(t->recording) < 0)
		return varlink_errorf("Failed", "%s has no process to look for functions in.",
				      t->name);
	return NULL;
}

static json_t *refuse_request(char *const *globs, double duration_s, const char *frames)
{
	if (!globs)
		return varlink_errorf("Failed", "Give 1 to %d globs, of 1 to %d bytes each.",
				      CALL_MAX_GLOBS, CALL_MAX_GLOB_BYTES);
	if (!(duration_s > 0 && duration_s <= MAX_DURATION_S))
		return varlink_errorf("Failed", "A count lasts more than 0 s and at most 24 h.");
	if (!g_str_equal(frames, "default") && !g_str_equal(frames, "native") &&
	    !language_find_only(frames))
		return varlink_errorf(
			"Failed",
			"frames is default, native, or a language and _only, as in %s_only.",
			languages[0]->name);
	return NULL;
}

void calls_count(struct calls *all, struct target *target, struct rpc *rpc)
{
	g_auto(GStrv) globs = read_globs(json_object_get(rpc->parameters, "functions"));
	double duration_s = json_number_value(json_object_get(rpc->parameters, "duration_s"));
	const char *frames =
		json_string_value(json_object_get(rpc->parameters, "frames")) ?: "default";
	json_t *refusal = refuse_request(globs, duration_s, frames) ?: refuse_target(all, target);
	if (refusal) {
		rpc_end(rpc, refusal);
		return;
	}
	struct count *c = g_new(struct count, 1);
	*c = (struct count){
		.all = all,
		.target = target,
		.rpc = rpc,
		.target_id = recording_target_id(target->recording),
		.duration_ns = (uint64_t)(duration_s * 1e9),
		.tap = {fill_slot, on_break, c},
		.check = {all->parts->event, on_check, c},
		.retry = {all->parts->event, try_to_attach, c},
		.options = helpers_take_options(all->parts->helpers),
		.plan = {g_steal_pointer(&globs), g_str_equal(frames, "native"),
			 language_find_only(frames)},
	};
	target_config_copy(&c->config, &target->config);
	g_ptr_array_add(all->busy, target);
	recording_keep_symbols(target->recording, true);
	rpc->on_hangup = on_hangup;
	rpc->context = c;
	push(c, find_files, on_files);
}

struct calls *calls_new(const struct daemon_parts *parts, struct engine *engine)
{
	struct calls *all = g_new(struct calls, 1);
	*all = (struct calls){parts, engine, lane_new(parts->event, "calls", N_THREADS),
			      g_ptr_array_new(), g_ptr_array_new_with_free_func(free_watch)};
	return all;
}

void calls_free(struct calls *all)
{
	if (!all)
		return;
	lane_free(all->lane);
	g_ptr_array_unref(all->watches);
	g_ptr_array_unref(all->busy);
	g_free(all);
}

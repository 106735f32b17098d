#include "service/source/events/deploy_watch.h"

#include "service/loop/lane.h"
#include "service/slot/intake_events.h"
#include "service/source/events/inquiry.h"
#include "store/slot/labels.h"
#include "store/slot/value_names.h"

#define MAX_LOOKS 512
/* A slot is held for at most this long. A deploy that is decided later goes into a later slot. */
#define MAX_HOLD_NS (4 * NSEC_PER_SEC)
/* A service that has not settled after this long is left alone until it next starts a program. */
#define MAX_UNSETTLED_NS (900 * NSEC_PER_SEC)
#define ROLLOUT_GAP_NS (10 * NSEC_PER_SEC)
/* An inquiry visits every task on the host. The next one waits this many times as long as it took,
 * and a tenth of that if it holds up a slot. */
#define INQUIRY_REST_FACTOR 1000

/* A look that a service is due to get. */
struct look {
	enum look_reason reason;
	unsigned target_id;
	uint64_t followed_since_ns; /* The target's, which tells its selections apart. */
	char *service;              /* NULL until the instance of `started` has a name. */
	struct runner started;      /* For LOOK_AT_START. It has a reference to its instance. */
	uint64_t since_ns, due_ns;
	struct draft *held;
	bool is_in_inquiry;
};

struct inquiry_job {
	struct lane_job job;
	struct deploy_watch *watch;
	struct inquiry inquiry;
	uint64_t listed_ns;
};

struct deploy_watch {
	struct program *program;
	struct reader *reader;
	struct intake *const *intakes;
	struct deploy_memory *memory;
	struct lane *lane;
	struct alarm due, new_target;
	GPtrArray *looks;

	uint64_t followed_since_ns[MAX_TARGETS]; /* Each target's, as last seen. */
	struct target_set newcomers;             /* These are due for their first inquiry. */
	uint64_t first_inquiry_ns;
	/* When an exec or a look has found no room, all targets are treated as newcomers. */
	uint32_t n_execs_lost;
	bool has_missed_some;
	bool is_inquiring, is_closing;
	uint64_t inquired_ns, rest_ns;
};

static void release(struct look *l)
{
	if (l->held)
		draft_release(g_steal_pointer(&l->held));
}

static void look_free(void *look)
{
	struct look *l = look;
	release(l);
	instance_unref(l->started.instance);
	g_free(l->service);
	g_free(l);
}

/* Returns NULL if the target no longer records what it did when the look was planned. */
static struct intake *intake_of(const struct deploy_watch *w, const struct look *l)
{
	struct intake *in = w->intakes[l->target_id];
	return intake_takes_events(in) && in->followed_since_ns == l->followed_since_ns ? in : NULL;
}

static bool has_newcomers(const struct deploy_watch *w)
{
	return !target_set_empty(&w->newcomers);
}

static uint64_t inquiry_time_ns(const struct deploy_watch *w, const struct look *l)
{
	return MAX(l->due_ns, w->inquired_ns + (l->held ? w->rest_ns / 10 : w->rest_ns));
}

static void set_alarm(struct deploy_watch *w)
{
	uint64_t due_ns = has_newcomers(w) && !w->is_inquiring ? w->first_inquiry_ns : UINT64_MAX;
	for (guint i = 0; i < w->looks->len; i++) {
		const struct look *l = w->looks->pdata[i];
		if (l->held)
			due_ns = MIN(due_ns, l->since_ns + MAX_HOLD_NS);
		if (!w->is_inquiring)
			due_ns = MIN(due_ns, inquiry_time_ns(w, l));
	}
	if (due_ns == UINT64_MAX)
		alarm_clear(&w->due);
	else
		alarm_set(&w->due, due_ns);
}

static struct look *add_look(struct deploy_watch *w, const struct intake *in,
			     enum look_reason reason, const char *service, uint64_t since_ns)
{
	if (w->looks->len >= MAX_LOOKS) {
		w->has_missed_some = true;
		return NULL;
	}
	struct look *l = g_new(struct look, 1);
	*l = (struct look){reason,
			   in->id,
			   in->followed_since_ns,
			   g_strdup(service),
			   .since_ns = since_ns,
			   .due_ns = since_ns + DEPLOY_SETTLE_NS};
	g_ptr_array_add(w->looks, l);
	return l;
}

/* Returns a look that has not begun and can stand for this start too. */
static struct look *find_planned(const struct deploy_watch *w, const struct intake *in,
				 const struct runner *r)
{
	for (guint i = 0; i < w->looks->len; i++) {
		struct look *l = w->looks->pdata[i];
		const char *family = l->started.version.family;
		if (l->target_id == (unsigned)in->id && l->started.instance == r->instance &&
		    !l->is_in_inquiry && l->due_ns == l->since_ns + DEPLOY_SETTLE_NS &&
		    (!*family || !*r->version.family || g_str_equal(family, r->version.family)))
			return l;
	}
	return NULL;
}

static void take_start(struct deploy_watch *w, struct intake *in, struct instance *instance,
		       struct runner *r)
{
	inquiry_place(r, instance);
	enum deploy_interest interest = DEPLOY_MAYBE;
	if (instance->is_named) {
		g_autofree char *service = inquiry_service_of(in, instance);
		if (!service)
			return;
		struct deploy_state *s = deploy_memory_get(w->memory, in->series.target, service);
		if (*r->version.family && *s->current.family && r->run_ns != s->run_ns &&
		    instance->kind != INSTANCE_CONTAINER)
			deploy_memory_favour(s);
		interest = deploy_rules_note_start(s, r);
		deploy_memory_note_life(w->memory, in->series.target, service, true);
	}
	if (interest == DEPLOY_IGNORE)
		return;

	struct look *l =
		find_planned(w, in, r) ?: add_look(w, in, LOOK_AT_START, NULL, r->start_ns);
	if (!l)
		return;
	if (!l->started.instance)
		instance_ref(instance);
	if (!l->started.instance ||
	    (*r->version.family && !version_has_same_file(&r->version, &l->started.version)))
		l->started = *r;
	if (interest == DEPLOY_MAYBE && !l->held)
		draft_hold(l->held = series_draft_at(&in->series, r->start_ns));
	set_alarm(w);
}

static void on_exec(void *watch, const struct program_record *record)
{
	struct deploy_watch *w = watch;
	target_set_foreach(id, &record->targets) {
		struct runner r;
		if (intake_takes_events(w->intakes[id]) && runner_from_record(record, id, &r))
			take_start(w, w->intakes[id],
				   directory_find(reader_directory(w->reader), record->cgroup_id),
				   &r);
	}
}

void deploy_watch_note_exit(struct deploy_watch *w, const struct intake *in,
			    const struct instance *instance)
{
	g_autofree char *service = inquiry_service_of(in, instance);
	if (service)
		deploy_memory_note_life(w->memory, in->series.target, service, false);
}

void deploy_watch_note_container(struct deploy_watch *w, struct intake *in,
				 struct instance *container, uint64_t time_ns)
{
	take_start(w, in, container, &(struct runner){.start_ns = time_ns});
}

static void add_event(struct intake *in, const struct deploy_state *s,
		      const struct deploy_verdict *verdict)
{
	const struct runner *r = verdict->deployed;
	bool by_image = version_has_other_image(&s->current, &s->previous);
	/* The digests are shown only if the tags do not tell the two apart. */
	g_autofree char *image = g_strndup(s->current.image, strcspn(s->current.image, " "));
	g_autofree char *previous = g_strndup(s->previous.image, strcspn(s->previous.image, " "));
	bool by_digest = g_str_equal(image, previous);
	const struct label details[] = {
		{"executable", by_image ? NULL : r->path ?: r->name},
		{"image", !by_image ? NULL : by_digest ? s->current.image : image},
		{"previous", !by_image ? NULL : by_digest ? s->previous.image : previous},
	};
	g_autofree char *text = labels_encode(details, G_N_ELEMENTS(details));
	intake_add_event(in, r->instance,
			 &(struct slot_event){NULL, EVENT_DEPLOY, text, verdict->time_ns, r->pid});
}

static void follow_rollout(struct deploy_watch *w, const struct intake *in, const char *service,
			   uint64_t now_ns)
{
	for (guint i = 0; i < w->looks->len; i++) {
		const struct look *l = w->looks->pdata[i];
		if (l->reason == LOOK_AT_ROLLOUT && !l->is_in_inquiry && intake_of(w, l) == in &&
		    g_str_equal(l->service, service))
			return;
	}
	add_look(w, in, LOOK_AT_ROLLOUT, service, now_ns + ROLLOUT_GAP_NS);
}

/* Returns whether the look is to be repeated. */
static bool judge(struct deploy_watch *w, struct look *l, const struct inquired *found,
		  uint64_t now_ns)
{
	struct intake *in = intake_of(w, l);
	if (!in)
		return false;
	struct deploy_state *s = deploy_memory_get(w->memory, in->series.target, l->service);
	struct deploy_look look = {
		.reason = l->reason,
		.started = l->reason == LOOK_AT_START ? &l->started : NULL,
		.runners = (const struct runner *)found->runners->data,
		.n_runners = found->runners->len,
		.is_whole_target = !*l->service,
		.is_unit_changing = found->is_unit_changing,
		.now_ns = now_ns,
	};
	struct deploy_verdict verdict = deploy_rules_look(s, &look);
	if (verdict.deployed)
		add_event(in, s, &verdict);
	deploy_memory_note_life(w->memory, in->series.target, l->service, look.n_runners > 0);
	bool is_lasting = verdict.deployed || l->reason == LOOK_AT_FIRST;
	if (is_lasting)
		deploy_memory_favour(s);
	if (verdict.has_changed_state)
		deploy_memory_save(w->memory, is_lasting);
	if (verdict.is_mixed)
		follow_rollout(w, in, l->service, now_ns);

	if (!verdict.is_undecided)
		release(l);
	uint64_t age_ns = now_ns - MIN(now_ns, l->since_ns);
	l->due_ns = MAX(l->held ? 0 : l->since_ns + DEPLOY_REPLACING_NS,
			now_ns + MAX(age_ns / 2, DEPLOY_SETTLE_NS));
	return verdict.wants_another_look && age_ns < MAX_UNSETTLED_NS;
}

static void judge_first(struct deploy_watch *w, struct inquiry_job *j)
{
	GHashTableIter i;
	g_hash_table_iter_init(&i, j->inquiry.services);
	for (gpointer value; g_hash_table_iter_next(&i, NULL, &value);) {
		const struct inquired *found = value;
		unsigned id = found->target_id;
		if (!target_set_has(&j->inquiry.whole, id) ||
		    w->followed_since_ns[id] > j->listed_ns)
			continue;
		struct look first = {LOOK_AT_FIRST, id, w->followed_since_ns[id], found->service,
				     .since_ns = j->listed_ns};
		struct look *again = judge(w, &first, found, j->listed_ns)
					     ? add_look(w, w->intakes[id], LOOK_AT_FIRST,
							found->service, j->listed_ns)
					     : NULL;
		if (again)
			again->due_ns = first.due_ns;
	}
}

static void read_inquiry(struct lane_job *job)
{
	inquiry_read(&((struct inquiry_job *)job)->inquiry);
}

static void finish_inquiry(struct lane_job *job)
{
	g_autofree struct inquiry_job *j = (struct inquiry_job *)job;
	struct deploy_watch *w = j->watch;
	for (guint i = 0; i < w->looks->len;) {
		struct look *l = w->looks->pdata[i];
		if (l->is_in_inquiry &&
		    !judge(w, l, inquiry_want(&j->inquiry, l->target_id, l->service),
			   j->listed_ns)) {
			g_ptr_array_remove_index(w->looks, i);
			continue;
		}
		l->is_in_inquiry = false;
		i++;
	}
	if (!w->is_closing)
		judge_first(w, j);
	inquiry_clear(&j->inquiry);
	w->is_inquiring = false;
	set_alarm(w);
}

/* Returns false if the look is of no more use. */
static bool prepare(struct deploy_watch *w, struct look *l, uint64_t now_ns)
{
	struct intake *in = intake_of(w, l);
	if (!in || l->service)
		return in;
	if (!l->started.instance->is_named) {
		l->due_ns = now_ns + DEPLOY_SETTLE_NS;
		return now_ns < l->since_ns + MAX_UNSETTLED_NS;
	}
	l->service = inquiry_service_of(in, l->started.instance);
	inquiry_place(&l->started, l->started.instance);
	return l->service &&
	       deploy_rules_note_start(deploy_memory_get(w->memory, in->series.target, l->service),
				       &l->started) != DEPLOY_IGNORE;
}

static void start_inquiry(struct deploy_watch *w, uint64_t now_ns)
{
	struct inquiry_job *j = g_new(struct inquiry_job, 1);
	*j = (struct inquiry_job){{read_inquiry, finish_inquiry}, w, .listed_ns = now_ns};
	inquiry_init(&j->inquiry);
	j->inquiry.whole = w->newcomers;
	w->newcomers = (struct target_set){0};
	for (guint i = 0; i < w->looks->len; i++) {
		struct look *l = w->looks->pdata[i];
		l->is_in_inquiry = l->service && l->due_ns <= now_ns;
		if (l->is_in_inquiry)
			inquiry_want(&j->inquiry, l->target_id, l->service);
	}
	w->is_inquiring = true;
	if (!inquiry_list(&j->inquiry, w->program, w->reader, w->intakes, w->memory)) {
		w->newcomers = j->inquiry.whole;
		w->first_inquiry_ns = now_ns + DEPLOY_REPLACING_NS;
	}
	w->inquired_ns = now_ns;
	w->rest_ns = MIN(INQUIRY_REST_FACTOR * j->inquiry.listing_cpu_ns, 10 * NSEC_PER_SEC);
	lane_push(w->lane, &j->job);
}

static void on_due(void *watch)
{
	struct deploy_watch *w = watch;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool is_due = has_newcomers(w) && w->first_inquiry_ns <= now_ns;
	for (guint i = 0; i < w->looks->len;) {
		struct look *l = w->looks->pdata[i];
		if (now_ns >= l->since_ns + MAX_HOLD_NS)
			release(l);
		if (!l->is_in_inquiry && l->due_ns <= now_ns && !prepare(w, l, now_ns)) {
			g_ptr_array_remove_index(w->looks, i);
			continue;
		}
		is_due |= inquiry_time_ns(w, l) <= now_ns;
		i++;
	}
	if (is_due && !w->is_inquiring)
		start_inquiry(w, now_ns);
	set_alarm(w);
}

void deploy_watch_follow_targets(struct deploy_watch *w)
{
	uint32_t n_lost = __atomic_load_n(&w->program->control->n_execs_lost, __ATOMIC_RELAXED);
	bool must_catch_up = w->has_missed_some || n_lost != w->n_execs_lost, has_new = false;
	w->n_execs_lost = n_lost;
	w->has_missed_some = false;
	for (unsigned id = 0; id < MAX_TARGETS; id++) {
		const struct intake *in = w->intakes[id];
		uint64_t since_ns = intake_takes_events(in) ? in->followed_since_ns : 0;
		bool is_new = since_ns && since_ns != w->followed_since_ns[id];
		if (is_new || (since_ns && must_catch_up))
			target_set_put(&w->newcomers, id, true);
		has_new |= is_new;
		w->followed_since_ns[id] = since_ns;
	}
	if (has_new || must_catch_up) {
		w->first_inquiry_ns = has_new ? 0 : w->inquired_ns + w->rest_ns;
		set_alarm(w);
	}
}

void deploy_watch_expect_target(struct deploy_watch *w)
{
	alarm_set(&w->new_target, 0);
}

struct deploy_watch *deploy_watch_new(const struct daemon_parts *parts, struct program *program,
				      struct reader *reader, struct intake *const *intakes)
{
	struct deploy_watch *w = g_new(struct deploy_watch, 1);
	*w = (struct deploy_watch){
		.program = program,
		.reader = reader,
		.intakes = intakes,
		.memory = deploy_memory_new(parts),
		.lane = lane_new(parts->event, "deploys", 1),
		.due = {parts->event, on_due, w},
		.new_target = {parts->event, (done_fn *)deploy_watch_follow_targets, w},
		.looks = g_ptr_array_new_with_free_func(look_free),
	};
	reader_watch_programs(reader, on_exec, w);
	return w;
}

void deploy_watch_free(struct deploy_watch *w)
{
	reader_watch_programs(w->reader, NULL, NULL);
	w->is_closing = true;
	g_ptr_array_set_size(w->looks, 0);
	lane_free_or_leave(w->lane);
	alarm_clear(&w->due);
	alarm_clear(&w->new_target);
	g_ptr_array_unref(w->looks);
	deploy_memory_free(w->memory);
	g_free(w);
}

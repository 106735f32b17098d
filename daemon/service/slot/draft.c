#include "service/slot/draft.h"

#include <fnmatch.h>

#include "base/clock.h"
#include "base/os/machine.h"
#include "service/slot/draft_path.h"

#define LEAST_SHARE_BYTES (16 << 10)

struct thread_key {
	uint32_t pid, tid;
	struct instance *instance;
	char name[COMM_SIZE], process_name[COMM_SIZE];
};

struct thread {
	uint32_t index;
	bool wanted;
	bool is_named;           /* Its runtime, if it has one, has been asked for its name. */
	struct task_owner owner; /* As of the thread's last sample. */
};

struct draft *draft_new(struct draft_budget *budget)
{
	struct draft *d = g_new(struct draft, 1);
	*d = (struct draft){
		.id = ++budget->n_drafts,
		.end_ns = UINT64_MAX,
		.slot = slot_new(),
		.tables = slot_tables_new(),
		.open_stacks = g_array_new(FALSE, FALSE, sizeof(struct open_stack)),
		.n_holds = 1,
		.budget = budget,
		.tids = INTERN_INIT(uint64_t),
		.thread_keys = INTERN_INIT(struct thread_key),
		.threads = g_array_new(FALSE, FALSE, sizeof(struct thread)),
	};
	draft_labels_init(&d->labels);
	return d;
}

void draft_free(struct draft *d)
{
	if (!d)
		return;
	d->budget->used_bytes -= d->bytes;
	slot_free(d->slot);
	slot_tables_free(d->tables);
	draft_labels_clear(&d->labels);
	g_strfreev(d->wanted_threads);
	g_array_unref(d->open_stacks);
	intern_clear(&d->tids);
	intern_clear(&d->thread_keys);
	g_array_unref(d->threads);
	g_free(d);
}

static void measure(struct draft *d)
{
	size_t bytes = slot_tables_bytes(d->tables) + intern_bytes(&d->thread_keys) +
		       d->slot->samples->len * sizeof(struct slot_sample);
	d->budget->used_bytes += bytes - d->bytes;
	d->bytes = bytes;
}

/* Returns whether all drafts together use more than `quarters` / 4 of the budget, and this draft
 * more than its share of that. */
static bool is_over(const struct draft *d, unsigned quarters)
{
	size_t max_bytes = d->budget->max_bytes / 4 * quarters;
	return d->budget->used_bytes > max_bytes &&
	       d->bytes > MAX(max_bytes / MAX_TARGETS, LEAST_SHARE_BYTES);
}

static bool wants_thread(const struct draft *d, uint32_t tid, const char *name)
{
	if (!d->wanted_threads)
		return true;
	char id[16];
	g_snprintf(id, sizeof(id), "%u", tid);
	for (char **wanted = d->wanted_threads; *wanted; wanted++)
		if (g_str_equal(*wanted, id) || g_str_equal(*wanted, name) ||
		    fnmatch(*wanted, name, 0) == 0)
			return true;
	return false;
}

static void add_thread(struct draft *d, const struct thread_key *key)
{
	struct slot_thread entry = {key->pid, key->tid, slot_add_string(d->tables, key->name),
				    slot_add_string(d->tables, key->process_name),
				    draft_labels_add(&d->labels, key->instance)};
	struct thread thread = {slot_add_thread(d->tables, &entry),
				wants_thread(d, key->tid, key->name)};
	g_array_append_val(d->threads, thread);
	if (!thread.wanted)
		g_array_append_val(d->slot->filtered_threads, thread.index);
	intern_add(&d->tids, &(uint64_t){key->tid});
	d->slot->summary.n_threads_seen = d->tids.n_items;
	measure(d);
}

static void note_owner(struct draft *d, struct thread *thread, const struct task_owner *seen,
		       const struct instance *instance)
{
	if (seen->view == VIEW_NONE || memcmp(seen, &thread->owner, sizeof(*seen)) == 0)
		return;
	thread->owner = *seen;
	uint64_t uptime_ns = clock_ns(CLOCK_BOOTTIME);
	uint64_t boot_wall_ns = clock_ns(CLOCK_REALTIME) - uptime_ns;
	struct slot_owner owner = {
		.machine = machine_tag(),
		/* Rounded up, so that a file written just before the start does not look newer than
		 * the process. */
		.started_ms =
			(int64_t)(boot_wall_ns + seen->started_ns) / (int64_t)NSEC_PER_MSEC + 1,
		.uid = seen->view == VIEW_OURS ? seen->uid : RIGHTS_NO_ID,
		.gid = seen->view == VIEW_OURS ? seen->gid : RIGHTS_NO_ID,
		.flags = seen->view == VIEW_OTHER_ROOT ? OWNER_ELSEWHERE : 0,
	};
	if (seen->view == VIEW_OTHER_ROOT && instance && instance->cgroup_id) {
		owner.home = instance->cgroup_id;
		owner.inner_uid = seen->uid;
		owner.inner_gid = seen->gid;
	}
	slot_owner_note(d->tables, thread->index, &owner);
	/* The start time changes when a child calls exec. Keeping the parent's would make the new
	 * program's files look as if they were edited after it started. */
	g_array_index(d->tables->owners, struct slot_owner, thread->index).started_ms =
		owner.started_ms;
}

static struct tally *tally_of(const struct draft *d, uint32_t thread)
{
	return draft_labels_tally(&d->labels, slot_thread(d->tables, thread)->labels);
}

/* Returns whether a runtime may have another name for the thread. BPF has not yet asked the runtime
 * about a thread that is found waiting. */
static bool may_have_whole_name(const struct sample_record *record, const struct thread_key *key)
{
	return record->is_stepped ||
	       (record->wait.off_ns &&
		(strlen(key->name) == COMM_SIZE - 1 || g_str_equal(key->name, key->process_name)));
}

static bool admit(struct draft *d, const struct sample_record *record, struct instance *instance,
		  uint32_t *ret_thread)
{
	if (*d->launcher && strncmp(record->thread_name, d->launcher, COMM_SIZE) == 0)
		return false;
	if (is_over(d, 4)) {
		d->slot->summary.n_lost[LOSS_MEMORY]++;
		return false;
	}
	struct thread_key key = {.pid = record->pid, .tid = record->tid, instance};
	memcpy(key.name, record->thread_name, strnlen(record->thread_name, COMM_SIZE - 1));
	memcpy(key.process_name, record->process_name,
	       strnlen(record->process_name, COMM_SIZE - 1));
	uint32_t index = intern_add(&d->thread_keys, &key);
	if (index == d->threads->len)
		add_thread(d, &key);

	struct thread *thread = &g_array_index(d->threads, struct thread, index);
	note_owner(d, thread, &record->owner, instance);
	bool is_admitted =
		thread->wanted || (!thread->is_named && may_have_whole_name(record, &key));
	d->slot->summary.n_filtered += !is_admitted && !record->wait.off_ns;
	tally_of(d, thread->index)->n_taken += !record->wait.off_ns;
	*ret_thread = thread->index;
	return is_admitted;
}

static void name_thread(struct draft *d, struct thread *thread, const char *name)
{
	thread->is_named = true;
	if (!name || draft_labels_whole_name(&d->labels, thread->index))
		return;
	draft_labels_name_thread(&d->labels, thread->index, slot_add_string(d->tables, name));
	if (thread->wanted || !wants_thread(d, slot_thread(d->tables, thread->index)->tid, name))
		return;
	thread->wanted = true;
	GArray *filtered = d->slot->filtered_threads;
	for (guint i = filtered->len; i-- > 0;)
		if (g_array_index(filtered, uint32_t, i) == thread->index)
			g_array_remove_index(filtered, i);
}

/* Each key makes one entry in the tables, so both have the same indexes. */
static struct thread *thread_at(const struct draft *d, uint32_t index)
{
	return &g_array_index(d->threads, struct thread, index);
}

const char *draft_kernel_name(const struct portion *portion)
{
	const struct slot_tables *tables = portion->draft->tables;
	return slot_string(tables, slot_thread(tables, portion->thread)->name);
}

bool draft_name_thread(const struct portion *portion, const char *name)
{
	struct draft *d = portion->draft;
	struct thread *thread = thread_at(d, portion->thread);
	name_thread(d, thread, name);
	d->slot->summary.n_filtered += !thread->wanted && portion->what == PORTION_CPU;
	return thread->wanted;
}

bool draft_admit(struct draft *d, const struct sample_record *record, uint32_t *ret_thread)
{
	return admit(d, record,
		     d->directory ? directory_find(d->directory, record->cgroup_id) : NULL,
		     ret_thread);
}

bool draft_admit_again(struct draft *d, const struct draft *before, uint32_t *thread)
{
	const struct slot_thread *t = slot_thread(before->tables, *thread);
	struct sample_record record = {.pid = t->pid, .tid = t->tid, .wait.off_ns = 1};
	g_strlcpy(record.thread_name, slot_string(before->tables, t->name), COMM_SIZE);
	g_strlcpy(record.process_name, slot_string(before->tables, t->process_name), COMM_SIZE);
	const struct slot_owner *owner = slot_owner_of(before->tables, *thread);
	uint32_t name = draft_labels_whole_name(&before->labels, *thread);
	record.is_stepped = name != 0;
	if (!admit(d, &record, tally_of(before, *thread)->instance, thread))
		return false;
	if (name)
		name_thread(d, thread_at(d, *thread), slot_string(before->tables, name));
	slot_owner_note(d->tables, *thread, owner);
	return thread_at(d, *thread)->wanted;
}

static void count_in_tally(const struct portion *portion, enum stack_end end)
{
	struct tally *tally = tally_of(portion->draft, portion->thread);
	if (portion->what == PORTION_CPU) {
		tally->n_samples++;
		tally->n_truncated += stack_end_is_cut(end);
	} else {
		*(portion->what == PORTION_BLOCKED ? &tally->blocked_ns : &tally->runnable_ns) +=
			portion->weight_ns;
	}
}

static void add_sample(const struct portion *portion, uint32_t node, enum stack_end end)
{
	struct draft *d = portion->draft;
	/* A sample that arrives after its slot was written goes into the next slot, at offset 0. */
	uint64_t time_ns = MAX(portion->time_ns, d->start_ns) - d->start_ns;
	slot_add_sample(d->slot,
			&(struct slot_sample){
				.time_ns = time_ns,
				.weight_ns = portion->weight_ns,
				.node = node,
				.thread = portion->thread,
				.kind = portion->what == PORTION_CPU ? SAMPLE_CPU : SAMPLE_WAIT,
				.end = end,
			});
	count_in_tally(portion, end);
	measure(d);
}

void draft_add_wait(const struct portion *portion, uint32_t node, enum stack_end end,
		    const struct wait_label *label)
{
	struct slot_tables *tables = portion->draft->tables;
	struct slot_summary *summary = &portion->draft->slot->summary;
	bool is_blocked = portion->what == PORTION_BLOCKED;
	struct slot_frame leaf = {
		.kind = FRAME_WAIT,
		.name = slot_add_string(tables, is_blocked ? label->reason : WAIT_REASON_RUNNABLE),
	};
	if (is_blocked && label->waker_tid == WAKER_UNKNOWN) {
		leaf.file = slot_add_string(tables, WAIT_WAKER_UNKNOWN);
	} else if (is_blocked && label->waker_tid) {
		leaf.file = slot_add_string(tables, label->waker_name);
		leaf.line = label->waker_tid;
	}
	*(is_blocked ? &summary->blocked_ns : &summary->runnable_ns) += portion->weight_ns;
	add_sample(portion, slot_add_node(tables, node, slot_add_frame(tables, &leaf)), end);
}

void draft_add(const struct portion *portion, const struct draft_sample *sample)
{
	struct draft *d = portion->draft;
	uint32_t n_user = sample->user->n_frames, n_kernel = sample->n_kernel_frames;
	enum stack_end end = sample->user->end;
	if (is_over(d, 2) && n_user + n_kernel > 1) {
		n_user = n_kernel ? 0 : 1;
		n_kernel = 1 - n_user;
		end = STACK_CUT_MEMORY;
	}

	uint32_t node = draft_path_add(d, sample, n_user, n_kernel);
	struct open_stack open = {portion->open_since_ns, portion->thread, node, end,
				  sample->wait.reason};
	if (open.off_ns)
		g_array_append_val(d->open_stacks, open);
	else if (portion->what == PORTION_CPU)
		add_sample(portion, node, end);
	else
		draft_add_wait(portion, node, end, &sample->wait);
}

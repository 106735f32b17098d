#include "kernel/ring.h"

#include "kernel/skeleton.h"

struct ring {
	struct program *program;
	struct ring_buffer *buffer;
	struct stack_map *stacks;
	const struct ring_handlers *handlers;
	void *context;
	uint64_t until_ns;
	uint64_t kernel_frames[UNWIND_MAX_FRAMES], user_frames[STEPPED_MAX_WORDS];
};

static void take_sample(struct ring *r, const struct sample_record *record, size_t size)
{
	const uint64_t *kernel = (const uint64_t *)(record + 1);
	const uint64_t *user = kernel + record->kernel.n_inline;
	const char *rest = (const char *)(user + record->user.n_inline);
	struct ring_sample sample = {
		.record = record,
		.copy_size = (const char *)record + size - rest,
	};
	if (sample.copy_size)
		sample.copy = (const struct stack_copy *)rest;

	int kernel_r = stack_map_resolve(r->stacks, &record->kernel, kernel, true, r->kernel_frames,
					 &sample.kernel);
	int user_r = stack_map_resolve(r->stacks, &record->user, user,
				       record->end == WALK_BY_KERNEL, r->user_frames, &sample.user);
	if (kernel_r == 0 && user_r == 0) {
		r->handlers->sample(r->context, &sample);
		return;
	}
	/* The sample names a stack id that has since been retired, which happens if its CPU was
	 * paused for a long time. Count the sample as lost. */
	target_set_foreach(id, &record->targets)
		__atomic_fetch_add(&r->program->control->n_lost[id], 1, __ATOMIC_RELAXED);
}

static int take_record(void *context, void *data, size_t size)
{
	struct ring *r = context;
	const struct sample_record *record = data;
	if (record->type == RECORD_MEMBER) {
		r->handlers->member(r->context, data);
		return 0;
	}
	if (record->type == RECORD_PROGRAM) {
		r->handlers->program(r->context, data);
		return 0;
	}
	if (record->type == RECORD_CGROUP) {
		r->handlers->cgroup(r->context, data);
		return 0;
	}
	if (record->type == RECORD_RUNTIME_CODE || record->type == RECORD_RUNTIME_STACK) {
		r->handlers->runtime(r->context, data, size);
		return 0;
	}
	take_sample(r, record, size);
	/* Stop at the first sample after until_ns. Otherwise a host that sends faster than the
	 * daemon reads would keep the event loop here. */
	return record->time_ns > r->until_ns ? -EAGAIN : 0;
}

int ring_open(struct program *program, size_t stack_budget_bytes,
	      const struct ring_handlers *handlers, void *context, struct ring **ret)
{
	auto_free(ring) r = g_new0(struct ring, 1);
	r->program = program;
	r->handlers = handlers;
	r->context = context;
	r->stacks = stack_map_new(program, stack_budget_bytes);
	r->buffer = ring_buffer__new(ring_fd(r), take_record, r, NULL);
	if (!r->buffer)
		return -errno;
	*ret = g_steal_pointer(&r);
	return 0;
}

void ring_free(struct ring *r)
{
	if (!r)
		return;
	ring_buffer__free(r->buffer);
	stack_map_free(r->stacks);
	g_free(r);
}

int ring_fd(const struct ring *r)
{
	return bpf_map__fd(r->program->bpf->maps.ring);
}

void ring_drain(struct ring *r, uint64_t now_ns)
{
	r->until_ns = now_ns;
	ring_buffer__consume(r->buffer);
	stack_map_tidy(r->stacks, now_ns);
}

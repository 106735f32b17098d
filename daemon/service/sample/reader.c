#include "service/sample/reader.h"

#include <assert.h>

#include "base/clock.h"
#include "service/loop/budget.h"

struct reader {
	sd_event *event;
	uint64_t memory_limit_bytes;
	struct intake *const *intakes;
	struct resolver *resolver;
	struct directory *directory;
	struct ring *ring;
	struct side_band *side_band; /* NULL while no process is followed. */
	sd_event_source *ring_source, *side_band_source;
	bool is_draining;
	bool is_unfollowing; /* The side band is closed once no sample waits. */
	GArray *portions;
	reader_program_fn *on_exec;
	void *exec_context;
};

static void close_side_band(struct reader *r)
{
	r->side_band_source = sd_event_source_disable_unref(r->side_band_source);
	g_clear_pointer(&r->side_band, side_band_free);
	resolver_forget_processes(r->resolver);
	r->is_unfollowing = false;
}

void reader_drain(struct reader *r)
{
	assert(!r->is_draining);
	r->is_draining = true;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	ring_drain(r->ring, now_ns);
	if (r->side_band)
		side_band_advance(r->side_band, now_ns);
	resolver_settle(r->resolver, now_ns);

	/* What /proc says of a process can be trusted only while the side band would report its
	 * exec, so the side band stays open while samples wait. */
	if (r->is_unfollowing && resolver_is_idle(r->resolver)) {
		close_side_band(r);
		resolver_drop_tables(r->resolver);
	}
	r->is_draining = false;
}

static void on_news(void *reader)
{
	reader_drain(reader);
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *reader)
{
	reader_drain(reader);
	return 0;
}

void reader_prepare(struct reader *r, const struct sample_record *record, uint64_t pc,
		    resolver_prepared_fn *done, void *context)
{
	if (!r->side_band) {
		done(context, NULL);
		return;
	}
	side_band_advance(r->side_band, record->time_ns);
	resolver_prepare(r->resolver, record, pc, done, context);
}

void reader_add(struct reader *r, const struct ring_sample *sample)
{
	const struct sample_record *record = sample->record;
	if (!r->side_band)
		return;
	g_array_set_size(r->portions, 0);
	target_set_foreach(id, &record->targets)
		if (r->intakes[id])
			intake_share(r->intakes[id], record, r->portions);

	/* The resolver has to see the process's mappings as they were at the sample's time. */
	if (sample->user.n_frames && record->pid)
		side_band_advance(r->side_band, record->time_ns);
	resolver_add(r->resolver, sample, (const struct portion *)r->portions->data,
		     r->portions->len);
}

static void on_sample(void *reader, const struct ring_sample *sample)
{
	reader_add(reader, sample);
}

static void on_member(void *reader, const struct member_record *record)
{
	struct reader *r = reader;
	target_set_foreach(id, &record->targets)
		if (r->intakes[id])
			intake_take_member(r->intakes[id], record);
}

static void on_cgroup(void *reader, const struct cgroup_record *record)
{
	directory_take(((struct reader *)reader)->directory, record);
}

static void on_instance_news(void *reader, struct instance *instance, enum instance_news news,
			     uint64_t time_ns)
{
	struct reader *r = reader;
	for (unsigned id = 0; news == INSTANCE_NAMED && id < MAX_TARGETS; id++)
		if (r->intakes[id])
			series_hand_on(&r->intakes[id]->series);
}

static void on_program(void *reader, const struct program_record *record)
{
	struct reader *r = reader;
	if (r->on_exec)
		r->on_exec(r->exec_context, record);
}

void reader_watch_programs(struct reader *r, reader_program_fn *on_exec, void *context)
{
	r->on_exec = on_exec;
	r->exec_context = context;
}

static void on_description(void *reader, const void *record, size_t size)
{
	resolver_add_description(((struct reader *)reader)->resolver, record, size);
}

static void on_side_event(void *reader, const struct side_event *event)
{
	resolver_take_event(((struct reader *)reader)->resolver, event);
}

int reader_follow(struct reader *r, const struct cpus *cpus)
{
	r->is_unfollowing = !cpus;
	reader_drain(r);
	if (!cpus)
		return 0;

	close_side_band(r);
	int result = side_band_open(cpus, r->memory_limit_bytes, on_side_event, r, &r->side_band);
	if (result < 0)
		return result;
	return sd_event_add_io(r->event, &r->side_band_source, side_band_fd(r->side_band),
			       EPOLLIN | EPOLLET, on_readable, r);
}

struct resolver *reader_resolver(struct reader *r)
{
	return r->resolver;
}

struct directory *reader_directory(struct reader *r)
{
	return r->directory;
}

int reader_open(const struct daemon_parts *parts, struct program *program,
		struct intake *const *intakes, struct reader **ret)
{
	static const struct ring_handlers handlers = {on_sample, on_member, on_cgroup,
						      on_description, on_program};
	auto_free(reader) r = g_new(struct reader, 1);
	*r = (struct reader){parts->event, parts->settings->memory_limit_bytes, intakes,
			     .portions = g_array_new(FALSE, FALSE, sizeof(struct portion))};
	r->directory = directory_new(parts, program);
	directory_watch(r->directory, on_instance_news, r);

	int result = resolver_open(parts, program, on_news, r, &r->resolver);
	if (result == 0)
		result = ring_open(program, BUDGET_STACK_MAP(r->memory_limit_bytes), &handlers, r,
				   &r->ring);
	if (result == 0)
		result = sd_event_add_io(r->event, &r->ring_source, ring_fd(r->ring),
					 EPOLLIN | EPOLLET, on_readable, r);
	if (result < 0)
		return result;
	*ret = g_steal_pointer(&r);
	return 0;
}

void reader_free(struct reader *r)
{
	if (!r)
		return;
	/* The resolver's last jobs still cause drains, so it is freed before the ring and the side
	 * band. */
	r->is_unfollowing = false;
	resolver_free(r->resolver);
	sd_event_source_disable_unref(r->ring_source);
	sd_event_source_disable_unref(r->side_band_source);
	side_band_free(r->side_band);
	ring_free(r->ring);
	directory_free(r->directory);
	g_array_unref(r->portions);
	g_free(r);
}

/* Fuzzes profd-query from request to reply. The input is the parameters of a Query, and the history
 * a small one with a burst, a pause, a gap, waits and cut stacks. Every answer must be well formed,
 * and end exactly once. */
#include <assert.h>

#include "base/clock.h"
#include "base/os/file.h"
#include "proto/varlink.h"
#include "query/report/view.h"
#include "query/views.h"

#define N_SLOTS 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint32_t add_stack(struct slot_tables *t, const char *leaf, enum frame_kind kind)
{
	struct slot_frame outer = {
		.offset = 16, .object = slot_add_object(t, &(struct object_id){{1}}, "/bin/app")};
	struct slot_frame inner = {.kind = kind,
				   .language = kind == FRAME_LANGUAGE ? slot_add_string(t, "python")
								      : 0,
				   .name = slot_add_string(t, leaf),
				   .file = slot_add_string(t, "src/a.py"),
				   .line = 3};
	uint32_t node = slot_add_node(t, 0, slot_add_frame(t, &outer));
	return slot_add_node(t, node, slot_add_frame(t, &inner));
}

static struct slot *make_slot(struct slot_tables *t, uint64_t number)
{
	struct slot *s = slot_new();
	uint64_t n_samples = number == 3 ? 30 : number == 5 ? 0 : 4;
	s->summary = (struct slot_summary){.number = number,
					   .start_wall_ns = (int64_t)(number * NSEC_PER_SEC),
					   .duration_ns = NSEC_PER_SEC,
					   .active_ns = n_samples ? NSEC_PER_SEC : 0,
					   .cpu_ns = n_samples * 10 * NSEC_PER_MSEC,
					   .period_ns = 10 * NSEC_PER_MSEC};
	for (uint64_t i = 0; i < n_samples; i++) {
		struct slot_thread thread = {1, 1 + i % 2, .name = slot_add_string(t, "io")};
		struct slot_sample sample = {
			.weight_ns = s->summary.period_ns,
			.node = i > 3 ? add_stack(t, "Db.keys<T>", FRAME_LANGUAGE)
				      : add_stack(t, "get", i % 2 ? FRAME_KERNEL : FRAME_JIT),
			.thread = slot_add_thread(t, &thread),
			.kind = i == 2 ? SAMPLE_WAIT : SAMPLE_CPU,
			.end = i == 1 ? STACK_CUT_FP : STACK_WHOLE};
		slot_add_sample(s, &sample);
	}
	return s;
}

static int make_history(void)
{
	auto_free(slot_tables) tables = slot_tables_new();
	g_autoptr(GPtrArray) slots = g_ptr_array_new_with_free_func((GDestroyNotify)slot_free);
	for (uint64_t i = 0; i < N_SLOTS; i++)
		g_ptr_array_add(slots, make_slot(tables, i + (i == N_SLOTS - 1)));
	g_autoptr(GBytes) pack = pack_encode(&(struct pack_label){"web", "host"}, tables,
					     (struct slot **)slots->pdata, N_SLOTS);
	return file_from_memory(g_bytes_get_data(pack, NULL), g_bytes_get_size(pack));
}

static void check_answer(int fd)
{
	g_autofree char *bytes = NULL;
	size_t size;
	lseek(fd, 0, SEEK_SET);
	int r = file_read_fd(fd, INT_MAX, &bytes, &size);
	assert(r == 0);
	bool continues = true;
	for (const char *at = bytes; at < bytes + size; at += strlen(at) + 1) {
		json_auto_t *reply = json_loads(at, 0, NULL);
		assert(reply && continues);
		continues = json_is_true(json_object_get(reply, "continues"));
	}
	assert(!continues);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static int history_fd = -1;
	if (history_fd < 0)
		history_fd = make_history();
	json_t *parameters = json_loadb((const char *)data, size, 0, NULL);
	if (!parameters)
		return 0;

	json_auto_t *call = varlink_call(PROFD_INTERFACE ".Query", parameters, true);
	auto_close int fd = file_from_memory("", 0);
	auto_free(reply) reply = reply_new(fd);
	struct request request;
	if (request_parse(call, reply, &request) == 0)
		views_answer(&request, (char *[]){"history", NULL}, history_fd, reply);
	request_clear(&request);
	check_answer(fd);
	return 0;
}

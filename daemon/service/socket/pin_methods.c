#include "service/socket/pin_methods.h"

#include "base/clock.h"
#include "base/text/parse.h"

struct request {
	struct rpc *rpc;
	char *target;
	struct pin pin;
	uint64_t bytes, budget_bytes;
};

static void request_free(struct request *r)
{
	if (!r)
		return;
	g_free(r->target);
	g_free(r->pin.detail);
	g_free(r);
}
DEFINE_AUTO_FREE(request)

/* Parses the parameters. If they are invalid, ends the RPC with an error and returns NULL. */
static struct request *read_request(const struct target *t, struct rpc *rpc)
{
	const json_t *last_slot = json_object_get(rpc->parameters, "last_slot");
	json_int_t first = json_integer_value(json_object_get(rpc->parameters, "first_slot"));
	json_int_t last = json_is_integer(last_slot) ? json_integer_value(last_slot) : INT64_MAX;
	const char *note = json_string_value(json_object_get(rpc->parameters, "note")) ?: "";
	if (first < 0 || last < first) {
		rpc_end(rpc, varlink_errorf("Failed", "The range is negative or reversed."));
		return NULL;
	}
	if (strlen(note) > PIN_MAX_DETAIL_BYTES) {
		rpc_end(rpc, varlink_errorf("Failed", "A note has at most %d bytes.",
					    PIN_MAX_DETAIL_BYTES));
		return NULL;
	}
	struct request *r = g_new(struct request, 1);
	*r = (struct request){
		.rpc = rpc,
		.target = g_strdup(t->name),
		.pin = {.slots = {first, last},
			.cause = PIN_MANUAL,
			.time_ns = (int64_t)clock_ns(CLOCK_REALTIME),
			.n_events = 1,
			.detail = g_strdup(note)},
		.budget_bytes = t->all->parts->settings->retention.max_pinned_bytes,
	};
	return r;
}

static int run_pin(struct history *h, void *request)
{
	struct request *r = request;
	return history_pin(h, r->target, &r->pin, &r->bytes);
}

static json_t *explain_refusal(const struct request *r, int error)
{
	g_autofree char *size = format_rough_size(r->bytes);
	g_autofree char *budget = format_rough_size(r->budget_bytes);
	switch (error) {
	case -ENOENT:
		return varlink_errorf("NoSuchSlots", "%s has no slots in that range.", r->target);
	case -EOVERFLOW:
		return varlink_errorf(
			"Failed",
			"With that range and its symbol files, the pins would take %s, "
			"and retention.max_pinned is %s. Unpin something, raise that, "
			"or keep the range with `profctl save`.",
			size, budget);
	case -E2BIG:
		return varlink_errorf("Failed", "%s has %d pins, which is the limit. Unpin some.",
				      r->target, HISTORY_MAX_PINS);
	default:
		return varlink_errorf("Failed", "Cannot pin slots of %s: %s", r->target,
				      g_strerror(-error));
	}
}

static void on_pinned(void *request, int result)
{
	auto_free(request) r = request;
	if (result < 0) {
		rpc_end(r->rpc, explain_refusal(r, result));
		return;
	}
	json_t *budget = r->budget_bytes ? json_integer((json_int_t)r->budget_bytes) : json_null();
	rpc_end(r->rpc, varlink_reply(json_pack("{s:I, s:I, s:I, s:o}", "first_slot",
						(json_int_t)r->pin.slots.first, "last_slot",
						(json_int_t)r->pin.slots.last, "pinned_bytes",
						(json_int_t)r->bytes, "max_pinned_bytes", budget),
				      false));
}

void pin_methods_pin(const struct target *t, struct rpc *rpc)
{
	struct request *r = read_request(t, rpc);
	if (r)
		writer_run(t->all->parts->writer, run_pin, on_pinned, r);
}

static int run_unpin(struct history *h, void *request)
{
	const struct request *r = request;
	return history_unpin(h, r->target, r->pin.slots);
}

static void on_unpinned(void *request, int result)
{
	auto_free(request) r = request;
	rpc_end(r->rpc, result < 0 ? varlink_errorf("Failed", "Cannot unpin slots of %s: %s",
						    r->target, g_strerror(-result))
				   : varlink_reply(json_pack("{s:i}", "pins", result), false));
}

void pin_methods_unpin(const struct target *t, struct rpc *rpc)
{
	struct request *r = read_request(t, rpc);
	if (r)
		writer_run(t->all->parts->writer, run_unpin, on_unpinned, r);
}

#include "cli/ask/pending.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/failure.h"
#include "base/text/target_name.h"
#include "cli/ask/client.h"
#include "cli/terminal/duration.h"
#include "cli/terminal/progress.h"
#include "proto/field.h"

#define RETRY_INTERVAL_US 50000
/* A slot comes late if its samples wait for unwind tables. */
#define MAX_WAIT_S 20
/* With slots longer than this, we do not wait for the first one. */
#define MAX_SLOT_S 10

/* What Status reports about the target of a question. */
struct outlook {
	char name[TARGET_NAME_MAX + 1];
	int64_t n_slots; /* Also the number of the next slot. */
	double slot_s;
};

static bool is_enabled(const json_t *target)
{
	return !g_str_equal(field_text(target, "state"), "disabled");
}

static bool has_history(const json_t *target)
{
	return json_is_integer(json_object_get(target, "last_slot"));
}

/* Returns the only target that passes the test, or NULL if none or several do. */
static const json_t *find_only(const json_t *targets, bool (*passes)(const json_t *))
{
	const json_t *found = NULL;
	size_t n_found = 0;
	for (size_t i = 0; i < json_array_size(targets); i++)
		if (passes(json_array_get(targets, i)) && !n_found++)
			found = json_array_get(targets, i);
	return n_found == 1 ? found : NULL;
}

/* Fills *ret from the daemon's status. Returns false if no slots are coming. */
static bool look(const struct arguments *a, struct outlook *ret)
{
	json_auto_t *status = NULL;
	g_autofree char *ignored = NULL;
	if (client_call(client_socket(a), "Status", json_pack("{ss*}", "name", a->name), &status,
			&ignored) < 0)
		return false;
	const json_t *targets = json_object_get(status, "targets");
	const json_t *target = find_only(targets, has_history) ?: find_only(targets, is_enabled);
	if (!target || !is_enabled(target))
		return false;
	g_strlcpy(ret->name, field_text(target, "name"), sizeof(ret->name));
	ret->n_slots = has_history(target) ? field_integer(target, "last_slot") + 1 : 0;
	ret->slot_s = field_number(json_object_get(status, "daemon"), "slot_duration_s");
	return true;
}

static bool wait_for_first_slot(const struct arguments *a, struct outlook *o)
{
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + MAX_WAIT_S * NSEC_PER_SEC;
	while (!o->n_slots && clock_ns(CLOCK_MONOTONIC) < deadline_ns && look(a, o)) {
		progress_show("Waiting for the first slot", 0, 0);
		g_usleep(RETRY_INTERVAL_US);
	}
	progress_clear();
	return o->n_slots;
}

static int fail_for_future(const struct outlook *o, int64_t slot, char **error)
{
	g_autofree char *before = g_steal_pointer(error);
	g_autofree char *none = g_strdup_printf("%s has no slots yet.", o->name);
	g_autofree char *wait =
		duration_describe(MAX(((double)(slot - o->n_slots) + 1) * o->slot_s, 1));
	return fail_with(error, ENODATA,
			 "%s Slot %" PRId64
			 " will be there in about %s. To watch them come: profctl "
			 "timeline %s --follow",
			 o->n_slots ? before : none, slot, wait, o->name);
}

int pending_wait(const struct arguments *a, const json_t *question, char **error)
{
	const json_t *range = json_object_get(question, "range");
	struct outlook o;
	if (arguments_get(a, "dir") || json_object_get(range, "until_ns") || !look(a, &o))
		return -ENODATA;

	int64_t first = field_integer(range, "first_slot");
	/* The first slot may have come since the question was asked. */
	if (!first && (o.n_slots || (o.slot_s <= MAX_SLOT_S && wait_for_first_slot(a, &o)))) {
		g_clear_pointer(error, g_free);
		return 0;
	}
	if (first < o.n_slots)
		return -ENODATA;
	return fail_for_future(&o, MAX(first, field_integer(range, "last_slot")), error);
}

/* The daemon pins by slot number. A timeline query finds the numbers that a range stands for, so
 * ranges, and their warnings and errors, work as in every other command. */
#include "cli/command/pin.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/failure.h"
#include "base/log.h"
#include "base/text/parse.h"
#include "cli/ask/alias.h"
#include "cli/ask/client.h"
#include "cli/ask/pending.h"
#include "cli/ask/question.h"
#include "cli/terminal/output.h"
#include "proto/field.h"

static int build_question(const struct arguments *a, unsigned n_newest, json_t **ret,
			  char **ret_error)
{
	int r = question_build(a, &(struct format){"json"}, (int64_t)clock_ns(CLOCK_REALTIME),
			       n_newest, ret, ret_error);
	/* Only the ends of the range are wanted, and long steps are read from the packs' sums. */
	if (r == 0)
		json_object_set_new(json_object_get(*ret, "options"), "step", json_string("1d"));
	return r;
}

/* Runs the timeline query, and sets *ret to the parameters of a Pin or Unpin for its slots. */
static int find_slots(const struct arguments *a, json_t *question, json_t **ret, char **ret_error)
{
	auto_free(client) client = NULL;
	int r = client_query(client_socket(a), (char *[]){NULL}, question, &client, ret_error);
	while (r >= 0) {
		json_auto_t *part = NULL;
		r = client_receive(client, &part, ret_error);
		if (*field_text(part, "warning"))
			log_warning("%s", field_text(part, "warning"));
		if (r == 0 &&
		    !g_str_equal(alias_numbering_target(part), field_text(part, "target")))
			return fail_with(ret_error, EINVAL,
					 "That range is spread over several targets (%s), and each "
					 "has pins of its own. Name one.",
					 field_text(part, "target"));
		if (r == 0) {
			*ret = json_pack("{ss sI sI}", "name", alias_numbering_target(part),
					 "first_slot", field_integer(part, "first_slot"),
					 "last_slot", field_integer(part, "last_slot"));
			break;
		}
	}
	return r;
}

int pin_run(const struct arguments *a, char **ret_error)
{
	json_auto_t *question = NULL;
	json_auto_t *parameters = NULL;
	json_auto_t *reply = NULL;
	int r = build_question(a, question_default_slots(a), &question, ret_error);
	if (r == 0)
		r = find_slots(a, question, &parameters, ret_error);
	if (r == -ENODATA && (r = pending_wait(a, question, ret_error)) == 0)
		r = find_slots(a, question, &parameters, ret_error);
	if (r < 0)
		return r;
	json_object_set_new(parameters, "note", json_string(arguments_get(a, "note") ?: ""));
	r = client_call(client_socket(a), "Pin", json_incref(parameters), &reply, ret_error);
	if (r < 0)
		return r;

	int64_t first = field_integer(reply, "first_slot"),
		last = field_integer(reply, "last_slot");
	int64_t budget_bytes = field_integer(reply, "max_pinned_bytes");
	g_autofree char *slots =
		first == last ? g_strdup_printf("slot %" PRId64, first)
			      : g_strdup_printf("slots %" PRId64 "-%" PRId64, first, last);
	g_autofree char *size = format_rough_size(field_integer(reply, "pinned_bytes"));
	g_autofree char *budget = format_rough_size(budget_bytes);
	auto_free(output) out = output_new(STDOUT_FILENO);
	output_linef(out, NULL, "Pinned %s of %s. All that is pinned by hand takes %s%s%s.", slots,
		     field_text(parameters, "name"), size, budget_bytes ? " of " : "",
		     budget_bytes ? budget : "");
	return output_flush(out, ret_error);
}

int pin_undo(const struct arguments *a, char **ret_error)
{
	json_auto_t *question = NULL;
	int r = build_question(a, 0, &question, ret_error);
	if (r < 0)
		return r;
	json_t *range = json_object_get(question, "range");
	if (!json_object_size(range) == !arguments_get(a, "all"))
		return fail_usage(ret_error, "Give either a range to unpin, such as --slots 10-20, "
					     "or --all. `profctl incidents` lists the pins.");

	/* Slot numbers are sent as given, without a timeline query, because an incident can cover
	 * slots that are not written yet. */
	json_auto_t *parameters = NULL;
	if (arguments_get(a, "all") || arguments_get(a, "slots")) {
		parameters = json_copy(range);
		json_object_set_new(parameters, "name", json_string(a->name));
	} else {
		r = find_slots(a, question, &parameters, ret_error);
	}
	json_auto_t *reply = NULL;
	if (r < 0 || (r = client_call(client_socket(a), "Unpin", json_incref(parameters), &reply,
				      ret_error)) < 0)
		return r;

	auto_free(output) out = output_new(STDOUT_FILENO);
	if (field_integer(reply, "pins"))
		output_linef(out, NULL, "Unpinned. Retention applies to those slots of %s again.",
			     field_text(parameters, "name"));
	else
		output_linef(out, NULL, "None of those slots of %s was pinned.",
			     field_text(parameters, "name"));
	return output_flush(out, ret_error);
}

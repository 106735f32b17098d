#include "cli/ask/alias.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/text/target_name.h"
#include "cli/ask/client.h"
#include "proto/field.h"

static bool is_known(const struct arguments *a, const char *name)
{
	json_auto_t *status = NULL;
	g_autofree char *ignored = NULL;
	return client_call(client_socket(a), "Status", json_pack("{ss}", "name", name), &status,
			   &ignored) == 0;
}

char *alias_find_target(const struct arguments *a)
{
	g_autofree char *target = a->name ? target_name_of_service(a->name) : NULL;
	if (!target || !a->command || arguments_get(a, "dir") || arguments_get(a, "fleet"))
		return NULL;
	bool reads = arguments_find_option(a->command, "--slots") ||
		     g_str_equal(a->command->name, "status");
	return reads && !is_known(a, a->name) && is_known(a, target) ? g_steal_pointer(&target)
								     : NULL;
}

char *alias_find_recorder(const struct arguments *a)
{
	json_auto_t *question = json_pack("{ss ss ss s{si}}", "view", "timeline", "format", "json",
					  "target", a->name, "range", "newest", 1);
	g_autofree char *ignored = NULL;
	auto_free(client) client = NULL;
	int r = client_query(client_socket(a), (char *[]){NULL}, question, &client, &ignored);
	while (r >= 0) {
		json_auto_t *part = NULL;
		if ((r = client_receive(client, &part, &ignored)) == 0)
			return *field_text(part, "service") ? g_strdup(alias_numbering_target(part))
							    : NULL;
	}
	return NULL;
}

const char *alias_numbering_target(const json_t *answer)
{
	return field_text(answer, *field_text(answer, "slots_of") ? "slots_of" : "target");
}

static bool needs_target(const struct arguments *a)
{
	static const char *const names[] = {"status", "disable", "pause", "resume",
					    "reset",  "unpin",   NULL};
	return g_strv_contains(names, a->command->name) ||
	       (g_str_equal(a->command->name, "calls") && arguments_get(a, "function"));
}

int alias_run(const struct arguments *a, char **ret_error)
{
	const char *command = a->command->name;
	int r = a->command->run(a, ret_error);
	if (r >= 0 || r == -EUSAGE || r == -EINTR || r == -ENOTCONN || !a->name ||
	    !needs_target(a) || is_known(a, a->name))
		return r;
	g_autofree char *target = alias_find_recorder(a);
	if (!target)
		return r;

	g_clear_pointer(ret_error, g_free);
	/* `pin SERVICE` pins the target's slots, so unpinning a range undoes just that. */
	if (g_str_equal(command, "status") ||
	    (g_str_equal(command, "unpin") && !arguments_get(a, "all"))) {
		log_info("%s is a service, which the target %s records.", a->name, target);
		struct arguments on_target = *a;
		on_target.name = target;
		return a->command->run(&on_target, ret_error);
	}
	if (g_str_equal(command, "calls"))
		return fail_with(
			ret_error, ENOENT,
			"%s is a service, which the target %s records. Calls are counted for a "
			"whole target, so give the service one of its own with profctl enable.",
			a->name, target);
	return fail_with(
		ret_error, ENOENT,
		"%s is a service, and not a target. The target %s records it; to %s all of "
		"that target's services, name %s.",
		a->name, target, command, target);
}

#include "cli/ask/alias.h"

#include "base/text/target_name.h"
#include "cli/ask/client.h"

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

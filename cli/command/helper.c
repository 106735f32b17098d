#include "cli/command/helper.h"

#include <unistd.h>

#include "base/failure.h"
#include "base/os/spawn.h"

int helper_exec(const char *program, const struct arguments *a, char **ret_error)
{
	g_autoptr(GPtrArray) argv = g_ptr_array_new_null_terminated(1, g_free, TRUE);
	g_ptr_array_add(argv, g_strdup("profctl"));
	if (strchr(a->command->name, ' '))
		g_ptr_array_add(argv, g_strdup(strchr(a->command->name, ' ') + 1));
	if (a->name)
		g_ptr_array_add(argv, g_strdup(a->name));
	for (guint i = 0; i < a->options->len; i++) {
		const struct given_option *o = &g_array_index(a->options, struct given_option, i);
		g_ptr_array_add(argv, g_strconcat("--", o->option->name,
						  o->option->value ? "=" : "", o->value, NULL));
	}
	g_autofree char *path = spawn_path(program);
	execv(path, (char **)argv->pdata);
	return fail_with(ret_error, errno, "Cannot run %s: %s. Install profd again.", path,
			 g_strerror(errno));
}

int helper_serve(const struct arguments *a, char **ret_error)
{
	return helper_exec("profd-serve", a, ret_error);
}

int helper_fleet(const struct arguments *a, char **ret_error)
{
	return helper_exec("profd-fleet", a, ret_error);
}

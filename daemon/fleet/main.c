/* profd-fleet talks to ClickHouse. It is the only program that links libcurl, and it gives up
 * root's privileges before it uses the network.
 *
 *   profd-fleet init|push [OPTION]...  is executed by profctl for its fleet commands.
 *   profd-fleet read                   answers one Query from ClickHouse. Its descriptors
 *                                      0 and 1 are as for profd-query. */
#include <signal.h>

#include "base/failure.h"
#include "fleet/database/account.h"
#include "fleet/database/tables.h"
#include "fleet/push/push.h"
#include "fleet/read/read.h"

static int run(const char *job, const char *settings_path, bool once, char **ret_error)
{
	auto_free(settings) s = NULL;
	auto_free(endpoint) endpoint = NULL;
	int r = settings_load(settings_path, &s, ret_error);
	if (r < 0)
		g_strdelimit(g_strchomp(*ret_error), "\n", ' '); /* A message is one line. */
	if (r < 0 || (r = endpoint_from_settings(s, &endpoint, ret_error)) < 0)
		return r;
	if (g_str_equal(job, "push"))
		return push_run(s, settings_path, endpoint, once, ret_error);
	r = account_enter(account_find(), ret_error);
	return r < 0 ? r : tables_create(s, endpoint, ret_error);
}

int main(int argc, char *argv[])
{
	g_autofree char *config = NULL, *socket = NULL, *error = NULL;
	gboolean once = FALSE;
	const GOptionEntry entries[] = {
		{"config", .arg = G_OPTION_ARG_FILENAME, .arg_data = &config},
		{"once", .arg = G_OPTION_ARG_NONE, .arg_data = &once},
		/* Every profctl command accepts --socket. It is ignored here, because the slots are
		 * read from the disk. */
		{"socket", .arg = G_OPTION_ARG_FILENAME, .arg_data = &socket},
		{0},
	};
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_option_context_set_help_enabled(context, FALSE);
	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, &argc, &argv, NULL) || argc != 2 ||
	    !g_strv_contains((const char *[]){"init", "push", "read", NULL}, argv[1]))
		return failure_report(-EUSAGE,
				      "This program is run by profctl. See profctl --help.");

	signal(SIGPIPE, SIG_IGN);
	if (g_str_equal(argv[1], "read"))
		return read_run();
	int r = run(argv[1], config, once, &error);
	return r < 0 ? failure_report(r, error) : 0;
}

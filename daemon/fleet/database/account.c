#include "fleet/database/account.h"

#include <pwd.h>
#include <unistd.h>

#include "base/failure.h"
#include "base/os/sandbox.h"

#define ACCOUNT "profd-fleet"
#define NOBODY 65534

struct credentials account_find(void)
{
	const struct passwd *user = getpwnam(ACCOUNT);
	return user ? (struct credentials){user->pw_uid, user->pw_gid}
		    : (struct credentials){NOBODY, NOBODY};
}

int account_enter(struct credentials as, char **ret_error)
{
	/* Enter the programs' folder first, since it may lie beneath one that only root may
	 * enter. */
	g_autofree char *query = spawn_path("profd-query");
	g_autofree char *folder = g_path_get_dirname(query);
	if (chdir(folder) < 0)
		return fail_with(ret_error, errno, "Cannot find %s: %s. Install profd again.",
				 query, g_strerror(errno));

	g_autofree char *ids = g_strdup_printf("%u:%u", as.uid, as.gid);
	if (geteuid() == 0)
		g_setenv(SANDBOX_RUN_AS, ids, TRUE);
	int r = sandbox_drop_privileges();
	g_unsetenv(SANDBOX_RUN_AS);
	if (r < 0)
		return fail_with(ret_error, -r, "Cannot give up root's privileges: %s.",
				 g_strerror(-r));
	return 0;
}

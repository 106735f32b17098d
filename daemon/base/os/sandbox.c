#include "base/os/sandbox.h"

#include <errno.h>
#include <glib.h>
#include <grp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

static int become(const char *ids)
{
	g_auto(GStrv) parts = g_strsplit(ids, ":", 2);
	guint64 uid, gid;
	if (g_strv_length(parts) != 2 ||
	    !g_ascii_string_to_unsigned(parts[0], 10, 0, G_MAXUINT32 - 1, &uid, NULL) ||
	    !g_ascii_string_to_unsigned(parts[1], 10, 0, G_MAXUINT32 - 1, &gid, NULL))
		return -EINVAL;
	if (setgroups(0, NULL) < 0 || setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
		return -errno;
	return 0;
}

int sandbox_drop_privileges(void)
{
	const char *ids = getenv(SANDBOX_RUN_AS);
	int r = ids ? become(ids) : 0;
	if (r < 0)
		return r;
	/* A change of user clears the parent-death signal, so it is set afterwards. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return -errno;
	return 0;
}

int sandbox_limit(int resource, rlim_t value)
{
	struct rlimit limit;
	if (getrlimit(resource, &limit) < 0)
		return -errno;
	limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_cur, value);
	return setrlimit(resource, &limit) < 0 ? -errno : 0;
}

#include "cli/record/private_daemon.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/failure.h"
#include "base/os/file.h"
#include "base/os/spawn.h"
#include "cli/ask/client.h"
#include "cli/terminal/signals.h"

/* The socket's path, which goes into the settings, must fit in 107 bytes. */
#define MAX_TMPDIR_BYTES 70
#define RETRY_INTERVAL_US 5000

static int make_folder(struct private_daemon *d, char **ret_error)
{
	g_autofree char *wanted = g_canonicalize_filename(g_get_tmp_dir(), NULL);
	bool is_usable = strlen(wanted) <= MAX_TMPDIR_BYTES && g_utf8_validate(wanted, -1, NULL);
	const char *parent = is_usable ? wanted : "/tmp";
	g_autofree char *folder = g_build_filename(parent, "profctl-XXXXXX", NULL);
	if (!g_mkdtemp(folder))
		return fail_with(ret_error, errno,
				 "Cannot make a folder in %s: %s. Set TMPDIR to another.", parent,
				 g_strerror(errno));
	d->root = g_build_filename(folder, "history", NULL);
	d->socket = g_build_filename(folder, "profd.sock", NULL);
	d->folder = g_steal_pointer(&folder);
	return 0;
}

static int write_settings(const struct private_daemon *d, const char *path, char **ret_error)
{
	/* The file is written as JSON, which is valid YAML. Retention is off, so that nothing is
	 * deleted before it is dumped. max_wakeups is off too, since a short run cannot afford to
	 * have wakers in only some slots. */
	json_auto_t *settings = json_pack("{ss ss ss s{ss ss ss}}", "root_path", d->root, "socket",
					  d->socket, "max_wakeups", "none", "retention", "max_age",
					  "never", "max_size", "none", "min_free", "none");
	if (json_dump_file(settings, path, JSON_INDENT(2)) < 0)
		return fail_with(ret_error, errno, "Cannot write %s: %s.", path, g_strerror(errno));
	return 0;
}

static void detach(void *unused)
{
	/* Leave the terminal's session. Ctrl-C is meant for the command, and the daemon has yet to
	 * write what it recorded. */
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static int spawn(struct private_daemon *d, char *settings, char **ret_error)
{
	/* If profctl runs in a systemd service, the daemon must not send notifications on that
	 * service's behalf. */
	g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "NOTIFY_SOCKET");
	g_autofree char *profd = spawn_path("profd");
	/* Load every runtime's BPF program up front: a short command could end before one was
	 * loaded on demand. */
	char *argv[] = {profd, "--quiet", "--load-runtimes", "--config", settings, NULL};
	g_autoptr(GError) error = NULL;
	if (!g_spawn_async(NULL, argv, environment,
			   G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, detach, NULL,
			   &d->pid, &error))
		return fail_with(ret_error, EIO, "%s.", error->message);
	return 0;
}

static int wait_until_ready(struct private_daemon *d, char **ret_error)
{
	for (; !signals_interrupted(); g_usleep(RETRY_INTERVAL_US)) {
		json_auto_t *status = NULL;
		g_autofree char *error = NULL;
		int r = client_call(d->socket, "Status", NULL, &status, &error);
		if (r != -ENOTCONN) {
			*ret_error = g_steal_pointer(&error);
			return r;
		}
		if (waitpid(d->pid, NULL, WNOHANG) != 0) {
			d->pid = 0;
			return fail_with(ret_error, EIO,
					 "The command was not run, since profd did not start. %s",
					 geteuid() ? "Recording needs root: use sudo."
						   : "`profctl doctor` checks this host.");
		}
	}
	return -EINTR;
}

int private_daemon_start(struct private_daemon **ret, char **ret_error)
{
	auto_free(private_daemon) d = g_new0(struct private_daemon, 1);
	int r = make_folder(d, ret_error);
	if (r < 0)
		return r;
	g_autofree char *settings = g_build_filename(d->folder, "profd.yaml", NULL);
	if ((r = write_settings(d, settings, ret_error)) < 0 ||
	    (r = spawn(d, settings, ret_error)) < 0 || (r = wait_until_ready(d, ret_error)) < 0)
		return r;
	*ret = g_steal_pointer(&d);
	return 0;
}

void private_daemon_stop(struct private_daemon *d)
{
	if (!d->pid)
		return;
	kill(d->pid, SIGTERM);
	TEMP_FAILURE_RETRY(waitpid(d->pid, NULL, 0));
	d->pid = 0;
}

void private_daemon_free(struct private_daemon *d)
{
	if (!d)
		return;
	private_daemon_stop(d);
	if (d->folder && !d->keep_history)
		file_remove_tree(d->folder);
	g_free(d->folder);
	g_free(d->root);
	g_free(d->socket);
	g_free(d);
}

#include "cli/record/record.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text/target_name.h"
#include "cli/ask/client.h"
#include "cli/ask/question.h"
#include "cli/command/control_commands.h"
#include "cli/command/report.h"
#include "cli/record/child.h"
#include "cli/record/private_daemon.h"
#include "cli/terminal/progress.h"
#include "cli/terminal/signals.h"

/* The exit statuses that shells use for these failures. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static char *name_target(const char *program)
{
	g_autofree char *name = g_path_get_basename(program);
	return g_strdup(target_name_valid(name) ? name : "command");
}

static int call(const struct private_daemon *daemon, const char *method, json_t *parameters,
		char **ret_error)
{
	json_auto_t *reply = NULL;
	return client_call(daemon->socket, method, parameters, &reply, ret_error);
}

static int ask(const struct arguments *a, const struct destination *d, json_t **ret,
	       char **ret_error)
{
	return question_build(a, d->format, (int64_t)clock_ns(CLOCK_REALTIME), 0, ret, ret_error);
}

static int dump(const struct arguments *a, struct private_daemon *daemon, const char *name,
		struct destination *d, char **ret_error)
{
	json_auto_t *question = NULL;
	int r = call(daemon, "Disable", json_pack("{ss}", "name", name), ret_error);
	if (r < 0 || (r = ask(a, d, &question, ret_error)) < 0)
		return r;
	private_daemon_stop(daemon);
	return report_write(a, daemon->root, question, d, ret_error);
}

/* Returns the exit status. That is the command's own, unless the command succeeded and the dump
 * failed. */
static int run_and_dump(const struct arguments *a, struct child *child,
			struct private_daemon *daemon, const char *name, struct destination *d)
{
	progress_clear();
	int status = child_run(child);
	if (status < 0) {
		log_error("Cannot run %s: %s.", a->program[0], g_strerror(-status));
		return status == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	}

	g_autofree char *error = NULL;
	int r = dump(a, daemon, name, d, &error);
	if (r == 0 || r == -EPIPE || r == -EINTR)
		return r == -EINTR ? r : status;
	/* Keep the recording: the run may have been long, or hard to repeat. */
	daemon->keep_history = true;
	progress_clear();
	log_error("%s", error ?: g_strerror(-r));
	log_info("The recording is kept. To read it: profctl --dir %s dump", daemon->root);
	return status ?: EXIT_FAILURE;
}

int record_run(const struct arguments *a, char **ret_error)
{
	/* Check all options first, so that a mistake is reported before the command runs. */
	g_autofree char *name = name_target(a->program[0]);
	json_auto_t *enable = json_pack("{ss ss}", "name", name, "launcher", CHILD_LAUNCHER_NAME);
	json_auto_t *question = NULL;
	auto_free(destination) d = NULL;
	auto_free(child) child = NULL;
	int r;
	if ((r = control_add_sampling(a, enable, ret_error)) < 0 ||
	    (r = destination_open(a, &d, ret_error)) < 0 ||
	    (r = ask(a, d, &question, ret_error)) < 0 ||
	    (r = child_fork(a->program, &child, ret_error)) < 0)
		return r;

	signals_catch_interruptions();
	g_autofree char *pid = g_strdup_printf("%d", child->pid);
	json_object_set_new(enable, "selector", json_pack("{ss ss}", "kind", "pid", "value", pid));
	auto_free(private_daemon) daemon = NULL;
	if ((r = private_daemon_start(&daemon, ret_error)) < 0 ||
	    (r = call(daemon, "Enable", json_incref(enable), ret_error)) < 0)
		return signals_interrupted() ? -EINTR : r;
	return run_and_dump(a, child, daemon, name, d);
}

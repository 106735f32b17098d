#include "service/socket/queries.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/os/file.h"
#include "service/disk/symbol_saver.h"

/* How long a query waits for symbol files that are still being saved. A report says which symbols
 * it lacks. */
#define NAMES_WAIT_NS (5 * NSEC_PER_SEC)

struct query {
	struct queries *all;
	GList link;
	struct rpc *rpc;
	char *text;
	uid_t uid;
	bool ready;
	struct alarm patience;
	sd_event_source *child;
};

struct queries {
	struct targets *targets;
	GQueue queue;
	bool cancelled;
};

struct queries *queries_new(struct targets *targets)
{
	struct queries *all = g_new0(struct queries, 1);
	all->targets = targets;
	return all;
}

void queries_free(struct queries *all)
{
	g_free(all);
}

/* Cancels the wait for symbol files. The waiter must be removed, because a download may stall for
 * far longer than a query waits. */
static void stop_waiting(struct query *q)
{
	alarm_clear(&q->patience);
	symbol_saver_stop_waiting(q->all->targets->parts->symbol_saver, q);
}

static void end(struct query *q, json_t *reply)
{
	g_queue_unlink(&q->all->queue, &q->link);
	stop_waiting(q);
	sd_event_source_disable_unref(q->child);
	g_free(q->text);
	rpc_end(q->rpc, reply);
	g_free(q);
}

static json_t *explain(const struct queries *all, const siginfo_t *exit)
{
	if (all->cancelled)
		return varlink_errorf("Failed", "profd is stopping.");
	if (exit->si_code == CLD_EXITED)
		return varlink_errorf("Failed", "profd-query failed; profd's log says why.");
	return varlink_errorf("Failed",
			      "profd-query was ended by a signal (%s). It may have run out of "
			      "memory or time: ask for a shorter range.",
			      g_strsignal(exit->si_status));
}

static void start_waiting(struct queries *all);

static int on_exit_of_child(sd_event_source *source, const siginfo_t *exit, void *query)
{
	struct query *q = query;
	struct queries *all = q->all;
	/* sd-event reaps the child when this returns, though the source is dropped here. */
	end(q, exit->si_code == CLD_EXITED && exit->si_status == 0 ? NULL : explain(all, exit));
	start_waiting(all);
	return 0;
}

static int spawn(struct query *q)
{
	const struct daemon_parts *parts = q->all->targets->parts;
	g_autofree char *text = g_steal_pointer(&q->text);
	auto_close int call_fd = file_from_memory(text, strlen(text));
	if (call_fd < 0)
		return call_fd;
	/* The child gets a newly opened descriptor. Listing a folder moves the file position, which
	 * a duplicate would share with ours. */
	auto_close int root_fd = openat(history_root_fd(writer_history(parts->writer)), ".",
					O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (root_fd < 0)
		return -errno;

	const char *argv[] = {"profd-query", parts->settings->root_path, NULL};
	int fds[] = {call_fd, q->rpc->fd, STDERR_FILENO, root_fd};
	pid_t pid;
	int r = spawn_program(argv, fds, G_N_ELEMENTS(fds), parts->helpers->run_as, &pid);
	if (r < 0)
		return r;
	r = sd_event_add_child(parts->event, &q->child, pid, WEXITED, on_exit_of_child, q);
	if (r < 0) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
	}
	return r;
}

static bool has_room(const struct queries *all, uid_t uid)
{
	unsigned n_running = 0, n_same = 0;
	for (const GList *link = all->queue.head; link; link = link->next) {
		const struct query *q = link->data;
		n_running += q->child != NULL;
		n_same += q->child && q->uid == uid;
	}
	return n_same < QUERIES_MAX_RUNNING_PER_USER &&
	       (n_running < QUERIES_MAX_RUNNING || uid == 0);
}

static void start_waiting(struct queries *all)
{
	for (GList *link = all->queue.head, *next; link; link = next) {
		struct query *q = link->data;
		next = link->next;
		if (!q->ready || q->child || !has_room(all, q->uid))
			continue;
		int r = spawn(q);
		if (r < 0)
			end(q, varlink_errorf("Failed", "Cannot start profd-query: %s",
					      g_strerror(-r)));
	}
}

static void on_ready(void *query)
{
	struct query *q = query;
	stop_waiting(q);
	q->ready = true;
	start_waiting(q->all);
}

static void cancel(void *query)
{
	struct query *q = query;
	if (q->child)
		sd_event_source_send_child_signal(q->child, SIGKILL, NULL, 0);
	else
		end(q, varlink_errorf("Failed", "profd is stopping."));
}

void queries_cancel(struct queries *all)
{
	all->cancelled = true;
	for (GList *link = all->queue.head, *next; link; link = next) {
		next = link->next;
		cancel(link->data);
	}
}

void queries_answer(struct queries *all, struct rpc *rpc)
{
	const struct daemon_parts *parts = all->targets->parts;
	if (rpc->oneway) {
		rpc_end(rpc, NULL);
		return;
	}
	const char *view = json_string_value(json_object_get(rpc->parameters, "view"));
	bool needs_names = g_strcmp0(view, "timeline") != 0 && g_strcmp0(view, "services") != 0;
	/* Any target may have recorded a service, so a name that is no target's waits for all. */
	const char *asked = json_string_value(json_object_get(rpc->parameters, "target"));
	g_autofree char *name = asked && targets_find(all->targets, asked) ? g_strdup(asked) : NULL;
	struct query *q = g_new(struct query, 1);
	*q = (struct query){all,      {.data = q},
			    rpc,      json_dumps(rpc->message, JSON_COMPACT),
			    rpc->uid, .patience = {parts->event, on_ready, q}};
	g_queue_push_tail_link(&all->queue, &q->link);
	json_object_clear(rpc->message);
	rpc->parameters = NULL;
	rpc->method = NULL;
	rpc->on_hangup = cancel;
	rpc->context = q;
	if (!needs_names) {
		on_ready(q);
		return;
	}

	g_autoptr(GPtrArray) targets = targets_list(all->targets);
	for (guint i = 0; i < targets->len; i++) {
		const struct target *t = targets->pdata[i];
		if ((!name || g_str_equal(name, t->name)) &&
		    writer_ledger(parts->writer, t->name).extent.has_slots)
			symbol_saver_improve(parts->symbol_saver, t->name);
	}
	alarm_set_in(&q->patience, NAMES_WAIT_NS);
	symbol_saver_wait(parts->symbol_saver, name, true, on_ready, q);
}

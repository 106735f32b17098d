#include "cli/record/child.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/failure.h"
#include "base/os/file.h"

#define STATUS_OF_SIGNAL 128

/* Runs in the child: waits for the byte and then calls exec. See child.h for the protocol. */
G_NORETURN static void wait_at_gate(int gate_fd, char *const argv[])
{
	prctl(PR_SET_NAME, CHILD_LAUNCHER_NAME);
	char go;
	if (TEMP_FAILURE_RETRY(read(gate_fd, &go, 1)) == 1) {
		execvp(argv[0], argv);
		int error = errno;
		file_write_all(gate_fd, &error, sizeof(error));
	}
	_exit(EXIT_FAILURE);
}

int child_fork(char *const argv[], struct child **ret, char **ret_error)
{
	/* If we inherited SIGCHLD as ignored, our children would be reaped automatically and their
	 * status lost. */
	signal(SIGCHLD, SIG_DFL);
	int pair[2] = {-1, -1};
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 ? -1 : fork();
	auto_close int ours = pair[0];
	auto_close int theirs = pair[1];
	if (pid < 0)
		return fail_with(ret_error, errno, "Cannot start a process: %s.",
				 g_strerror(errno));
	if (pid == 0) {
		close(ours);
		wait_at_gate(theirs, argv);
	}
	*ret = g_new(struct child, 1);
	**ret = (struct child){.pid = pid, .gate_fd = g_steal_fd(&ours)};
	return 0;
}

/* `signals` are blocked, and include SIGCHLD. */
static int wait_for_exit(struct child *c, const sigset_t *signals)
{
	int status = 0;
	while (waitpid(c->pid, &status, WNOHANG) == 0) {
		siginfo_t info;
		int number = sigwaitinfo(signals, &info);
		/* A signal from the terminal has reached the command too, so it is not forwarded.
		 * SIGHUP always is. */
		if (number > 0 && number != SIGCHLD &&
		    (info.si_code != SI_KERNEL || number == SIGHUP))
			kill(c->pid, number);
	}
	c->pid = 0;

	/* Discard pending signals: the Ctrl-C that ended the command must not end the dump as
	 * well. */
	while (sigtimedwait(signals, NULL, &(struct timespec){0}) > 0)
		;
	return WIFSIGNALED(status) ? STATUS_OF_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

int child_run(struct child *c)
{
	static const int passed_on[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
	sigset_t signals, before;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	for (size_t i = 0; i < G_N_ELEMENTS(passed_on); i++)
		sigaddset(&signals, passed_on[i]);
	sigprocmask(SIG_BLOCK, &signals, &before);

	int error = 0;
	file_write_all(c->gate_fd, "", 1);
	if (TEMP_FAILURE_RETRY(read(c->gate_fd, &error, sizeof(error))) != sizeof(error))
		error = 0;
	int status = wait_for_exit(c, &signals);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return error ? -error : status;
}

void child_free(struct child *c)
{
	if (!c)
		return;
	close_fd(&c->gate_fd);
	if (c->pid)
		TEMP_FAILURE_RETRY(waitpid(c->pid, NULL, 0));
	g_free(c);
}

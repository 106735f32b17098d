/* In each turn, makes processes or libraries come and go. The other arguments are twins.
 *
 *   lives children PROGRAM...   for each program, a child that becomes it and one that does not
 *   lives one_pid PROGRAM...    the same, and all have one pid
 *   lives nested PROGRAM...     as `children`, but their parent is as brief as they are
 *   lives libraries LIBRARY...  loads and unloads each, all at one address
 *   lives orphan                goes on in a second thread, after the first has exited */
#include <dlfcn.h>
#include <err.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "turns.h"

#define ROUNDS 3

FRAME static void forked(void)
{
	spin();
	_exit(0);
}

/* `pid` is one that an earlier child has given up, or 0 for any. */
FRAME static pid_t run_child(pid_t pid, const char *program)
{
	char seconds[32];
	snprintf(seconds, sizeof(seconds), "%f", turn_s);
	struct clone_args args = {.exit_signal = SIGCHLD, .set_tid = (long)&pid, .set_tid_size = 1};
	pid_t child = pid ? (pid_t)syscall(SYS_clone3, &args, sizeof(args)) : fork();
	if (child == 0 && !program)
		forked();
	if (child == 0)
		_exit(execl(program, program, seconds, NULL));
	int status;
	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		err(1, "running a child");
	return child;
}

FRAME static void run_library(const char *path)
{
	static void (*first_work)(double);
	void *library = dlopen(path, RTLD_NOW);
	void (*work)(double) = library ? dlsym(library, "work") : NULL;
	if (!work || (first_work && work != first_work))
		errx(1, "%s is not where the first library was", path);
	first_work = work;
	work(turn_s);
	dlclose(library);
}

FRAME static void *orphan(void *first_thread)
{
	pthread_join((pthread_t)first_thread, NULL);
	while (next_turn())
		spin();
	exit(0);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	if (strcmp(argv[1], "orphan") == 0) {
		pthread_create(&(pthread_t){0}, NULL, orphan, (void *)pthread_self());
		pthread_exit(NULL);
	}
	bool one_pid = strcmp(argv[1], "one_pid") == 0, nested = strcmp(argv[1], "nested") == 0;
	while (next_turn()) {
		if (nested && fork() != 0) {
			wait(NULL);
			continue;
		}
		pid_t pid = 0;
		for (int i = 0; i < ROUNDS * (argc - 2); i++) {
			const char *twin = argv[2 + i % (argc - 2)];
			if (strcmp(argv[1], "libraries") == 0) {
				run_library(twin);
				continue;
			}
			pid = run_child(one_pid ? pid : 0, twin);
			pid = run_child(one_pid ? pid : 0, NULL);
		}
		if (nested)
			break;
	}
	return 0;
}

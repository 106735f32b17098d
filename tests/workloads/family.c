/* family CPU_SECONDS: threads and descendants that each spin for that long in a function of their
 * own. The old ones exist when it prints "ready"; the new ones start after the go. */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>

#include "workload.h"

static double each_s;

#define MEMBER(name)                          \
	static FRAME void *name(void *unused) \
	{                                     \
		wait_for_go();                \
		spin_until(each_s);           \
		return NULL;                  \
	}

MEMBER(old_thread)
MEMBER(old_child)
MEMBER(old_grandchild)
MEMBER(new_thread)
MEMBER(new_child)
MEMBER(new_grandchild)

typedef void *member_fn(void *unused);

static pthread_t start_thread(member_fn *member, const char *name)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, member, NULL) != 0)
		exit(1);
	pthread_setname_np(thread, name);
	return thread;
}

static void start_descendants(member_fn *child, member_fn *grandchild, const char *greeting)
{
	if (fork() != 0)
		return;
	if (fork() == 0) {
		dprintf(STDOUT_FILENO, "%s", greeting);
		grandchild(NULL);
	} else {
		child(NULL);
		wait(NULL);
	}
	_exit(0);
}

int main(int argc, char **argv)
{
	each_s = seconds_argument(argc, argv);
	pthread_t first = start_thread(old_thread, "old-thread");
	start_descendants(old_child, old_grandchild, "ready\n");
	wait_for_go();
	pthread_t second = start_thread(new_thread, "new-thread");
	start_descendants(new_child, new_grandchild, "");
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	while (wait(NULL) > 0)
		;
	return 0;
}

/* Starts one 20 ms child after another: by turns a plain fork and a new program. */
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#define KEEP __attribute__((noipa))

KEEP void forked_spin(void)
{
	for (volatile int i = 0; i < 100000; i++) {
	}
}
KEEP void forked_job(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;)
		forked_spin();
}
int main(int argc, char **argv)
{
	for (int n = 0, status; n < 50 * atof(argv[1]); n++) {
		pid_t pid = fork();
		if (pid == 0) {
			if (n % 2)
				execl("./child", "child", (char *)0), _exit(1);
			forked_job();
			_exit(0);
		}
		if (pid < 0 || waitpid(pid, &status, 0) < 0 || status)
			return 1;
	}
}

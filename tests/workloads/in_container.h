/* A program that calls spin() once its input ends, then takes the name "done" and stays for a
 * minute. With an argument, a child makes the call and exits. */
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SPIN(name)                                                                \
	static void name(void)                                                    \
	{                                                                         \
		for (clock_t end = clock() + CLOCKS_PER_SEC / 40; clock() < end;) \
			for (volatile int i = 0; i < 100000; i++)                 \
				continue;                                         \
	}

void spin(void);

int main(int argc, char **argv)
{
	for (char c; read(STDIN_FILENO, &c, 1) > 0;)
		continue;
	if (argc == 1) {
		spin();
	} else if (fork() == 0) {
		spin();
		return 0;
	}
	wait(NULL);
	prctl(PR_SET_NAME, "done");
	sleep(60);
	return 0;
}

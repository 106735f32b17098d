/* Acts out a package upgrade: replaces its own file and deletes its library. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
void library_entry(void);

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}
/* Named old_spin in the running build and new_spin in the replacement. */
__attribute__((noipa)) void SPIN(void)
{
	for (volatile int i = 0; i < 100000; i++) {
	}
}
int main(int argc, char **argv)
{
	if (rename("app.new", "app") || unlink("libgone.so"))
		return perror("upgrade"), 1;
	for (double end = now() + atof(argv[1]); now() < end;) {
		for (double stop = now() + 0.031; now() < stop;)
			SPIN();
		for (double stop = now() + 0.031; now() < stop;)
			library_entry();
	}
}

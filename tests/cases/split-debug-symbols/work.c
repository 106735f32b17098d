/* Splits its time between its own code and a library; both get stripped. */
#include <stdlib.h>
#include <time.h>
void mini_entry(void);

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}
__attribute__((noipa)) static void linked_spin(void)
{
	for (volatile int i = 0; i < 100000; i++) {
	}
}
int main(int argc, char **argv)
{
	for (double end = now() + atof(argv[1]); now() < end;) {
		for (double stop = now() + 0.031; now() < stop;)
			linked_spin();
		for (double stop = now() + 0.031; now() < stop;)
			mini_entry();
	}
}

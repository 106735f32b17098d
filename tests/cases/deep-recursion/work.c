/* Two kinds of deep stack: many small frames, and one very large frame. */
#include <stdlib.h>
#include <time.h>
#define KEEP __attribute__((noipa))

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}
KEEP void spin(void *keep_alive)
{
	for (double end = now() + 0.031; now() < end;)
		for (volatile int i = 0; i < 100000; i++) {
		}
}
/* Three functions in a ring, so a dropped or repeated frame shows. */
void parse_expr(int laps);
KEEP void parse_atom(int laps)
{
	laps > 1 ? parse_expr(laps - 1) : spin(0);
}
KEEP void parse_term(int laps)
{
	parse_atom(laps);
}
KEEP void parse_expr(int laps)
{
	parse_term(laps);
}

/* Larger than the 64 KiB of stack that a perf sample can carry. */
KEEP void big_frame(void)
{
	char buffer[96 << 10];
	spin(buffer);
}
int main(int argc, char **argv)
{
	for (double end = now() + atof(argv[1]); now() < end;) {
		parse_expr(200);
		parse_expr(200);
		big_frame();
	}
}

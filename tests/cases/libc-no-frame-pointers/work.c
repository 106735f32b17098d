/* Four equal phases that each spend their time in or below libc. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#define KEEP __attribute__((noipa))
static char from[1 << 20], to[1 << 20];

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}
KEEP int compare_keys(const void *a, const void *b)
{
	for (volatile int i = 0; i < 1000; i++) {
	}
	return *(const int *)a - *(const int *)b;
}
KEEP void sort_phase(double end)
{
	int keys[64];
	while (now() < end) {
		for (int i = 0; i < 64; i++)
			keys[i] = i * 37 % 64;
		qsort(keys, 64, sizeof *keys, compare_keys);
	}
}
KEEP void copy_phase(double end)
{
	while (now() < end)
		memcpy(to, from, sizeof to);
}
KEEP void clock_phase(double end)
{
	struct timespec t;
	while (now() < end)
		for (int i = 0; i < 1000; i++)
			clock_gettime(CLOCK_MONOTONIC, &t);
}
KEEP void read_phase(double end, int fd)
{
	while (now() < end)
		if (read(fd, to, sizeof to) < 0)
			exit(1);
}
int main(int argc, char **argv)
{
	int fd = open("/dev/zero", O_RDONLY);
	for (double end = now() + atof(argv[1]); now() < end;) {
		sort_phase(now() + 0.031);
		copy_phase(now() + 0.031);
		clock_phase(now() + 0.031);
		read_phase(now() + 0.031, fd);
	}
}

/* needy KIND N: from go() on, needs one thing.
 *
 *   memory   holds N MiB, prints a line, and sleeps for a minute
 *   disk     for N tenths of a second, writes to the current folder and waits for the disk
 *   burst    runs for N ms, sleeps for a minute, and runs for N ms again at each SIGUSR1 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "../workload.h"

#define LIFE_S 60
#define BLOCK_BYTES (16 << 20)

static char *map(size_t size)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (memory == MAP_FAILED)
		exit(1);
	return memory;
}

static void say_ready(void)
{
	puts("ready");
	fflush(stdout);
}

static double now_s(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void disk(long n_tenths)
{
	int fd = open(".", O_TMPFILE | O_WRONLY | O_DIRECT | O_DSYNC, 0600);
	char *block = map(BLOCK_BYTES);
	for (double end_s = now_s() + (double)n_tenths / 10; now_s() < end_s;)
		if (pwrite(fd, block, BLOCK_BYTES, 0) != BLOCK_BYTES)
			exit(1);
}

static void burst(long n_ms)
{
	sigset_t wake;
	sigemptyset(&wake);
	sigaddset(&wake, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wake, NULL);
	do {
		spin_until(thread_cpu_s() + (double)n_ms / 1000);
		say_ready();
	} while (sigwaitinfo(&wake, NULL) > 0);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	long n = atol(argv[2]);
	alarm(LIFE_S);
	wait_for_go();
	if (strcmp(argv[1], "memory") == 0) {
		map((size_t)n << 20);
		say_ready();
		pause();
	} else if (strcmp(argv[1], "disk") == 0) {
		disk(n);
	} else if (strcmp(argv[1], "burst") == 0) {
		burst(n);
	} else {
		return 2;
	}
	return 0;
}

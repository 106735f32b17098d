/* split N_CYCLES: a thread that computes for 30% of each cycle, sleeps for 50% and waits for a lock
 * for 20%. A second one holds that lock, and a third naps for 2 ms at a time. Each prints its
 * name, its id, the seconds that it lived and the scheduler's account of it. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "../workload.h"

#define CYCLE_S 0.1

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static double start_s;
static int n_cycles;

static double now_s(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double moment(int cycle, double part)
{
	return start_s + (cycle + part) * CYCLE_S;
}

FRAME static void compute(double until_s)
{
	while (now_s() < until_s)
		for (volatile int i = 0; i < 1000; i++)
			;
}

FRAME static void nap(double until_s)
{
	time_t s = (time_t)until_s;
	struct timespec until = {s, (long)((until_s - (double)s) * 1e9)};
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

FRAME static void take_lock(void)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

static void work(void)
{
	for (int i = 0; i < n_cycles; i++) {
		compute(moment(i, 0.3));
		nap(moment(i, 0.8));
		take_lock();
	}
}

static void hold(void)
{
	for (int i = 0; i < n_cycles; i++) {
		nap(moment(i, 0.4));
		pthread_mutex_lock(&lock);
		nap(moment(i, 1));
		pthread_mutex_unlock(&lock);
	}
}

static void doze(void)
{
	while (now_s() < moment(n_cycles, 0))
		nap(now_s() + 0.002);
}

static struct role {
	const char *name;
	void (*run)(void);
	pthread_t thread;
} roles[] = {{"worker", work}, {"holder", hold}, {"dozer", doze}};

/* By the kernel's record, to 5 ms. Whoever starts a thread may first wait for a CPU. */
static double age_s(void)
{
	char stat[1024] = "";
	if (read(open("/proc/thread-self/stat", O_RDONLY), stat, sizeof(stat) - 1) < 0)
		exit(1);
	const char *field = strrchr(stat, ')');
	for (int i = 0; field && i < 20; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		exit(1);
	struct timespec now;
	clock_gettime(CLOCK_BOOTTIME, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9 -
	       (strtod(field, NULL) + 0.5) / (double)sysconf(_SC_CLK_TCK);
}

static void *play(void *argument)
{
	const struct role *role = argument;
	pthread_setname_np(pthread_self(), role->name);
	role->run();
	char times[64] = "";
	int fd = open("/proc/thread-self/schedstat", O_RDONLY);
	if (read(fd, times, sizeof(times) - 1) < 0)
		exit(1);
	printf("%s %d %f %s", role->name, gettid(), age_s(), times);
	return NULL;
}

int main(int argc, char **argv)
{
	n_cycles = (int)seconds_argument(argc, argv);
	puts("ready");
	fflush(stdout);
	wait_for_go();
	start_s = now_s();
	for (int i = 0; i < 3; i++)
		pthread_create(&roles[i].thread, NULL, play, &roles[i]);
	for (int i = 0; i < 3; i++)
		pthread_join(roles[i].thread, NULL);
	return 0;
}

/* two_cpus SECONDS CPU CPU: two threads that watch each other. When one is held up, as by an
 * interrupt, the other spends the next 200 µs in disturbed(). It prints the share of their CPU time
 * that went there. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#include "workload.h"

#define HELD_UP_NS 3000
#define DISTURBED_NS 200000

struct watcher {
	_Alignas(128) _Atomic long seen_ns;
	_Alignas(128) const struct watcher *other;
	int cpu;
	double cpu_s, disturbed_s;
};

static long show_life(struct watcher *w)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	long now_ns = now.tv_sec * 1000000000 + now.tv_nsec;
	w->seen_ns = now_ns;
	return now_ns;
}

static FRAME void disturbed(struct watcher *w)
{
	double before_s = thread_cpu_s();
	for (long end_ns = show_life(w) + DISTURBED_NS; show_life(w) < end_ns;)
		;
	w->disturbed_s += thread_cpu_s() - before_s;
}

static FRAME void *watch(void *watcher)
{
	struct watcher *w = watcher;
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	CPU_SET(w->cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
		exit(1);
	while (thread_cpu_s() < w->cpu_s)
		for (long end_ns = show_life(w) + 10000000, now_ns;
		     (now_ns = show_life(w)) < end_ns;)
			if (now_ns - w->other->seen_ns > HELD_UP_NS)
				disturbed(w);
	return NULL;
}

int main(int argc, char **argv)
{
	static struct watcher pair[2];
	for (int i = 0; i < 2; i++) {
		pair[i].other = &pair[1 - i];
		pair[i].cpu = (int)seconds_argument(argc - 1 - i, argv + 1 + i);
		pair[i].cpu_s = seconds_argument(argc, argv);
	}
	wait_for_go();
	pthread_t thread;
	if (pthread_create(&thread, NULL, watch, &pair[1]))
		return 1;
	watch(&pair[0]);
	pthread_join(thread, NULL);
	printf("%f\n", (pair[0].disturbed_s + pair[1].disturbed_s) / (2 * pair[0].cpu_s));
	return 0;
}

/* What the workloads share. They measure their work in CPU time, so that a slow or busy machine
 * yields as many samples as a fast one. */
#pragma once

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* A function that keeps its own frame and its own name. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

static inline double thread_cpu_s(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Spins in the caller's own frame until the thread has used this much CPU time in all. */
static inline __attribute__((always_inline)) void spin_until(double cpu_s)
{
	do {
		unsigned long x = 1;
		for (int i = 0; i < 100000; i++)
			__asm__ volatile("imul %0, %0" : "+r"(x));
	} while (thread_cpu_s() < cpu_s);
}

/* Lets a test start the process, select it, and only then set it going by closing its input. */
static inline void wait_for_go(void)
{
	char byte;
	while (read(STDIN_FILENO, &byte, 1) > 0)
		;
}

static inline double seconds_argument(int argc, char **argv)
{
	if (argc < 2)
		exit(2);
	return strtod(argv[1], NULL);
}

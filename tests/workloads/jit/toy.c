/* A toy JIT compiler that follows a script in its arguments:
 *   map NAME PLACE    puts code at one of a few places, and lists it in the perf map
 *   dump NAME PLACE   the same, in a jitdump
 *   run PLACE SECONDS calls that code until this much more CPU time is used
 *   show PLACE SECONDS the same, under the function show_PLACE
 *   wait - -          prints a line, and waits for a byte of input or its end
 *   put NAME PLACE    puts code there, and does not list it
 *   fork N -          the parent takes the next N steps, and only then the child the rest
 *   exit - -          ends a parent, which otherwise waits for its child
 *   own - -           stops writing to the lists that the process has inherited
 *   pause SECONDS -   sleeps
 *   pid - -           prints the pid, as /proc has it */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "../workload.h"

#define PLACE_BYTES 64

/* push %rbp; mov %rsp,%rbp; mov $0x100000,%ecx; 1: dec %ecx; jnz 1b; pop %rbp; ret */
static const char loop[] = "\x55\x48\x89\xe5\xb9\0\0\x10\0\xff\xc9\x75\xfc\x5d\xc3";

static FILE *map, *dump;

static void list_in_map(const char *name, const char *code)
{
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	if (!map && !(map = fopen(path, "w")))
		exit(1);
	fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof(loop), name);
	fflush(map);
}

static void start_dump(void)
{
	char path[64];
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	if (!dump ||
	    mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		exit(1);
	fwrite((uint32_t[10]){0x4a695444, 1, 40, 62, 0, getpid()}, 4, 10, dump);
}

static void list_in_dump(const char *name, const char *code)
{
	if (!dump)
		start_dump();
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	uint64_t size = 56 + strlen(name) + 1 + sizeof(loop), address = (uintptr_t)code;
	const uint64_t load[7] = {size << 32, now.tv_sec * 1000000000 + now.tv_nsec,
				  getpid(),   address,
				  address,    sizeof(loop)};
	fwrite(load, sizeof(load), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(loop, sizeof(loop), 1, dump);
	fflush(dump);
}

FRAME static void run(char *code, double cpu_s)
{
	for (double end_s = thread_cpu_s() + cpu_s; thread_cpu_s() < end_s;)
		((void (*)(void))code)();
}

#define SHOW(n)                                                \
	FRAME static void show_##n(char *places, double cpu_s) \
	{                                                      \
		run(places + PLACE_BYTES * (n), cpu_s);        \
		__asm__ volatile("");                          \
	}
SHOW(0)
SHOW(1)
SHOW(2)
SHOW(3)
static void (*const shows[])(char *, double) = {show_0, show_1, show_2, show_3};

/* The count of the loop differs a little with the name, so that other code has other bytes. */
static char *put(char *place, const char *name)
{
	memcpy(place, loop, sizeof(loop));
	place[5] = *name;
	return place;
}

/* Returns true in the child, once the parent has closed *ret_fd. */
static int fork_in_turn(int *ret_fd)
{
	int ends[2];
	char byte;
	if (pipe(ends) < 0)
		exit(1);
	if (fork()) {
		*ret_fd = ends[1];
		return 0;
	}
	close(ends[1]);
	return read(ends[0], &byte, 1) == 0;
}

int main(int argc, char **argv)
{
	char *places = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int turn_fd = -1;
	for (char **step = argv + 1, **end = argv + argc; step + 3 <= end; step += 3) {
		if (strcmp(*step, "wait") == 0) {
			puts("waiting");
			fflush(stdout);
			getchar();
		} else if (strcmp(*step, "run") == 0) {
			run(places + PLACE_BYTES * atol(step[1]), strtod(step[2], NULL));
		} else if (strcmp(*step, "show") == 0) {
			shows[atol(step[1])](places, strtod(step[2], NULL));
		} else if (strcmp(*step, "fork") == 0) {
			char **last = step + 3 * atol(step[1]);
			if (fork_in_turn(&turn_fd))
				step = last;
			else
				end = last + 3;
		} else if (strcmp(*step, "exit") == 0) {
			return 0;
		} else if (strcmp(*step, "own") == 0) {
			map = dump = NULL;
		} else if (strcmp(*step, "pause") == 0) {
			usleep(strtod(step[1], NULL) * 1e6);
		} else if (strcmp(*step, "pid") == 0) {
			char pid[16] = "";
			if (readlink("/proc/self", pid, sizeof(pid) - 1) > 0)
				puts(pid);
		} else {
			char *code = put(places + PLACE_BYTES * atol(step[2]), step[1]);
			if (strcmp(*step, "put") != 0)
				(strcmp(*step, "map") == 0 ? list_in_map : list_in_dump)(step[1],
											 code);
		}
	}
	close(turn_fd);
	wait(NULL);
	return 0;
}

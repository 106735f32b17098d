/* A toy JIT compiler that follows a script in its arguments:
 *   map NAME PLACE    puts code at one of a few places, and lists it in the perf map
 *   dump NAME PLACE   the same, in a jitdump
 *   run PLACE SECONDS calls that code until this much more CPU time is used
 *   wait - -          prints a line, and waits for a byte of input or its end */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "../workload.h"

#define PLACE_BYTES 64

/* push %rbp; mov %rsp,%rbp; mov $0x100000,%ecx; 1: dec %ecx; jnz 1b; pop %rbp; ret */
static const char loop[] = "\x55\x48\x89\xe5\xb9\0\0\x10\0\xff\xc9\x75\xfc\x5d\xc3";

static void list_in_map(const char *name, const char *code)
{
	static FILE *map;
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	if (!map && !(map = fopen(path, "w")))
		exit(1);
	fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof(loop), name);
	fflush(map);
}

static FILE *start_dump(void)
{
	char path[64];
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	FILE *dump = fopen(path, "w+");
	if (!dump ||
	    mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		exit(1);
	fwrite((uint32_t[10]){0x4a695444, 1, 40, 62, 0, getpid()}, 4, 10, dump);
	return dump;
}

static void list_in_dump(const char *name, const char *code)
{
	static FILE *dump;
	dump = dump ? dump : start_dump();
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	uint64_t size = 56 + strlen(name) + 1 + sizeof(loop), address = (uintptr_t)code;
	const uint64_t load[7] = {size << 32, now.tv_sec * 1000000000 + now.tv_nsec,
				  0,          address,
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

int main(int argc, char **argv)
{
	char *places = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (char **step = argv + 1; step + 3 <= argv + argc; step += 3) {
		if (strcmp(*step, "wait") == 0) {
			puts("waiting");
			fflush(stdout);
			getchar();
		} else if (strcmp(*step, "run") == 0) {
			run(places + PLACE_BYTES * atol(step[1]), strtod(step[2], NULL));
		} else {
			char *code =
				memcpy(places + PLACE_BYTES * atol(step[2]), loop, sizeof(loop));
			(strcmp(*step, "map") == 0 ? list_in_map : list_in_dump)(step[1], code);
		}
	}
	return 0;
}

/* Runs as pid 1 of a container: half native code, half code named by a perf map. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
extern char __start_pattern[], __stop_pattern[];

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}
__attribute__((noipa)) void SPIN(void)
{
	for (volatile int i = 0; i < 100000; i++) {
	}
}
/* Never run in place: its bytes are copied to stand in for JIT output. */
__attribute__((used, section("pattern"), optimize("O0", "no-stack-protector"))) static void
pattern_loop(void)
{
	for (volatile int i = 0; i < 100000; i++) {
	}
}
int main(int argc, char **argv)
{
	size_t size = __stop_pattern - __start_pattern;
	char path[64], *code = mmap(0, size, PROT_READ | PROT_WRITE | PROT_EXEC,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	if (code == MAP_FAILED || !map)
		return perror("jit"), 1;
	memcpy(code, __start_pattern, size);
	__builtin___clear_cache(code, code + size);
	fprintf(map, "%lx %zx jitted_spin\n", (unsigned long)code, size);
	fclose(map);
	for (double end = now() + atof(argv[1]); now() < end;) {
		for (double stop = now() + 0.031; now() < stop;)
			SPIN();
		for (double stop = now() + 0.031; now() < stop;)
			((void (*)(void))code)();
	}
}

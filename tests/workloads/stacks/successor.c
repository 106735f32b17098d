/* Puts generated code where the function work() of a library was, once that is unloaded.
 *
 *   successor LIBRARY */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "turns.h"

/* mov $0x10000, %ecx; 1: dec %ecx; jnz 1b; ret */
static const char loop[] = "\xb9\0\0\x01\0\xff\xc9\x75\xfc\xc3";

FRAME static void run(char *code)
{
	for (double end_s = thread_cpu_s() + turn_s; thread_cpu_s() < end_s;)
		((void (*)(void))code)();
}

int main(int argc, char **argv)
{
	void *library = dlopen(argv[1], RTLD_NOW);
	char *place = dlsym(library, "work"), *page = place - (uintptr_t)place % 4096;
	dlclose(library);
	if (mmap(page, 8192, PROT_READ | PROT_WRITE | PROT_EXEC,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != page)
		return 1;
	memcpy(place, loop, sizeof(loop));
	while (next_turn())
		run(place);
	return 0;
}

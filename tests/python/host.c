/* A program that embeds Python: host LIBPYTHON SCRIPT. It loads the library only after it has run
 * for a while, as a server loads a plug-in. */
#include <dlfcn.h>
#include <stdio.h>

#include "../workloads/workload.h"

FRAME static int run_script(void *library, const char *script)
{
	void (*initialize)(void) = dlsym(library, "Py_Initialize");
	int (*run)(const char *) = dlsym(library, "PyRun_SimpleString");
	initialize();
	return run(script);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	wait_for_go();
	spin_until(0.05);
	void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
	if (!library) {
		puts(dlerror());
		return 1;
	}
	return run_script(library, argv[2]) != 0;
}

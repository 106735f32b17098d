/* A library for LD_PRELOAD. The wall clock is ahead by as many seconds as the symlink that
 * CLOCK_ERROR names has for its target. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static int (*real_gettime)(clockid_t, struct timespec *);
static const char *error_link;

__attribute__((constructor)) static void set_up(void)
{
	real_gettime = dlsym(RTLD_NEXT, "clock_gettime");
	error_link = getenv("CLOCK_ERROR");
}

int clock_gettime(clockid_t clock, struct timespec *ret)
{
	if (!real_gettime)
		set_up();
	int r = real_gettime(clock, ret), error = errno;
	char seconds[32] = "";
	if (clock == CLOCK_REALTIME && error_link &&
	    readlink(error_link, seconds, sizeof(seconds) - 1) > 0)
		ret->tv_sec += strtol(seconds, NULL, 10);
	errno = error;
	return r;
}

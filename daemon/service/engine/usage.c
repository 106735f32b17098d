#include "service/engine/usage.h"

#include <glib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"

static uint64_t timeval_ns(struct timeval t)
{
	return (uint64_t)t.tv_sec * NSEC_PER_SEC + (uint64_t)t.tv_usec * NSEC_PER_USEC;
}

struct usage usage_read(int statm_fd)
{
	struct rusage helpers = {0};
	getrusage(RUSAGE_CHILDREN, &helpers);
	char text[128] = "";
	const char *resident =
		pread(statm_fd, text, sizeof(text) - 1, 0) > 0 ? strchr(text, ' ') : NULL;
	return (struct usage){
		.cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) + timeval_ns(helpers.ru_utime) +
			  timeval_ns(helpers.ru_stime),
		.rss_bytes = resident ? g_ascii_strtoull(resident, NULL, 10) * getpagesize() : 0,
	};
}

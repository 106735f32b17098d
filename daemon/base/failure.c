#include "base/failure.h"

#include "base/log.h"

#define EXIT_USAGE 2

int failure_report(int r, const char *message)
{
	log_error("%s", message ?: g_strerror(-r));
	return r == -EUSAGE ? EXIT_USAGE : EXIT_FAILURE;
}

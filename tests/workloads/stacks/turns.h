/* Workloads that run in turns, so that a test can act in between. They print an empty line when
 * they are ready, and are then sent a line with the CPU seconds to use. */
#pragma once

#include <stdbool.h>

#include "../workload.h"

static double turn_s;

/* False once the input is closed. */
static inline bool next_turn(void)
{
	char line[32] = {0};
	if (write(STDOUT_FILENO, "\n", 1) != 1 || read(STDIN_FILENO, line, sizeof(line) - 1) <= 0)
		return false;
	turn_s = strtod(line, NULL);
	return true;
}

FRAME static void spin(void)
{
	spin_until(thread_cpu_s() + turn_s);
}

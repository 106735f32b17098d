#include "proto/measure.h"

#include <string.h>

#define CPU (1 << SAMPLE_CPU)
#define WAITS (1 << SAMPLE_WAIT)

const char *const measure_names[N_MEASURES + 1] = {"cpu", "wait", "wall"};

const struct measure_row measures[N_MEASURES] = {
	[MEASURE_CPU] = {"CPU time", "CPU", CPU, UNIT_OF_TIME, "nanoseconds", .is_periodic = true},
	[MEASURE_WAIT] = {"Waiting time", "waiting", WAITS, UNIT_OF_TIME, "nanoseconds",
			  .enabled_by = "wall"},
	[MEASURE_WALL] = {"Wall time", "wall", CPU | WAITS, UNIT_OF_TIME, "nanoseconds",
			  .enabled_by = "wall"},
};

int measure_find(const char *name)
{
	for (int i = 0; name && i < N_MEASURES; i++)
		if (strcmp(name, measure_names[i]) == 0)
			return i;
	return name ? -1 : 0;
}

/* The notes by which a slot says that its counts of calls are only lower bounds. */
#pragma once

#define CALLS_GAPS_NOTE                                                                            \
	"The counts may be too low: some of the target's processes ran without probes. A process " \
	"gets them once it has started up, and not if it is traced, runs a copy of its code or "   \
	"runs a newer build."
/* It follows "Some LANGUAGE". */
#define CALLS_MISSED_ENDING                                                        \
	" calls are in no count: their functions' names or paths are too long or " \
	"could not be read, or too many functions were called."

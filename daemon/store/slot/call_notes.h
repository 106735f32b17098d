/* The texts of the notes with which a slot says that its call counts are only lower bounds. */
#pragma once

#define CALLS_GAPS_NOTE                                                                            \
	"The counts may be too low: some of the target's processes ran without probes. A process " \
	"gets them once it has started up, and not if it is traced, runs a copy of its code or "   \
	"runs a newer build."
/* The end of a note that begins with "Some " and the name of a language. */
#define CALLS_MISSED_ENDING                                                        \
	" calls are in no count: their functions' names or paths are too long or " \
	"could not be read, or too many functions were called."

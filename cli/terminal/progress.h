/* A line on stderr that is redrawn in place during long work, and only on a terminal. */
#pragma once

#include <stdint.h>

/* With a total of 0, no percentage is shown. */
void progress_show(const char *what, int64_t done, int64_t total);
/* Call it before anything else is printed. */
void progress_clear(void);

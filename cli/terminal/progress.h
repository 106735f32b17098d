/* Shows a progress line on stderr that is redrawn in place, and only if stderr is a terminal. */
#pragma once

#include <stdint.h>

/* With a total of 0, no percentage is shown. */
void progress_show(const char *what, int64_t done, int64_t total);
/* Erases the line. Call this before printing anything else. */
void progress_clear(void);

/* Checks how much of the host this process may see. In a container or with few capabilities, profd
 * can often record something and still miss processes or their names. That is no failure, since
 * `profctl record` has a use there, but the user must be told. */
#pragma once

#include <glib.h>

/* Appends a struct host_check_result for each thing that is missing. */
void host_reach_check(GArray *results);
/* Logs a warning for each thing that is missing. */
void host_reach_warn(void);

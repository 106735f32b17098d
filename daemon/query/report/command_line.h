/* Builds the profctl commands that reports suggest, quoted so that they can be pasted into a
 * shell. */
#pragma once

#include "query/report/view.h"

/* Returns "profctl VIEW TARGET" for one of the query's sources, with the request's filters and its
 * --dir or --socket. */
GString *command_line_new(const struct query *q, const struct source *source, const char *view);
void command_line_add(GString *line, const char *option, const char *value);
/* Adds a --service that matches no other service, whatever characters the name has. */
void command_line_add_service(GString *line, const char *service);
/* Returns the name for a command such as `enable`, or "NAME" if no target can have it. A saved file
 * and the fleet go by a service's name, which is the workload's own text. */
const char *command_line_target(const char *name);
/* Like command_line_new(), but for one service of the source, unless that is NULL. */
GString *command_line_for_service(const struct query *q, const struct source *source,
				  const char *view, const char *service);

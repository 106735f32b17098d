/* Builds the profctl commands that reports suggest, quoted so that they can be pasted into a
 * shell. */
#pragma once

#include "query/report/view.h"

/* Returns "profctl VIEW TARGET" for one of the query's sources, with the request's filters and its
 * --dir or --socket. */
GString *command_line_new(const struct query *q, const struct source *source, const char *view);
void command_line_add(GString *line, const char *option, const char *value);
/* Like command_line_new(), but for one service of the source, unless that is NULL. */
GString *command_line_for_service(const struct query *q, const struct source *source,
				  const char *view, const char *service);

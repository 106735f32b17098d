/* Spells a profctl command that a report suggests, so that it can be pasted into a shell. */
#pragma once

#include "query/report/view.h"

/* "profctl VIEW TARGET", with the request's filters, for the history of one of its sources. */
GString *command_line_new(const struct query *q, const struct source *source, const char *view);
void command_line_add(GString *line, const char *option, const char *value);

/* Renders a graph as PNG by running Graphviz's `dot`. */
#pragma once

#include <glib.h>

/* Fails, saying what to install, if `dot` is missing. */
int graphviz_check(char **ret_error);
int graphviz_draw(const GString *dot, GString *png, char **ret_error);

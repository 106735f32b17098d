/* Pictures from Graphviz's `dot`. */
#pragma once

#include <glib.h>

/* Fails, with the remedy, if it is not installed. */
int graphviz_check(char **ret_error);
int graphviz_draw(const GString *dot, GString *png, char **ret_error);

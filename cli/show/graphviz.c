#include "cli/show/graphviz.h"

#include "base/failure.h"
#include "cli/terminal/capture.h"
#include "cli/terminal/progress.h"

int graphviz_check(char **ret_error)
{
	g_autofree char *path = g_find_program_in_path("dot");
	if (!path)
		return fail_with(
			ret_error, ENOENT,
			"png needs the program dot. Install the package graphviz, or use --format "
			"svg or dot.");
	return 0;
}

int graphviz_draw(const GString *dot, GString *png, char **ret_error)
{
	progress_show("Drawing the graph", 0, 0);
	int r = capture_run((const char *[]){"dot", "-Tpng", NULL}, dot, png, ret_error);
	progress_clear();
	if (r > 0 || (r == 0 && !png->len))
		return fail_with(ret_error, EIO,
				 "dot could not draw the graph. --format dot gives its text.");
	return r;
}

#include "cli/terminal/progress.h"

#include <stdio.h>

#include "base/text/text.h"
#include "cli/terminal/output.h"
#include "cli/terminal/width.h"

#define ERASE_LINE "\r\033[K"

static bool is_shown;

void progress_show(const char *what, int64_t done, int64_t total)
{
	if (!output_is_screen(STDERR_FILENO))
		return;
	g_autofree char *subject = text_printable(what);
	g_autofree char *text = total > 0 ? g_strdup_printf("%s: %.0f%%", subject,
							    100 * (double)done / (double)total)
					  : g_strdup_printf("%s...", subject);
	auto_free(output) screen = output_new(STDERR_FILENO);
	g_autofree char *fitted = width_fit(text, screen->width - 1, CUT_MIDDLE);
	fprintf(stderr, ERASE_LINE "%s", fitted);
	is_shown = true;
}

void progress_clear(void)
{
	if (is_shown)
		fputs(ERASE_LINE, stderr);
	is_shown = false;
}

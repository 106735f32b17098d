#include "base/log.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text/text.h"

void log_message(int priority, const char *format, ...)
{
	if (priority == LOG_DEBUG && !getenv("PROFD_DEBUG"))
		return;

	int saved = errno;
	va_list args;
	va_start(args, format);
	g_autofree char *raw = g_strdup_vprintf(format, args);
	va_end(args);

	g_autofree char *line = text_printable(raw);
	if (g_log_writer_is_journald(STDERR_FILENO))
		fprintf(stderr, "<%d>%s\n", priority, line);
	else
		fprintf(stderr, "%s: %s%s\n", program_invocation_short_name,
			priority == LOG_WARNING ? "warning: " : "", line);
	errno = saved;
}

#include "cli/terminal/duration.h"

#include <glib.h>

char *duration_describe(double seconds)
{
	unsigned s = (unsigned)CLAMP(seconds + 0.5, 0, G_MAXINT32), m = s / 60, h = m / 60;
	if (h >= 24)
		return g_strdup_printf(h % 24 ? "%ud %uh" : "%ud", h / 24, h % 24);
	if (h)
		return g_strdup_printf(m % 60 ? "%uh %um" : "%uh", h, m % 60);
	if (m)
		return g_strdup_printf(s % 60 ? "%um %us" : "%um", m, s % 60);
	return g_strdup_printf("%us", s);
}

/* Frees resources at the end of a scope, for the types that GLib's g_autoptr does not cover. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <unistd.h>

/* Closes *fd unless it is negative, and sets it to -1. Preserves errno. */
static inline void close_fd(int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

#define auto_close __attribute__((cleanup(close_fd)))

/* After DEFINE_AUTO_FREE(pack), `auto_free(pack) p = NULL;` declares a struct pack * that is passed
 * to pack_free() at the end of the scope. Use g_steal_pointer() to keep the object. */
#define DEFINE_AUTO_FREE(name)                              \
	static inline void name##_free_at(struct name **at) \
	{                                                   \
		name##_free(*at);                           \
	}
#define auto_free(name) __attribute__((cleanup(name##_free_at))) struct name *

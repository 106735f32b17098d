/* The daemon's listening socket. */
#pragma once

struct listener {
	int fd;
	char *path; /* To be removed at the end; NULL if the socket is systemd's. */
};

/* The socket that systemd has passed, if that is at `path`; else a new one. Root and our group may
 * connect. On failure *ret_error says why; the caller g_free()s it. */
int listener_open(struct listener *l, const char *path, char **ret_error);
/* The socket that systemd has passed for some other path, or -1. Its clients are served too. */
int listener_other_fd(const struct listener *l);
void listener_clear(struct listener *l);

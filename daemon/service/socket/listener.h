/* Opens the daemon's listening socket, either by taking it from systemd's socket activation or by
 * creating it. */
#pragma once

struct listener {
	int fd;
	char *path; /* The socket file to remove at exit; NULL if the socket is systemd's. */
};

/* Uses the socket that systemd has passed if it is bound to `path`, and otherwise creates one. Root
 * and our group may connect. On failure *ret_error says why; the caller g_free()s it. */
int listener_open(struct listener *l, const char *path, char **ret_error);
/* Returns the socket that systemd has passed if it is bound to another path, or else -1. The daemon
 * serves its clients too. */
int listener_other_fd(const struct listener *l);
void listener_clear(struct listener *l);

/* Parses IP addresses as people type them in --listen and as clients send them in Host. Names are
 * never looked up, so what counts as loopback does not depend on DNS. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#define ADDRESS_DEFAULT_PORT 6070

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Splits "HOST", "HOST:PORT" or "[IPV6]:PORT". *ret_host has no brackets and may be empty; the
 * caller g_free()s it. *ret_port is -1 if there is no port. */
int address_split(const char *text, char **ret_host, int *ret_port);
/* `host` must be an IP address or "localhost". */
int address_of_host(const char *host, int port, union address *ret);
/* Parses the value of --listen. The host defaults to loopback. */
int address_parse(const char *text, union address *ret, char **ret_error);
/* Gets a socket's local address: where it listens, or where a client reached it. */
int address_of_socket(int fd, union address *ret);

bool address_is_loopback(const union address *a);
bool address_same_host(const union address *a, const union address *b);
/* Formats the address and port as in a URL. The caller g_free()s the result. */
char *address_format(const union address *a);

/* Returns a listening socket. */
int address_listen(const union address *a, char **ret_error);

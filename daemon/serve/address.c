#include "serve/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/failure.h"

int address_split(const char *text, char **ret_host, int *ret_port)
{
	if (strpbrk(text, "/?#@%"))
		return -EINVAL;
	g_autofree char *uri = g_strconcat("http://", text, NULL);
	return g_uri_split(uri, G_URI_FLAGS_NONE, NULL, NULL, ret_host, ret_port, NULL, NULL, NULL,
			   NULL)
		       ? 0
		       : -EINVAL;
}

int address_of_host(const char *host, int port, union address *ret)
{
	union address v4 = {.v4 = {.sin_family = AF_INET, .sin_port = htons(port)}};
	union address v6 = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};
	if (g_ascii_strcasecmp(host, "localhost") == 0)
		host = "127.0.0.1";
	if (inet_pton(AF_INET, host, &v4.v4.sin_addr) == 1)
		*ret = v4;
	else if (inet_pton(AF_INET6, host, &v6.v6.sin6_addr) == 1)
		*ret = v6;
	else
		return -EINVAL;
	return 0;
}

int address_parse(const char *text, union address *ret, char **ret_error)
{
	bool is_port = !text[strspn(text, G_CSET_DIGITS)];
	g_autofree char *whole = g_strconcat(is_port ? ":" : "", text, NULL);
	g_autofree char *host = NULL;
	int port;
	if (address_split(whole, &host, &port) < 0 ||
	    address_of_host(*host ? host : "localhost", port < 0 ? ADDRESS_DEFAULT_PORT : port,
			    ret) < 0)
		return fail_usage(ret_error,
				  "--listen takes a port, or an IP address and a port, as in 6070, "
				  "10.0.0.5:6070 or [::1]:6070, not \"%s\".",
				  text);
	return 0;
}

int address_of_socket(int fd, union address *ret)
{
	socklen_t size = sizeof(*ret);
	return getsockname(fd, &ret->any, &size) < 0 ? -errno : 0;
}

/* Maps an IPv4 address into IPv6, which is how a socket that listens on [::] sees it. */
static struct in6_addr as_v6(const union address *a)
{
	if (a->any.sa_family == AF_INET6)
		return a->v6.sin6_addr;
	return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), a->v4.sin_addr.s_addr}};
}

bool address_is_loopback(const union address *a)
{
	struct in6_addr ip = as_v6(a);
	return IN6_IS_ADDR_LOOPBACK(&ip) ||
	       (IN6_IS_ADDR_V4MAPPED(&ip) && ip.s6_addr[12] == IN_LOOPBACKNET);
}

bool address_same_host(const union address *a, const union address *b)
{
	struct in6_addr ip_a = as_v6(a), ip_b = as_v6(b);
	return IN6_ARE_ADDR_EQUAL(&ip_a, &ip_b);
}

char *address_format(const union address *a)
{
	char ip[INET6_ADDRSTRLEN];
	if (a->any.sa_family == AF_INET)
		return g_strdup_printf("%s:%u", inet_ntop(AF_INET, &a->v4.sin_addr, ip, sizeof(ip)),
				       ntohs(a->v4.sin_port));
	return g_strdup_printf("[%s]:%u", inet_ntop(AF_INET6, &a->v6.sin6_addr, ip, sizeof(ip)),
			       ntohs(a->v6.sin6_port));
}

int address_listen(const union address *a, char **ret_error)
{
	g_autofree char *text = address_format(a);
	auto_close int fd = socket(a->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
	    bind(fd, &a->any, sizeof(*a)) == 0 && listen(fd, SOMAXCONN) == 0)
		return g_steal_fd(&fd);
	return fail_with(
		ret_error, errno, "Cannot listen on %s: %s. Choose another %s with --listen.", text,
		g_strerror(errno), errno == EADDRINUSE || errno == EACCES ? "port" : "address");
}

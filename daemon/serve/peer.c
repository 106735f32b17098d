/* TCP has no SO_PEERCRED. But a local client's socket is in our network namespace, and sock_diag(7)
 * needs no privilege to tell who created the socket that has a given pair of addresses. */
#include "serve/peer.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <string.h>

#include "base/cleanup.h"
#include "serve/address.h"

/* The loopback device has this index in every network namespace. */
#define LOOPBACK_INDEX 1

struct question {
	struct nlmsghdr header;
	struct inet_diag_req_v2 body;
};

struct answer {
	struct nlmsghdr header;
	union {
		struct inet_diag_msg socket;
		struct nlmsgerr failure;
	};
};

static void put_address(const union address *a, __be32 ip[4], __be16 *port)
{
	bool is_v4 = a->any.sa_family == AF_INET;
	if (is_v4)
		ip[0] = a->v4.sin_addr.s_addr;
	else
		memcpy(ip, &a->v6.sin6_addr, sizeof(a->v6.sin6_addr));
	*port = is_v4 ? a->v4.sin_port : a->v6.sin6_port;
}

/* Asks the kernel for the TCP socket that is connected from `from` to `to`. The kernel looks up
 * IPv4-mapped addresses as IPv4, so it finds a client's socket of either family. */
static int find_socket(const union address *from, const union address *to,
		       struct inet_diag_msg *ret)
{
	struct question q = {
		.header = {sizeof(q), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
		.body = {.sdiag_family = from->any.sa_family,
			 .sdiag_protocol = IPPROTO_TCP,
			 .id = {.idiag_if = LOOPBACK_INDEX,
				.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
	};
	put_address(from, q.body.id.idiag_src, &q.body.id.idiag_sport);
	put_address(to, q.body.id.idiag_dst, &q.body.id.idiag_dport);

	/* The kernel has answered by the time that send() returns. */
	auto_close int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	struct answer a = {0};
	if (fd < 0 || send(fd, &q, sizeof(q), 0) < 0 || recv(fd, &a, sizeof(a), MSG_DONTWAIT) < 0)
		return -errno;
	if (a.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
		return a.failure.error < 0 ? a.failure.error : -EPROTO;
	*ret = a.socket;
	return 0;
}

int peer_find_user(int fd, uid_t *ret)
{
	union address ours, theirs = {0};
	if (getpeername(fd, &theirs.any, &(socklen_t){sizeof(theirs)}) < 0)
		return errno == ENOTCONN ? -ENOENT : -errno;
	struct inet_diag_msg found = {0};
	int r = address_of_socket(fd, &ours) ?: find_socket(&theirs, &ours, &found);
	if (r < 0)
		return r;
	/* Two answers must not be trusted. A closed socket lingers without an inode, and is
	 * reported as root's. And if no connected socket matches, the kernel returns one that
	 * listens on that port, which has no peer. */
	if (!found.idiag_inode || !found.id.idiag_dport)
		return -ENOENT;
	*ret = found.idiag_uid;
	return 0;
}

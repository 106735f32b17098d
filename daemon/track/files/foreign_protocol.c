#include "track/files/foreign_protocol.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/socket.h>

#include "base/cleanup.h"

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

uint64_t foreign_open_flags(unsigned flags)
{
	return (flags & FOREIGN_NOFOLLOW ? O_NOFOLLOW : 0) |
	       (flags & FOREIGN_FOLDER ? O_DIRECTORY : 0);
}

uint64_t foreign_resolve_flags(unsigned flags)
{
	return flags & FOREIGN_IN_ROOT ? RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS : 0;
}

int foreign_send(int socket_fd, struct iovec parts[static 2], int fd)
{
	union control control = {.bytes = {0}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket_fd, &message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

ssize_t foreign_receive(int socket_fd, struct iovec parts[static 2], int *ret_fd)
{
	union control control;
	struct msghdr message = {.msg_iov = parts,
				 .msg_iovlen = 2,
				 .msg_control = &control,
				 .msg_controllen = sizeof(control)};
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC));
	if (size < (ssize_t)parts[0].iov_len)
		return -EPIPE;
	/* The kernel drops a descriptor for which the receiver has no room. */
	if (message.msg_flags & MSG_CTRUNC)
		return -EMFILE;
	*ret_fd = -1;
	if (CMSG_FIRSTHDR(&message))
		memcpy(ret_fd, CMSG_DATA(&control.header), sizeof(*ret_fd));
	return size - (ssize_t)parts[0].iov_len;
}

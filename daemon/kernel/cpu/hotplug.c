#include "kernel/cpu/hotplug.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define KERNEL_GROUP 1

int hotplug_open(void)
{
	auto_close int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				   NETLINK_KOBJECT_UEVENT);
	struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = KERNEL_GROUP};
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return -errno;
	return g_steal_fd(&fd);
}

bool hotplug_read(int fd)
{
	for (bool found = false;;) {
		char message[64] = "";
		if (recv(fd, message, sizeof(message) - 1, 0) < 0)
			return found || errno == ENOBUFS;
		found |= g_str_has_prefix(message, "online@/devices/system/cpu/");
	}
}

bool hotplug_was_suspended(uint64_t *suspended_ns)
{
	/* In this order, a delay between the two readings can only make the difference smaller. */
	uint64_t boot_ns = clock_ns(CLOCK_BOOTTIME), awake_ns = clock_ns(CLOCK_MONOTONIC);
	if (boot_ns < awake_ns + *suspended_ns + 10 * NSEC_PER_MSEC)
		return false;
	*suspended_ns = boot_ns - awake_ns;
	return true;
}

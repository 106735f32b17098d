#include "tests/unit/unit.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>

#include "base/cleanup.h"
#include "base/os/closer.h"

#define LINGER_S 60

/* A socket whose close() waits, because its peer does not take what was sent. */
static int open_lingering(int *ret_peer)
{
	struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(address);
	auto_close int listener = socket(AF_INET, SOCK_STREAM, 0);
	assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(listener, 1), 0);
	assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	assert_int_equal(connect(fd, (struct sockaddr *)&address, size), 0);
	*ret_peer = accept(listener, NULL, NULL);

	static const char bytes[1 << 16];
	while (send(fd, bytes, sizeof(bytes), MSG_DONTWAIT) > 0)
		continue;
	struct linger linger = {1, LINGER_S};
	assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)), 0);
	return fd;
}

static void closes_that_wait_hold_up_neither_the_caller_nor_later_ones(void **state)
{
	int peers[3], ends[2];
	gint64 start_us = g_get_monotonic_time();
	for (size_t i = 0; i < G_N_ELEMENTS(peers); i++) {
		int fd = open_lingering(&peers[i]);
		close_later(&fd);
		assert_int_equal(fd, -1);
	}
	assert_int_equal(pipe(ends), 0);
	close_later(&ends[1]);
	assert_int_equal(poll(&(struct pollfd){.fd = ends[0]}, 1, LINGER_S * 1000), 1);
	assert_true(g_get_monotonic_time() - start_us < (gint64)LINGER_S / 2 * G_USEC_PER_SEC);

	close(ends[0]);
	for (size_t i = 0; i < G_N_ELEMENTS(peers); i++)
		close(peers[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(closes_that_wait_hold_up_neither_the_caller_nor_later_ones),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

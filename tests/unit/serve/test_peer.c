#include <poll.h>

#include "base/cleanup.h"
#include "serve/address.h"
#include "serve/peer.h"
#include "tests/unit/unit.h"

/* Returns the server's end of a new connection on loopback. */
static int connect_pair(int *ret_client_fd)
{
	union address a;
	g_autofree char *error = NULL;
	assert_int_equal(address_parse("0", &a, &error), 0);
	auto_close int listener = address_listen(&a, &error);
	assert_int_equal(address_of_socket(listener, &a), 0);
	*ret_client_fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	assert_int_equal(connect(*ret_client_fd, &a.any, sizeof(a)), 0);
	assert_int_equal(poll(&(struct pollfd){listener, POLLIN}, 1, -1), 1);
	return accept4(listener, NULL, NULL, SOCK_CLOEXEC);
}

static void a_client_that_has_finished_sending_is_still_known(void **state)
{
	auto_close int client = -1, server = connect_pair(&client);
	assert_int_equal(shutdown(client, SHUT_WR), 0);
	assert_int_equal(read(server, &(char){0}, 1), 0);
	uid_t uid = getuid() + 1;
	assert_int_equal(peer_find_user(server, &uid), 0);
	assert_int_equal(uid, getuid());
}

static void a_client_that_has_closed_is_not_taken_for_root(void **state)
{
	int client;
	auto_close int server = connect_pair(&client);
	close(client);
	assert_int_equal(read(server, &(char){0}, 1), 0);
	assert_int_equal(peer_find_user(server, &(uid_t){0}), -ENOENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_client_that_has_finished_sending_is_still_known),
		cmocka_unit_test(a_client_that_has_closed_is_not_taken_for_root),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

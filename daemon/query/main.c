/* profd-query NAME...: answers one Query, for profd or for `profctl --dir`.
 *
 * Descriptor 0 holds the RPC as JSON, and 1 is the connection to the client. From 3 on there is an
 * open file or folder for each NAME. The exit status is 0 if the client got its last reply, even if
 * that was an error. */
#include <signal.h>

#include "base/log.h"
#include "base/os/file.h"
#include "base/os/sandbox.h"
#include "query/query_sandbox.h"
#include "query/views.h"

#define FIRST_SOURCE_FD 3
#define MAX_CALL_BYTES (1 << 20)

int main(int argc, char *argv[])
{
	if (argc < 2 || isatty(STDIN_FILENO)) {
		log_error("This program is run by profd and profctl. See profctl --help.");
		return 2;
	}
	signal(SIGPIPE, SIG_IGN);
	int r = sandbox_drop_privileges();
	if (r < 0 || (r = confine(FIRST_SOURCE_FD, argc - 1)) < 0) {
		log_error("Cannot set up the sandbox: %s", strerror(-r));
		return 1;
	}

	g_autofree char *text = NULL;
	size_t size;
	r = file_read_fd(STDIN_FILENO, MAX_CALL_BYTES, &text, &size);
	json_auto_t *call = r < 0 ? NULL : json_loadb(text, size, 0, NULL);
	if (!call) {
		log_error("Cannot read the call: %s", r < 0 ? strerror(-r) : "it is not JSON");
		return 1;
	}

	auto_free(reply) reply = reply_new(STDOUT_FILENO);
	struct request request;
	if (request_parse(call, reply, &request) == 0)
		views_answer(&request, argv + 1, FIRST_SOURCE_FD, reply);
	request_clear(&request);
	return 0;
}

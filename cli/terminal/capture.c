#include "cli/terminal/capture.h"

#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/failure.h"
#include "base/os/file.h"

#define MAX_OUTPUT_BYTES (1 << 30)

int capture_run(const char *const argv[], const GString *input, GString *output, char **ret_error)
{
	/* The input is a file rather than a pipe, so the program cannot deadlock with us by writing
	 * before it has read everything. */
	auto_close int input_fd = file_from_memory(input ? input->str : "", input ? input->len : 0);
	if (input_fd < 0)
		return input_fd;
	auto_close int output_fd = -1;
	g_autoptr(GError) error = NULL;
	GPid pid;
	if (!g_spawn_async_with_pipes_and_fds(
		    NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
		    input_fd, -1, -1, NULL, NULL, 0, &pid, NULL, &output_fd, NULL, &error))
		return fail_with(ret_error, EIO, "%s.", error->message);

	g_autofree char *bytes = NULL;
	size_t size;
	int status = 0, r = file_read_fd(output_fd, MAX_OUTPUT_BYTES, &bytes, &size);
	close_fd(&output_fd);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (r < 0)
		return fail_with(ret_error, -r, "Cannot read from %s: %s.", argv[0],
				 g_strerror(-r));
	g_string_append_len(output, bytes, (gssize)size);
	return status;
}

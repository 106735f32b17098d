#include "cli/ask/file_diff.h"

#include <sys/mman.h>

#include "base/failure.h"
#include "base/log.h"
#include "base/os/file.h"
#include "cli/terminal/progress.h"
#include "proto/field.h"

static int take_part(const json_t *part, int fd, char **ret_error)
{
	if (*field_text(part, "warning")) {
		progress_clear();
		log_warning("%s", field_text(part, "warning"));
	}
	gsize size;
	g_autofree guchar *bytes = g_base64_decode(field_text(part, "bytes"), &size);
	int r = file_write_all(fd, bytes, size);
	return r < 0 ? fail_with(ret_error, -r, "Cannot keep the range in memory: %s.",
				 g_strerror(-r))
		     : 0;
}

/* Returns the descriptor of a file in memory with the question's range. Only the choice of services
 * applies to it. The other filters are left to the diff. */
static int save_range(const char *socket, const json_t *question, char **ret_error)
{
	json_auto_t *save = json_pack(
		"{ss sO* sO s{sO*}}", "view", "save", "target", json_object_get(question, "target"),
		"range", json_object_get(question, "range"), "filter", "services",
		json_object_get(json_object_get(question, "filter"), "services"));
	auto_close int fd = memfd_create("range", MFD_CLOEXEC);
	if (fd < 0)
		return fail_with(ret_error, errno, "Cannot keep the range in memory: %s.",
				 g_strerror(errno));
	auto_free(client) client = NULL;
	int r = client_start(socket, "Query", save, &client, ret_error);
	for (int continues = 1; r == 0 && continues;) {
		json_auto_t *part = NULL;
		continues = client_receive(client, &part, ret_error);
		r = continues < 0 ? continues : take_part(part, fd, ret_error);
	}
	return r < 0 ? r : g_steal_fd(&fd);
}

int file_diff_start(const char *socket, char *const dirs[], const char *baseline_path,
		    json_t *question, struct client **ret, char **ret_error)
{
	g_autoptr(GArray) places = client_places_new();
	int r = 0;
	for (char *const *dir = dirs; *dir && r == 0; dir++)
		r = client_places_open(places, *dir, true, ret_error);
	if (r < 0 || (r = client_places_open(places, baseline_path, false, ret_error)) < 0)
		return r;
	json_auto_t *own = json_copy(question);
	if (!*dirs) {
		int fd = save_range(socket, question, ret_error);
		if (fd < 0)
			return fd;
		g_array_prepend_vals(places, &(struct place){"the range", fd}, 1);
		json_object_del(own, "range");
	}
	return client_query_places(places, own, ret, ret_error);
}

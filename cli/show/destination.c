#include "cli/show/destination.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/failure.h"
#include "base/os/file.h"
#include "base/text/text.h"
#include "cli/show/graphviz.h"
#include "cli/show/moment.h"
#include "proto/field.h"

/* This leaves room for the slots and the extension in a file's name. */
#define MAX_NAME_BYTES 128

static int fail_to_write(const char *path, int error, char **ret_error)
{
	return fail_with(ret_error, error, "Cannot write %s: %s.", path, g_strerror(error));
}

static int check_writable(const struct destination *d, char **ret_error)
{
	if (d->is_folder && g_mkdir_with_parents(d->path, 0777) < 0)
		return fail_to_write(d->path, errno, ret_error);
	g_autofree char *folder = g_path_get_dirname(d->path);
	if (access(d->path, W_OK) == 0 || (errno == ENOENT && access(folder, W_OK) == 0))
		return 0;
	return fail_to_write(d->path, errno, ret_error);
}

int destination_open(const struct arguments *a, struct destination **ret, char **ret_error)
{
	auto_free(destination) d = g_new0(struct destination, 1);
	int r = format_choose(a, &d->format, ret_error);
	if (r < 0)
		return r;
	bool is_png = format_is(d->format, "png");
	const char *path = arguments_get(a, "output") ?: is_png ? "." : "-";
	d->path = g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout") ? NULL : path;
	d->is_folder = g_str_has_suffix(path, "/") || g_file_test(path, G_FILE_TEST_IS_DIR);

	if (!d->path && d->format->is_binary && isatty(STDOUT_FILENO))
		return fail_usage(ret_error,
				  "%s is binary, and would garble the terminal. Add -o out%s.",
				  d->format->name, d->format->extensions[0]);
	if ((is_png && (r = graphviz_check(ret_error)) < 0) ||
	    (d->path && (r = check_writable(d, ret_error)) < 0))
		return r;
	d->out = output_new(d->path || is_png ? OUTPUT_COLLECT : STDOUT_FILENO);
	*ret = g_steal_pointer(&d);
	return 0;
}

void destination_free(struct destination *d)
{
	if (!d)
		return;
	output_free(d->out);
	g_free(d);
}

/* Returns whether the file can be replaced atomically by a rename, and sets *ret_mode to the mode
 * to give it. A rename would replace a link or a device, would change the owner of another user's
 * file, and needs write access to the folder. */
static bool can_replace(const char *path, mode_t *ret_mode)
{
	struct stat st = {.st_mode = S_IFREG | 0666, .st_nlink = 1, .st_uid = geteuid()};
	lstat(path, &st);
	g_autofree char *folder = g_path_get_dirname(path);
	*ret_mode = st.st_mode & 0777;
	return S_ISREG(st.st_mode) && st.st_nlink == 1 && st.st_uid == geteuid() &&
	       access(folder, W_OK) == 0;
}

static int write_file(const char *path, const GString *content, char **ret_error)
{
	mode_t mode;
	g_autoptr(GError) error = NULL;
	if (!can_replace(path, &mode)) {
		auto_close int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
		int r = fd < 0 ? -errno : file_write_all(fd, content->str, content->len);
		if (r < 0)
			return fail_to_write(path, -r, ret_error);
	} else if (!g_file_set_contents_full(path, content->str, (gssize)content->len,
					     G_FILE_SET_CONTENTS_CONSISTENT |
						     G_FILE_SET_CONTENTS_ONLY_EXISTING,
					     (int)mode, &error)) {
		return fail_with(ret_error, EIO, "Cannot write %s: %s.", path, error->message);
	}
	g_autofree char *shown = text_printable(path);
	fprintf(stderr, "Wrote %s\n", shown);
	return 0;
}

static char *path_in_folder(const struct destination *d, const char *name)
{
	return g_str_equal(d->path, ".") ? g_strdup(name) : g_build_filename(d->path, name, NULL);
}

/* Returns a path that ends in profile_YYYYmmdd_HHMMSS.tab. If that file exists, the next second is
 * tried. */
static char *name_by_time(const struct destination *d)
{
	for (uint64_t wall_ns = clock_ns(CLOCK_REALTIME);; wall_ns += NSEC_PER_SEC) {
		g_autofree char *name =
			moment_format((int64_t)wall_ns, "profile_%Y%m%d_%H%M%S.tab");
		g_autofree char *path = path_in_folder(d, name);
		if (!g_file_test(path, G_FILE_TEST_EXISTS))
			return g_steal_pointer(&path);
	}
}

/* Returns a path that ends in a name like NAME-10-20.svg, or NAME-10.svg for one slot. */
static char *name_by_range(const struct destination *d, const json_t *about, const char *infix,
			   const char *extension)
{
	/* Sanitize the name: a service, or a saved file's target, may be called "../x". */
	g_autoptr(GString) name = g_string_new(
		field_text(about, *field_text(about, "service") ? "service" : "target"));
	g_string_truncate(name, MAX_NAME_BYTES);
	g_strcanon(name->str, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.@:+-", '_');
	if (!name->len || strchr(".-", name->str[0]))
		g_string_prepend(name, "profile");
	g_string_append(name, infix);

	int64_t first = field_integer(about, "first_slot"),
		last = field_integer(about, "last_slot");
	if (json_is_integer(json_object_get(about, "first_slot")))
		g_string_append_printf(name, "-%" PRId64, first);
	if (last != first)
		g_string_append_printf(name, "-%" PRId64, last);
	return path_in_folder(d, g_string_append(name, extension)->str);
}

static int finish_png(struct destination *d, const json_t *about, char **ret_error)
{
	g_autofree char *dot_path =
		d->is_folder ? name_by_range(d, about, "-hotspot", ".dot") : NULL;
	g_autofree char *png_path =
		d->is_folder ? name_by_range(d, about, "-hotspot", ".png") : NULL;
	auto_free(output) png = output_new(STDOUT_FILENO);
	int r = dot_path ? write_file(dot_path, d->out->text, ret_error) : 0;
	if (r < 0 || (r = graphviz_draw(d->out->text, png->text, ret_error)) < 0)
		return r;
	return d->path ? write_file(png_path ?: d->path, png->text, ret_error)
		       : output_flush(png, ret_error);
}

int destination_finish(struct destination *d, const json_t *about, char **ret_error)
{
	if (format_is(d->format, "png"))
		return finish_png(d, about, ret_error);
	if (!d->path)
		return output_flush(d->out, ret_error);
	g_autofree char *path = !d->is_folder ? g_strdup(d->path)
				: format_is(d->format, "tsv")
					? name_by_time(d)
					: name_by_range(d, about, "", d->format->extensions[0]);
	return write_file(path, d->out->text, ret_error);
}

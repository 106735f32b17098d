/* The text in the process is the truth. A file on disk may be from a later deploy, and a source map
 * has no checksum of its script. So a map in a file is used only if the script's file beside it
 * still has the running text, and if the map was not written later than both that file and the
 * start of the process. */
#include "runtime/v8/script/v8_reading.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/os/closer.h"
#include "base/os/file.h"
#include "runtime/v8/script/v8_text.h"
#include "store/symbols/source_table.h"
#include "track/elf_client/elf_helper.h"
#include "track/files/file_finder.h"
#include "track/files/proc.h"
#include "track/files/trouble.h"

#define MAX_MAP_BYTES (128 << 20)
/* A script and its map count as written by one build if their times are this close. */
#define SAME_BUILD_NS (10 * (int64_t)NSEC_PER_SEC)

#define IGNORED "Some JavaScript is shown without its source map, because "
const char v8_reading_no_room[] = "Some JavaScript has no lines or no source map, because those "
				  "need more memory than memory_limit leaves for them.";
static const char no_text[] = "Some JavaScript has no lines, because its text was gone before "
			      "profd could read it.";
static const char stale[] = IGNORED "the map or the script's file does not match the running code.";
static const char broken[] = IGNORED "the map is damaged, or could not be read.";
static const char forbidden[] = IGNORED "the program's user may not read the map or the script.";
static const char too_large[] = IGNORED "the map is larger than 128 MiB.";

/* Where and as whom files are opened. */
struct access {
	int root_fd;
	struct v8_user user;
};

static bool shares_user_namespace(int proc_fd)
{
	struct stat its, ours;
	return fstatat(proc_fd, "ns/user", &its, 0) == 0 &&
	       stat("/proc/self/ns/user", &ours) == 0 && its.st_ino == ours.st_ino;
}

void v8_reading_identify(const struct inspected *process, struct v8_user *user)
{
	struct proc_identity who;
	if (process->root_fd >= 0 && proc_read_identity(process->proc_fd, &who) == 0)
		*user = (struct v8_user){who.uid, who.gid,
					 who.overrides_modes &&
						 shares_user_namespace(process->proc_fd),
					 stall_place_of_files(&process->root_fd, 1)};
}

/* Root in a container must not have the host's files read for it, once its process has gone. */
static struct access access_beneath(int root_fd, const struct v8_user *user)
{
	struct stall_place root = stall_place_of_files(&root_fd, 1);
	bool is_its_own = root.mount == user->root.mount && root.item == user->root.item;
	return (struct access){root_fd, is_its_own ? *user : V8_ANY_USER};
}

/* A process that has exited probably had the root of its nearest ancestor. */
static int open_likely_root(const struct file_finder *finder)
{
	for (int i = FIND_IN_ANCESTORS; i < N_FIND_PLACES; i++) {
		pid_t pid = finder->places[i].pid;
		auto_close int proc_fd = pid > 0 ? proc_open(pid) : -1;
		int fd = proc_fd < 0 ? -1
				     : openat(proc_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (fd >= 0)
			return fd;
	}
	return -1;
}

static int open_file(const struct access *a, const char *path, struct foreign_info *ret)
{
	if (a->root_fd < 0 || *path != '/' || strlen(path) >= PATH_MAX)
		return -ENOENT;
	auto_close int fd = a->user.reads_all ? foreign_open(a->root_fd, path, FOREIGN_IN_ROOT, ret)
					      : foreign_open_as(a->root_fd, path, a->user.uid,
								a->user.gid, ret);
	/* The kernel's own files have no size. Their modes do not say who may read them, and a read
	 * of some, such as /proc/kmsg, takes the data away. */
	return fd >= 0 && !ret->st.st_size ? -ENOENT : g_steal_fd(&fd);
}

static int64_t wall_ns(struct timespec t)
{
	const int64_t limit_s = INT64_MAX / 4 / (int64_t)NSEC_PER_SEC;
	return CLAMP(t.tv_sec, -limit_s, limit_s) * (int64_t)NSEC_PER_SEC + t.tv_nsec;
}

static uint32_t max_lines(const struct v8_reading *r)
{
	return MIN(r->max_bytes / sizeof(uint32_t), UINT32_MAX);
}

/* Returns the text of a file that has not changed since the process started, or NULL. */
static struct v8_lines *read_old_file(const struct v8_reading *r, const struct access *a,
				      const struct inspected *process)
{
	struct foreign_info info;
	auto_close int fd = open_file(a, r->facts->file, &info);
	return fd >= 0 && v8_script_head_length(r->facts) &&
			       wall_ns(info.st.st_ctim) <= process->start_wall_ns
		       ? v8_text_from_file(r->facts, max_lines(r), fd)
		       : NULL;
}

static int memory_file(const void *data, size_t size)
{
	auto_close int fd = memfd_create("source-map", MFD_CLOEXEC);
	int r = fd < 0 ? trouble_note(-errno) : file_write_all(fd, data, size);
	return r < 0 ? r : g_steal_fd(&fd);
}

/* Returns the path that a map's URL stands for, or NULL if it is on the network. */
static char *path_of_url(const char *url, const char *folder)
{
	if (g_str_has_prefix(url, "file:"))
		return g_filename_from_uri(url, NULL, NULL);
	if (g_uri_peek_scheme(url) || g_str_has_prefix(url, "//") || *folder != '/')
		return NULL;
	g_autofree char *plain = g_uri_unescape_segment(url, url + strcspn(url, "?#"), NULL);
	return g_canonicalize_filename(plain ?: url, folder);
}

/* Returns why a map's file must not be used for the text, or NULL. */
static const char *judge_map(const struct v8_reading *r, const struct access *a,
			     const struct v8_lines *text, const struct stat *map, int64_t start_ns)
{
	struct foreign_info info;
	auto_close int fd = open_file(a, r->facts->file, &info);
	if (fd == -EPERM)
		return forbidden;
	auto_free(v8_lines) on_disk = fd < 0 ? NULL : v8_text_from_file(r->facts, 1, fd);
	if (!on_disk || on_disk->hash != text->hash)
		return stale;
	int64_t lead_ns = wall_ns(map->st_mtim) - wall_ns(info.st.st_mtim);
	if ((lead_ns > SAME_BUILD_NS && wall_ns(map->st_mtim) > start_ns) ||
	    (r->is_map_guessed && ABS(lead_ns) > SAME_BUILD_NS))
		return stale;
	return map->st_size > MAX_MAP_BYTES ? too_large : NULL;
}

static void find_map(struct v8_reading *r, const struct access *a, const struct v8_lines *text,
		     int64_t start_ns)
{
	const char *url = v8_lines_map_url(text), *file = r->facts->file;
	g_autofree char *folder = g_path_get_dirname(file);
	if (url && g_str_has_prefix(url, "data:")) {
		r->map_fd = memory_file(url, strlen(url));
		r->map_folder = g_steal_pointer(&folder);
		r->note = r->map_fd < 0 ? broken : NULL;
		return;
	}
	r->is_map_guessed = !url;
	g_autofree char *path = url ? path_of_url(url, folder) : g_strconcat(file, ".map", NULL);
	struct foreign_info info;
	auto_close int fd = path ? open_file(a, path, &info) : -ENOENT;
	/* Many packages name a map and are published without it, which is worth no note. */
	if (fd < 0) {
		r->note = fd == -EPERM && url ? forbidden : trouble_is(fd) ? broken : NULL;
	} else if (!(r->note = judge_map(r, a, text, &info.st, start_ns))) {
		r->map_fd = g_steal_fd(&fd);
		r->map_folder = g_path_get_dirname(path);
	}
}

void v8_reading_gather(struct v8_reading *r, const struct inspected *process,
		       const struct v8_user *user)
{
	auto_close int likely_fd = process->root_fd < 0 ? open_likely_root(process->finder) : -1;
	struct access a = access_beneath(MAX(process->root_fd, likely_fd), user);
	auto_free(v8_lines) text = v8_text_from_head(r->facts, max_lines(r));
	if (!text && !r->is_gone)
		text = v8_text_from_memory(r->facts, max_lines(r), process);
	if (!text)
		text = read_old_file(r, &a, process);
	if (!text || text->is_too_large) {
		r->note = text ? v8_reading_no_room : r->facts->length ? no_text : NULL;
		return;
	}
	r->listing.starts = v8_lines_starts(text);
	find_map(r, &a, text, process->start_wall_ns);
}

void v8_reading_convert_map(struct v8_reading *r, const struct elf_options *options)
{
	size_t size;
	const void *starts = g_bytes_get_data(r->listing.starts, &size);
	size_t room = r->max_bytes - MIN(size, r->max_bytes);
	g_autofree char *name = g_path_get_basename(r->facts->file);
	g_autofree char *limit = g_strdup_printf("%zu", room);
	auto_close int starts_fd = memory_file(starts, size);
	struct elf_helper helper = elf_helper_make(ELF_JOB_SOURCE_MAP, r->map_fd, room);
	const char *arguments[] = {r->map_folder, r->is_map_guessed ? name : "", limit, NULL};
	helper.arguments = arguments;
	helper.bundle_fd = starts_fd;
	g_autoptr(GBytes) table = NULL;
	int error = starts_fd < 0 ? starts_fd : elf_helper_read(options, &helper, &table);
	close_fd(&r->map_fd);
	if (error == 0 && source_table_is_valid(table))
		r->listing.table =
			g_bytes_new(g_bytes_get_data(table, NULL), g_bytes_get_size(table));
	else
		r->note = error == -ERANGE ? stale : error == -EFBIG ? v8_reading_no_room : broken;
}

void v8_reading_clear(struct v8_reading *r)
{
	g_clear_pointer(&r->listing.starts, g_bytes_unref);
	g_clear_pointer(&r->listing.table, g_bytes_unref);
	g_clear_pointer(&r->map_folder, g_free);
	close_later(&r->map_fd);
}

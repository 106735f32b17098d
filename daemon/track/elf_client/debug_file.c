#include "track/elf_client/debug_file.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/os/file.h"
#include "track/elf_client/elf_helper.h"
#include "track/files/foreign.h"
#include "track/files/trouble.h"

#define MAX_DOWNLOAD_BYTES (UINT64_C(4) << 30)

void debug_file_clear(struct debug_file *file)
{
	close_fd(&file->fd);
	g_clear_pointer(&file->path, g_free);
}

int debug_file_read_links(const struct elf_options *options, int fd, struct symbols_links *ret)
{
	g_autoptr(GBytes) answer = NULL;
	int r = elf_helper_ask(options, ELF_JOB_LINKS, fd, NULL, &answer);
	if (r < 0)
		return r;
	struct cursor c = cursor_of_bytes(answer);
	symbols_links_decode(&c, ret);
	return cursor_failed(&c) ? -EBADMSG : 0;
}

static bool has_crc(const struct elf_options *options, int fd, uint32_t crc)
{
	g_autoptr(GBytes) answer = NULL;
	if (elf_helper_ask(options, ELF_JOB_CRC, fd, NULL, &answer) < 0)
		return false;
	struct cursor c = cursor_of_bytes(answer);
	return cursor_u32(&c) == crc && !cursor_failed(&c);
}

struct search {
	const struct elf_options *options;
	const struct elf_source *source;
	const char *build_id; /* If this is "", the CRC decides. */
	uint32_t crc;
	GPtrArray *paths;
};

/* The daemon can read every file, and whoever built the object chose its links. So a link is
 * followed only to a file that is world-readable or has the same owner as the object. Otherwise it
 * could expose another user's private file. */
static bool may_read(const struct elf_options *options, const struct elf_source *source,
		     const struct stat *file)
{
	struct stat object;
	return (file->st_mode & S_IROTH) || !options->run_as ||
	       (foreign_stat(source->fd, &object) == 0 && object.st_uid == file->st_uid);
}

static bool is_in_debug_dirs(const struct elf_options *options, const char *path)
{
	for (const char *const *dir = options->debug_dirs; dir && *dir; dir++)
		if (g_str_has_prefix(path, *dir) && path[strlen(*dir)] == '/')
			return !strstr(path, "/../");
	return false;
}

int debug_file_open(const struct elf_options *options, const struct elf_source *source, int root_fd,
		    const char *path, struct foreign_info *ret_info)
{
	auto_close int fd = foreign_open(root_fd, path, FOREIGN_IN_ROOT, ret_info);
	if (fd < 0)
		return fd;
	/* The size check also rules out the files in /proc, where even a read can have side
	 * effects. */
	if (ret_info->st.st_size < (off_t)sizeof(Elf32_Ehdr))
		return -ENOEXEC;
	if (root_fd == source->root_fd && source->unchanged_since_ns &&
	    timespec_ns(ret_info->st.st_ctim) >= source->unchanged_since_ns)
		return -EACCES;
	bool is_vouched_for = root_fd != source->root_fd && is_in_debug_dirs(options, path);
	return is_vouched_for || may_read(options, source, &ret_info->st) ? g_steal_fd(&fd)
									  : -EACCES;
}

static void try_path(const struct search *s, int root_fd, const char *path, struct debug_file *best)
{
	struct foreign_info info;
	auto_debug_file file = {.fd = debug_file_open(s->options, s->source, root_fd, path, &info)};
	if (file.fd < 0 || debug_file_read_links(s->options, file.fd, &file.links) < 0)
		return;
	/* Prefer the build-id. Tools that rewrite a debug file, such as dwz, change its CRC but
	 * keep its build-id. */
	if (*s->build_id && *file.links.build_id ? strcmp(file.links.build_id, s->build_id) != 0
						 : !has_crc(s->options, file.fd, s->crc))
		return;
	if (best->fd >= 0 && !file.links.has_dwarf)
		return;
	debug_file_clear(best);
	best->fd = g_steal_fd(&file.fd);
	best->path = g_strdup(path);
	best->links = file.links;
	best->is_from_process = root_fd == s->source->root_fd;
}

static void try_paths(const struct search *s, struct debug_file *best)
{
	auto_close int host_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (host_fd < 0)
		trouble_note(-errno);
	const int roots[] = {s->source->root_fd, host_fd};
	for (size_t root = 0; root < G_N_ELEMENTS(roots); root++)
		for (size_t i = 0; roots[root] >= 0 && i < s->paths->len; i++) {
			try_path(s, roots[root], s->paths->pdata[i], best);
			if (best->fd >= 0 && best->links.has_dwarf)
				return;
		}
}

static GPtrArray *paths_by_build_id(const struct elf_options *options, const char *build_id)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	for (const char *const *dir = options->debug_dirs; *build_id && dir && *dir; dir++)
		g_ptr_array_add(paths, g_strdup_printf("%s/.build-id/%.2s/%s.debug", *dir, build_id,
						       build_id + 2));
	return paths;
}

static void add_debuglink_paths(const struct search *s, const char *link)
{
	g_autofree char *folder = g_path_get_dirname(s->source->path);
	g_autofree char *beside = g_build_filename(folder, link, NULL);
	if (strcmp(beside, s->source->path) != 0)
		g_ptr_array_add(s->paths, g_steal_pointer(&beside));
	g_ptr_array_add(s->paths, g_build_filename(folder, ".debug", link, NULL));
	for (const char *const *dir = s->options->debug_dirs; dir && *dir; dir++) {
		g_ptr_array_add(s->paths, g_build_filename(*dir, folder, link, NULL));
		/* /lib is a link to /usr/lib, and packages still use the old name. */
		if (g_str_has_prefix(folder, "/usr/"))
			g_ptr_array_add(s->paths, g_build_filename(*dir, folder + 4, link, NULL));
		g_ptr_array_add(s->paths, g_build_filename(*dir, link, NULL));
	}
}

void debug_file_find(const struct elf_options *options, const struct elf_source *source,
		     const struct symbols_links *links, struct debug_file *ret)
{
	g_autoptr(GPtrArray) paths = paths_by_build_id(options, links->build_id);
	struct search s = {options, source, links->build_id, links->debuglink_crc, paths};
	if (g_path_is_absolute(source->path)) {
		if (*links->debuglink)
			add_debuglink_paths(&s, links->debuglink);
		/* The daemon may have been stopped before it had read the object's own DWARF. */
		if (links->has_dwarf && *links->build_id)
			g_ptr_array_add(paths, g_strdup(source->path));
	}
	try_paths(&s, ret);
}

void debug_file_find_alt(const struct elf_options *options, const struct elf_source *source,
			 const struct debug_file *debug, struct debug_file *ret)
{
	const char *build_id = debug->links.alt_build_id, *link = debug->links.alt_path;
	g_autoptr(GPtrArray) paths = paths_by_build_id(options, build_id);
	if (g_path_is_absolute(link)) {
		g_ptr_array_add(paths, g_strdup(link));
	} else if (debug->path) {
		g_autofree char *folder = g_path_get_dirname(debug->path);
		g_ptr_array_add(paths, g_build_filename(folder, link, NULL));
	}
	/* A relative link is relative to where the debug file really is, but the file may have been
	 * found through a symlink. Or the whole tree of debug files was unpacked in another
	 * place. */
	const char *in_tree = strstr(link, "/.dwz/");
	for (const char *const *dir = options->debug_dirs; in_tree && dir && *dir; dir++)
		g_ptr_array_add(paths, g_build_filename(*dir, in_tree, NULL));
	try_paths(&(struct search){options, source, build_id, 0, paths}, ret);
}

int debug_file_fetch(const struct elf_options *options, const char *build_id, int fd,
		     struct debug_file *ret)
{
	g_autofree char *urls = g_strjoinv(" ", (char **)options->debuginfod_urls);
	auto_close int urls_fd = file_from_memory(urls, strlen(urls));
	if (urls_fd < 0)
		return urls_fd;
	struct elf_helper helper = elf_helper_make(build_id, urls_fd, MAX_DOWNLOAD_BYTES);
	helper.program = ELF_FETCH_PROGRAM;
	int r = elf_helper_run(options, &helper, fd);
	if (r < 0)
		return r;

	int read_only_fd = file_reopen_regular(fd);
	if (read_only_fd < 0)
		return read_only_fd;
	auto_debug_file file = {.fd = read_only_fd};
	r = debug_file_read_links(options, file.fd, &file.links);
	if (r < 0)
		return r;
	if (strcmp(file.links.build_id, build_id) != 0)
		return -EBADMSG;
	debug_file_clear(ret);
	ret->fd = g_steal_fd(&file.fd);
	ret->links = file.links;
	return 0;
}

/* The file on disk may not be the version that was profiled, and its lines would then be shown
 * against the wrong costs. judge() decides from what the cell says about the program.
 *
 * A checksum from the debug info settles the question. Code without a checksum is judged by file
 * times: the file must not have been modified after the program was built or started, and neither
 * its inode nor a link or folder on its path may have changed since the program started. The
 * modification time alone is not enough, because installers preserve it. A line can belong to code
 * of both kinds, and then both checks apply.
 *
 * Times say nothing about a copy in a --source-dir folder, so a copy without a checksum is shown as
 * SOURCE_UNCHECKED. */
#include "cli/show/source_file.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/os/file.h"
#include "base/os/machine.h"
#include "base/os/path_walk.h"
#include "base/os/rights.h"
#include "proto/field.h"
#include "runtime/language.h"

#define MAX_FILE_BYTES (32 << 20)

enum place {
	AT_ITS_PATH,
	IN_ITS_ROOT,             /* At its path, beneath the root that the program had. */
	AT_ITS_PATH_IN_A_FOLDER, /* Found in a folder, but it is the very file that was named. */
	A_COPY_IN_A_FOLDER,
};

static bool is_set(const json_t *cell, const char *key)
{
	return json_is_true(json_object_get(cell, key));
}

static bool is_from_this_machine(const json_t *cell)
{
	return (uint64_t)field_integer(cell, "machine") == machine_tag();
}

static uid_t id_of(const json_t *cell, const json_t *ids, const char *key)
{
	const json_t *id = json_object_get(ids, key);
	return json_is_integer(id) && is_from_this_machine(cell) ? (uid_t)json_integer_value(id)
								 : RIGHTS_NO_ID;
}

/* Returns whether the program ran on another machine or beneath another root, or the path is
 * relative. The same path can then be a different file here, and file times cannot tell an older
 * version from the right one. */
static bool is_elsewhere(const json_t *cell, enum place place)
{
	bool is_other_machine = field_integer(cell, "machine") && !is_from_this_machine(cell);
	return (is_set(cell, "elsewhere") && place != IN_ITS_ROOT) || is_other_machine ||
	       !g_path_is_absolute(field_text(cell, "file"));
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_after(struct timespec time, int64_t wall_ns)
{
	return (__int128)time.tv_sec * 1000000000 + time.tv_nsec > wall_ns;
}

/* A folder of an image cannot be renamed. But overlayfs changes its ctime when something beneath is
 * first written to, as a cache of compiled scripts is. It counts one link for such a folder. */
static bool is_folder_of_image(int fd, const struct stat *st)
{
	struct statfs fs;
	return st->st_nlink == 1 && fstatfs(fd, &fs) == 0 && fs.f_type == OVERLAYFS_SUPER_MAGIC;
}

struct replacement_search {
	int64_t after_wall_ns;
	struct stat root;
};

/* Fails at a symlink that was made, or a folder that may have been renamed, after the time. Adding
 * an entry to a folder sets both its mtime and its ctime, whereas renaming the folder sets only its
 * ctime. */
static int check_age(void *search, int fd, const struct stat *st, bool is_end)
{
	const struct replacement_search *s = search;
	if (!is_after(st->st_ctim, s->after_wall_ns) || is_same_file(st, &s->root))
		return 0;
	bool may_be_renamed = S_ISDIR(st->st_mode) && (st->st_ctim.tv_sec != st->st_mtim.tv_sec ||
						       st->st_ctim.tv_nsec != st->st_mtim.tv_nsec);
	return S_ISLNK(st->st_mode) || (may_be_renamed && !is_folder_of_image(fd, st)) ? -ESTALE
										       : 0;
}

/* Returns whether any symlink or folder on the way to the file was put in place after wall_ns. A
 * deploy may point /srv/current at a release whose files are old, or rename the release to that
 * name. */
static bool was_path_replaced_after(int root_fd, const char *file, int64_t wall_ns)
{
	struct replacement_search search = {wall_ns};
	if (fstat(root_fd, &search.root) < 0)
		return true;
	auto_close int fd = path_walk(root_fd, file, check_age, &search);
	return fd == -ESTALE;
}

static enum source_verdict judge_by_times(const json_t *cell, const struct stat *st,
					  enum place place, int root_fd)
{
	bool is_vouched_for = place != AT_ITS_PATH && place != IN_ITS_ROOT;
	if (!is_vouched_for && is_elsewhere(cell, place))
		return SOURCE_ELSEWHERE;
	/* A copy's times say when it was checked out, and nothing about its version. */
	int64_t modified_by_ns = field_integer(cell, "modified_by_ns");
	if (place == A_COPY_IN_A_FOLDER || is_elsewhere(cell, place) || !modified_by_ns)
		return SOURCE_UNCHECKED;
	if (is_after(st->st_mtim, modified_by_ns))
		return SOURCE_CHANGED;
	/* dpkg, rsync and tar give a new file an old modification time, so only the inode's change
	 * time shows that it was replaced. chmod sets the change time too, so the user may overrule
	 * this check with --source-dir. */
	int64_t started_ns = field_integer(cell, "started_ns");
	if (is_after(st->st_ctim, started_ns) ||
	    was_path_replaced_after(root_fd, field_text(cell, "file"), started_ns))
		return is_vouched_for ? SOURCE_UNCHECKED : SOURCE_CHANGED;
	return is_set(cell, "rough") ? SOURCE_UNCHECKED : SOURCE_SHOWN;
}

static enum source_verdict judge(const json_t *cell, const struct stat *st, const char *text,
				 enum place place, int root_fd)
{
	const char *md5 = field_text(cell, "md5");
	if (*md5) {
		g_autofree char *actual = g_compute_checksum_for_string(G_CHECKSUM_MD5, text, -1);
		if (!g_str_has_prefix(actual, md5))
			return SOURCE_CHANGED;
		if (!field_integer(cell, "modified_by_ns"))
			return SOURCE_SHOWN;
	}
	return judge_by_times(cell, st, place, root_fd);
}

static bool is_at_path(const struct stat *st, const char *path)
{
	struct stat named;
	return stat(path, &named) == 0 && is_same_file(&named, st);
}

static bool is_shown(enum source_verdict verdict)
{
	return verdict == SOURCE_SHOWN || verdict == SOURCE_UNCHECKED;
}

/* `fd` is a regular file, or negative. `root_fd` is where the cell's path starts. */
static enum source_verdict read_and_judge(int fd, const json_t *cell, enum place place, int root_fd,
					  char **ret_text)
{
	/* Empty files are skipped, because the files of /proc have a size of 0 and reading some of
	 * them blocks. The second fstat() takes the times after the text, so that they cover an
	 * edit made during the read. */
	struct stat st;
	g_autofree char *text = NULL;
	size_t size;
	if (fd < 0 || fstat(fd, &st) < 0 || !st.st_size || st.st_size > MAX_FILE_BYTES ||
	    file_read_fd(fd, MAX_FILE_BYTES, &text, &size) < 0 || strlen(text) != size ||
	    fstat(fd, &st) < 0)
		return SOURCE_MISSING;
	if (place == A_COPY_IN_A_FOLDER && is_at_path(&st, field_text(cell, "file")))
		place = AT_ITS_PATH_IN_A_FOLDER;
	enum source_verdict verdict = judge(cell, &st, text, place, root_fd);
	if (is_shown(verdict))
		*ret_text = g_steal_pointer(&text);
	return verdict;
}

/* Looks in the folder for ever shorter suffixes of the path. The longest one that is found decides,
 * since a shorter one may be another file of the same name. */
static enum source_verdict read_in_folder(const char *folder, int host_fd, const json_t *cell,
					  char **ret_text)
{
	auto_close int folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	enum source_verdict verdict = SOURCE_MISSING;
	for (const char *tail = field_text(cell, "file");
	     folder_fd >= 0 && verdict == SOURCE_MISSING && tail && *tail;
	     tail = strchr(tail + 1, '/')) {
		auto_close int fd = file_open_in_root(folder_fd, tail);
		verdict = read_and_judge(fd, cell, A_COPY_IN_A_FOLDER, host_fd, ret_text);
	}
	return verdict;
}

static const struct language *find_packaging_language(const char *file)
{
	for (const struct language *const *l = languages; *l && !g_path_is_absolute(file); l++)
		if (language_matches((*l)->packaged_files, file))
			return *l;
	return NULL;
}

/* Looks in the folder itself, and then beneath each of the language's source roots. The path is not
 * shortened, since many packages have a file of the same name. */
static enum source_verdict read_in_project(const char *folder, const struct language *l,
					   int host_fd, const json_t *cell, char **ret_text)
{
	auto_close int folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (folder_fd < 0)
		return SOURCE_MISSING;
	/* This spelling of the folder has no characters that a glob would expand. */
	g_autofree char *top = g_strdup_printf("/proc/self/fd/%d/", folder_fd);
	glob_t roots = {0};
	glob(top, GLOB_NOCHECK, NULL, &roots);
	for (const char *const *root = l->source_roots; root && *root; root++) {
		g_autofree char *pattern = g_strconcat(top, *root, NULL);
		glob(pattern, GLOB_APPEND | GLOB_ONLYDIR, NULL, &roots);
	}
	enum source_verdict verdict = SOURCE_MISSING;
	for (size_t i = 0; i < roots.gl_pathc && verdict == SOURCE_MISSING; i++) {
		g_autofree char *path = g_build_filename(".", roots.gl_pathv[i] + strlen(top),
							 field_text(cell, "file"), NULL);
		auto_close int fd = file_open_in_root(folder_fd, path);
		verdict = read_and_judge(fd, cell, A_COPY_IN_A_FOLDER, host_fd, ret_text);
	}
	globfree(&roots);
	return verdict;
}

/* `path_fd` is a result of rights.h, and is closed. */
static enum source_verdict read_found(int path_fd, const json_t *cell, enum place place,
				      int root_fd, char **ret_text)
{
	if (path_fd < 0)
		return path_fd == -EPERM ? SOURCE_PRIVATE : SOURCE_MISSING;
	auto_close int fd = file_reopen_regular(path_fd);
	close(path_fd);
	return read_and_judge(fd, cell, place, root_fd, ret_text);
}

static enum source_verdict read_on_host(int host_fd, const json_t *cell, char **ret_text)
{
	auto_free(rights) rights = rights_new(id_of(cell, cell, "uid"), id_of(cell, cell, "gid"));
	return read_found(rights_find(rights, field_text(cell, "file"), R_OK), cell, AT_ITS_PATH,
			  host_fd, ret_text);
}

static enum source_verdict read_in_container(struct source_roots *roots, const json_t *cell,
					     char **ret_text)
{
	const json_t *root = json_object_get(cell, "root");
	const char *file = field_text(cell, "file");
	if (!root || !is_from_this_machine(cell) || !g_path_is_absolute(file))
		return SOURCE_MISSING;
	const json_t *processes = json_object_get(root, "processes");
	if (!json_array_size(processes))
		return SOURCE_CONTAINERS_DIFFER;
	int root_fd = source_roots_open(roots, processes);
	if (root_fd < 0)
		return root_fd == -EACCES ? SOURCE_CONTAINER_CLOSED : SOURCE_CONTAINER_ENDED;
	auto_free(rights) rights =
		rights_new_confined(id_of(cell, root, "uid"), id_of(cell, root, "gid"));
	return read_found(rights_find_in_root(rights, root_fd, file, R_OK), cell, IN_ITS_ROOT,
			  root_fd, ret_text);
}

/* A file on the host stands in for a container's if its checksum is right. Otherwise what is wrong
 * with the container says more, unless that has simply ended. */
static enum source_verdict read_at_path(struct source_roots *roots, int host_fd, const json_t *cell,
					char **ret_text)
{
	enum source_verdict inside = read_in_container(roots, cell, ret_text);
	if (is_shown(inside))
		return inside;
	enum source_verdict outside = read_on_host(host_fd, cell, ret_text);
	bool says_more = inside != SOURCE_MISSING &&
			 (inside != SOURCE_CONTAINER_ENDED || outside != SOURCE_PRIVATE);
	return says_more && !is_shown(outside) ? inside : outside;
}

enum source_verdict source_file_read(char *const folders[], struct source_roots *roots,
				     const json_t *cell, char **ret_text)
{
	auto_close int host_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	const char *file = field_text(cell, "file");
	const struct language *packager = find_packaging_language(file);
	bool has_other_version = false;
	for (char *const *folder = folders; *folder; folder++) {
		enum source_verdict verdict =
			packager ? read_in_project(*folder, packager, host_fd, cell, ret_text)
				 : read_in_folder(*folder, host_fd, cell, ret_text);
		if (is_shown(verdict))
			return verdict;
		has_other_version |= verdict == SOURCE_CHANGED;
	}
	/* Once a project is given, what it lacks is its libraries' code, and needs no note. */
	if (packager)
		return *folders || language_matches(packager->standard_files, file)
			       ? SOURCE_MISSING
			       : SOURCE_PACKAGED;
	enum source_verdict verdict = read_at_path(roots, host_fd, cell, ret_text);
	return has_other_version && !is_shown(verdict) ? SOURCE_CHANGED : verdict;
}

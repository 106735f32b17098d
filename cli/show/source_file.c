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
#include <string.h>
#include <sys/stat.h>

#include "base/os/file.h"
#include "base/os/machine.h"
#include "base/os/rights.h"
#include "proto/field.h"

#define MAX_FILE_BYTES (32 << 20)
#define MAX_LINKS 100

enum place {
	AT_ITS_PATH,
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

static uid_t id_of(const json_t *cell, const char *key)
{
	const json_t *id = json_object_get(cell, key);
	return json_is_integer(id) && is_from_this_machine(cell) ? (uid_t)json_integer_value(id)
								 : RIGHTS_NO_ID;
}

/* Returns whether the program ran on another machine or beneath another root, or the path is
 * relative. The same path can then be a different file here, and file times cannot tell an older
 * version from the right one. */
static bool is_elsewhere(const json_t *cell)
{
	bool is_other_machine = field_integer(cell, "machine") && !is_from_this_machine(cell);
	return is_set(cell, "elsewhere") || is_other_machine ||
	       !g_path_is_absolute(field_text(cell, "file"));
}

static bool is_after(struct timespec time, int64_t wall_ns)
{
	return (__int128)time.tv_sec * 1000000000 + time.tv_nsec > wall_ns;
}

/* Returns whether this is a symlink that was made, or a folder that may have been renamed, after
 * wall_ns. Adding an entry to a folder sets both its mtime and its ctime, whereas renaming the
 * folder sets only its ctime. */
static bool was_put_there_after(const struct stat *st, int64_t wall_ns)
{
	bool may_be_renamed = S_ISDIR(st->st_mode) && (st->st_ctim.tv_sec != st->st_mtim.tv_sec ||
						       st->st_ctim.tv_nsec != st->st_mtim.tv_nsec);
	return (S_ISLNK(st->st_mode) || may_be_renamed) && is_after(st->st_ctim, wall_ns);
}

/* Returns whether any symlink or folder on the way to the file was put in place after wall_ns. A
 * deploy may point /srv/current at a release whose files are old, or rename the release to that
 * name. */
static bool was_path_replaced_after(const char *file, int64_t wall_ns, unsigned *n_links)
{
	g_autofree char *path = g_strdup(file);
	for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
		*end = '\0';
		struct stat st;
		if (lstat(path, &st) == 0 && was_put_there_after(&st, wall_ns))
			return true;
		g_autofree char *to = g_file_read_link(path, NULL);
		if (!to)
			continue;
		g_autofree char *folder = g_path_get_dirname(path);
		g_autofree char *next = g_build_filename(*to == '/' ? "" : folder, to, NULL);
		if (++*n_links > MAX_LINKS || was_path_replaced_after(next, wall_ns, n_links))
			return true;
	}
	return false;
}

static enum source_verdict judge_by_times(const json_t *cell, const struct stat *st,
					  enum place place)
{
	if (place == AT_ITS_PATH && is_elsewhere(cell))
		return SOURCE_ELSEWHERE;
	/* A copy's times say when it was checked out, and nothing about its version. */
	int64_t modified_by_ns = field_integer(cell, "modified_by_ns");
	if (place == A_COPY_IN_A_FOLDER || is_elsewhere(cell) || !modified_by_ns)
		return SOURCE_UNCHECKED;
	if (is_after(st->st_mtim, modified_by_ns))
		return SOURCE_CHANGED;
	/* dpkg, rsync and tar give a new file an old modification time, so only the inode's change
	 * time shows that it was replaced. chmod sets the change time too, so the user may overrule
	 * this check with --source-dir. */
	int64_t started_ns = field_integer(cell, "started_ns");
	if (is_after(st->st_ctim, started_ns) ||
	    was_path_replaced_after(field_text(cell, "file"), started_ns, &(unsigned){0}))
		return place == AT_ITS_PATH ? SOURCE_CHANGED : SOURCE_UNCHECKED;
	return is_set(cell, "rough") ? SOURCE_UNCHECKED : SOURCE_SHOWN;
}

static enum source_verdict judge(const json_t *cell, const struct stat *st, const char *text,
				 enum place place)
{
	const char *md5 = field_text(cell, "md5");
	if (*md5) {
		g_autofree char *actual = g_compute_checksum_for_string(G_CHECKSUM_MD5, text, -1);
		if (!g_str_has_prefix(actual, md5))
			return SOURCE_CHANGED;
		if (!field_integer(cell, "modified_by_ns"))
			return SOURCE_SHOWN;
	}
	return judge_by_times(cell, st, place);
}

static bool is_at_path(const struct stat *st, const char *path)
{
	struct stat named;
	return stat(path, &named) == 0 && named.st_dev == st->st_dev && named.st_ino == st->st_ino;
}

/* `fd` is a regular file, or negative. */
static enum source_verdict read_and_judge(int fd, const json_t *cell, bool is_in_a_folder,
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
	enum place place = !is_in_a_folder                             ? AT_ITS_PATH
			   : is_at_path(&st, field_text(cell, "file")) ? AT_ITS_PATH_IN_A_FOLDER
								       : A_COPY_IN_A_FOLDER;
	enum source_verdict verdict = judge(cell, &st, text, place);
	if (verdict == SOURCE_SHOWN || verdict == SOURCE_UNCHECKED)
		*ret_text = g_steal_pointer(&text);
	return verdict;
}

/* Looks in the folder for ever shorter suffixes of the path. The longest one that is found decides,
 * since a shorter one may be another file of the same name. */
static enum source_verdict read_in_folder(const char *folder, const json_t *cell, char **ret_text)
{
	auto_close int folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	enum source_verdict verdict = SOURCE_MISSING;
	for (const char *tail = field_text(cell, "file");
	     folder_fd >= 0 && verdict == SOURCE_MISSING && tail && *tail;
	     tail = strchr(tail + 1, '/')) {
		auto_close int fd = file_open_in_root(folder_fd, tail);
		verdict = read_and_judge(fd, cell, true, ret_text);
	}
	return verdict;
}

static enum source_verdict read_at_path(const json_t *cell, char **ret_text)
{
	auto_free(rights) rights = rights_new(id_of(cell, "uid"), id_of(cell, "gid"));
	auto_close int path_fd = rights_find(rights, field_text(cell, "file"), R_OK);
	if (path_fd < 0)
		return path_fd == -EPERM ? SOURCE_PRIVATE : SOURCE_MISSING;
	auto_close int fd = file_reopen_regular(path_fd);
	return read_and_judge(fd, cell, false, ret_text);
}

enum source_verdict source_file_read(char *const folders[], const json_t *cell, char **ret_text)
{
	bool has_other_version = false;
	for (char *const *folder = folders; *folder; folder++) {
		enum source_verdict verdict = read_in_folder(*folder, cell, ret_text);
		if (verdict == SOURCE_SHOWN || verdict == SOURCE_UNCHECKED)
			return verdict;
		has_other_version |= verdict == SOURCE_CHANGED;
	}
	enum source_verdict verdict = read_at_path(cell, ret_text);
	bool is_shown = verdict == SOURCE_SHOWN || verdict == SOURCE_UNCHECKED;
	return has_other_version && !is_shown ? SOURCE_CHANGED : verdict;
}

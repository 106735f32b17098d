/* A symbol file is made in two steps. The first reads the object alone. The second takes that
 * symbol file and the debug data, and writes a better one. Each result is renamed into place when
 * it is done, so names appear early and survive a failure of the second step.
 *
 * The second step does not need the object. Debug data that is installed or downloaded later goes
 * through that same step, and so names the frames already recorded. Each attempt is remembered in
 * elf_memo.h, so that the same debug files are not parsed again for every report.
 *
 * A file from a version that knew nothing of folded functions and split DWARF takes the second step
 * again when its object is next sampled. profd-elf refuses if the result would be poorer. */
#include "track/elf_client/elf_job.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/os/file.h"
#include "store/folder/folder.h"
#include "store/symbols/symbols_writer.h"
#include "store/unwind_file.h"
#include "track/elf_client/debug_file.h"
#include "track/elf_client/elf_helper.h"
#include "track/elf_client/elf_memo.h"
#include "track/elf_client/package.h"
#include "track/elf_client/split_search.h"
#include "track/files/trouble.h"

#define MAX_SYMBOL_FILE_BYTES (512u << 20)
#define RETRY_FILE_AFTER_S (7 * 24 * 3600)
#define RETRY_SERVER_AFTER_S 3600
#define RETRY_HOST_AFTER_S 60
/* The search for split units takes time for each, so a program with many is searched less often. */
#define SPLIT_UNITS_PER_S 16

int elf_source_check(const struct elf_source *source)
{
	if (!source->is_layered)
		return 0;
	struct foreign_info now;
	int r = foreign_identify(source->fd, &now);
	return r < 0 ? r : foreign_inode_equal(now.inode, source->inode) ? 0 : -ESTALE;
}

static int run_unwind(const struct elf_options *options, const struct elf_source *source,
		      int debug_fd, size_t max_bytes, GBytes **ret)
{
	struct elf_helper helper = elf_helper_make(ELF_JOB_UNWIND, source->fd, max_bytes);
	helper.debug_fd = debug_fd;
	g_autoptr(GBytes) table = NULL;
	int r = elf_helper_read(options, &helper, &table);
	r = elf_source_check(source) ?: r;
	if (r == 0)
		r = unwind_file_validate(g_bytes_get_data(table, NULL), g_bytes_get_size(table));
	if (r < 0)
		return r;
	*ret = g_steal_pointer(&table);
	return 0;
}

int elf_job_unwind(const struct elf_options *options, const struct elf_source *source,
		   size_t max_bytes, GBytes **ret)
{
	trouble_take();
	/* The table serves every container that shares the file, so no container's debug files are
	 * used. */
	struct elf_source searched = *source;
	searched.root_fd = source->is_layered ? -1 : source->root_fd;
	struct symbols_links links;
	auto_debug_file debug = DEBUG_FILE_NONE;
	if (debug_file_read_links(options, source->fd, &links) == 0 && !links.has_debug_frame &&
	    !links.has_dwarf)
		debug_file_find(options, &searched, &links, &debug);
	if (debug.fd >= 0 && debug.links.has_debug_frame &&
	    run_unwind(options, source, debug.fd, max_bytes, ret) == 0)
		return 0;
	return run_unwind(options, source, -1, max_bytes, ret);
}

/* The work on one symbol file, which is `name` in the folder dir_fd. */
struct job {
	const struct elf_options *options;
	const struct elf_source *source;
	int dir_fd;
	const char *name;
};

/* A file that is being written, and is removed unless it gets its proper name. */
struct temporary {
	int dir_fd, fd;
	char *name;
};

static void temporary_clear(struct temporary *d)
{
	if (d->name)
		unlinkat(d->dir_fd, d->name, 0);
	g_clear_pointer(&d->name, g_free);
	close_fd(&d->fd);
}

#define auto_temporary __attribute__((cleanup(temporary_clear))) struct temporary

static int temporary_open(const struct job *job, struct temporary *ret)
{
	g_autofree char *name =
		g_strdup_printf(FOLDER_TEMPORARY_PREFIX "%08x-%s", g_random_int(), job->name);
	int fd = openat(job->dir_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
	if (fd < 0)
		return trouble_note(-errno);
	*ret = (struct temporary){.dir_fd = job->dir_fd, .fd = fd, .name = g_steal_pointer(&name)};
	return 0;
}

/* Checks the new file's directory, and renames the file into place. The blocks are not checked here
 * but by their readers, which are unprivileged. */
static int temporary_publish(const struct job *job, struct temporary *d)
{
	auto_free(symbols) check = NULL;
	int r = elf_source_check(job->source) ?: symbols_open_fd(d->fd, &check);
	if (r < 0)
		return r;
	/* Sync first. Once the object is gone its names cannot be read again, so they must survive
	 * a crash. */
	if (fdatasync(d->fd) < 0 || renameat(job->dir_fd, d->name, job->dir_fd, job->name) < 0)
		return -errno;
	g_clear_pointer(&d->name, g_free);
	return 0;
}

static int save_names(const struct job *job, const char *package)
{
	auto_temporary temporary = {.fd = -1};
	int r = temporary_open(job, &temporary);
	if (r < 0)
		return r;
	struct elf_helper helper =
		elf_helper_make(ELF_JOB_SYMBOLS, job->source->fd, MAX_SYMBOL_FILE_BYTES);
	helper.arguments = (const char *const[]){job->source->path, package, NULL};
	r = elf_helper_run(job->options, &helper, temporary.fd);
	return r < 0 ? r : temporary_publish(job, &temporary);
}

static int save_no_names(const struct job *job, const char *package)
{
	auto_temporary temporary = {.fd = -1};
	int r = temporary_open(job, &temporary);
	if (r < 0)
		return r;
	auto_free(symbols_writer) writer = symbols_writer_new(temporary.fd);
	r = symbols_writer_finish(
		writer, &(struct symbols_head){.path = job->source->path, .package = package});
	return r < 0 ? r : temporary_publish(job, &temporary);
}

static int save_first(const struct job *job, bool has_dwarf, bool has_debuglink)
{
	const struct elf_source *source = job->source;
	g_autofree char *package =
		has_dwarf ? NULL : package_of_file(source->root_fd, source->path, has_debuglink);
	int r = save_names(job, package ? package : "");
	if (!elf_helper_blames_input(r))
		return r;
	log_warning("Cannot read the function names of %s: %s", source->path, elf_helper_error(r));
	return save_no_names(job, package ? package : "");
}

static int open_saved(const struct job *job)
{
	return trouble_note(file_open_in_root(job->dir_fd, job->name));
}

/* Opens the existing symbol file. Returns NULL if it is missing or damaged. */
static struct symbols *load_saved(const struct job *job)
{
	auto_close int fd = open_saved(job);
	struct symbols *saved;
	return fd >= 0 && symbols_open_fd(fd, &saved) == 0 ? saved : NULL;
}

/* Runs a step that reads the symbol file and makes a better one. */
static int rewrite(const struct job *job, struct elf_helper helper)
{
	auto_close int saved_fd = open_saved(job);
	if (saved_fd < 0)
		return saved_fd;
	auto_temporary temporary = {.fd = -1};
	int r = temporary_open(job, &temporary);
	if (r < 0)
		return r;
	helper.input_fd = saved_fd;
	r = elf_helper_run(job->options, &helper, temporary.fd);
	if (r < 0)
		return r;
	/* Retention or a reset may have removed the file meanwhile. It must not be brought back. */
	if (faccessat(job->dir_fd, job->name, F_OK, 0) < 0)
		return -errno;
	return temporary_publish(job, &temporary);
}

static struct elf_helper make_step(const char *step, int debug_fd, int alt_fd)
{
	struct elf_helper helper = elf_helper_make(step, -1, MAX_SYMBOL_FILE_BYTES);
	helper.debug_fd = debug_fd;
	helper.alt_fd = alt_fd;
	return helper;
}

/* Returns the cache key for an attempt to add these debug files to the current symbol file. */
static char *attempt_key(const struct job *job, int debug_fd, int alt_fd)
{
	auto_close int saved_fd = open_saved(job);
	g_autofree char *saved = elf_memo_file_key(saved_fd);
	g_autofree char *debug = elf_memo_file_key(debug_fd);
	g_autofree char *alt = elf_memo_file_key(alt_fd);
	return g_strjoin(" ", "attempt", saved, debug, alt, NULL);
}

static bool was_tried(const char *key)
{
	g_autoptr(GBytes) mark = elf_memo_get(key);
	return mark != NULL;
}

static bool lacks_alt(const struct debug_file *debug, const struct debug_file *alt)
{
	return debug->fd >= 0 && *debug->links.alt_build_id && alt->fd < 0;
}

/* Returns 1 if the symbol file changed, 0 if not, or an error that is worth another try. */
static int add_debug_data(const struct job *job, const struct debug_file *debug,
			  const struct debug_file *alt)
{
	g_autofree char *key = attempt_key(job, debug->fd, alt->fd);
	if (debug->fd < 0 || was_tried(key))
		return 0;

	/* DWARF that lacks its dwz file has functions with no names, so it is not used until that
	 * is found. */
	int r = -ENODATA;
	if (debug->links.has_dwarf && !lacks_alt(debug, alt))
		r = rewrite(job, make_step(ELF_JOB_ADD_DWARF, debug->fd, alt->fd));
	if (trouble_is(r) || r == -ESTALE)
		return r;
	if (r < 0 && r != -ENODATA)
		log_warning("Cannot read the source lines of %s: %s", job->source->path,
			    elf_helper_error(r));
	if (r < 0)
		r = rewrite(job, make_step(ELF_JOB_ADD_SYMTAB, debug->fd, -1)) == 0 ? 0 : r;
	if (trouble_peek())
		return trouble_peek();

	g_autofree char *key_now = attempt_key(job, debug->fd, alt->fd);
	bool may_pass = r < 0 && !elf_helper_blames_input(r);
	elf_memo_put(key_now, NULL, may_pass ? RETRY_HOST_AFTER_S : RETRY_FILE_AFTER_S);
	return r == 0;
}

/* Creates a file without a name beside the symbol file, for data that may be too large for memory.
 */
static int scratch_open(const struct job *job)
{
	auto_temporary temporary = {.fd = -1};
	int r = temporary_open(job, &temporary);
	return r < 0 ? r : g_steal_fd(&temporary.fd);
}

static int read_split_units(const struct job *job, struct split_search *search,
			    struct debug_file *debug, const struct debug_file *alt)
{
	auto_close int bundle_fd = scratch_open(job);
	struct split_found found;
	int r = bundle_fd < 0 ? bundle_fd : split_search_read(search, bundle_fd, &found);
	if (r < 0)
		return r;
	debug->is_from_process |= found.is_from_process;
	struct elf_helper step = make_step(ELF_JOB_ADD_DWARF, debug->fd, alt->fd);
	step.package_fd = found.package_fd;
	step.bundle_fd = bundle_fd;
	return rewrite(job, step);
}

static char *search_key(const struct job *job, int debug_fd, const char *files)
{
	g_autofree char *attempt = attempt_key(job, debug_fd, -1);
	return g_strjoin(" ", attempt, files, NULL);
}

/* Like add_debug_data(), for the units of split DWARF that the symbol file lacks. If they come from
 * under the process's root, `debug` is marked as having come from there. */
static int add_split_units(const struct job *job, struct debug_file *debug,
			   const struct debug_file *alt)
{
	auto_free(symbols) saved = debug->fd >= 0 ? load_saved(job) : NULL;
	if (!saved || !symbols_head(saved)->n_missing_units || lacks_alt(debug, alt))
		return 0;
	/* The process's own root is always searched, since that is done only once for a target. */
	g_autofree char *pause = search_key(job, debug->fd, "pause");
	if (job->source->fd < 0 && was_tried(pause))
		return 0;
	auto_free(split_search) search = split_search_new(job->options, job->source, debug);
	g_autofree char *key = search_key(job, debug->fd, split_search_key(search));
	bool is_new = !was_tried(key);
	int r = is_new ? read_split_units(job, search, debug, alt) : -ENODATA;
	if (elf_helper_is_cancelled(job->options))
		return -ECANCELED;
	if (trouble_peek() || r == -ESTALE)
		return trouble_peek() ?: r;
	if (r < 0 && r != -ENODATA)
		log_warning("Cannot read the split DWARF of %s: %s", job->source->path,
			    elf_helper_error(r));

	g_autofree char *key_now = search_key(job, debug->fd, split_search_key(search));
	bool may_pass = r < 0 && !elf_helper_blames_input(r);
	if (is_new)
		elf_memo_put(key_now, NULL, may_pass ? RETRY_HOST_AFTER_S : RETRY_FILE_AFTER_S);
	elf_memo_put(pause, NULL, split_search_n_units(search) / SPLIT_UNITS_PER_S);
	return r == 0;
}

static bool is_complete(const struct symbols_head *head)
{
	return (head->flags & SYMBOLS_FROM_DWARF) && !head->n_missing_units;
}

static bool is_old(const struct symbols_head *head)
{
	return !(head->flags & SYMBOLS_KNOWS_FOLDS);
}

/* An old file that no debug data has renewed may have been made from the object's own symbols. */
static int renew_from_object(const struct job *job)
{
	auto_free(symbols) saved = load_saved(job);
	if (!saved || !is_old(symbols_head(saved)) ||
	    (symbols_head(saved)->flags & SYMBOLS_FROM_DWARF))
		return 0;
	const struct debug_file object = {.fd = job->source->fd}, none = DEBUG_FILE_NONE;
	return add_debug_data(job, &object, &none);
}

/* Adds all that `saved` lacks, which may be NULL. Returns what add_debug_data() does. */
static int add_all(const struct job *job, const struct symbols *saved, struct debug_file *debug,
		   const struct debug_file *alt)
{
	bool has_dwarf = saved && (symbols_head(saved)->flags & SYMBOLS_FROM_DWARF) &&
			 !is_old(symbols_head(saved));
	int r = has_dwarf ? 0 : add_debug_data(job, debug, alt);
	return r < 0 ? r : add_split_units(job, debug, alt) ?: r;
}

static void find_alt(const struct job *job, const struct debug_file *debug, struct debug_file *alt)
{
	if (lacks_alt(debug, alt))
		debug_file_find_alt(job->options, job->source, debug, alt);
}

int elf_job_symbols(const struct elf_options *options, const struct elf_source *source,
		    int symbols_fd, const struct object_id *id)
{
	g_autofree char *name = layout_symbols_name(id);
	struct job job = {options, source, symbols_fd, name};
	trouble_take();
	/* A file from an earlier run is kept: its debug data may no longer be on this host. */
	auto_free(symbols) saved = load_saved(&job);
	bool has_names = saved && symbols_n_blocks(saved) > 0;
	if (has_names && is_complete(symbols_head(saved)) && !is_old(symbols_head(saved)))
		return source->is_layered ? ELF_JOB_PRIVATE : 0;

	auto_debug_file debug = DEBUG_FILE_NONE;
	auto_debug_file alt = DEBUG_FILE_NONE;
	struct symbols_links links = {0};
	debug_file_read_links(options, source->fd, &links);
	if (trouble_peek())
		return trouble_peek();
	if (links.has_dwarf)
		debug = (struct debug_file){.fd = fcntl(source->fd, F_DUPFD_CLOEXEC, 0),
					    .path = g_strdup(source->path),
					    .links = links};
	else
		debug_file_find(options, source, &links, &debug);
	if (links.has_dwarf && debug.fd < 0)
		return trouble_note(-EMFILE);
	find_alt(&job, &debug, &alt);

	if (!has_names) {
		int r = save_first(&job, debug.fd >= 0 && debug.links.has_dwarf, *links.debuglink);
		if (r < 0)
			return r;
	}
	int r = add_all(&job, has_names ? saved : NULL, &debug, &alt);
	if (r >= 0 && has_names)
		r = renew_from_object(&job);
	if (r < 0 || trouble_peek())
		return trouble_peek() ?: r;
	bool is_private = has_names || debug.is_from_process || alt.is_from_process;
	return source->is_layered && is_private ? ELF_JOB_PRIVATE : 0;
}

static void fetch_file(const struct job *job, const char *build_id, struct debug_file *ret)
{
	auto_close int fd = scratch_open(job);
	int r = fd < 0 ? fd : debug_file_fetch(job->options, build_id, fd, ret);
	if (r == -ENOENT || r == -ECANCELED)
		log_debug("No debuginfod server has the debug data of %s", job->source->path);
	else if (r < 0)
		log_warning("Cannot download the debug data of %s: %s", job->source->path,
			    g_strerror(-r));
}

/* Downloads the debug files that this host lacks, unless that was recently tried for this symbol
 * file. */
static void fetch_missing(const struct job *job, const char *build_id, struct debug_file *debug,
			  struct debug_file *alt)
{
	struct stat dir;
	if (!*build_id || fstat(job->dir_fd, &dir) < 0)
		return;
	g_autofree char *urls = g_strjoinv(" ", (char **)job->options->debuginfod_urls);
	g_autofree char *key = g_strdup_printf("fetch %jx %s %s %x", (uintmax_t)dir.st_ino,
					       job->name, build_id, g_str_hash(urls));
	if (was_tried(key))
		return;
	elf_memo_put(key, NULL, RETRY_SERVER_AFTER_S);

	if (debug->fd < 0 || !debug->links.has_dwarf) {
		fetch_file(job, build_id, debug);
		find_alt(job, debug, alt);
	}
	if (lacks_alt(debug, alt))
		fetch_file(job, debug->links.alt_build_id, alt);
}

static int improve_file(const struct elf_options *options, int dir_fd, const char *name,
			struct elf_source source, bool fetch)
{
	struct job job = {options, &source, dir_fd, name};
	trouble_take();
	auto_free(symbols) saved = load_saved(&job);
	if (!saved)
		return 0;
	const struct symbols_head *head = symbols_head(saved);
	if (is_complete(head))
		return 0;
	source.path = head->path;

	auto_debug_file debug = DEBUG_FILE_NONE;
	auto_debug_file alt = DEBUG_FILE_NONE;
	debug_file_find(options, &source, &head->links, &debug);
	find_alt(&job, &debug, &alt);
	if (fetch && options->debuginfod_urls && *options->debuginfod_urls)
		fetch_missing(&job, head->links.build_id, &debug, &alt);
	int r = add_all(&job, saved, &debug, &alt);
	/* Other errors are ignored, since the next report triggers another search. */
	return r == -ECANCELED ? r : MAX(r, 0);
}

struct improvement {
	const struct elf_options *options;
	bool fetch;
	int result; /* How many files have changed, or an error. */
};

static void improve_entry(int dir_fd, const char *name, void *improvement)
{
	struct improvement *i = improvement;
	struct object_id id;
	if (i->result < 0 || !layout_parse_symbols_name(name, &id))
		return;
	int r = elf_helper_is_cancelled(i->options)
			? -ECANCELED
			: improve_file(i->options, dir_fd, name,
				       (struct elf_source){.fd = -1, .root_fd = -1}, i->fetch);
	i->result = r < 0 ? r : i->result + r;
}

int elf_job_improve(const struct elf_options *options, int symbols_fd, bool fetch)
{
	struct improvement i = {options, fetch};
	int r = folder_list(symbols_fd, improve_entry, &i);
	return r < 0 ? r : i.result;
}

static bool shares_our_user_namespace(int proc_fd)
{
	struct stat ours, theirs;
	return stat("/proc/self/ns/user", &ours) == 0 &&
	       fstatat(proc_fd, "ns/user", &theirs, 0) == 0 && ours.st_ino == theirs.st_ino;
}

int elf_job_improve_from_image(const struct elf_options *options, int symbols_fd,
			       const struct object_id *id, pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d", pid);
	auto_close int proc_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	auto_close int root_fd = proc_fd < 0 ? -1 : openat(proc_fd, "root", O_PATH | O_CLOEXEC);
	/* In a user namespace, any user can lay an image of their own over any file of the host. */
	if (root_fd < 0 || !shares_our_user_namespace(proc_fd))
		return 0;
	/* The root of an overlay is the folder that was made for the container's own files, so the
	 * image is older. A folder beneath, which the container could chroot to, proves nothing. */
	struct statx root;
	if (statx(root_fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BTIME, &root) < 0 ||
	    !(root.stx_mask & STATX_BTIME) || !(root.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return 0;
	struct elf_source source = {.fd = -1, .root_fd = root_fd};
	source.unchanged_since_ns =
		timespec_ns((struct timespec){root.stx_btime.tv_sec, root.stx_btime.tv_nsec}) ?: 1;
	g_autofree char *name = layout_symbols_name(id);
	return improve_file(options, symbols_fd, name, source, false);
}

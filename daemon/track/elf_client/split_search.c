#include "track/elf_client/split_search.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/os/file.h"
#include "track/elf_client/elf_helper.h"
#include "track/elf_client/elf_memo.h"
#include "track/files/trouble.h"

#define MAX_LIST_BYTES (32u << 20)
#define MAX_UNITS 65536
#define MAX_EXTRACT_BYTES (256u << 20)
#define MAX_BUNDLE_BYTES (UINT64_C(4) << 30)
/* The disk budget does not count the bundle, so a file may add only a multiple of its own size.
 * Compression shrinks C++'s DWARF by about 13 times, and zeros by a thousand. */
#define MAX_GROWTH 32
/* The whole search gets the CPU time of one job of profd-elf, and units that have not been reached
 * by then count as missing. Elapsed time would make the result depend on how busy the host is. But
 * it stands in for the CPU time of the first step, which profd-files spends and is not measured. */
#define MAX_SPENT_NS (60 * NSEC_PER_SEC)
/* This catches a slow mount, on which the helpers wait and use no CPU time. */
#define TIME_LIMIT_NS (300 * NSEC_PER_SEC)

/* A file that exists. It is not kept open, since there may be thousands. */
struct candidate {
	int root_fd;
	char *path;
};

struct split_search {
	const struct elf_options *options;
	const struct elf_source *source;
	int host_fd, package_fd;
	uint64_t deadline_ns, spent_ns;
	size_t n_units;
	GHashTable *missing; /* The ids of the units that have not been found. */
	GArray *candidates;
	GHashTable *seen; /* The keys of the candidates' files. */
	GChecksum *key;
};

static bool must_stop(const struct split_search *s)
{
	return clock_ns(CLOCK_MONOTONIC) > s->deadline_ns || s->spent_ns >= MAX_SPENT_NS ||
	       trouble_peek() || elf_helper_is_cancelled(s->options);
}

/* Takes ownership of `path`. */
static void look_at(struct split_search *s, char *path)
{
	g_autofree char *owned = path;
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	const int roots[] = {s->source->root_fd, s->host_fd};
	for (size_t i = 0; i < G_N_ELEMENTS(roots) && g_path_is_absolute(owned); i++) {
		struct foreign_info info = {0};
		auto_close int fd = roots[i] < 0 ? -1
						 : debug_file_open(s->options, s->source, roots[i],
								   owned, &info);
		if (fd < 0)
			continue;
		char *key = elf_memo_key_of(&info);
		g_checksum_update(s->key, (const guchar *)key, -1);
		if (g_hash_table_add(s->seen, key))
			g_array_append_vals(s->candidates,
					    &(struct candidate){roots[i], g_strdup(owned)}, 1);
	}
	s->spent_ns += clock_ns(CLOCK_MONOTONIC) - start_ns;
}

static void look_for_packages(struct split_search *s, const struct debug_file *debug)
{
	const char *path = s->source->path, *build_id = debug->links.build_id;
	g_autofree char *name = g_path_get_basename(path);
	look_at(s, g_strconcat(path, ".dwp", NULL));
	if (debug->path && !g_str_equal(debug->path, path))
		look_at(s, g_strconcat(debug->path, ".dwp", NULL));
	for (const char *const *dir = s->options->debug_dirs; dir && *dir; dir++) {
		if (*build_id)
			look_at(s, g_strdup_printf("%s/.build-id/%.2s/%s.dwp", *dir, build_id,
						   build_id + 2));
		look_at(s, g_strconcat(*dir, path, ".dwp", NULL));
		look_at(s, g_strconcat(*dir, "/", name, ".dwp", NULL));
	}
}

static void look_for_unit(struct split_search *s, const char *name, const char *compiled_in)
{
	g_autofree char *folder = g_path_get_dirname(s->source->path);
	g_autofree char *last_part = g_path_get_basename(name);
	if (g_path_is_absolute(name)) {
		look_at(s, g_strdup(name));
	} else {
		look_at(s, g_build_filename(g_path_is_absolute(compiled_in) ? "/" : folder,
					    compiled_in, name, NULL));
		if (!g_str_equal(name, last_part))
			look_at(s, g_build_filename(folder, name, NULL));
	}
	look_at(s, g_build_filename(folder, last_part, NULL));
}

static void clear_candidate(gpointer candidate)
{
	g_free(((struct candidate *)candidate)->path);
}

struct split_search *split_search_new(const struct elf_options *options,
				      const struct elf_source *source,
				      const struct debug_file *debug)
{
	struct split_search *s = g_new(struct split_search, 1);
	*s = (struct split_search){
		.options = options,
		.source = source,
		.host_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC),
		.package_fd = -1,
	};
	if (s->host_fd < 0)
		trouble_note(-errno);
	s->deadline_ns = clock_ns(CLOCK_MONOTONIC) + TIME_LIMIT_NS;
	s->missing = g_hash_table_new(NULL, NULL);
	s->candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	g_array_set_clear_func(s->candidates, clear_candidate);
	s->seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	s->key = g_checksum_new(G_CHECKSUM_SHA256);

	struct elf_helper helper = elf_helper_make(ELF_JOB_SKELETONS, debug->fd, MAX_LIST_BYTES);
	helper.cpu_ns = &s->spent_ns;
	g_autoptr(GBytes) list = NULL;
	if (elf_helper_read(options, &helper, &list) < 0)
		return s;
	look_for_packages(s, debug);
	for (struct cursor c = cursor_of_bytes(list);
	     cursor_left(&c) && s->n_units < MAX_UNITS && !must_stop(s); s->n_units++) {
		g_hash_table_add(s->missing, GSIZE_TO_POINTER(cursor_u64(&c)));
		const char *name = cursor_string(&c), *compiled_in = cursor_string(&c);
		if (*name && strlen(name) + strlen(compiled_in) < PATH_MAX)
			look_for_unit(s, name, compiled_in);
	}
	return s;
}

void split_search_free(struct split_search *s)
{
	if (!s)
		return;
	close_fd(&s->host_fd);
	close_fd(&s->package_fd);
	g_hash_table_unref(s->missing);
	g_array_unref(s->candidates);
	g_hash_table_unref(s->seen);
	g_checksum_free(s->key);
	g_free(s);
}

size_t split_search_n_units(const struct split_search *s)
{
	return s->n_units;
}

const char *split_search_key(struct split_search *s)
{
	return g_checksum_get_string(s->key);
}

/* Holes do not count as a part of the file's size. Some file systems report no blocks at all. */
static size_t max_extract_bytes(const struct foreign_info *info)
{
	uint64_t size = MIN((uint64_t)info->st.st_size, MAX_EXTRACT_BYTES);
	if (info->st.st_blocks > 1)
		size = MIN(size, (uint64_t)info->st.st_blocks * 512);
	return MIN(size * MAX_GROWTH, MAX_EXTRACT_BYTES);
}

/* Returns the number of bytes that were added to the bundle, or -ENODATA if the file is of no use.
 */
static ssize_t read_candidate(struct split_search *s, const struct candidate *file, int bundle_fd)
{
	struct foreign_info info;
	auto_close int fd =
		debug_file_open(s->options, s->source, file->root_fd, file->path, &info);
	if (fd < 0)
		return -ENODATA;
	struct elf_helper helper =
		elf_helper_make(ELF_JOB_SPLIT_UNITS, fd, max_extract_bytes(&info));
	helper.cpu_ns = &s->spent_ns;
	g_autoptr(GBytes) extract = NULL;
	if (elf_helper_read(s->options, &helper, &extract) < 0)
		return -ENODATA;

	struct cursor c = cursor_of_bytes(extract);
	uint64_t size = cursor_varint(&c);
	bool is_package = size == cursor_left(&c), is_wanted = false;
	if (size > cursor_left(&c) || (is_package && s->package_fd >= 0))
		return -ENODATA;
	for (; size >= 8; size -= 8)
		is_wanted |= g_hash_table_remove(s->missing, GSIZE_TO_POINTER(cursor_u64(&c)));
	if (!is_wanted)
		return -ENODATA;
	if (is_package) {
		s->package_fd = g_steal_fd(&fd);
		return 0;
	}
	int r = file_write_all(bundle_fd, g_bytes_get_data(extract, NULL),
			       g_bytes_get_size(extract));
	return r < 0 ? r : (ssize_t)g_bytes_get_size(extract);
}

int split_search_read(struct split_search *s, int bundle_fd, struct split_found *ret)
{
	bool has_found = false, is_from_process = false;
	uint64_t bundle_bytes = 0;
	for (guint i = 0; i < s->candidates->len && g_hash_table_size(s->missing) > 0 &&
			  bundle_bytes + MAX_EXTRACT_BYTES <= MAX_BUNDLE_BYTES && !must_stop(s);
	     i++) {
		const struct candidate *file = &g_array_index(s->candidates, struct candidate, i);
		ssize_t size = read_candidate(s, file, bundle_fd);
		if (size == -ENODATA)
			continue;
		if (size < 0)
			return (int)size;
		bundle_bytes += size;
		has_found = true;
		is_from_process |= file->root_fd == s->source->root_fd;
	}
	if (!has_found)
		return -ENODATA;
	*ret = (struct split_found){s->package_fd, is_from_process};
	return 0;
}

#include "track/elf_client/package.h"

#include "base/cleanup.h"
#include "base/text/text.h"
#include "store/symbols/symbols.h"
#include "track/files/foreign.h"
#include "track/files/trouble.h"

#define LISTS_DIR "/var/lib/dpkg/info"
#define LIST_SUFFIX ".list"
/* The work is bounded, because the root may be a container's, whose owner can put anything
 * there. */
#define MAX_DIR_ENTRIES 100000
#define MAX_TOTAL_BYTES (256 << 20)
#define MAX_APK_LIST_BYTES (16 << 20)
#define MAX_OS_RELEASE_BYTES (16 << 10)
#define CHUNK_BYTES (64 << 10)

static bool may_be_packaged(const char *path)
{
	static const char *const places[] = {"/usr/", "/lib", "/bin/", "/sbin/", "/opt/"};
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		if (g_str_has_prefix(path, places[i]))
			return !g_str_has_prefix(path, "/usr/local/") && strlen(path) < PATH_MAX;
	return false;
}

/* Returns the names of dpkg's file lists. Those whose name begins like the file's come first, since
 * one of them is often the right package. */
static GPtrArray *find_lists(int root_fd, const char *path)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	auto_close int fd =
		foreign_open(root_fd, LISTS_DIR, FOREIGN_IN_ROOT | FOREIGN_FOLDER, NULL);
	g_auto(GStrv) all = NULL;
	if (foreign_list(fd, MAX_DIR_ENTRIES, &all) < 0)
		return names;

	const char *file = text_base_name(path);
	size_t stem = strcspn(file, ".-");
	for (char **name = all; *name; name++)
		if (g_str_has_suffix(*name, LIST_SUFFIX))
			g_ptr_array_insert(names, strncmp(*name, file, stem) == 0 ? 0 : -1,
					   g_strdup(*name));
	return names;
}

struct needle {
	/* With a merged /usr, the kernel says /usr/lib/x where a package says /lib/x. So the text
	 * is "/lib/x\n", and it matches at the start of a line, or after a "/usr" at the start of a
	 * line. */
	char *text;
	size_t size;
	ssize_t budget_bytes;
};

static bool ends_with(const char *start, const char *end, const char *suffix)
{
	size_t size = strlen(suffix);
	return (size_t)(end - start) >= size && memcmp(end - size, suffix, size) == 0;
}

static bool list_has(int fd, struct needle *needle)
{
	g_autofree char *chunk = g_malloc(CHUNK_BYTES);
	/* Chunks overlap, so that a matching line is whole in one of them. A list's first line is
	 * "/.", so a match always follows a newline. */
	size_t overlap = needle->size + strlen("\n/usr");
	for (off_t offset = 0; needle->budget_bytes > 0; offset += (off_t)(CHUNK_BYTES - overlap)) {
		ssize_t n = foreign_read(fd, chunk, CHUNK_BYTES, offset);
		if (n <= 0)
			break;
		needle->budget_bytes -= n;
		const char *at = chunk, *end = chunk + n;
		for (; (at = memmem(at, (size_t)(end - at), needle->text, needle->size)); at++)
			if (ends_with(chunk, at, "\n") || ends_with(chunk, at, "\n/usr"))
				return true;
		if (n < CHUNK_BYTES)
			break;
	}
	return false;
}

static char *ask_dpkg(int root_fd, const char *path)
{
	g_autofree char *text =
		g_strconcat(g_str_has_prefix(path, "/usr/") ? path + 4 : path, "\n", NULL);
	struct needle needle = {
		.text = text, .size = strlen(text), .budget_bytes = MAX_TOTAL_BYTES};

	g_autoptr(GPtrArray) names = find_lists(root_fd, path);
	for (size_t i = 0; i < names->len && !trouble_peek(); i++) {
		const char *name = names->pdata[i];
		g_autofree char *list = g_build_filename(LISTS_DIR, name, NULL);
		auto_close int fd = foreign_open(root_fd, list, FOREIGN_IN_ROOT, NULL);
		/* "PACKAGE.list" or "PACKAGE:ARCHITECTURE.list" */
		if (fd >= 0 && list_has(fd, &needle))
			return g_strndup(
				name, MIN(strcspn(name, ":"), strlen(name) - strlen(LIST_SUFFIX)));
	}
	return NULL;
}

/* Returns the file's text, or NULL if the file is missing or too long. */
static char *read_in_root(int root_fd, const char *path, size_t max_size)
{
	auto_close int fd = foreign_open(root_fd, path, FOREIGN_IN_ROOT, NULL);
	char *text;
	return fd >= 0 && foreign_read_all(fd, max_size, &text) == 0 ? text : NULL;
}

/* apk keeps one list for all packages. A line that starts with "o:" names the source package, after
 * which the debug package is named. "F:" names a folder, and "R:" a file in that folder. */
static char *ask_apk(int root_fd, const char *path)
{
	g_autofree char *list = read_in_root(root_fd, "/lib/apk/db/installed", MAX_APK_LIST_BYTES);
	g_autofree char *folder = g_path_get_dirname(path + 1);
	const char *file = text_base_name(path), *origin = NULL;
	bool in_folder = false;
	for (char *rest = list, *line; (line = strsep(&rest, "\n"));) {
		if (!*line)
			origin = NULL;
		else if (g_str_has_prefix(line, "o:"))
			origin = line + 2;
		else if (g_str_has_prefix(line, "F:"))
			in_folder = g_str_equal(line + 2, folder);
		else if (origin && in_folder && g_str_has_prefix(line, "R:") &&
			 g_str_equal(line + 2, file))
			return g_strdup_printf("%.*s-dbg", NAME_MAX, origin);
	}
	return NULL;
}

static bool uses_rpm(int root_fd)
{
	g_autofree char *release = read_in_root(root_fd, "/etc/os-release", MAX_OS_RELEASE_BYTES);
	for (char *rest = release, *line; (line = strsep(&rest, "\n"));)
		if ((g_str_has_prefix(line, "ID=") || g_str_has_prefix(line, "ID_LIKE=")) &&
		    (strstr(line, "fedora") || strstr(line, "rhel") || strstr(line, "suse")))
			return true;
	return false;
}

char *package_of_file(int root_fd, const char *path, bool has_debuglink)
{
	if (root_fd < 0 || !may_be_packaged(path))
		return NULL;
	char *package = ask_dpkg(root_fd, path) ?: ask_apk(root_fd, path);
	/* Reading RPM's database would take SQLite, on a file that may be hostile. But rpmbuild
	 * leaves a link in each file whose debug data it moves to a -debuginfo package. */
	if (!package && has_debuglink && uses_rpm(root_fd))
		return g_strdup(SYMBOLS_SOME_RPM);
	return package;
}

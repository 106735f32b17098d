/* profd-debuginfod downloads one debug file. It runs without privileges and does not parse the
 * file. track/elf_client/elf_protocol.h describes its arguments. */
#include <elfutils/debuginfod.h>
#include <stdio.h>
#include <sys/sendfile.h>

#include "base/cleanup.h"
#include "base/os/file.h"
#include "base/os/sandbox.h"
#include "track/elf_client/elf_protocol.h"

/* The download times out before the daemon gives up on this process, which leaves time to clean
 * up. */
#define MAX_DOWNLOAD_S "600"
#define MAX_SILENCE_S "30"

static int copy_to_output(int fd)
{
	/* Copy from offset 0, since libdebuginfod leaves the file position at the end of a file
	 * that it has just downloaded. */
	for (off_t offset = 0;;) {
		ssize_t n = sendfile(ELF_FD_OUTPUT, fd, &offset, 1 << 30);
		if (n <= 0)
			return n < 0 ? -errno : 0;
	}
}

static int download(const char *build_id)
{
	debuginfod_client *client = debuginfod_begin();
	if (!client)
		return -ENOMEM;
	auto_close int fd =
		debuginfod_find_debuginfo(client, (const unsigned char *)build_id, 0, NULL);
	debuginfod_end(client);
	return fd < 0 ? fd : copy_to_output(fd);
}

/* A download goes straight to disk, so the small share of memory that a first try gets is always
 * enough (see track/elf_client/elf_memory.h). */
static int limit_memory(void)
{
	const char *bytes = g_getenv(ELF_FIRST_MEMORY);
#ifdef PROFD_SANITIZE
	bytes = NULL; /* The sanitizer's shadow memory counts as data. */
#endif
	return bytes ? sandbox_limit(RLIMIT_DATA, g_ascii_strtoull(bytes, NULL, 10)) : 0;
}

static int run(const char *build_id, const char *max_bytes)
{
	g_autofree char *urls = NULL;
	int r = sandbox_drop_privileges() ?: limit_memory();
	if (r < 0 || (r = file_read_fd(ELF_FD_INPUT, G_MAXSIZE, &urls, NULL)) < 0)
		return r;
	/* libdebuginfod requires a cache folder. The symbol file already serves as our cache, so
	 * this folder is removed afterwards. /var/tmp is preferred to /tmp, which is often kept in
	 * memory. */
	const char *folder = g_getenv("TMPDIR")
				     ?: access("/var/tmp", W_OK) == 0 ? "/var/tmp"
								      : "/tmp";
	g_autofree char *cache = g_build_filename(folder, "profd-debuginfod-XXXXXX", NULL);
	if (!g_mkdtemp(cache))
		return -EROFS;
	g_setenv(DEBUGINFOD_URLS_ENV_VAR, urls, TRUE);
	g_setenv(DEBUGINFOD_CACHE_PATH_ENV_VAR, cache, TRUE);
	g_setenv(DEBUGINFOD_MAXSIZE_ENV_VAR, max_bytes, TRUE);
	g_setenv(DEBUGINFOD_MAXTIME_ENV_VAR, MAX_DOWNLOAD_S, TRUE);
	g_setenv(DEBUGINFOD_TIMEOUT_ENV_VAR, MAX_SILENCE_S, FALSE);
	r = download(build_id);
	file_remove_tree(cache);
	return r;
}

int main(int argc, char **argv)
{
	/* _exit() skips a sanitizer's leak check, which would fail because libdebuginfod 0.188
	 * leaks streams. */
	if (argc == 3)
		_exit(-run(argv[1], argv[2]));
	fputs("profd-debuginfod is started by profd, and is of no use by itself.\n", stderr);
	return EINVAL;
}

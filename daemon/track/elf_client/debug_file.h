/* Finds the separate debug files of an object. Every path comes from a file that may be hostile, so
 * it is resolved beneath a root, and a file is used only if its build-id or CRC is the right one.
 */
#pragma once

#include "store/symbols/symbols_links.h"
#include "track/elf_client/elf_job.h"

struct debug_file {
	int fd;     /* -1 if no file has been found. */
	char *path; /* NULL if it was downloaded. */
	struct symbols_links links;
	/* The file was found under the process's root, and not under the host's. */
	bool is_from_process;
};

#define DEBUG_FILE_NONE ((struct debug_file){.fd = -1})

void debug_file_clear(struct debug_file *file);
#define auto_debug_file __attribute__((cleanup(debug_file_clear))) struct debug_file

/* Opens a path that the object has led to, beneath root_fd, which is the source's root or the
 * host's. Returns -EACCES if the object's owner might not be allowed to read the file. */
int debug_file_open(const struct elf_options *options, const struct elf_source *source, int root_fd,
		    const char *path, struct foreign_info *ret_info);

/* Runs profd-elf to read a file's build-id and debug links. */
int debug_file_read_links(const struct elf_options *options, int fd, struct symbols_links *ret);

/* Looks for the debug file of the object that has these links, first under the source's root and
 * then under the host's. A file with DWARF is preferred. The source's fd may be -1. *ret must start
 * as DEBUG_FILE_NONE, and stays so if nothing is found. */
void debug_file_find(const struct elf_options *options, const struct elf_source *source,
		     const struct symbols_links *links, struct debug_file *ret);
/* Looks for the supplementary dwz file that `debug` refers to. */
void debug_file_find_alt(const struct elf_options *options, const struct elf_source *source,
			 const struct debug_file *debug, struct debug_file *ret);

/* Downloads a debug file from the debuginfod servers into fd, which must be an empty file. The
 * caller still owns fd. */
int debug_file_fetch(const struct elf_options *options, const char *build_id, int fd,
		     struct debug_file *ret);

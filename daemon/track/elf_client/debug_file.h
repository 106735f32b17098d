/* Finds the separate debug files of an object. Every path comes from a file that may be hostile, so
 * it is resolved beneath a root, and a file is used only if its build-id or CRC is the right one.
 */
#pragma once

#include "store/symbols/symbols_links.h"
#include "track/elf_client/elf_job.h"

struct debug_file {
	int fd;     /* Or -1. */
	char *path; /* NULL if it was downloaded. */
	struct symbols_links links;
	bool is_from_process; /* It was found under the source's root. */
};

#define DEBUG_FILE_NONE ((struct debug_file){.fd = -1})

void debug_file_clear(struct debug_file *file);
#define auto_debug_file __attribute__((cleanup(debug_file_clear))) struct debug_file

/* Has profd-elf read a file's links. */
int debug_file_read_links(const struct elf_options *options, int fd, struct symbols_links *ret);

/* The debug file of the object that has these links: under the source's root, else under the
 * host's; one with DWARF if there is one. The source's fd may be -1. *ret starts out empty. */
void debug_file_find(const struct elf_options *options, const struct elf_source *source,
		     const struct symbols_links *links, struct debug_file *ret);
/* The dwz file that `debug` needs. */
void debug_file_find_alt(const struct elf_options *options, const struct elf_source *source,
			 const struct debug_file *debug, struct debug_file *ret);

/* Downloads a file from the debuginfod servers into fd, which is empty and stays the caller's. */
int debug_file_fetch(const struct elf_options *options, const char *build_id, int fd,
		     struct debug_file *ret);

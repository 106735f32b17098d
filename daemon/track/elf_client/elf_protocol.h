/* How the daemon and its helpers profd-elf and profd-debuginfod talk. They are installed together,
 * so this may change freely.
 *
 *     profd-elf JOB MAX_OUTPUT_BYTES [ARGUMENT]...
 *     profd-debuginfod BUILD_ID MAX_OUTPUT_BYTES <URLS
 *
 * The URLs may hold passwords, which any user could read in a command line. The result
 * goes to stdout, which is a file. The exit status is 0 or an errno. An input may be an O_PATH
 * descriptor, which profd-elf opens itself (track/files/foreign.h). */
#pragma once

#define ELF_PROGRAM "profd-elf"
#define ELF_FETCH_PROGRAM "profd-debuginfod"

/* One of these environment variables gives the helper's memory limit in bytes. With
 * ELF_FIRST_MEMORY, profd-elf exits with ELF_WANTS_MORE_MEMORY as soon as it reaches the limit, and
 * the daemon runs it again with more. */
#define ELF_FIRST_MEMORY "PROFD_FIRST_MEMORY"
#define ELF_MEMORY "PROFD_MEMORY"
#define ELF_WANTS_MORE_MEMORY ENOBUFS

/* Outputs the file's struct symbols_links, encoded. */
#define ELF_JOB_LINKS "links"
/* Outputs the file's CRC-32, in 4 bytes. */
#define ELF_JOB_CRC "crc"
/* Outputs nothing unless the object holds a runtime. Then it outputs that runtime's number in 8
 * bytes, followed by the facts that the runtime's examiner found. */
#define ELF_JOB_RUNTIME "runtime"
/* Outputs a struct call_site for each function in the argument, which is "ADDRESS+SIZE,..." in
 * hex. */
#define ELF_JOB_CALL_SITES "call-sites"
/* Outputs a struct static_probe for each site of a static probe. The arguments are the probe's
 * provider and name. */
#define ELF_JOB_STATIC_PROBES "static-probes"
/* Outputs the object's unwind table. ELF_FD_DEBUG is optional. */
#define ELF_JOB_UNWIND "unwind"
/* Outputs a symbol file made from the object alone. The arguments are its path and its package. */
#define ELF_JOB_SYMBOLS "symbols"
/* Outputs a record for each skeleton of split DWARF: its id in 8 bytes, and as strings the name of
 * its .dwo file and the folder that it was compiled in. */
#define ELF_JOB_SKELETONS "skeletons"
/* Takes a .dwo file or a .dwp package. Outputs a varint size and that many bytes of 8-byte ids. For
 * a .dwo file its sections follow in the same form. Such outputs, joined, make a bundle. */
#define ELF_JOB_SPLIT_UNITS "split-units"
/* These two take a symbol file as input, and output an improved one. The first adds all it can from
 * ELF_FD_DEBUG and the optional ELF_FD_ALT, ELF_FD_PACKAGE and ELF_FD_BUNDLE. The second adds only
 * ELF_FD_DEBUG's symbol table. */
#define ELF_JOB_ADD_DWARF "add-dwarf"
#define ELF_JOB_ADD_SYMTAB "add-symtab"
/* Takes a source map, and in ELF_FD_BUNDLE the lines of its script, and outputs a source table
 * (store/symbols/source_table.h). The arguments are those of source_map_convert(). */
#define ELF_JOB_SOURCE_MAP "source-map"

/* The helper's descriptors. Those that a job does not use are /dev/null. */
enum elf_fd {
	ELF_FD_INPUT,
	ELF_FD_OUTPUT,
	ELF_FD_ERRORS,
	ELF_FD_DEBUG,
	ELF_FD_ALT,
	ELF_FD_PACKAGE,
	ELF_FD_BUNDLE,
	ELF_N_FDS
};

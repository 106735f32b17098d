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

/* One of these variables gives the bytes of memory that the helper may take. Under the first,
 * profd-elf exits with ELF_WANTS_MORE_MEMORY as soon as they run out, and is started again. */
#define ELF_FIRST_MEMORY "PROFD_FIRST_MEMORY"
#define ELF_MEMORY "PROFD_MEMORY"
#define ELF_WANTS_MORE_MEMORY ENOBUFS

/* The file's struct symbols_links. */
#define ELF_JOB_LINKS "links"
/* The file's CRC-32, in 4 bytes. */
#define ELF_JOB_CRC "crc"
/* Nothing, unless the object holds a runtime. Then that runtime's number in 8 bytes, and the facts
 * of its examiner. */
#define ELF_JOB_RUNTIME "runtime"
/* A struct call_site for each function in the argument, which is "ADDRESS+SIZE,..." in hex. */
#define ELF_JOB_CALL_SITES "call-sites"
/* A struct static_probe for each place of the probe whose provider and name are the arguments. */
#define ELF_JOB_STATIC_PROBES "static-probes"
/* The object's unwind table. ELF_FD_DEBUG is optional. */
#define ELF_JOB_UNWIND "unwind"
/* A symbol file from the object alone. The arguments are its path and its package. */
#define ELF_JOB_SYMBOLS "symbols"
/* The input is a symbol file, and the result is that with all that ELF_FD_DEBUG and the optional
 * ELF_FD_ALT can add; or with only the symbol table of ELF_FD_DEBUG. */
#define ELF_JOB_ADD_DWARF "add-dwarf"
#define ELF_JOB_ADD_SYMTAB "add-symtab"

/* A descriptor that a job does without is /dev/null. */
enum elf_fd {
	ELF_FD_INPUT,
	ELF_FD_OUTPUT,
	ELF_FD_ERRORS,
	ELF_FD_DEBUG,
	ELF_FD_ALT,
	ELF_N_FDS
};

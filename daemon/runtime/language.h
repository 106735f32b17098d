/* What reports and the client know of a language. This is data only, so that the programs which
 * read history need none of a runtime's code. A slot names the language of a frame by a string. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MAX_LANGUAGES 16
#define N_LANGUAGE_SHADES 5

/* Each list ends with NULL, and may be NULL itself. */
struct language {
	const char *name;  /* As slots store it. Lower-case letters. */
	const char *title; /* For people. */
	/* These follow from the two above: see LANGUAGE_NAMES. */
	const char *only_flag, *only_help, *unread_counter, *unread_label;

	/* For flame graphs, light enough for black text; and one of the Firefox Profiler's colours.
	 */
	const char *shades[N_LANGUAGE_SHADES];
	const char *firefox_colour;

	/* Globs for the names of the interpreter's own files, whose frames are hidden; and for
	 * those of other files that match these. */
	const char *const *own_files, *const *not_own_files;
	/* The ends of the paths of the files that implement threads and locks, and the functions in
	 * them in which a thread waits for work, and not for a lock. */
	const char *const *thread_files, *const *idle_functions;
	/* Whether names have their class before a dot, in the versions that have any name with a
	 * dot. */
	bool may_qualify_names;
	/* A regular expression for Debian's packages of the runtime that have a debug package made
	 * by hand, whose name is the first group and "-dbg"; or NULL. */
	const char *debug_packages;
};

#define LANGUAGE_NAMES(name_, title_)                                                  \
	.name = (name_), .title = (title_), .only_flag = name_ "-only",                \
	.only_help = "Show only " title_ " frames", .unread_counter = name_ "_unread", \
	.unread_label = "[unread " title_ " frame]"

#define LANGUAGE_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Ends with NULL. */
extern const struct language *const languages[MAX_LANGUAGES + 1];

/* Each returns NULL for a language that this build does not know. */
const struct language *language_find(const char *name);
/* For a value of the socket's parameter `frames`, which is NAME_only. */
const struct language *language_find_only(const char *frames);

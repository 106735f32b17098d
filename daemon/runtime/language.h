/* What reports and the client know about a language. This is only data, so that the programs that
 * read history need none of a runtime's code. A slot names the language of a frame by a string. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MAX_LANGUAGES 16
#define N_LANGUAGE_SHADES 5

/* Each list ends with NULL, and may be NULL itself. */
struct language {
	const char *name;  /* The name that slots store, in lower-case letters. */
	const char *title; /* The name that is shown to users. */
	/* LANGUAGE_NAMES derives these from the name and the title. */
	const char *only_flag, *only_help, *unread_counter, *unread_label;

	/* The language's colours: shades for flame graphs, light enough for black text, and the
	 * name of one of the Firefox Profiler's colours. */
	const char *shades[N_LANGUAGE_SHADES];
	const char *firefox_colour;

	/* Globs for the names of the interpreter's own files, whose native frames are hidden, and
	 * globs for the exceptions to those. */
	const char *const *own_files, *const *not_own_files;
	/* The path suffixes of the source files that implement threads and locks, and the functions
	 * in those files in which a thread waits for work and not for a lock. */
	const char *const *thread_files, *const *idle_functions;
	/* Whether some versions of the runtime write a method as "Class.method" and others by its
	 * plain name. */
	bool may_qualify_names;
	/* The name that the runtime gives to the code at the top level of a file, or NULL. */
	const char *top_level_name;
	/* A regular expression for the runtime's Debian packages whose debug package is not the
	 * automatic one, but is named by the first group plus "-dbg". May be NULL. */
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
/* Finds the language for a value of the RPC parameter `frames` that has the form NAME_only. */
const struct language *language_find_only(const char *frames);

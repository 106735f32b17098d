/* What reports and the client know about a language. This is only data, so that the programs that
 * read history need none of a runtime's code. A slot names the language of a frame by a string. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MAX_LANGUAGES 16
#define N_LANGUAGE_SHADES 5

/* The file of a runtime's generated helpers. They are its own frames, like its native code. */
#define LANGUAGE_STUB_FILE "[stub]"

/* Something that a runtime does for itself. One frame, the label, stands for its native frames. */
struct runtime_activity {
	/* NULL for work that keeps its frames, though its thread or its callers have a label. */
	const char *label;
	const char *phrase; /* Goes on from "Threads waited 2 s". */
	bool is_by_choice;  /* A thread that waits in it is not held up. */
	bool is_idle; /* Such a thread has nothing to do, however busy it is at other times. */
	bool strikes_anywhere; /* Which of the program's calls suffers it is a matter of chance. */
	/* Globs for the runtime's functions that do it. If there are `callers`, one of those has to
	 * be on the stack too. */
	const char *const *symbols, *const *callers;
	/* Globs for the names of threads that do nothing else. If there are any, `symbols` are the
	 * main loops of such threads, and one that is asleep is waiting for work. */
	const char *const *threads;
};

#define ACTIVITY_GARBAGE_COLLECTION \
	"[garbage collection]", "for garbage collection", .strikes_anywhere = true
#define ACTIVITY_COMPILATION "[JIT compilation]", "for the JIT compiler", .strikes_anywhere = true

/* Each list of strings ends with NULL, and may be NULL itself. */
struct language {
	const char *name;  /* The name that slots store, in lower-case letters. */
	const char *title; /* The name that is shown to users. */
	/* LANGUAGE_NAMES derives these from the name and the title. */
	const char *only_flag, *only_help, *unread_counter, *unread_label;

	/* The language's colours: shades for flame graphs, light enough for black text, and the
	 * name of one of the Firefox Profiler's colours. */
	const char *shades[N_LANGUAGE_SHADES];
	const char *firefox_colour;

	/* Whether its frames are a part of the native stack, and so are lost where that is cut. */
	bool is_on_native_stack;
	/* Globs for the names of the interpreter's own files, whose native frames are hidden, and
	 * globs for the exceptions to those. */
	const char *const *own_files, *const *not_own_files;
	/* For a runtime on the native stack whose file holds libraries too: globs for the symbols
	 * that are its own, and for those that both use. The latter, and code without a name, are
	 * shown only if a library in the same file has called them. */
	const char *const *own_symbols, *const *shared_symbols;
	const char *event_loop; /* The native function that runs its event loop, or NULL. */
	/* Globs for its callers, since other programs use the same library. */
	const char *const *loop_callers;
	/* The first that fits a function or a thread counts. */
	const struct runtime_activity *activities;
	size_t n_activities;

	/* Globs for the source files that implement threads and locks, and for the last part of the
	 * functions in those files in which a thread waits for work and not for a lock. That is
	 * overruled if one of `lock_functions`, which are whole names, has called it. */
	const char *const *thread_files, *const *idle_functions, *const *lock_functions;
	/* Globs for the files of the standard library. A wait is put down to their caller. */
	const char *const *standard_files;

	/* Whether a frame's detail is its signature. Otherwise it is the column at which the
	 * function begins. */
	bool has_signatures;
	const char *anonymous_name; /* What a function without a name is called, or NULL. */
	/* A regular expression for the parts of names that a compiler has numbered, and which may
	 * change with each build or run. May be NULL. */
	const char *serial_numbers;
	/* A folder that packages are installed in, wherever it is itself. May be NULL. */
	const char *package_folder;
	/* Globs for the files whose paths are made from the names of packages, and for the folders
	 * of a project at which such paths begin. */
	const char *const *packaged_files, *const *source_roots;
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

#define LANGUAGE_ACTIVITIES(array) \
	.activities = (array), .n_activities = sizeof(array) / sizeof(*(array))

#define LANGUAGE_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Ends with NULL. */
extern const struct language *const languages[MAX_LANGUAGES + 1];

/* Whether one of a list of globs matches the text. A "*" matches slashes too. */
bool language_matches(const char *const *globs, const char *text);

/* Each returns NULL for a language that this build does not know. */
const struct language *language_find(const char *name);
/* Finds the language for a value of the RPC parameter `frames` that has the form NAME_only. */
const struct language *language_find_only(const char *frames);

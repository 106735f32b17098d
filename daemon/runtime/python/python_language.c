/* What reports know of Python. */
#include "runtime/language.h"

const struct language python_language = {
	LANGUAGE_NAMES("python", "Python"),
	.shades = {"#82d1ed", "#8bcff4", "#80c2f5", "#96c5f8", "#91baf8"},
	.firefox_colour = "blue",
	/* "python*" also covers the small program that only starts libpython. */
	.own_files = LANGUAGE_LIST("libpython3*", "python*"),
	.not_own_files = LANGUAGE_LIST("python*.so*"),
	/* Every Python lock is a semaphore, so only the Python frame tells what a thread is waiting
	 * for. */
	.thread_files = LANGUAGE_LIST("*/threading.py", "*/futures/thread.py"),
	.idle_functions =
		LANGUAGE_LIST("wait", "join", "_wait_for_tstate_lock", "_shutdown", "_worker"),
	.may_qualify_names = true, /* From 3.11. */
	.top_level_name = "<module>",
	.debug_packages = "(?:lib)?(python\\d\\.\\d+)(?:-minimal|-stdlib)?",
};

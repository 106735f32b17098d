/* What reports know of Ruby. */
#include "runtime/language.h"

const struct language ruby_language = {
	LANGUAGE_NAMES("ruby", "Ruby"),
	.shades = {"#f5a9c4", "#f7b3cb", "#f2a0bd", "#f8bcd1", "#f4aecf"},
	.firefox_colour = "red",
	.own_files = LANGUAGE_LIST("ruby", "ruby[0-9]*", "libruby*"),
	/* A function in C has no file. */
	.thread_files = LANGUAGE_LIST("", "<internal:*>"),
	.idle_functions =
		LANGUAGE_LIST("Thread::*Queue#pop", "Thread::Mutex#sleep", "Kernel#sleep",
			      "Thread::ConditionVariable#wait", "Monitor#wait_for_cond",
			      "Thread#join", "Thread#value", "stop", "Ractor*", "receive"),
	.standard_files = LANGUAGE_LIST("", "<internal:*>"),
	.package_folder = "/gems/",
	.top_level_name = "<main>",
	.serial_numbers = "(?<=_html_erb)__?[0-9]+_[0-9]+$",
};

/* What reports know of the sketch's frames. */
#include "runtime/language.h"

const struct language jvm_sketch_language = {
	LANGUAGE_NAMES("java", "Java"),
	.shades = {"#a0e0a0", "#a1e1a1", "#a2e2a2", "#a3e3a3", "#a4e4a4"},
	.firefox_colour = "green",
};

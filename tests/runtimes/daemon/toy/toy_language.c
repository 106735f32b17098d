/* What reports know of the toy language. */
#include "runtime/language.h"

const struct language toy_language = {
	LANGUAGE_NAMES("toy", "Toy"),
	.shades = {"#e0b0f0", "#e1b1f1", "#e2b2f2", "#e3b3f3", "#e4b4f4"},
	.firefox_colour = "purple",
	.own_files = LANGUAGE_LIST("toy_vm"),
};

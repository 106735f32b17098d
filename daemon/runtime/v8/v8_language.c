/* What reports know of JavaScript. */
#include "runtime/language.h"

const struct language v8_language = {
	LANGUAGE_NAMES("js", "JavaScript"),
	.shades = {"#d3b3f5", "#dab9f7", "#cdb0f2", "#e0bdf5", "#d5bcfa"},
	.firefox_colour = "purple",
};

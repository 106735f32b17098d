/* What reports know of Perl. */
#include "runtime/language.h"

const struct language perl_language = {
	LANGUAGE_NAMES("perl", "Perl"),
	.shades = {"#8fdcd0", "#9be0d6", "#85d8cb", "#a6e4da", "#93dfd9"},
	.firefox_colour = "lightblue",
	.own_files = LANGUAGE_LIST("perl", "perl5*", "libperl*"),
	.top_level_name = "(top level)",
};

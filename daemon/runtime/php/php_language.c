/* What reports know of PHP. */
#include "runtime/language.h"

const struct language php_language = {
	LANGUAGE_NAMES("php", "PHP"),
	.shades = {"#b4b9ee", "#bcbff2", "#adb4ec", "#c3c4f4", "#b8bdf6"},
	.firefox_colour = "magenta",
	.own_files = LANGUAGE_LIST("php", "php[0-9]*", "php-fpm*", "php-cgi*", "lsphp*", "libphp*",
				   "opcache.so"),
	.standard_files = LANGUAGE_LIST(""), /* An internal function has no file. */
	.anonymous_name = "{closure}",
	.package_folder = "/vendor/",
	.top_level_name = "{main}",
};

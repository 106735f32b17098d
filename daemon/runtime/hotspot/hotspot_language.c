/* What reports know of Java, and of the other languages that HotSpot runs. */
#include "runtime/language.h"

const struct language hotspot_language = {
	LANGUAGE_NAMES("java", "Java"),
	.shades = {"#8fdc8f", "#9be09b", "#86d696", "#a5e39a", "#90dba5"},
	.firefox_colour = "green",
};

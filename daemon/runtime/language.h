/* What reports and the client know of a language. This is data only, so that the programs which
 * read history need none of a runtime's code. A slot names the language of a frame by a string, and
 * one that is not in the table is shown plainly. */
#pragma once

#include <stddef.h>

struct language {
	const char
		*name; /* As slots store it, and as in --NAME-only and the counter NAME_unread. */
	const char *title; /* For people. */
};

/* Ends with NULL. */
extern const struct language *const languages[];

/* Each returns NULL for a language that this build does not know. */
const struct language *language_find(const char *name);
/* For a value of the socket's parameter `frames`, which is NAME_only. */
const struct language *language_find_only(const char *frames);

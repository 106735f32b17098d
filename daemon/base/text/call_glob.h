/* Matches the patterns of `profctl calls --function`. A pattern is GLOB or FILE:GLOB, where the
 * separator is a single colon and not part of "::". */
#pragma once

#include <stdbool.h>

#define CALL_MAX_GLOBS 64
#define CALL_MAX_GLOB_BYTES 1024

/* Returns whether the pattern matches the function `name`. A pattern also matches its own literal
 * text, such as "operator[]". FILE is a glob too, and is matched against the base names of `source`
 * and `object`. */
bool call_glob_matches(const char *glob, const char *name, const char *source, const char *object);

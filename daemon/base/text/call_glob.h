/* The patterns of `profctl calls --function`: GLOB, or FILE:GLOB with a colon that stands alone. */
#pragma once

#include <stdbool.h>

#define CALL_MAX_GLOBS 64
#define CALL_MAX_GLOB_BYTES 1024

/* A pattern also matches the very name that it spells, such as "operator[]". FILE is a glob too,
 * for the last part of either path. */
bool call_glob_matches(const char *glob, const char *name, const char *source, const char *object);

/* Orders for qsort() and GLib's sorts, which pass pointers to the items. */
#pragma once

#include <stdint.h>
#include <string.h>

/* For numbers, and for structs that start with one. */
static inline int compare_u64(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
	return (a > b) - (a < b);
}

static inline int compare_strings(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

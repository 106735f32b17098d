/* Sorts functions into the classes of code that exports and pictures tell apart: native, kernel,
 * JIT, each language, and profd's own markers. The classes are numbered in that order. */
#pragma once

#include "query/model/profile.h"

struct code_class {
	const char *name, *title;
	const char *firefox_colour;
};

uint32_t code_class_count(void);
struct code_class code_class_get(uint32_t number);
uint32_t code_class_number(const struct function *f);

static inline const char *code_class_name(const struct function *f)
{
	return code_class_get(code_class_number(f)).name;
}

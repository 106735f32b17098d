/* Puts a sample's Python frames among its native ones. Each call of the interpreter's evaluation
 * function runs a group of Python frames, and the group goes directly under that call. */
#pragma once

#include "runtime/common/code_catalog.h"
#include "runtime/python/python_build.h"
#include "track/user_stack.h"

/* Returns whether a frame could not be read. Such a frame has the code &python_unread, and a stack
 * that lacks its outer Python frames begins with one. The frames borrow from the sample. */
bool python_merge(const struct python_build *build, const struct python_sample *sample,
		  struct user_stack *stack);

extern const struct python_code python_unread;

/* Tells a Ruby thread's waits on a futex apart. */
#pragma once

#include "runtime/runtime.h"

enum futex_use ruby_judge_futex(const struct user_stack *stack);

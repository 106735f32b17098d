/* Says which slots a moment stands for, in profctl's --at and in profd-serve's at=. */
#pragma once

#include <jansson.h>

#include "base/text/moment_parse.h"

/* Returns a Query's Range. A moment of up to a second is one slot, and a longer one all of its
 * slots. `now_ns` is the time that the moment was parsed with. */
json_t *moment_range(struct named_time moment, int64_t now_ns);

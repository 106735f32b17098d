/* How a walker describes a function by its names alone. That is enough for a runtime whose walker
 * works out the lines itself: a frame's `place` is then its line, or 0 if that is not known. */
#pragma once

#include "bpf/shared/runtime_records.h"

#define NAMED_MAX_TEXT_BYTES 1024

enum named_text {
	NAMED_OWNER, /* Its class or package. */
	NAMED_NAME,
	NAMED_FILE,
	N_NAMED_TEXTS,
};

/* The texts follow, in the order of enum named_text. Any may be empty. */
struct named_record {
	struct runtime_code_record head;
	__u32 first_line;
	__u32 kind; /* Each runtime has its own kinds. */
	__u16 sizes[N_NAMED_TEXTS], unused;
};

/* Runs a BPF iterator over all tasks, or over the kernel's symbols. */
#pragma once

#include <glib.h>

struct bpf_link;
struct bpf_program;

/* Runs an attached iterator to its end, and appends what the program writes to `output`. */
int iterator_read(const struct bpf_link *link, GByteArray *output);
/* Does the same for a program that is not attached, by attaching it for this one run. */
int iterator_run(const struct bpf_program *program, GByteArray *output);

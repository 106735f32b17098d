/* The BPF program that tells which file an overlay shows (bpf/task/mapped_inode.h). */
#pragma once

#include "kernel/program.h"

/* Its descriptor, which stays the program's. */
int real_inode_program_fd(const struct program *p);

/* Gives access to the BPF program that finds the real inode behind a file on overlayfs
 * (bpf/task/mapped_inode.h). */
#pragma once

#include "kernel/program.h"

/* Returns that program's descriptor. The caller must not close it. */
int real_inode_program_fd(const struct program *p);

/* Recognizes code that a program has copied from its file into anonymous memory at the same
 * addresses, usually to get huge pages. The kernel then shows no file there, but the file still
 * describes the code. Only the content tells such a copy from generated code that has taken the
 * place of an unloaded library. Every call blocks. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

struct file_finder;

/* Compares a range of a process's memory with a file from `offset` on, in a few places. Returns 1
 * if it is a copy, 0 if not, or a negative errno if the memory cannot be read. */
int moved_code_compare(pid_t pid, pid_t tid, uint64_t start, uint64_t end, int fd, uint64_t offset);

/* Finds the copies among the mappings that proc_read_maps() has listed, by trying the files that
 * are mapped beside them. Each gets the path, inode and offset of its file, and `is_copy`. */
void moved_code_find(const struct file_finder *finder, GArray *maps);

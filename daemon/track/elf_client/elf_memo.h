/* Remembers what helpers have found out, so that asking again starts no process. The memory is
 * shared by all threads, and is dropped when it is full: nothing depends on it but speed. */
#pragma once

#include <glib.h>

#define ELF_MEMO_NO_FILE "none"

/* Text that is the same only for the same version of the same file. The caller g_free()s it. */
char *elf_memo_file_key(int fd);

/* `value` may be NULL, for a failure. */
void elf_memo_put(const char *key, GBytes *value, unsigned lifetime_s);
/* A new reference, or NULL. A failure is recalled as no bytes. */
GBytes *elf_memo_get(const char *key);

/* A cache of the helpers' answers, so that asking the same question again starts no process. All
 * threads share it. It is emptied when it is full, which costs only time. */
#pragma once

#include <glib.h>

#include "track/files/foreign.h"

#define ELF_MEMO_NO_FILE "none"

/* Returns a key that identifies this version of this file, or ELF_MEMO_NO_FILE if the file cannot
 * be examined. The caller g_free()s it. */
char *elf_memo_file_key(int fd);
/* The same for a file that has been identified already. */
char *elf_memo_key_of(const struct foreign_info *info);

/* Caches a copy of `value` for lifetime_s seconds. A NULL value records a failure. */
void elf_memo_put(const char *key, GBytes *value, unsigned lifetime_s);
/* Returns a new reference to the cached value, or NULL if there is none. A recorded failure is
 * returned as an empty value. */
GBytes *elf_memo_get(const char *key);

/* Remembers for a second which file a mapping turned out to be, so that the next process that maps
 * it needs no profd-files.
 *
 * A build starts hundreds of processes a second, which all map the same dozen files. Asking the
 * helper about each would double the daemon's cost. So if a new mapping has the inode number of a
 * recent one, its path is looked up in the kernel's caches alone, and accepted if it leads to that
 * very file, unchanged. Neither step can wait for a mount: only files on local file systems are
 * remembered, and a path that has come to lead elsewhere is not asked for fresh attributes.
 *
 * The second matters for read-only images, whose files may all have the same times. A later image
 * can get the device number of an earlier one, and would then look like it. Any thread may call
 * these functions. */
#pragma once

#include "track/files/foreign.h"

/* Notes that a mapping whose record had this inode number was the file `info`. */
void recent_files_add(uint64_t inode, const struct foreign_info *info);
/* Returns an O_PATH descriptor if `path` under the root is the file that was recently added for the
 * inode number, and -ENOENT otherwise. */
int recent_files_open(int root_fd, const char *path, uint64_t inode, struct foreign_info *ret_info);

/* Closes descriptors of profiled programs' files on background threads. close() can block for as
 * long as a file system does: FUSE sends a request on every close, and dropping the last reference
 * to a deleted file or to a detached mount does the work of removing it. */
#pragma once

/* Like close_fd(), but returns at once. Any thread may call it. */
void close_later(int *fd);

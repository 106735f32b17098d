/* Closes descriptors of profiled programs' files on other threads. close() can wait for as long as
 * a file system does: FUSE sends a request at each one, and the last reference to a deleted file or
 * to a detached mount does the work of removing it. */
#pragma once

/* Like close_fd(), but returns at once. Any thread may call it. */
void close_later(int *fd);

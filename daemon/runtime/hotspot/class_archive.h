/* Keeps the JVM's archive of shared classes readable for BPF. The archive is a mapped file that has
 * the names of the JDK's methods. The JVM seldom reads those, so their pages may never have been
 * mapped, or may have been reclaimed, and BPF cannot take a page fault. */
#pragma once

#include "runtime/runtime.h"

/* Reads those pages of the archive that are absent, which maps them. Runs on a worker thread. */
void class_archive_touch(const struct inspected *process, uint64_t start, uint64_t end);

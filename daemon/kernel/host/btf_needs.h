/* Checks that a kernel has the features that the BPF programs need, by looking them up in the
 * kernel's own BTF. The version number is no guide, since vendors backport features to old
 * kernels. */
#pragma once

struct btf;

/* Returns the names of the missing features, joined by commas, or NULL if none is missing. The
 * caller frees the result with g_free(). */
char *btf_needs_unmet(const struct btf *btf);

/* What the BPF programs need of a kernel, looked up in the kernel's own BTF. A version number
 * cannot tell, since vendors bring new features to old kernels. */
#pragma once

struct btf;

/* The names of the features that are missing, joined by commas, or NULL. The caller g_free()s it.
 */
char *btf_needs_unmet(const struct btf *btf);

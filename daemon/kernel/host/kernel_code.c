/* The addresses come from a BPF iterator. /proc/kallsyms would not do: it shows them only with
 * CAP_SYSLOG, which the service does not have. */
#include "kernel/host/kernel_code.h"

#include <bpf/libbpf.h>
#include <kernel_code.skel.h>

#include "arch/kernel_facts.h"
#include "kernel/iterator.h"

static int look(struct kernel_code_bpf *bpf)
{
	g_autoptr(GByteArray) no_output = g_byte_array_new();
	int r = kernel_code_bpf__load(bpf);
	if (r < 0 || (r = iterator_run(bpf->progs.find_functions, no_output)) < 0)
		return r;
	if (!bpf->bss->caller_end || !bpf->bss->callee)
		return -ENOENT;
	if (bpf->bss->copy_error)
		return (int)bpf->bss->copy_error;
	size_t size = MIN(bpf->bss->caller_end - bpf->bss->caller, sizeof(bpf->bss->code));
	return arch_code_has_call(bpf->bss->code, size, bpf->bss->caller, bpf->bss->callee);
}

int kernel_code_calls(const char *caller, const char *callee)
{
	struct kernel_code_bpf *bpf = kernel_code_bpf__open();
	if (!bpf)
		return -errno;
	g_strlcpy((char *)bpf->rodata->caller_name, caller, sizeof(bpf->rodata->caller_name));
	g_strlcpy((char *)bpf->rodata->callee_name, callee, sizeof(bpf->rodata->callee_name));
	int r = look(bpf);
	kernel_code_bpf__destroy(bpf);
	return r;
}

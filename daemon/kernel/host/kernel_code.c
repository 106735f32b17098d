/* The addresses come from a BPF iterator. /proc/kallsyms would not do: it shows them only with
 * CAP_SYSLOG, which the service does not have. */
#include "kernel/host/kernel_code.h"

#include <bpf/libbpf.h>
#include <kernel_code.skel.h>

#include "kernel/iterator.h"

#define CALL_OPCODE 0xe8
#define CALL_BYTES 5
/* With retbleed=stuff, the kernel points each call into the padding before the function. */
#define PADDING_BYTES 16

/* Instructions need no decoding: other bytes will not spell a call to this very address. */
bool kernel_code_has_call(const uint8_t *code, size_t size, uint64_t address, uint64_t callee)
{
	for (size_t at = 0; at + CALL_BYTES <= size; at++) {
		int32_t distance;
		memcpy(&distance, code + at + 1, sizeof(distance));
		uint64_t target = address + at + CALL_BYTES + (uint64_t)(int64_t)distance;
		if (code[at] == CALL_OPCODE && callee - target < PADDING_BYTES)
			return true;
	}
	return false;
}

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
	return kernel_code_has_call(bpf->bss->code, size, bpf->bss->caller, bpf->bss->callee);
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

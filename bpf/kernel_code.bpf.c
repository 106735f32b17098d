/* A BPF iterator that finds two kernel functions by name and copies the machine code of the first.
 * It reads no process's memory, so it is safe on a kernel with the deadlock that
 * daemon/kernel/host/freeze.h describes. */
#include "bpf/task/kernel_types.h"

char LICENSE[] SEC("license") = "GPL";

struct kallsym_iter {
	unsigned long value;
	char name[1];
} RELOCATED;

struct bpf_iter__ksym {
	struct kallsym_iter *ksym;
} RELOCATED;

#define NAME_BYTES 64

const volatile char caller_name[NAME_BYTES], callee_name[NAME_BYTES];

/* Each address is 0 until it is found. */
__u64 caller, caller_end, callee;
__u8 code[1024];
long copy_error;

/* The symbols come in the order of their addresses, so a function ends where the next starts. */
SEC("iter/ksym")
int find_functions(struct bpf_iter__ksym *ctx)
{
	struct kallsym_iter *symbol = ctx->ksym;
	char name[NAME_BYTES] = "";
	if (!symbol || bpf_probe_read_kernel_str(name, sizeof(name), symbol->name) < 0)
		return 0;
	if (caller && !caller_end && symbol->value > caller)
		caller_end = symbol->value;
	if (!callee && bpf_strncmp(name, sizeof(name), (const char *)callee_name) == 0)
		callee = symbol->value;
	if (!caller && bpf_strncmp(name, sizeof(name), (const char *)caller_name) == 0) {
		caller = symbol->value;
		copy_error = bpf_probe_read_kernel(code, sizeof(code), (const void *)caller);
	}
	return 0;
}

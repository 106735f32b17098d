/* Finds the deoptimizer's state. It takes an optimized frame off the stack, has C++ compute the
 * frames that replace it, and then pushes those. In between, the frame pointer leads nowhere. */
#pragma once

#include "bpf/runtime/stepper.h"

#define V8_DEOPTIMIZER_FUNCTION 8
/* These follow the address at which the caller's frame ends. */
#define V8_DEOPTIMIZER_CALLER_FP 8
#define V8_DEOPTIMIZER_CALLER_PC 16

/* Two pieces of code that follow the call. Node 26 has another instruction between them. */
#define V8_RESTORE_SP 0x24248b48      /* mov rsp,[rsp] */
#define V8_LOAD_CALLER_END 0x608b4858 /* pop rax; mov rsp,[rax+...] */

/* If that is the return address of the call that computes the frames, returns the offset at which
 * the Deoptimizer has the end of the caller's frame. Otherwise returns 0. */
__noinline int v8_deoptimizer_offset(__u64 return_address)
{
	__u8 bytes[32];
	if (bpf_probe_read_user(bytes, sizeof(bytes), (void *)return_address) < 0)
		return 0;
	__u32 last_four = 0, wanted = V8_RESTORE_SP;
	for (int i = 0; i < (int)sizeof(bytes); i++) {
		if (last_four == wanted && wanted == V8_LOAD_CALLER_END)
			return bytes[i];
		if (last_four == wanted)
			wanted = V8_LOAD_CALLER_END;
		last_four = last_four >> 8 | (__u32)bytes[i] << 24;
	}
	return 0;
}

/* Returns the address of the Deoptimizer during that call, or 0. */
SHARED_INLINE __u64 v8_find_deoptimizer(struct scratch *s)
{
	__u64 unaligned_sp, deoptimizer;
	return stepper_read_stack(s, stepper_state(s)->registers[UNWIND_SP], &unaligned_sp) &&
			       stepper_read_stack(s, unaligned_sp, &deoptimizer)
		       ? deoptimizer
		       : 0;
}

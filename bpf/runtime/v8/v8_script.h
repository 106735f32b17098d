/* Gives each of V8's scripts an id, and describes it the first time that the id is seen. */
#pragma once

#include "bpf/runtime/v8/v8_describe.h"

/* Returns the script's id, or 0 if it could not be described. */
__noinline __u64 v8_identify_script(struct scratch *s, __u64 script)
{
	if (!s)
		return 0;
	__u64 id = runtime_id(stepper_salt(s), hash_word(v8_seed(s, V8_RECORD_SCRIPT),
							 v8_field(script, V8_SCRIPT_ID) >> 32));
	if (runtime_was_sent(id))
		return id;
	struct {
		struct runtime_code_record head;
		__u64 kind;
	} record = {{RECORD_RUNTIME_CODE, stepper_runtime(s), id}, V8_RECORD_SCRIPT};
	if (bpf_ringbuf_output(&ring, &record, sizeof(record), BPF_RB_NO_WAKEUP) < 0)
		return 0;
	runtime_mark_sent(id);
	return id;
}

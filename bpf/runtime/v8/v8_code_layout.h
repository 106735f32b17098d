/* Where one version of V8 keeps what describes a function and its code. */
#pragma once

#include <linux/types.h>

/* Values are offsets in bytes from the start of an object, unless a comment says otherwise. */
struct v8_code_layout {
	__u16 version; /* 100 times the major version, plus the minor one. */

	/* Instance types, or 0 for one that the version lacks. They are read from the binary. */
	__u16 type_shared, type_scope, type_script, type_debug_info, type_code, type_bytecodes;
	__u16 type_interpreter_data, type_bytes, type_trusted_bytes;
	__u16 type_uncompiled; /* The first of four. */

	__u8 shared_name;   /* The fields that follow it are in the same order everywhere. */
	__u8 shared_has_id; /* Whether they end with a number that is unique in the isolate. */
	__u8 scope_flags;
	__u8 scope_locals;     /* If this is beyond V8_SCOPE_START, the position comes first. */
	__u8 scope_module_tag; /* If not 0, the type of scope that has a word before its locals. */
	__u8 bytecodes_positions, bytecodes_first;
	__u8 code_data; /* The deoptimization data, or in baseline code the bytecodes. */
	__u8 code_flags, code_size;
	__u8 kind_baseline; /* Maglev's and TurboFan's kinds are the next two. */
	__u8 data_literals; /* An index. The elements that follow it are the same everywhere. */
	__u8 data_wraps_shared;
	/* In the header of a table of safepoints: the offset of their number. */
	__u8 turbofan_safepoints, maglev_safepoints;
};

/* What the describing of code remembers during one stack. */
struct v8_code_memory {
	__u64 last_script;
	__u32 last_script_number, n_bytes_sent;
};

/* Steps through the frames of V8: those of JavaScript in each tier, and those of builtins, regular
 * expressions and WebAssembly.
 *
 * All of them are chained by the frame pointer. The word below it is a small number for a frame of
 * V8's own, and otherwise the frame is a function's. The pc tells what is running in it: code that
 * was compiled for the function (step/v8_find_code.h), or a builtin such as the interpreter. Only a
 * leaf, or a caller of the write barrier, may be without a frame (v8_trace_*.h).
 *
 * Each step first finds out all that it needs, and then adds the frames, since the functions that
 * describe code nest as deeply as the kernel allows. */
#pragma once

#include "bpf/runtime/v8/step/v8_find_code.h"

#include ARCH_HEADER(v8_deoptimizer)
#include ARCH_HEADER(v8_trace)

/* Offsets from the frame pointer. */
#define V8_FRAME_TYPE (-8)
#define V8_FRAME_FUNCTION (-16)
#define V8_FRAME_N_ARGUMENTS (-24)
#define V8_FRAME_BYTECODES (-32)
#define V8_FRAME_OFFSET (-40)
#define V8_FRAME_BUILTIN_TARGET 24
/* A frame's type is stored doubled, and is less than this. */
#define V8_MAX_FRAME_TYPE 128
#define V8_MAX_ARGUMENTS (1 << 16)
/* The size of the builtins' second mapping differs from theirs by less than this. */
#define V8_BUILTINS_PADDING (32 << 10)
/* The call with which baseline code has its frame built lies within this many bytes. */
#define V8_BASELINE_PROLOGUE 64

enum v8_place {
	V8_IN_BUILTIN,
	V8_IN_BASELINE,
	V8_IN_OPTIMIZED,
	V8_IN_REGEXP,
	V8_IN_STUB,      /* Other code in the heap, such as a wrapper around WebAssembly. */
	V8_IN_ANONYMOUS, /* Generated code outside the heap: WebAssembly, or none of V8's. */
	V8_IN_NATIVE,
};

enum v8_shown {
	V8_SHOW_NOTHING,
	V8_SHOW_FUNCTION, /* It is unread if `shared` is 0. */
	V8_SHOW_INTERPRETED,
	V8_SHOW_COMPILED,
};

struct v8_frame {
	__u64 address; /* If not 0, the frame that is shown first. */
	__u64 shared, bytecodes;
	__u64 return_address, return_place; /* Both 0 if the frame is built. */
	__u32 place, shown;
	__s32 offset;
	__u32 deoptimizer_offset; /* If not 0, the deoptimizer has taken the frame away. */
};

/* What has been found out about a return address in a builtin, in the low bits of its key. */
#define V8_CALL_IS_FRAMED 1
#define V8_CALL_IS_INTERPRETERS 2
#define V8_CALL_FLAGS 3ULL

STEPPER_WORKSPACE(struct v8_frame, v8_frame_work, 1)
STEPPER_CACHE(__u64, v8_known_calls, 4096)

#define v8_process_of(s) walker_description(s, struct v8_process)
#define v8_is_leaf(s) ((stepper_state(s)->known & UNWIND_INTERRUPTED) != 0)

SHARED_INLINE __u64 v8_call_key(struct scratch *s)
{
	return hash_word(stepper_salt(s), stepper_state(s)->pc) & ~V8_CALL_FLAGS;
}

SHARED_INLINE bool v8_recall_call(struct scratch *s, __u64 flag)
{
	__u64 key = v8_call_key(s), *entry = v8_known_calls(key >> 32), known = entry ? *entry : 0;
	return (known & ~V8_CALL_FLAGS) == key && known & flag;
}

SHARED_INLINE void v8_remember_call(struct scratch *s, __u64 flags)
{
	__u64 key = v8_call_key(s), *entry = v8_known_calls(key >> 32);
	if (entry && !v8_is_leaf(s))
		*entry = key | flags;
}

/* Returns a word of the frame, or 0 if it has not been pushed yet. */
__noinline __u64 v8_slot(struct scratch *s, __s64 offset)
{
	if (!s)
		return 0;
	const struct unwind_state *state = stepper_state(s);
	__u64 address = state->registers[UNWIND_FP] + offset, word;
	return address >= state->registers[UNWIND_SP] && stepper_read_stack(s, address, &word)
		       ? word
		       : 0;
}

SHARED_INLINE bool v8_is_in_wasm_frame(struct scratch *s)
{
	__u64 type = v8_slot(s, V8_FRAME_TYPE);
	return type && type == 2ULL * v8_process_of(s)->frames.frame_wasm;
}

/* Returns an enum v8_place for the walk's pc. A builtin is shown by its address in the file's own
 * mapping, also where V8 runs a second one that lies nearer to the compiled code. */
__noinline int v8_locate(struct scratch *s, struct v8_frame *f)
{
	const struct v8_search *found = v8_search_work(0);
	if (!s || !f || !found)
		return V8_IN_NATIVE;
	const struct v8_process *p = v8_process_of(s);
	__u64 pc = f->address = stepper_state(s)->pc;
	if (pc - p->builtins < p->builtins_size)
		return V8_IN_BUILTIN;
	const struct mapping_entry *m = stepper_find_mapping(s, pc);
	bool fits_builtins = m && p->builtins_size - (m->end - m->start) + V8_BUILTINS_PADDING <
					  2 * V8_BUILTINS_PADDING;
	if (m && m->kind != MAPPING_JIT) {
		if (!fits_builtins || m->offset - p->builtins_offset >= V8_BUILTINS_PADDING)
			return V8_IN_NATIVE;
		f->address = pc - m->start + m->offset - p->builtins_offset + p->builtins;
		return V8_IN_BUILTIN;
	}
	if (fits_builtins && runtime_read(m->start) == p->builtins_first_word) {
		f->address = pc - m->start + p->builtins;
		return V8_IN_BUILTIN;
	}
	/* WebAssembly has no headers, so a search would be long. It calls JavaScript only through a
	 * frame of another type. */
	if (m && v8_is_in_wasm_frame(s))
		return V8_IN_ANONYMOUS;
	/* V8 maps new pages for its code all the time, and they need not be known yet. */
	if (!v8_find_code(s, pc, m ? m->start : 0))
		return m ? V8_IN_ANONYMOUS : V8_IN_NATIVE;
	__u32 tier = found->kind - p->code.kind_baseline;
	if (tier <= 2)
		return tier ? V8_IN_OPTIMIZED : V8_IN_BASELINE;
	return found->kind == p->frames.kind_regexp ? V8_IN_REGEXP : V8_IN_STUB;
}

SHARED_INLINE bool v8_is_frame_type(__u64 word)
{
	return word && word < V8_MAX_FRAME_TYPE && !(word & 1);
}

SHARED_INLINE void v8_return_from_top(struct scratch *s, struct v8_frame *f)
{
	f->return_place = stepper_state(s)->registers[UNWIND_SP];
	if (!stepper_read_stack(s, f->return_place, &f->return_address))
		f->return_address = 0;
}

/* Baseline code begins with a call to a builtin, which takes its own return address off the stack
 * and builds the frame for it. Until then there are two return addresses on top of the stack. */
SHARED_INLINE void v8_notice_baseline_prologue(struct scratch *s, struct v8_frame *f)
{
	__u64 sp = stepper_state(s)->registers[UNWIND_SP], top;
	if (f->return_place != sp + 8 || !stepper_read_stack(s, sp, &top) ||
	    top == f->return_address || !v8_is_return_address(top))
		return;
	v8_return_from_top(s, f);
	stepper_memory(s, struct v8_walk)->caller_is_unbuilt = true;
}

/* Returns the pc at which a trace of the frame must start, or 0 if the frame is surely built. */
SHARED_INLINE __u64 v8_trace_start(struct scratch *s, struct v8_frame *f, __u64 start)
{
	__u64 pc = stepper_state(s)->pc;
	if (v8_is_leaf(s) && f->place == V8_IN_BASELINE)
		return pc - start < V8_BASELINE_PROLOGUE ? start : 0;
	if (v8_is_leaf(s))
		return pc;
	if (f->place != V8_IN_BUILTIN || v8_recall_call(s, V8_CALL_IS_FRAMED))
		return 0;
	if (v8_may_be_frameless_caller(pc + 1))
		return pc + 1;
	f->deoptimizer_offset = v8_deoptimizer_offset(pc + 1);
	if (!f->deoptimizer_offset)
		v8_remember_call(s, V8_CALL_IS_FRAMED);
	return 0;
}

/* Notes the return address, if the trace has shown that the frame is not built. */
__noinline int v8_take_trace(struct scratch *s, struct v8_frame *f, __u32 result)
{
	const struct v8_trace *t = v8_trace_work(0);
	if (!s || !f || !t)
		return 0;
	if (f->place == V8_IN_BASELINE) {
		/* The trace has stopped after the first call. */
		if (result == V8_TRACE_FRAMELESS || stepper_state(s)->pc < t->pc)
			v8_return_from_top(s, f);
	} else if (result == V8_TRACE_FRAMELESS) {
		f->return_address = t->return_address;
		f->return_place = t->sp;
		if (f->place == V8_IN_BUILTIN && v8_is_leaf(s))
			v8_notice_baseline_prologue(s, f);
	} else {
		v8_remember_call(s, V8_CALL_IS_FRAMED);
	}
	return 0;
}

SHARED_INLINE __u64 v8_shared_of(struct scratch *s, __u64 function)
{
	return function & 1 ? v8_field(function, v8_process_of(s)->frames.function_shared) : 0;
}

/* Shows a function whose position is not known. In a copied stack, another may have taken its place
 * by now, and nothing in the frame could tell. Those of builtins are old and stay where they are.
 */
__noinline int v8_read_function(struct scratch *s, struct v8_frame *f, __u64 function)
{
	if (!s || !f)
		return 0;
	const struct v8_process *p = v8_process_of(s);
	int type = v8_instance_type(function);
	f->shown = V8_SHOW_FUNCTION;
	if (type < p->frames.first_function_type || type > p->frames.last_function_type)
		return 0;
	__u64 shared = v8_shared_of(s, function);
	if (!stepper_is_late(s) ||
	    v8_instance_type(v8_field(shared, p->code.shared_name + 8 * V8_SHARED_SCRIPT)) ==
		    V8_ODDBALL_TYPE)
		f->shared = shared;
	return 0;
}

/* The interpreter stores its position in the frame only before a call. While a handler runs without
 * a frame of its own, a register has the position. */
SHARED_INLINE __s32 v8_interpreter_position(struct scratch *s, __u64 bytecodes, __u64 slot)
{
	const struct v8_walk *walk = stepper_memory(s, struct v8_walk);
	const struct unwind_state *state = stepper_state(s);
	__s64 first = v8_process_of(s)->code.bytecodes_first - 1,
	      offset = ((__s64)slot >> 32) - first;
	__u64 live = state->registers[V8_OFFSET_REGISTER] - first;
	if (walk->has_registers && state->registers[V8_BYTECODES_REGISTER] == bytecodes &&
	    live < v8_field(bytecodes, V8_ARRAY_LENGTH) >> 32)
		offset = (__s64)live;
	if (offset < 0 || offset >= V8_PLACE_OFFSET)
		return 0;
	return (__s32)offset | (walk->has_registers || v8_is_leaf(s) ? V8_PLACE_IS_NEARBY : 0);
}

/* Reads a frame in which something other than a function's own code is running. Mostly that is the
 * frame's builtin. But it may be one that tidies up or deoptimizes a frame of compiled code. */
__noinline int v8_read_builtin_frame(struct scratch *s, struct v8_frame *f)
{
	if (!s || !f)
		return 0;
	const struct v8_process *p = v8_process_of(s);
	__u64 type = v8_slot(s, V8_FRAME_TYPE);
	if (type == 2ULL * p->frames.frame_builtin_exit)
		return v8_read_function(s, f, v8_slot(s, V8_FRAME_BUILTIN_TARGET));
	__u64 function = type & 1 ? v8_slot(s, V8_FRAME_FUNCTION) : 0;
	if (!function)
		return 0;
	__u64 bytecodes = v8_slot(s, V8_FRAME_BYTECODES), offset = v8_slot(s, V8_FRAME_OFFSET);
	if (!offset || (__u32)offset)
		return v8_read_function(s, f, function);
	if (!v8_recall_call(s, V8_CALL_IS_INTERPRETERS)) {
		if (v8_instance_type(bytecodes) != p->code.type_bytecodes)
			return v8_read_function(s, f, function);
		if (!stepper_is_late(s))
			v8_remember_call(s, V8_CALL_IS_INTERPRETERS | V8_CALL_IS_FRAMED);
	}
	f->address = 0;
	f->shown = V8_SHOW_INTERPRETED;
	f->shared = v8_shared_of(s, function);
	f->bytecodes = bytecodes;
	f->offset = v8_interpreter_position(s, bytecodes, offset);
	return 0;
}

#ifndef __bpf__
/* Returns the function of an optimized leaf whose frame does not have it. On the way in, it is in a
 * register. On the way out, it still lies where the frame was. */
SHARED_INLINE __u64 v8_function_without_frame(struct scratch *s, const struct v8_frame *f)
{
	const struct unwind_state *state = stepper_state(s);
	const struct v8_code_layout *l = v8_code_layout(s);
	struct v8_code_work *w = v8_code_work(0);
	__u64 function = state->registers[V8_FUNCTION_REGISTER];
	if (!v8_copy_data(w, l) || !v8_has_data(w))
		return 0;
	if (v8_shared_of(s, function) != v8_owner_of_data(w, l)) {
		__u64 fp = f->return_place ? f->return_place - 8 : state->registers[UNWIND_FP];
		stepper_read_stack(s, fp + V8_FRAME_FUNCTION, &function);
	}
	return function;
}
#endif

/* Reads a frame of a function's own code. Returns false if the frame pointer is not at one. */
__noinline int v8_read_compiled_frame(struct scratch *s, struct v8_frame *f)
{
	if (!s || !f)
		return false;
	const struct v8_walk *walk = stepper_memory(s, struct v8_walk);
	__u64 type = f->return_place ? 0 : v8_slot(s, V8_FRAME_TYPE);
	__u64 function = f->return_place ? 0 : v8_slot(s, V8_FRAME_FUNCTION);
	f->address = 0;
	f->shown = V8_SHOW_COMPILED;
	/* Optimized code knows its function. */
	if (f->place == V8_IN_BASELINE && !function && (v8_is_leaf(s) || walk->has_registers))
		function = stepper_state(s)->registers[V8_FUNCTION_REGISTER];
#ifndef __bpf__
	if (f->place == V8_IN_OPTIMIZED && !function)
		function = v8_function_without_frame(s, f);
#endif
	if (f->place == V8_IN_BASELINE || stepper_is_late(s))
		f->shared = v8_shared_of(s, function);
	return !type || type & 1;
}

/* Takes the frame's function and its caller from the Deoptimizer, which has them from soon after
 * its start. Returns whether it could. */
__noinline int v8_read_deoptimized_frame(struct scratch *s, struct v8_frame *f)
{
	__u64 deoptimizer = s && !stepper_is_late(s) ? v8_find_deoptimizer(s) : 0;
	if (!s || !f || !deoptimizer)
		return false;
	struct unwind_state *state = stepper_state(s);
	__u64 fields = deoptimizer + f->deoptimizer_offset;
	__u64 caller_fp = runtime_read(fields + V8_DEOPTIMIZER_CALLER_FP);
	f->return_place = state->registers[UNWIND_SP];
	f->return_address = runtime_read(fields + V8_DEOPTIMIZER_CALLER_PC);
	if (caller_fp <= f->return_place || !v8_is_return_address(f->return_address))
		return false;
	state->registers[UNWIND_FP] = caller_fp;
	state->known |= 1 << UNWIND_FP;
	v8_read_function(s, f, runtime_read(deoptimizer + V8_DEOPTIMIZER_FUNCTION));
	return true;
}

/* Code outside the heap may be that of any library that generates some. It is V8's only if its
 * frame has a type. */
SHARED_INLINE bool v8_has_typed_frame(struct scratch *s, __u32 traced)
{
	const struct unwind_state *state = stepper_state(s);
	__u64 type = v8_slot(s, V8_FRAME_TYPE), top;
	if (v8_is_leaf(s) && traced == V8_TRACE_UNDECIDED &&
	    stepper_read_stack(s, state->registers[UNWIND_SP], &top) && v8_is_return_address(top))
		return false;
	return v8_is_frame_type(type);
}

/* In a copied stack, a function's code may have gone by now, or a regular expression's may lie in
 * its place. The frame still shows that it was a function's. A leaf may be in its caller's frame,
 * which only the trace of a regular expression rules out. */
SHARED_INLINE bool v8_has_lost_code(struct scratch *s, const struct v8_frame *f)
{
	if (!stepper_is_late(s) || f->return_place ||
	    (f->place != V8_IN_REGEXP && (f->place != V8_IN_ANONYMOUS || v8_is_leaf(s))))
		return false;
	return v8_slot(s, V8_FRAME_TYPE) & v8_slot(s, V8_FRAME_FUNCTION) & 1 &&
	       v8_slot(s, V8_FRAME_N_ARGUMENTS) - 1 < V8_MAX_ARGUMENTS;
}

__noinline int v8_leave_frame(struct scratch *s, const struct v8_frame *f)
{
	if (!s || !f)
		return STEP_NO_RULE;
	struct unwind_state *state = stepper_state(s);
	stepper_memory(s, struct v8_walk)->has_registers = f->return_place && v8_is_leaf(s);
	if (!f->return_place)
		return unwind_frame_pointer(state, (struct unwind_memory *)s);
	if (!f->return_address)
		return STEP_UNREADABLE;
	/* The trace may have pushed what is not on the stack yet. */
	if (f->return_place + 8 > state->registers[UNWIND_SP])
		state->registers[UNWIND_SP] = f->return_place + 8;
	state->pc = f->return_address - 1;
	state->known &= 1 << UNWIND_SP | 1 << UNWIND_FP;
	return STEP_DONE;
}

SHARED_INLINE enum v8_trace_style v8_style_of(enum v8_place place)
{
	if (place == V8_IN_BASELINE || place == V8_IN_OPTIMIZED)
		return V8_TRACE_FUNCTION;
	return place == V8_IN_REGEXP ? V8_TRACE_REGEXP : V8_TRACE_BUILTIN;
}

/* Finds out what the frame shows, from the result of its trace. Returns STEP_DONE if the walk can
 * go on from it. */
__noinline int v8_read_frame(struct scratch *s, struct v8_frame *f, __u32 traced)
{
	if (!s || !f)
		return STEP_DECLINED;
	if (f->deoptimizer_offset)
		return v8_read_deoptimized_frame(s, f) ? STEP_DONE : STEP_NO_RULE;
	bool is_readable = f->return_place || unwind_return_by_pointer(stepper_state(s));
	if (is_readable && v8_has_lost_code(s, f)) {
		f->address = 0;
		f->shown = V8_SHOW_FUNCTION;
		return STEP_DONE;
	}
	if (f->place == V8_IN_ANONYMOUS && !f->return_place)
		return is_readable && v8_has_typed_frame(s, traced) ? STEP_DONE : STEP_DECLINED;
	if (!is_readable)
		return STEP_NO_RULE;
	if (f->place == V8_IN_BASELINE || f->place == V8_IN_OPTIMIZED)
		return v8_read_compiled_frame(s, f) ? STEP_DONE : STEP_NO_RULE;
	if (!f->return_place && f->place != V8_IN_REGEXP)
		v8_read_builtin_frame(s, f);
	return STEP_DONE;
}

/* Adds the frame's address, and says what kind of code that is in. A leaf outside the heap that has
 * no frame could be any library's, so it has a label only if its caller's frame is one of V8's own.
 */
__noinline int v8_add_address(struct scratch *s, const struct v8_frame *f)
{
	if (!s || !f || !f->address)
		return 0;
	stepper_add_address(s, f->address);
	if (f->place == V8_IN_REGEXP || f->place == V8_IN_STUB)
		stepper_add_label(s, f->place == V8_IN_REGEXP ? V8_LABEL_REGEXP : V8_LABEL_STUB);
	if (f->place != V8_IN_ANONYMOUS)
		return 0;
	if (f->return_place ? v8_is_frame_type(v8_slot(s, V8_FRAME_TYPE)) : v8_is_in_wasm_frame(s))
		stepper_add_label(s, V8_LABEL_WASM);
	else if (!f->return_place)
		stepper_add_label(s, V8_LABEL_STUB);
	return 0;
}

SHARED_INLINE enum unwind_result stepper_step(struct scratch *s)
{
	struct v8_frame *f = v8_frame_work(0);
	const struct v8_search *found = v8_search_work(0);
	if (!f || !found)
		return STEP_DECLINED;
	struct v8_walk *walk = stepper_memory(s, struct v8_walk);
	__builtin_memset(f, 0, sizeof(*f));
	f->place = v8_locate(s, f);
	if (f->place == V8_IN_NATIVE)
		return STEP_DECLINED;
	if (walk->caller_is_unbuilt)
		v8_return_from_top(s, f);
	walk->caller_is_unbuilt = false;

	__u64 from = v8_trace_start(s, f, found->start);
	int traced = from ? v8_trace(s, from, v8_style_of(f->place)) : V8_TRACE_FRAMED;
	if (from)
		v8_take_trace(s, f, traced);
	enum unwind_result result = v8_read_frame(s, f, traced);
	if (result == STEP_DECLINED)
		return result;

	v8_add_address(s, f);
	if (f->shown == V8_SHOW_COMPILED)
		v8_add_compiled(s, found->code, found->start, stepper_state(s)->pc + !v8_is_leaf(s),
				v8_is_leaf(s), f->shared);
	else if (f->shown == V8_SHOW_INTERPRETED)
		v8_add_interpreted(s, f->shared, f->bytecodes, f->offset);
	else if (f->shown == V8_SHOW_FUNCTION)
		v8_add_function(s, f->shared);
	return result == STEP_DONE ? (enum unwind_result)v8_leave_frame(s, f) : result;
}

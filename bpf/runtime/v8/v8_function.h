/* Gives each of V8's functions an id, and sends its name, script and position table the first time
 * that the id is seen. A function here is a SharedFunctionInfo, which all closures of one piece of
 * source share.
 *
 * The object's address cannot be the whole id: the collector moves functions and frees them, and
 * the next eval() often gets the same addresses for everything that it makes. The id is a hash of
 * numbers that V8 never gives out twice in an isolate. From Node 22 a function has such a number
 * itself. Before that its script has one, and the function has a number within the script.
 *
 * The address is in the hash too, since an addon may run several isolates in one thread. A function
 * that has been moved is merely sent again. */
#pragma once

#include "bpf/runtime/v8/v8_describe.h"
#include "bpf/runtime/v8/v8_script.h"

#define V8_SHARED_DATA 8
/* These words of a SharedFunctionInfo are counted from its name. */
enum v8_shared_word {
	V8_SHARED_NAME, /* Or its ScopeInfo, once it has been compiled. */
	V8_SHARED_SCRIPT = 2,
	V8_SHARED_COUNTS,  /* Its low 6 bytes never change after it has been compiled. */
	V8_SHARED_LITERAL, /* The upper half is its number within the script. */
	V8_SHARED_ID,      /* The lower half. */
};
#define v8_shared_word(w, l, word) bounded_at((w)->shared, (l)->shared_name / 8 + (word))

#define V8_DEBUG_INFO_SCRIPT 24
#define V8_INTERPRETER_DATA_BYTECODES 8
#define V8_UNCOMPILED_NAME 8
#define V8_UNCOMPILED_START 16
#define V8_N_UNCOMPILED_TYPES 4

#define V8_SCOPE_N_LOCALS 24
#define V8_SCOPE_START 32
/* From this many on, a hash table takes the place of the locals' names. */
#define V8_SCOPE_MANY_LOCALS 75
#define V8_SCOPE_TYPE 0xf
#define V8_SCOPE_HAS_CLASS (1 << 10)
#define V8_SCOPE_HAS_NAME (3 << 12)
#define V8_SCOPE_HAS_INFERRED_NAME (1 << 14)

/* Returns the BytecodeArray behind a function's data or baseline code, or 0 if it has none. */
__noinline __u64 v8_find_bytecodes(struct scratch *s, __u64 data)
{
	if (!s)
		return 0;
	const struct v8_code_layout *l = v8_code_layout(s);
	for (int i = 0; i < 3; i++) {
		int type = v8_instance_type(data);
		if (type == l->type_bytecodes)
			return data;
		if (type != l->type_code && type != l->type_interpreter_data)
			break;
		data = v8_field(data, type == l->type_code ? l->code_data
							   : V8_INTERPRETER_DATA_BYTECODES);
	}
	return 0;
}

/* Returns the Script that a function's field leads to, or 0. Up to Node 20 the debugger and the
 * counting of coverage put an object of their own in between. */
SHARED_INLINE __u64 v8_find_script(const struct v8_code_layout *l, __u64 object)
{
	int type = v8_instance_type(object);
	if (type == l->type_debug_info) {
		object = v8_field(object, V8_DEBUG_INFO_SCRIPT);
		type = v8_instance_type(object);
	}
	return type == l->type_script ? object : 0;
}

/* Returns what tells the function in w->shared from those of other scripts, up to Node 20. */
__noinline __u64 v8_number_script(struct scratch *s, __u64 object)
{
	if (!s)
		return 0;
	struct v8_code_memory *m = v8_code_memory(s);
	if (object == m->last_script)
		return m->last_script_number;
	__u64 script = v8_find_script(v8_code_layout(s), object);
	m->last_script = object;
	m->last_script_number = script ? v8_field(script, V8_SCRIPT_ID) >> 32 : 0;
	return m->last_script_number;
}

/* Makes a string the name in the record. Returns false if it is an object that cannot be read. */
SHARED_INLINE bool v8_set_name(struct scratch *s, struct v8_code_work *w, __u64 string)
{
	if (!(string & 1) || v8_instance_type(string) == V8_ODDBALL_TYPE)
		return true;
	if (!v8_copy_string(&w->name, string))
		return false;
	w->record.sizes[V8_PART_NAME] = bounded_to(w->name.size, V8_MAX_TEXT_BYTES);
	return true;
}

/* Finds the function's name, the name that the parser has inferred from what it is assigned to, and
 * its start. They are in its ScopeInfo if it has one, after fields that come and go. */
__noinline int v8_find_names(struct scratch *s)
{
	struct v8_code_work *w = v8_code_work(0);
	if (!s || !w)
		return 0;
	const struct v8_code_layout *l = v8_code_layout(s);
	__u64 scope = v8_shared_word(w, l, V8_SHARED_NAME), data = w->shared[V8_SHARED_DATA / 8];
	if (v8_instance_type(scope) != l->type_scope) {
		bool is_uncompiled =
			(__u32)v8_instance_type(data) - l->type_uncompiled < V8_N_UNCOMPILED_TYPES;
		w->names[0] = scope;
		w->names[1] = is_uncompiled ? v8_field(data, V8_UNCOMPILED_NAME) : 0;
		w->record.function.start =
			is_uncompiled ? (__s32)v8_field(data, V8_UNCOMPILED_START) : -1;
		return 0;
	}
	__u32 flags = v8_field(scope, l->scope_flags);
	__u64 n_locals = v8_field(scope, V8_SCOPE_N_LOCALS) >> 32;
	__u64 at = l->scope_locals + 8 * n_locals;
	at += 8 * (n_locals < V8_SCOPE_MANY_LOCALS ? n_locals : 1);
	at += l->scope_module_tag && (flags & V8_SCOPE_TYPE) == l->scope_module_tag ? 8 : 0;
	at += flags & V8_SCOPE_HAS_CLASS ? 8 : 0;
	w->names[0] = flags & V8_SCOPE_HAS_NAME ? v8_field(scope, at) : 0;
	at += flags & V8_SCOPE_HAS_NAME ? 16 : 0;
	w->names[1] = flags & V8_SCOPE_HAS_INFERRED_NAME ? v8_field(scope, at) : 0;
	at += flags & V8_SCOPE_HAS_INFERRED_NAME ? 8 : 0;
	w->record.function.start =
		(__s32)(v8_field(scope, l->scope_locals > V8_SCOPE_START ? V8_SCOPE_START : at) >>
			32);
	return 0;
}

/* Sends the function in w->shared. */
SHARED_INLINE bool v8_send_function(struct scratch *s, struct v8_code_work *w, __u64 id,
				    bool with_positions)
{
	const struct v8_code_layout *l = v8_code_layout(s);
	__u64 script = v8_find_script(l, v8_shared_word(w, l, V8_SHARED_SCRIPT));
	/* A builtin has `undefined` there. Anything else is a stale pointer. */
	if (!script && v8_instance_type(v8_shared_word(w, l, V8_SHARED_SCRIPT)) != V8_ODDBALL_TYPE)
		return false;
	if (script && !(script = v8_identify_script(s, v8_newest_copy(script))))
		return false;
	v8_begin_record(s, w, V8_RECORD_FUNCTION, id);
	w->record.function.script = script;
	v8_find_names(s);
	for (int i = 0; i < 2 && !w->record.sizes[V8_PART_NAME]; i++)
		if (!v8_set_name(s, w, w->names[i]))
			return false;
	__u64 bytecodes = with_positions ? v8_find_bytecodes(s, w->shared[V8_SHARED_DATA / 8]) : 0;
	if (bytecodes)
		v8_set_bytes(s, V8_PART_POSITIONS, v8_field(bytecodes, l->bytecodes_positions));
	return v8_send_record(s);
}

/* Returns the function's id, or 0 if the object is none or could not be described. Leaves its first
 * words in w->shared. A function has another id `with_positions`, since it may have been sent
 * without them at a time when it had no bytecode. */
__noinline __u64 v8_identify_function(struct scratch *s, __u64 shared, bool with_positions)
{
	struct v8_code_work *w = v8_code_work(0);
	if (!s || !w)
		return 0;
	const struct v8_code_layout *l = v8_code_layout(s);
	if (!v8_copy_words(w->shared, shared,
			   l->shared_name + 8 * (V8_SHARED_ID + l->shared_has_id)))
		return 0;
	/* With the map in the hash, an id that has been sent needs no check of the type. */
	__u64 map = w->shared[0] & 1 ? w->shared[0] : runtime_read(w->shared[0]);
	__u64 number = l->shared_has_id
			       ? (__u32)v8_shared_word(w, l, V8_SHARED_ID)
			       : v8_number_script(s, v8_shared_word(w, l, V8_SHARED_SCRIPT));
	__u64 hash = hash_word(hash_word(v8_seed(s, V8_RECORD_FUNCTION) + map, with_positions),
			       (v8_shared_word(w, l, V8_SHARED_LITERAL) >> 32 << 32) | number);
	hash = hash_word(hash_word(hash, shared), v8_shared_word(w, l, V8_SHARED_COUNTS) << 16);
	/* A builtin has no script. Its name is a string that is never freed while it lives. */
	if (!number)
		hash = hash_word(hash, v8_shared_word(w, l, V8_SHARED_NAME));
	__u64 id = runtime_id(stepper_salt(s), hash);
	if (v8_was_sent(id))
		return id;
	return v8_may_describe(s) && v8_instance_type(shared) == l->type_shared &&
			       v8_send_function(s, w, id, with_positions)
		       ? id
		       : 0;
}

/* Gives each of V8's scripts an id, and describes it the first time that the id is seen. A small
 * script is sent whole. Of a larger one the daemon reads the rest, and is given the beginning so
 * that it can tell that it has found the right text. */
#pragma once

#include "bpf/runtime/v8/v8_describe.h"

/* Returns the address of a source's characters, or 0. V8 has flattened the source in order to parse
 * it, so they are in one piece. Sets the record's `is_wide`. */
SHARED_INLINE __u64 v8_find_characters(struct v8_code_work *w, __u64 string)
{
	__u64 start = 0;
	for (int i = 0; i < V8_SOURCE_LINKS; i++) {
		__u32 type = v8_instance_type(string), form = type & V8_STRING_FORM;
		__u64 second = v8_field(string, V8_STRING_SECOND);
		__u32 is_wide = !(type & V8_STRING_IS_NARROW);
		w->record.script.is_wide = is_wide;
		if (type >= V8_N_STRING_TYPES)
			return 0;
		if (form == V8_STRING_FLAT)
			return string - 1 + V8_STRING_FIRST + (start << is_wide);
		if (form == V8_STRING_EXTERNAL)
			return type & V8_STRING_IS_UNCACHED ? 0 : second + (start << is_wide);
		if (form == V8_STRING_JOINED && v8_string_length(second))
			return 0;
		start += form == V8_STRING_SLICED ? second >> 32 : 0;
		string = v8_field(string, V8_STRING_FIRST);
	}
	return 0;
}

/* Adds the source to the record. It is a function of its own for the verifier's sake. */
__noinline int v8_set_source(struct v8_code_work *w, __u64 source)
{
	__u64 first = w ? v8_find_characters(w, source) : 0;
	if (!first)
		return 0;
	w->record.script.length = v8_string_length(source);
	__u64 size = (__u64)w->record.script.length << w->record.script.is_wide;
	size = size <= V8_SMALL_SOURCE_BYTES ? size : V8_SOURCE_HEAD_BYTES;
	/* The sources of Node's own modules are in its file, whose pages may not be in memory. */
	if (bpf_probe_read_user(w->chunk, bounded_to(size, sizeof(w->chunk)), (void *)first) == 0)
		v8_set_part(w, V8_PART_SOURCE, first, size);
	return 0;
}

/* Returns whether the script may have been made since the stack was copied. Scripts from eval() and
 * `vm` come and go, and the next often has all the addresses of the last. Node keeps its own, the
 * modules that it has loaded, and the program that it was given as "[eval]" or "[stdin]". */
SHARED_INLINE bool v8_may_be_successor(struct scratch *s, __u64 script, const struct v8_text *name)
{
#ifdef __bpf__
	return false;
#else
	if (!stepper_may_be_stale(s))
		return false;
	const char *start = (const char *)name->bytes + 2;
	if (name->size > 2 && *start == '/')
		return v8_instance_type(v8_field(script, V8_SCRIPT_WRAPPER)) == V8_ODDBALL_TYPE;
	static const char *const kept[] = {"node:", "file:", "[eval]", "[stdin]"};
	for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
		if (name->size >= 2 + strlen(kept[i]) && !memcmp(start, kept[i], strlen(kept[i])))
			return false;
	return true;
#endif
}

/* Returns the script's id, or 0 if it could not be described. It uses the workspace's record. */
__noinline __u64 v8_identify_script(struct scratch *s, __u64 script)
{
	struct v8_code_work *w = v8_code_work(0);
	if (!s || !w)
		return 0;
	__u64 hash = hash_word(v8_seed(s, V8_RECORD_SCRIPT), v8_field(script, V8_SCRIPT_ID) >> 32);
	__u64 id = runtime_id(stepper_salt(s), hash_word(hash, script));
	if (v8_was_sent(id))
		return id;
	v8_begin_record(s, w, V8_RECORD_SCRIPT, id);
	w->record.script.address = script;
	w->record.script.thread_id = stepper_thread_id(s);
	v8_set_part(w, V8_PART_SCRIPT, script - 1, V8_SCRIPT_BYTES);
	v8_set_source(w, v8_field(script, V8_SCRIPT_SOURCE));

	/* A script from eval() has `undefined` for a name. */
	__u64 name = v8_field(script, V8_SCRIPT_NAME);
	if (v8_instance_type(name) == V8_NOT_AN_OBJECT && name & 1)
		return 0;
	if (!v8_copy_string(&w->name, name))
		w->name.size = 0;
	w->record.sizes[V8_PART_NAME] = w->name.size;
	return !v8_may_be_successor(s, script, &w->name) && v8_send_record(s) ? id : 0;
}

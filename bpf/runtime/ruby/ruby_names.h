/* Reads the names of Ruby's methods and classes. The collector may be in the middle of moving them,
 * so the type of each object is checked. */
#pragma once

#include "bpf/runtime/named_memo.h"
#include "bpf/runtime/ruby/ruby_records.h"

#define RUBY_OBJECT_WORDS 5
#define RUBY_BODY_WORDS 32
#define RUBY_MAX_VARIABLES 256
#define RUBY_SYMBOLS_A_PAGE 512
#define RUBY_LAST_OPERATOR 2047 /* Such an id is its own serial number. */
#define RUBY_ID_SCOPE_MASK 0xe  /* It is 0 for the interpreter's own variables of a class. */
#define RUBY_TABLE_ENTRY_BYTES 24
#define RUBY_SHAPE_BYTES 32
#define RUBY_NO_SHAPE 0xffffffff

struct ruby_walk {
	struct named_walk named;
	struct named_window frames, values; /* The two ends of the stack. */
	struct ruby_process process;
	__u64 context[7], next, end;
	__u64 environment[3];
	__u64 object[RUBY_OBJECT_WORDS]; /* The object that was read last. */
	__u64 body[RUBY_BODY_WORDS];
	struct runtime_frame frame;
	/* The search among a class's variables. */
	__u64 variables, n_variables, shape, found;
	__s64 n_tries_left; /* For all the searches of one sample, which a process could make long.
			     */
};

/* Leaves the object in w->object, and returns its first word; or 0 if it is none. */
SHARED_INLINE __u64 ruby_read_object(struct ruby_walk *w, __u64 value)
{
	if (value % 8 || value < NAMED_PAGE_BYTES ||
	    bpf_probe_read_user(w->object, sizeof(w->object), (void *)value) < 0)
		return 0;
	return w->object[0];
}

/* Returns an element of an array, or 0. */
SHARED_INLINE __u64 ruby_element(struct ruby_walk *w, __u64 array, __u64 index)
{
	__u64 flags = ruby_read_object(w, array);
	if ((flags & RUBY_TYPE_MASK) != RUBY_TYPE_ARRAY)
		return 0;
	return runtime_read((flags & RUBY_ARRAY_IS_INSIDE ? array + 16 : w->object[4]) + 8 * index);
}

__noinline int ruby_take_string(struct ruby_walk *w, __u32 text, __u64 string)
{
	__u64 flags = w ? ruby_read_object(w, string) : 0;
	if (!w || (flags & RUBY_TYPE_MASK) != RUBY_TYPE_STRING)
		return false;
	if (flags & RUBY_STRING_IS_OUTSIDE)
		return named_take(&w->named, text, w->object[3], w->object[2]);
	bool is_early = w->process.layout.is_length_in_flags;
	__u64 address = string + (is_early ? 16 : 24),
	      size = is_early ? flags >> 14 & 31 : w->object[2];
	if (address + size > string + sizeof(w->object))
		return named_take(&w->named, text, address, size);
	/* It has been read with the object. What follows it there may be anything. */
	__u64 hash = 0;
	for (__u64 i = 0; i < 3 && 8 * i < size; i++) {
		__u64 word = w->object[bounded_to(i + (is_early ? 2 : 3), RUBY_OBJECT_WORDS - 1)];
		hash = hash_word(hash, size - 8 * i < 8 ? word << (64 - 8 * (size - 8 * i)) : word);
	}
	named_take_hashed(&w->named, text, address, size, hash);
	return true;
}

/* Returns the string of a method's id, or 0. */
SHARED_INLINE __u64 ruby_spell_id(struct ruby_walk *w, __u64 id)
{
	__u64 serial = id <= RUBY_LAST_OPERATOR ? id : id >> 4;
	__u64 page = ruby_element(w, runtime_read(w->process.symbols + RUBY_SYMBOLS_TABLE),
				  serial / RUBY_SYMBOLS_A_PAGE);
	return ruby_element(w, page, 2 * (serial % RUBY_SYMBOLS_A_PAGE));
}

/* The interpreter's own variables of a class are its name, a provisional name that begins with "#",
 * a table of autoloads, and in a singleton class its object. */
SHARED_INLINE bool ruby_is_sought(struct ruby_walk *w, __u64 id, __u64 value, bool is_singleton)
{
	if (id & RUBY_ID_SCOPE_MASK)
		return false;
	__u64 flags = ruby_read_object(w, value), type = flags & RUBY_TYPE_MASK;
	if (is_singleton || type != RUBY_TYPE_STRING)
		return is_singleton && (type == RUBY_TYPE_CLASS || type == RUBY_TYPE_MODULE);
	__u64 inside = w->process.layout.is_length_in_flags ? w->object[2] : w->object[3];
	return (char)(flags & RUBY_STRING_IS_OUTSIDE ? runtime_read(w->object[3]) : inside) != '#';
}

struct ruby_search {
	struct ruby_walk *walk;
	__u64 is_singleton;
};

LOOP_CALLBACK(ruby_try_table_entry, __u32 index, struct ruby_search *search)
{
	struct ruby_walk *w = search->walk;
	__u64 entry[3];
	if (index >= w->n_variables || --w->n_tries_left < 0 ||
	    bpf_probe_read_user(entry, sizeof(entry),
				(void *)(w->variables + (__u64)index * RUBY_TABLE_ENTRY_BYTES)) < 0)
		return true;
	if (entry[0] != ~0ULL && ruby_is_sought(w, entry[1], entry[2], search->is_singleton))
		w->found = entry[2];
	return w->found;
}

/* A shape has the id of the last variable, their number, and the shape without that variable. */
LOOP_CALLBACK(ruby_try_shape, __u32 unused, struct ruby_search *search)
{
	struct ruby_walk *w = search->walk;
	__u64 shape[4];
	__u64 address = w->n_variables + w->shape * RUBY_SHAPE_BYTES;
	if (w->shape == RUBY_NO_SHAPE || --w->n_tries_left < 0 ||
	    bpf_probe_read_user(shape, sizeof(shape), (void *)address) < 0)
		return true;
	w->shape = shape[3] >> 32;
	if (!(__u32)shape[2] || shape[1] & RUBY_ID_SCOPE_MASK)
		return !(__u32)shape[2];
	__u64 value = runtime_read(w->variables + 8ULL * ((__u32)shape[2] - 1));
	if (ruby_is_sought(w, shape[1], value, search->is_singleton))
		w->found = value;
	return w->found;
}

/* Returns the object of a singleton class, and the name of any other; or 0. The class is in
 * w->object. */
__noinline __u64 ruby_look_in_class(struct ruby_walk *w, __u64 class, __u32 is_singleton)
{
	if (!w)
		return 0;
	const struct ruby_layout *l = &w->process.layout;
	if (l->naming == RUBY_IN_FIELDS)
		return runtime_read(class + (is_singleton ? l->class_object : l->class_name));
	struct ruby_search search = {w, is_singleton};
	w->found = 0;
	if (l->naming == RUBY_IN_TABLE) {
		__u64 table = runtime_read(w->object[3] + 8);
		w->n_variables = runtime_read(table + 40);
		w->variables = runtime_read(table + 48);
		bpf_loop(RUBY_MAX_VARIABLES, ruby_try_table_entry, &search, 0);
	} else {
		__u64 vm = runtime_read(w->context[RUBY_CONTEXT_THREAD / 8] + RUBY_THREAD_VM);
		w->shape = w->object[0] >> 32;
		w->variables = w->object[4];
		w->n_variables = runtime_read(vm + l->vm_shapes);
		bpf_loop(RUBY_MAX_VARIABLES, ruby_try_shape, &search, 0);
	}
	return w->found;
}

SHARED_INLINE bool ruby_is_class(__u64 flags)
{
	return (flags & RUBY_TYPE_MASK) == RUBY_TYPE_CLASS ||
	       (flags & RUBY_TYPE_MASK) == RUBY_TYPE_MODULE;
}

/* Takes the name of the class that a method is defined in, if it has one. Returns an enum
 * ruby_kind, or -1 if the class cannot be read. */
SHARED_INLINE int ruby_take_owner(struct ruby_walk *w, __u64 class)
{
	__u64 flags = ruby_read_object(w, class);
	if ((flags & RUBY_TYPE_MASK) == RUBY_TYPE_INCLUDED)
		flags = ruby_read_object(w, class = w->object[1]);
	if (!ruby_is_class(flags))
		return -1;
	__u64 singleton_flag = w->process.layout.singleton_flag;
	bool is_singleton = (flags & RUBY_TYPE_MASK) == RUBY_TYPE_CLASS && flags & singleton_flag;
	if (is_singleton) {
		class = ruby_look_in_class(w, class, true);
		flags = ruby_read_object(w, class);
		if (!ruby_is_class(flags) ||
		    ((flags & RUBY_TYPE_MASK) == RUBY_TYPE_CLASS && flags & singleton_flag))
			return w->n_tries_left < 0 ? -1 : RUBY_INSTANCE_METHOD;
	}
	__u64 name = ruby_look_in_class(w, class, false);
	if (w->n_tries_left < 0 ||
	    (name >= NAMED_PAGE_BYTES && !ruby_take_string(w, NAMED_OWNER, name)))
		return -1;
	return is_singleton ? RUBY_SINGLETON_METHOD : RUBY_INSTANCE_METHOD;
}

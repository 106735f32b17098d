/* Identifies a PHP function, and finds the line that a frame of it is running.
 *
 * Without opcache a request's functions are freed when it ends, and those of the next get the same
 * addresses. With it, the same happens after a reset. So nothing is remembered by its address. The
 * engine keeps a hash in each name, and that is read at every sample. */
#pragma once

#include "bpf/runtime/named_walk.h"
#include "bpf/runtime/php/php_records.h"

#include ARCH_HEADER(php)

#define PHP_FUNCTION_WORDS 32
#define PHP_MAX_DELEGATORS 64
#define PHP_MAX_SAVED_WORDS 256

struct php_walk {
	struct named_walk named;
	struct named_window window;
	struct php_process process;
	/* The sampled thread's stack pointer, and the evaluator's two registers. */
	struct php_leaf {
		__u64 sp, frame, opline;
	} leaf;
	__u64 next;                         /* The address of the next frame. */
	__u64 last;                         /* That of the last one that had a function. */
	__u64 is_resumed;                   /* That one is a generator or a fiber's bottom. */
	__u64 function[PHP_FUNCTION_WORDS]; /* The start of the current frame's. */
	__u64 class, class_name;            /* Those of the last frame that had any. */
	struct php_string {
		__u64 address, hash, size;
	} strings[N_NAMED_TEXTS]; /* Likewise. */
	/* The frames of generators that wait in `yield from`, outermost first. */
	__u64 delegators[PHP_MAX_DELEGATORS], n_delegators, generator;
	__u64 saved_line; /* What php_try_saved_word() has found. */
};

SHARED_INLINE __u64 php_field(const struct php_walk *w, __u64 offset)
{
	return bounded_at(w->function, offset / 8) >> offset % 8 * 8;
}

SHARED_INLINE bool php_is_internal(const struct php_walk *w)
{
	return (__u8)w->function[0] == PHP_TYPE_INTERNAL;
}

/* Returns false if there is no function at that address. An internal one is shorter, and may end
 * with its page. */
SHARED_INLINE bool php_read_function(struct php_walk *w, __u64 address)
{
	__u64 size = bounded_to(w->process.layout.function_file + 16, sizeof(w->function));
	if (bpf_probe_read_user(w->function, size, (void *)address) < 0)
		return bpf_probe_read_user(w->function, PHP_INTERNAL_BYTES, (void *)address) == 0 &&
		       php_is_internal(w);
	__u8 type = w->function[0];
	return type == PHP_TYPE_INTERNAL || type == PHP_TYPE_USER || type == PHP_TYPE_EVAL;
}

/* Takes the zend_string at `address`, or nothing if that is 0. */
__noinline int php_take_string(struct php_walk *w, __u32 text, __u64 address)
{
	if (!w || !address)
		return true;
	struct php_string *s = &w->strings[bounded_to(text, N_NAMED_TEXTS - 1)];
	if (s->address != address) {
		bool is_read = bpf_probe_read_user(&s->hash, sizeof(s->hash) + sizeof(s->size),
						   (void *)(address + PHP_STRING_HASH)) == 0;
		s->address = is_read ? address : 0;
		if (!is_read)
			return false;
	}
	if (!s->hash)
		return named_take(&w->named, text, address + PHP_STRING_TEXT, s->size);
	named_take_hashed(&w->named, text, address + PHP_STRING_TEXT, s->size, s->hash);
	return true;
}

/* Returns the id of w->function, or 0. */
SHARED_INLINE __u64 php_identify(struct php_walk *w)
{
	__u64 name = php_field(w, PHP_FUNCTION_NAME), file = 0, first_line = 0;
	/* The top level of a file has the class of the method that has included it. */
	__u64 class = name ? php_field(w, PHP_FUNCTION_CLASS) : 0;
	if (class && class != w->class) {
		w->class_name = runtime_read(class + PHP_CLASS_NAME);
		w->class = class;
	}
	if (!php_is_internal(w)) {
		file = php_field(w, w->process.layout.function_file);
		first_line = php_field(w, w->process.layout.function_file + 8);
	}
	named_begin(&w->named);
	if ((class && !w->class_name) ||
	    !php_take_string(w, NAMED_OWNER, class ? w->class_name : 0) ||
	    !php_take_string(w, NAMED_NAME, name) || !php_take_string(w, NAMED_FILE, file))
		return 0;
	return named_finish(&w->named, 0, first_line);
}

/* Returns the line of an opline of w->function, or 0 for any other address. */
SHARED_INLINE __u32 php_line_at(const struct php_walk *w, __u64 opline)
{
	const struct php_layout *l = &w->process.layout;
	__u64 offset = opline - php_field(w, l->function_oplines);
	if (offset % PHP_OPLINE_BYTES ||
	    offset / PHP_OPLINE_BYTES >= (__u32)php_field(w, l->function_n_oplines))
		return 0;
	return runtime_read(opline + PHP_OPLINE_LINE);
}

/* Goes up the native stack as far as the evaluator's frame. A function that uses the opline's
 * register has saved it there. Any other opline is left over from an earlier call, and nothing
 * tells which is which, so they have to agree. */
LOOP_CALLBACK(php_try_saved_word, __u32 index, struct php_walk **context)
{
	struct php_walk *w = *context;
	if (index + 1 == PHP_MAX_SAVED_WORDS ||
	    !named_window_take(&w->window, w->leaf.sp + 8ULL * index, 8, true)) {
		w->saved_line = 0;
		return true;
	}
	__u64 word = named_word(&w->window, 0);
	if (word >= w->process.eval_start && word < w->process.eval_end)
		return true;
	__u32 line = php_line_at(w, word);
	bool is_at_odds = line && w->saved_line && line != w->saved_line;
	if (line)
		w->saved_line = is_at_odds ? 0 : line;
	return is_at_odds;
}

/* Returns the line of the innermost frame, or 0. The frame has its opline stored only before a
 * call, or something else that can throw. */
__noinline __u32 php_find_leaf_line(struct php_walk *w, __u64 frame, __u64 stored_opline)
{
	if (!w || !w->process.has_registers)
		return 0;
	/* A callee is being entered or left. */
	if (w->leaf.frame != frame && runtime_read(w->leaf.frame + PHP_FRAME_CALLER) == frame)
		return php_line_at(w, stored_opline);
	__u32 line = php_line_at(w, w->leaf.opline);
	if (line)
		return line;
	struct php_walk *context = w;
	w->saved_line = 0;
	bpf_loop(PHP_MAX_SAVED_WORDS, php_try_saved_word, &context, 0);
	return w->saved_line;
}

/* Gives each Java method an id, and sends its names and its line table to the daemon the first time
 * that the id is seen.
 *
 * A Method's address cannot serve as the id. Its memory is freed when its class is unloaded or
 * redefined, and the next class often has the same shape and gets the same addresses. So the id is
 * a hash of all that is sent. That takes many reads, and the result is remembered until the next
 * garbage collection begins: a method that is on a stack can be freed only by a collection that
 * begins later.
 *
 * A program's own methods have their common words, such as "main", in the JVM's archive of shared
 * classes. That is a mapped file, whose pages the kernel may reclaim, and it never changes. So the
 * hash is taken of a "sketch" of the record, in which such a word's address stands for it. */
#pragma once

#include "bpf/runtime/hotspot/hotspot_read.h"

#define HOTSPOT_HAS_LINES 1
#define HOTSPOT_CONST_BYTES 64
#define HOTSPOT_HASHED_WORDS 192
#define HOTSPOT_TEXTS_BYTES (4 * HOTSPOT_MAX_NAME_BYTES)

/* What is known of a Method. `check` ties the rest to its address and to the time. */
struct hotspot_method {
	__u64 check;
	__u64 id;        /* 0 if its names could not be read or sent. */
	__u64 bytecodes; /* Their address, and in the top 16 bits their size. */
};

struct hotspot_method_space {
	struct hotspot_method found;
	__u64 size; /* The part of `texts` that is in use. */
	__u64 is_sketch;
	__u8 constant[HOTSPOT_CONST_BYTES + 8];
	struct hotspot_record record;
	__u8 texts[HOTSPOT_TEXTS_BYTES + HOTSPOT_MAX_LINES_BYTES + 8];
};

STEPPER_WORKSPACE(struct hotspot_method_space, hotspot_method_space, 1)
STEPPER_CACHE(struct hotspot_method, hotspot_known_method, 8192)

/* The last word of the stepper's memory is used here. The step may use the others. */
struct hotspot_stack_memory {
	__u64 step[7];
	__u64 n_collections; /* Plus 1, or 0 until it has been read. */
};

/* Reads a field of the ConstMethod that has been copied. */
#define hotspot_const_field(type, p, w, field)                                                     \
	({                                                                                         \
		type value_;                                                                       \
		__builtin_memcpy(&value_,                                                          \
				 (const type *)&(w)->constant[bounded_by_mask(                     \
					 (p)->fields[field], HOTSPOT_CONST_BYTES - sizeof(type))], \
				 sizeof(type));                                                    \
		value_;                                                                            \
	})

SHARED_INLINE bool hotspot_is_archived(const struct hotspot_process *p, __u64 address)
{
	return address - p->archive_start < p->archive_end - p->archive_start;
}

/* Appends the text of a Symbol to the record. Returns its size, or 0 if it cannot be read. */
__noinline int hotspot_copy_symbol(struct scratch *s, __u64 symbol)
{
	struct hotspot_method_space *w = hotspot_method_space(0);
	if (!s || !w)
		return 0;
	const struct hotspot_process *p = hotspot_process(s);
	__u8 *to = &w->texts[bounded_to(w->size, HOTSPOT_TEXTS_BYTES)];
	if (w->is_sketch && hotspot_is_archived(p, symbol)) {
		__builtin_memcpy(to, &symbol, sizeof(symbol));
		w->size += sizeof(symbol);
		return sizeof(symbol);
	}
	__u64 size = bounded_to(hotspot_field(__u16, p, symbol, HOTSPOT_SYMBOL_LENGTH),
				HOTSPOT_MAX_NAME_BYTES);
	if (bpf_probe_read_user(to, size, (void *)(symbol + p->fields[HOTSPOT_SYMBOL_BODY])) < 0)
		return 0;
	w->size += size;
	return (int)size;
}

SHARED_INLINE __u64 hotspot_pool_symbol(const struct hotspot_process *p, __u64 pool, __u64 index)
{
	return runtime_read(pool + p->fields[HOTSPOT_POOL_SIZE] + 8 * index) & ~1ULL;
}

/* Returns false if the class has a source file whose name cannot be read. */
SHARED_INLINE bool hotspot_copy_file(struct scratch *s, struct hotspot_method_space *w, __u64 pool,
				     __u64 holder)
{
	const struct hotspot_process *p = hotspot_process(s);
	__u16 index;
	if (p->fields[HOTSPOT_POOL_FILE] != HOTSPOT_ABSENT) {
		index = hotspot_field(__u16, p, pool, HOTSPOT_POOL_FILE);
	} else {
		/* After a redefinition, an old method's pool is no longer its class's. */
		index = hotspot_field(__u16, p, holder, HOTSPOT_CLASS_FILE);
		pool = hotspot_field(__u64, p, holder, HOTSPOT_CLASS_POOL);
	}
	if (index)
		w->record.sizes[HOTSPOT_TEXT_FILE] =
			hotspot_copy_symbol(s, hotspot_pool_symbol(p, pool, index));
	return !index || w->record.sizes[HOTSPOT_TEXT_FILE];
}

/* The line table follows the bytecodes. Its size is not stored, so this may copy what follows it
 * too. Returns false if it cannot be read. */
SHARED_INLINE bool hotspot_copy_lines(const struct hotspot_process *p,
				      struct hotspot_method_space *w, __u64 constant)
{
	if (!(hotspot_const_field(__u16, p, w, HOTSPOT_CONST_FLAGS) & HOTSPOT_HAS_LINES))
		return true;
	__u64 code_size = hotspot_const_field(__u16, p, w, HOTSPOT_CONST_CODE_SIZE);
	__u64 start = p->fields[HOTSPOT_CONST_SIZE] + code_size;
	__u64 size = 8ULL * hotspot_const_field(__u32, p, w, HOTSPOT_CONST_WORDS) - start;
	size = bounded_to(size < 4 * code_size + 16 ? size : 4 * code_size + 16,
			  HOTSPOT_MAX_LINES_BYTES);
	if (bpf_probe_read_user(&w->texts[bounded_to(w->size, HOTSPOT_TEXTS_BYTES)], size,
				(void *)(constant + start)) < 0)
		return false;
	w->size += size;
	w->record.sizes[HOTSPOT_TEXT_LINES] = size;
	return true;
}

/* Returns an id for the record that has been built. One that is too long to be hashed whole is told
 * from others by `address`. */
__noinline __u64 hotspot_hash_texts(struct scratch *s, __u64 address)
{
	struct hotspot_method_space *w = hotspot_method_space(0);
	if (!s || !w)
		return 0;
	__u64 size = bounded_to(w->size, HOTSPOT_TEXTS_BYTES + HOTSPOT_MAX_LINES_BYTES);
	__builtin_memset(&w->texts[size], 0, 8);
	/* The words that are hashed begin with the record's kind and sizes. */
	const __u64 *words = (const __u64 *)((const char *)&w->record + sizeof(w->record.head));
	__u64 n_words = (sizeof(w->record) - sizeof(w->record.head) + w->size + 7) / 8;
	__u64 hash = stepper_salt(s) + (n_words > HOTSPOT_HASHED_WORDS ? address : 0);
	for (__u64 i = 0; i < HOTSPOT_HASHED_WORDS && i < n_words; i++) {
		__u64 word;
		__builtin_memcpy(&word, &words[i], sizeof(word));
		hash = (hash ^ hash >> 31 ^ word) * 0x9e3779b97f4a7c15ULL;
	}
	return runtime_id(stepper_salt(s), hash_word(hash, n_words));
}

/* Sends the record that has been built. Returns `id`, or 0 if the ring is full. */
__noinline __u64 hotspot_send_texts(struct scratch *s, __u64 id)
{
	struct hotspot_method_space *w = hotspot_method_space(0);
	if (!s || !w)
		return 0;
	w->record.head = (struct runtime_code_record){RECORD_RUNTIME_CODE, stepper_runtime(s), id};
	__u64 size = bounded_to(w->size, HOTSPOT_TEXTS_BYTES + HOTSPOT_MAX_LINES_BYTES);
	if (bpf_ringbuf_output(&ring, &w->record, sizeof(w->record) + size, BPF_RB_NO_WAKEUP) != 0)
		return 0;
	runtime_mark_sent(id);
	return id;
}

SHARED_INLINE void hotspot_begin_record(struct hotspot_method_space *w,
					enum hotspot_record_kind kind)
{
	__builtin_memset(&w->record, 0, sizeof(w->record));
	w->record.kind = kind;
	w->size = 0;
}

/* Returns whether the method that a stack names may have been unloaded or redefined since the stack
 * was copied, so that what is at its address now says nothing. A waiting thread's stack is read at
 * once, and keeps its classes alive. */
SHARED_INLINE bool hotspot_may_be_gone(struct scratch *s, __u64 constant, __u64 holder)
{
#ifdef __bpf__
	return false;
#else
	const struct hotspot_process *p = hotspot_process(s);
	if (!stepper_may_be_stale(s) || hotspot_is_archived(p, constant))
		return false;
	/* A pool's length is followed by the number of redefinitions. Only the second one can get
	 * the memory of a method that it has replaced. */
	__u64 pool = hotspot_field(__u64, p, holder, HOTSPOT_CLASS_POOL);
	if (hotspot_field(__u64, p, pool, HOTSPOT_POOL_LENGTH) >> 32 >= 2)
		return true;
	if (hotspot_is_archived(p, holder))
		return false;
	__u64 loader = hotspot_field(__u64, p, holder, HOTSPOT_CLASS_LOADER);
	for (int i = 0; i < HOTSPOT_OWN_LOADERS; i++)
		if (loader && loader == p->own_loaders[i])
			return false;
	if (p->n_unloaded)
		return runtime_read(p->n_unloaded);
	return !p->n_collections || (__u32)runtime_read(p->n_collections);
#endif
}

enum hotspot_copying {
	HOTSPOT_COPIED,
	HOTSPOT_UNREADABLE,
	HOTSPOT_NO_METHOD
};

/* Builds the record of the method whose ConstMethod has been copied, or its sketch. */
SHARED_INLINE enum hotspot_copying hotspot_copy_method(struct scratch *s,
						       struct hotspot_method_space *w,
						       __u64 constant, __u64 holder, bool is_sketch)
{
	const struct hotspot_process *p = hotspot_process(s);
	__u64 pool = hotspot_const_field(__u64, p, w, HOTSPOT_CONST_POOL);
	hotspot_begin_record(w, HOTSPOT_RECORD_METHOD);
	w->is_sketch = is_sketch;
	w->record.number_bias = p->number_bias;
	__u16 *sizes = w->record.sizes;
	sizes[HOTSPOT_TEXT_CLASS] =
		hotspot_copy_symbol(s, hotspot_field(__u64, p, holder, HOTSPOT_CLASS_NAME));
	sizes[HOTSPOT_TEXT_NAME] = hotspot_copy_symbol(
		s,
		hotspot_pool_symbol(p, pool, hotspot_const_field(__u16, p, w, HOTSPOT_CONST_NAME)));
	__u8 *signature = &w->texts[bounded_to(w->size, HOTSPOT_TEXTS_BYTES)];
	sizes[HOTSPOT_TEXT_SIGNATURE] = hotspot_copy_symbol(
		s, hotspot_pool_symbol(p, pool,
				       hotspot_const_field(__u16, p, w, HOTSPOT_CONST_SIGNATURE)));
	if (!sizes[HOTSPOT_TEXT_CLASS] || !sizes[HOTSPOT_TEXT_NAME] ||
	    !sizes[HOTSPOT_TEXT_SIGNATURE])
		return HOTSPOT_UNREADABLE;
	if (!is_sketch && *signature != '(')
		return HOTSPOT_NO_METHOD;
	return hotspot_copy_file(s, w, pool, holder) && hotspot_copy_lines(p, w, constant)
		       ? HOTSPOT_COPIED
		       : HOTSPOT_UNREADABLE;
}

/* Reads and sends a method, and fills in w->found. Returns false if it is not a Method. */
SHARED_INLINE bool hotspot_read_method(struct scratch *s, struct hotspot_method_space *w,
				       __u64 method)
{
	const struct hotspot_process *p = hotspot_process(s);
	__u64 constant = hotspot_field(__u64, p, method, HOTSPOT_METHOD_CONST);
	if (bpf_probe_read_user(w->constant,
				bounded_to(p->fields[HOTSPOT_CONST_SIZE], HOTSPOT_CONST_BYTES),
				(void *)constant) < 0)
		return false;
	__u64 pool = hotspot_const_field(__u64, p, w, HOTSPOT_CONST_POOL);
	__u64 holder = hotspot_field(__u64, p, pool, HOTSPOT_POOL_HOLDER);
	__u64 holders_pool = hotspot_field(__u64, p, holder, HOTSPOT_CLASS_POOL);
	if (!holder || (holders_pool != pool &&
			hotspot_field(__u64, p, holders_pool, HOTSPOT_POOL_HOLDER) != holder))
		return false;
	w->found.id = 0;
	w->found.bytecodes = (constant + p->fields[HOTSPOT_CONST_SIZE]) |
			     (__u64)hotspot_const_field(__u16, p, w, HOTSPOT_CONST_CODE_SIZE) << 48;
	if (hotspot_may_be_gone(s, constant, holder))
		return true;

	__u64 id = hotspot_copy_method(s, w, constant, holder, true) == HOTSPOT_COPIED
			   ? hotspot_hash_texts(s, constant)
			   : 0;
	if (id && runtime_was_sent(id)) {
		w->found.id = id;
		return true;
	}
	enum hotspot_copying copying = hotspot_copy_method(s, w, constant, holder, false);
	if (id && copying == HOTSPOT_COPIED)
		w->found.id = hotspot_send_texts(s, id);
	return copying != HOTSPOT_NO_METHOD;
}

/* Returns a number that changes before the method can be freed, or 0 if there is none. */
SHARED_INLINE __u64 hotspot_lifetime(struct scratch *s, __u64 method)
{
	const struct hotspot_process *p = hotspot_process(s);
	struct hotspot_stack_memory *memory = stepper_memory(s, struct hotspot_stack_memory);
	if (hotspot_is_archived(p, method))
		return 1;
	if (stepper_is_late(s)) /* The method need not be on any stack now. */
		return 0;
	if (!memory->n_collections && p->n_collections)
		memory->n_collections = (__u32)runtime_read(p->n_collections) + 1ULL;
	return memory->n_collections;
}

/* Returns whether there is a Method at that address. If so, the daemon has been told of it, and
 * hotspot_method_space(0)->found describes it until the next call. */
__noinline int hotspot_find_method(struct scratch *s, __u64 method)
{
	if (!s || !method || method % 8)
		return false;
	struct hotspot_method_space *w = hotspot_method_space(0);
	__u64 key = hash_word(stepper_salt(s), method);
	struct hotspot_method *known = hotspot_known_method(key);
	if (!w || !known)
		return false;
	__u64 lifetime = hotspot_lifetime(s, method);
	key = hash_word(key, lifetime);
	w->found = *known;
	asm volatile("" ::: "memory"); /* Another CPU may be writing to the cache. */
	if (lifetime && w->found.check == (key ^ w->found.id ^ w->found.bytecodes))
		return true;
	w->found.check = key;
	if (!hotspot_read_method(s, w, method))
		return false;
	w->found.check ^= w->found.id ^ w->found.bytecodes;
	if (w->found.id)
		*known = w->found;
	return true;
}

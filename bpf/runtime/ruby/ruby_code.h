/* Identifies the code that a Ruby frame runs, and finds its line. Each function leaves its result
 * in w->frame, whose code stays 0 if it cannot be read. */
#pragma once

#include "bpf/runtime/ruby/ruby_names.h"

/* The index of a line table counts the entries up to each position in the instructions. It has a
 * count of 7 bits for each of the first positions, and then blocks with a bit for each. */
#define RUBY_COUNTED_POSITIONS 54
#define RUBY_COUNTS_A_WORD 9
#define RUBY_BLOCK_POSITIONS 512
#define RUBY_BLOCK_BYTES 80
/* New code often gets all the addresses of code that was freed. So a frame's label is read at every
 * sample, and its class and its file until they have been the same so many times. */
#define RUBY_TRUSTED_AFTER 256

SHARED_INLINE __u64 ruby_body_field(const struct ruby_walk *w, __u64 offset)
{
	return bounded_at(w->body, offset / 8);
}

SHARED_INLINE __u64 ruby_count_entries(__u64 index, __u64 position)
{
	if (position < RUBY_COUNTED_POSITIONS)
		return runtime_read(index + position / RUBY_COUNTS_A_WORD * 8) >>
			       position % RUBY_COUNTS_A_WORD * 7 &
		       0x7f;
	position -= RUBY_COUNTED_POSITIONS;
	__u64 block = index + RUBY_COUNTED_POSITIONS / RUBY_COUNTS_A_WORD * 8 +
		      position / RUBY_BLOCK_POSITIONS * RUBY_BLOCK_BYTES;
	__u64 word = position % RUBY_BLOCK_POSITIONS / 64;
	__u64 in_earlier_words = word ? runtime_read(block + 8) >> 9 * (word - 1) & 0x1ff : 0;
	__u64 bits = runtime_read(block + 16 + 8 * word) << (63 - position % 64);
	return (__u32)runtime_read(block) + in_earlier_words + __builtin_popcountll(bits);
}

/* Returns the line of the instruction before `pc` in w->body, or 0. */
SHARED_INLINE __s32 ruby_find_line(const struct ruby_walk *w, __u64 pc)
{
	__u64 lines = w->process.layout.body_lines;
	__u64 n_entries = (__u32)ruby_body_field(w, lines + 16);
	__u64 position = (pc - ruby_body_field(w, RUBY_BODY_INSTRUCTIONS)) / 8;
	if (position > w->body[0] >> 32)
		return 0;
	__u64 count = n_entries == 1 ? 1
				     : ruby_count_entries(ruby_body_field(w, lines + 24),
							  position - (position != 0));
	if (count - 1 >= n_entries)
		return 0;
	__u64 entry = ruby_body_field(w, lines) + (count - 1) * RUBY_LINE_ENTRY_BYTES;
	__s32 line = 0;
	bpf_probe_read_user(&line, sizeof(line), (void *)entry);
	return line > 0 ? line : 0;
}

/* Leaves a method entry in w->object, and returns whether there is one. An environment that has $~
 * or $_ has those in its place, and they lead to it. */
SHARED_INLINE bool ruby_read_entry(struct ruby_walk *w, __u64 entry)
{
	__u64 flags = ruby_read_object(w, entry);
	if ((flags & RUBY_INTERNAL_MASK) == RUBY_INTERNAL_SPECIAL_VARIABLES)
		flags = ruby_read_object(w, w->object[1]);
	return (flags & RUBY_INTERNAL_MASK) == RUBY_INTERNAL_METHOD_ENTRY;
}

__noinline int ruby_identify_c_function(struct ruby_walk *w, __u64 entry)
{
	if (!w || !ruby_read_entry(w, entry))
		return 0;
	__u64 class = w->object[1], definition = w->object[2];
	__u64 key = hash_word(hash_word(w->named.own_salt + class, definition), w->object[3]);
	if (named_recall(key, RUBY_TRUSTED_AFTER, &w->frame))
		return 0;
	named_begin(&w->named);
	int kind = ruby_take_owner(w, class);
	__u64 name = ruby_spell_id(w, runtime_read(definition + RUBY_DEFINITION_ID));
	if (kind >= 0 && ruby_take_string(w, NAMED_NAME, name))
		w->frame.code = named_finish(&w->named, kind, 0);
	named_remember(key, &w->frame);
	return 0;
}

/* `entry` is that of the method in which the code is written. */
__noinline int ruby_identify_iseq(struct ruby_walk *w, __u64 iseq, __u64 pc, __u64 entry)
{
	if (!w || (ruby_read_object(w, iseq) & RUBY_INTERNAL_MASK) != RUBY_INTERNAL_ISEQ)
		return 0;
	const struct ruby_layout *l = &w->process.layout;
	if (bpf_probe_read_user(w->body, bounded_to(l->body_lines + 32, sizeof(w->body)),
				(void *)w->object[RUBY_ISEQ_BODY / 8]) < 0)
		return 0;
	__u64 path = ruby_body_field(w, RUBY_BODY_PATH),
	      label = ruby_body_field(w, RUBY_BODY_LABEL);
	__u32 first_line =
		(__s32)ruby_body_field(w, RUBY_BODY_FIRST_LINE) >> (l->is_line_tagged & 1);
	named_begin(&w->named);
	if (!ruby_take_string(w, NAMED_NAME, label))
		return 0;
	__u64 key = hash_word(hash_word(w->named.hash + iseq, pc) + w->named.own_salt, entry);
	key = hash_word(key + path, w->body[0] + first_line);
	if (named_recall(key, RUBY_TRUSTED_AFTER, &w->frame))
		return 0;

	/* Until a module is included, its methods' entries have only their owner. */
	int kind = ruby_read_entry(w, entry) ? ruby_take_owner(w, w->object[1] ?: w->object[4])
					     : RUBY_INSTANCE_METHOD;
	/* The path is a string, or an array of the one that was given and the real one or nil. */
	__u64 file = ruby_element(w, path, 1);
	if (file < NAMED_PAGE_BYTES)
		file = file ? ruby_element(w, path, 0) : path;
	if (kind < 0 || !ruby_take_string(w, NAMED_FILE, file))
		return 0;
	w->frame.code = named_finish(&w->named, kind, (__s32)first_line > 0 ? first_line : 0);
	w->frame.place = ruby_find_line(w, pc);
	named_remember(key, &w->frame);
	return 0;
}

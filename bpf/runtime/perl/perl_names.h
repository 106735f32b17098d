/* Identifies the code that a Perl frame runs: a sub or a file, and a statement in it. */
#pragma once

#include "bpf/runtime/named_memo.h"
#include "bpf/runtime/perl/perl_records.h"

struct perl_walk {
	struct named_walk named;
	struct named_window contexts;
	struct perl_process process;
	__u64 interpreter;
	__u64 stack[PERL_STACK_TOP / 8 + 1]; /* The start of the current stack of contexts. */
	__u64 n_left;                        /* The contexts in it that are yet to be taken. */
	__u64 statement;                     /* The one that the next frame is running. */
	__u64 sub[PERL_SUB_DEPTH / 8 + 1];   /* The body of the sub that was read last. */
	__u64 last_type;
	__u64 unstarted; /* The leaf's sub, if its statement is that of its caller. */
	struct runtime_frame frame;
};

SHARED_INLINE __u32 perl_sub_field(const struct perl_walk *w, __u64 offset)
{
	return w->sub[offset / 8] >> offset % 8 * 8;
}

/* Returns the body of a value of that type, or 0. */
SHARED_INLINE __u64 perl_body(__u64 value, __u8 type)
{
	__u64 head[2];
	bpf_probe_read_user(head, sizeof(head), (void *)value);
	return (__u8)(head[1] >> 32) == type ? head[0] : 0;
}

SHARED_INLINE bool perl_read_sub(struct perl_walk *w, __u64 sub)
{
	return bpf_probe_read_user(w->sub, sizeof(w->sub), (void *)perl_body(sub, PERL_TYPE_SUB)) ==
	       0;
}

/* A hash's key has its length, and then its text. */
SHARED_INLINE bool perl_take_key(struct perl_walk *w, enum named_text text, __u64 key,
				 __u64 n_skipped)
{
	__u64 size = runtime_read(key) >> 32;
	return size >= n_skipped &&
	       named_take(&w->named, text, key + PERL_KEY_TEXT + n_skipped, size - n_skipped) &&
	       key;
}

/* Returns the key that is a package's name, or 0 if it has been deleted. */
SHARED_INLINE __u64 perl_package_name(const struct perl_walk *w, __u64 package)
{
	__u64 head[3];
	bpf_probe_read_user(head, sizeof(head), (void *)package);
	if (!(head[1] >> 32 & PERL_HASH_HAS_NAMES))
		return 0;
	__u64 names = head[0] + PERL_HASH_NAMES;
	if (!w->process.has_names_in_body)
		names = head[PERL_VALUE_ARRAY / 8] +
			8 * (runtime_read(head[0] + PERL_HASH_LAST_BUCKET) + 1);
	__u64 name = runtime_read(names);
	return (__u32)runtime_read(names + PERL_NAMES_COUNT) ? runtime_read(name) : name;
}

__noinline int perl_take_sub_name(struct perl_walk *w, __u64 sub)
{
	if (!w || !perl_read_sub(w, sub))
		return false;
	__u32 flags = perl_sub_field(w, PERL_SUB_FLAGS);
	__u64 name = w->sub[PERL_SUB_GLOB / 8], package = w->sub[PERL_SUB_PACKAGE / 8];
	if (!(flags & PERL_SUB_HAS_NAME)) {
		__u64 glob = perl_body(name, PERL_TYPE_GLOB);
		name = runtime_read(glob + PERL_GLOB_NAME);
		package = runtime_read(glob + PERL_GLOB_PACKAGE);
	}
	__u64 owner = flags & PERL_SUB_IS_LEXICAL ? 0 : perl_package_name(w, package);
	return (!owner || perl_take_key(w, NAMED_OWNER, owner, 0)) &&
	       perl_take_key(w, NAMED_NAME, name, 0);
}

/* Without threads, a statement's file is a glob that is called "_<" and the path. */
SHARED_INLINE bool perl_take_file(struct perl_walk *w, __u64 file)
{
	if (w->process.has_threads)
		return named_take_string(&w->named, NAMED_FILE, file);
	return perl_take_key(w, NAMED_FILE,
			     runtime_read(perl_body(file, PERL_TYPE_GLOB) + PERL_GLOB_NAME), 2);
}

/* Leaves the frame's code and line in w->frame. `statement` is 0 if it is not known.
 * Each statement that is compiled gets a serial number, so other code in the same
 * memory has another key. The statement that stands for the compiler's position has none. */
__noinline int perl_identify(struct perl_walk *w, __u32 kind, __u64 sub, __u64 statement)
{
	__u32 fields[(PERL_STATEMENT_SERIAL - PERL_STATEMENT_LINE) / 4 + 1] = {0};
	if (!w || (statement && bpf_probe_read_user(fields, sizeof(fields),
						    (void *)(statement + PERL_STATEMENT_LINE)) < 0))
		return 0;
	const __u32 *halves = &fields[(PERL_STATEMENT_FILE - PERL_STATEMENT_LINE) / 4];
	__u64 file = (__u64)halves[1] << 32 | halves[0], line = fields[0];
	__u64 serial = fields[(PERL_STATEMENT_SERIAL - PERL_STATEMENT_LINE) / 4];
	__u64 key = hash_word(hash_word(w->named.own_salt + statement, sub + kind) + file,
			      serial << 32 | line);
	if (serial && named_recall(key, 0, &w->frame))
		return 0;

	named_begin(&w->named);
	if (kind == PERL_SUB ? !perl_take_sub_name(w, sub) : !statement)
		return 0;
	if (statement ? perl_take_file(w, file)
		      : named_take_string(&w->named, NAMED_FILE, w->sub[PERL_SUB_FILE / 8]))
		w->frame.code = named_finish(&w->named, kind, 0);
	w->frame.place = (__s32)line > 0 ? (__s32)line : 0;
	named_remember(key, &w->frame);
	return 0;
}

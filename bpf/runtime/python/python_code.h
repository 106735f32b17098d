/* Gives each Python code object an id, and sends its name, file and line table to the daemon the
 * first time that the id is seen.
 *
 * The object's address cannot serve as the id: code made by exec() is freed, and the next code
 * object often gets the same address. So the id is a hash of the address and of the fields that
 * identify the object. From Python 3.12 these include a version number. For older versions the hash
 * also covers the contents of the "texts": the names, the file and the line table. */
#pragma once

#include "bpf/runtime/python/python_state.h"

#define PYTHON_HASHED_WORDS 16
#define PYTHON_HEAD_BYTES 128
#define PYTHON_TRUSTED_AFTER 1024
#define PYTHON_CHECK_EVERY 16

/* Finds the contents of a str or a bytes object, and leaves them in p->span. Leaves the start of
 * the object in p->words, which saves a second read of a short text. */
__noinline int python_find_span(struct python_scratch *p, __u64 object, bool is_bytes)
{
	if (!p)
		return false;
	const struct python_layout *l = &p->process.layout;
	char *head = (char *)p->words;
	p->span = (struct python_span){};
	__u64 needed = is_bytes ? l->bytes_data : l->string_state + 4;
	__u64 in_page =
		bounded_to(PYTHON_PAGE_BYTES - object % PYTHON_PAGE_BYTES, PYTHON_HEAD_BYTES);
	p->head_size = in_page > needed ? in_page : needed;
	if (!python_copy(head, object, p->head_size))
		return false;
	__u64 length = PYTHON_FIELD(__u64, head, l->object_length);
	if (length >> 32)
		return false;
	if (is_bytes) {
		p->span = (struct python_span){object + l->bytes_data, length, 1};
		return true;
	}

	__u32 state = PYTHON_FIELD(__u32, head, l->string_state) >> l->string_kind_bit % 32;
	__u64 width = state & 7, data = object + l->string_wide_data;
	/* The mask 8 is CPython's "compact" flag, and 16 is its "ascii" flag. */
	if (!(state & 8))
		data = runtime_read(data); /* An instance of a subclass of str. */
	else if (state & 16)
		data = object + l->string_ascii_data;
	p->span = (struct python_span){data, length * width, width};
	return true;
}

/* Mixes the size and the last words of a text into *hash. Paths differ mostly at their end. */
__noinline int python_hash_text(struct python_scratch *p, __u64 object, bool is_bytes, __u64 *hash)
{
	if (!p || !hash || !python_find_span(p, object, is_bytes))
		return 0;
	/* Objects are padded to whole words, and the padding does not change while they live. */
	__u64 n_all = (p->span.size + 7) / 8;
	__u64 n_words = n_all < PYTHON_HASHED_WORDS ? n_all : PYTHON_HASHED_WORDS;
	__u64 start = p->span.address + (n_all - n_words) * 8, offset = start - object;
	if (offset > p->head_size || offset + n_words * 8 > p->head_size) {
		python_copy((char *)p->words, start, n_words * 8);
		offset = 0;
	}
	const __u64 *words = &p->words[bounded_to(offset / 8, PYTHON_HEAD_BYTES / 8)];
	__u64 sum = p->span.size;
	for (__u64 i = 0; i < PYTHON_HASHED_WORDS && i < n_words; i++)
		sum = (sum ^ sum >> 31 ^ words[i]) * 0x9e3779b97f4a7c15ULL;
	*hash = hash_word(*hash, sum);
	return 0;
}

/* Returns whether the code object in p->code_copy has a plain name besides its qualified one. */
SHARED_INLINE bool python_has_two_names(const struct python_scratch *p)
{
	const struct python_layout *l = &p->process.layout;
	return PYTHON_FIELD(__u64, p->code_copy, l->code_plain_name) !=
	       PYTHON_FIELD(__u64, p->code_copy, l->code_name);
}

SHARED_INLINE __u32 python_hash_texts(struct python_scratch *p)
{
	const struct python_layout *l = &p->process.layout;
	__u64 file = PYTHON_FIELD(__u64, p->code_copy, l->code_file);
	if (file != p->last_file) {
		p->last_file = file;
		p->last_file_hash = 0;
		python_hash_text(p, file, false, &p->last_file_hash);
	}
	__u64 hash = p->last_file_hash;
	python_hash_text(p, PYTHON_FIELD(__u64, p->code_copy, l->code_name), false, &hash);
	if (python_has_two_names(p))
		python_hash_text(p, PYTHON_FIELD(__u64, p->code_copy, l->code_plain_name), false,
				 &hash);
	python_hash_text(p, PYTHON_FIELD(__u64, p->code_copy, l->code_lines), true, &hash);
	return hash;
}

SHARED_INLINE bool python_is_from_file(struct python_scratch *p)
{
	__u64 file = PYTHON_FIELD(__u64, p->code_copy, p->process.layout.code_file);
	return python_find_span(p, file, false) && (char)runtime_read(p->span.address) == '/';
}

/* Returns a hash of the name, file and line table of the code object in p->code_copy. `fields` is
 * the hash of that object's own fields.
 *
 * Reading the texts takes most of a walk's time, so their hash is cached. An entry is trusted
 * once it has been confirmed PYTHON_TRUSTED_AFTER times, and only if the code's file is an absolute
 * path, which rules out most generated code. A trusted entry is still checked at one use in
 * PYTHON_CHECK_EVERY. */
__noinline int python_recall_texts(struct python_scratch *p, __u64 fields)
{
	if (!p)
		return 0;
	volatile __u64 *place = &bounded_at(python_memos, fields);
	union python_memo memo = {.word = *place};
	bool is_ours = memo.tag == fields >> 48;
	bool is_trusted = is_ours && memo.n_matches > PYTHON_TRUSTED_AFTER &&
			  memo.n_matches % PYTHON_CHECK_EVERY;
	__u32 hash = is_trusted ? memo.texts_hash : python_hash_texts(p);

	if (!is_ours && memo.n_matches >= PYTHON_CHECK_EVERY)
		memo.n_matches -= PYTHON_CHECK_EVERY; /* The busier code keeps the entry. */
	else if (!is_ours || hash != memo.texts_hash ||
		 (memo.n_matches == PYTHON_TRUSTED_AFTER && !python_is_from_file(p)))
		memo = (union python_memo){.texts_hash = hash, .tag = fields >> 48};
	else if (++memo.n_matches == 2 * PYTHON_TRUSTED_AFTER)
		memo.n_matches = 2 * PYTHON_TRUSTED_AFTER - PYTHON_CHECK_EVERY;
	*place = memo.word;
	return hash;
}

/* Returns the id of the code object in p->code_copy. From 3.12 every code object has a version
 * number. Before that, only the contents of its texts tell it from a freed predecessor, since new
 * texts are often allocated at the addresses of the old ones. */
SHARED_INLINE __u64 python_fingerprint(struct python_scratch *p, __u64 code)
{
	const struct python_layout *l = &p->process.layout;
	__u64 version = l->code_version ? PYTHON_FIELD(__u32, p->code_copy, l->code_version) : 0;
	__u64 first_line = PYTHON_FIELD(__u32, p->code_copy, l->code_first_line);
	__u64 hash = hash_word(p->stack.salt + code, version << 32 | first_line);
	hash ^= PYTHON_FIELD(__u64, p->code_copy, l->code_plain_name) << 16;
	hash = hash_word(hash + PYTHON_FIELD(__u64, p->code_copy, l->code_name),
			 PYTHON_FIELD(__u64, p->code_copy, l->code_file));
	hash = hash_word(hash + PYTHON_FIELD(__u64, p->code_copy, l->code_lines),
			 PYTHON_FIELD(__u64, p->code_copy, l->object_length));
	return runtime_id(p->stack.salt,
			  version ? hash : hash_word(hash, python_recall_texts(p, hash)));
}

SHARED_INLINE __u32 python_measure(struct python_scratch *p, enum python_text text, __u16 field,
				   __u64 max_size)
{
	python_find_span(p, PYTHON_FIELD(__u64, p->code_copy, field), text == PYTHON_LINES);
	p->spans[text] = p->span;
	if (p->span.size > max_size)
		p->spans[text].size = max_size;
	return p->spans[text].size;
}

/* Reads the next part of a text into p->words and returns its size: 0 at the end, or if it cannot
 * be read, which also sets the text's width to 0. */
__noinline int python_read_part(struct python_scratch *p, __u32 text)
{
	if (!p)
		return 0;
	struct python_span *span = &p->spans[bounded_to(text, N_PYTHON_TEXTS - 1)];
	__u64 size = bounded_to(span->size, sizeof(p->words));
	if (bpf_probe_read_user(p->words, size, (void *)span->address) < 0) {
		span->width = 0;
		return 0;
	}
	span->address += size;
	span->size -= size;
	return size;
}

SHARED_INLINE bool python_write_part(struct python_scratch *p, enum python_text text,
				     struct bpf_dynptr *out, __u32 at)
{
	__u64 size = bounded_to((__u32)python_read_part(p, text), sizeof(p->words));
	bpf_dynptr_write(out, at, p->words, size, 0);
	return size == sizeof(p->words);
}

/* Sends the code object in p->code_copy. Returns whether the daemon has its name now. */
__noinline int python_send_code(struct python_scratch *p, __u64 id)
{
	if (!p)
		return false;
	const struct python_layout *l = &p->process.layout;
	struct python_code_record r;
	__builtin_memset(&r, 0, sizeof(r));
	r.head = (struct runtime_code_record){RECORD_RUNTIME_CODE, p->stack.runtime, id};
	r.line_format = l->line_format;
	r.first_line = PYTHON_FIELD(__s32, p->code_copy, l->code_first_line);
	if (l->code_first_traceable)
		r.first_traceable = 2 * PYTHON_FIELD(__s32, p->code_copy, l->code_first_traceable);
	r.sizes[PYTHON_NAME] = python_measure(p, PYTHON_NAME, l->code_name, PYTHON_MAX_NAME_BYTES);
	r.sizes[PYTHON_FILE] = python_measure(p, PYTHON_FILE, l->code_file, PYTHON_MAX_NAME_BYTES);
	r.sizes[PYTHON_LINES] =
		python_measure(p, PYTHON_LINES, l->code_lines, PYTHON_MAX_LINES_BYTES);
	r.sizes[PYTHON_PLAIN_NAME] =
		python_measure(p, PYTHON_PLAIN_NAME, l->code_plain_name, PYTHON_MAX_NAME_BYTES);

	struct bpf_dynptr out;
	__u32 file_at = sizeof(r) + r.sizes[PYTHON_NAME], lines_at = file_at + r.sizes[PYTHON_FILE];
	__u32 plain_at = lines_at + r.sizes[PYTHON_LINES];
	if (bpf_ringbuf_reserve_dynptr(&ring, plain_at + r.sizes[PYTHON_PLAIN_NAME], 0, &out) < 0) {
		bpf_ringbuf_discard_dynptr(&out, BPF_RB_NO_WAKEUP);
		return false;
	}
	python_write_part(p, PYTHON_NAME, &out, sizeof(r));
	python_write_part(p, PYTHON_FILE, &out, file_at);
	python_write_part(p, PYTHON_PLAIN_NAME, &out, plain_at);
	for (__u32 done = 0; done < PYTHON_MAX_LINES_BYTES; done += sizeof(p->words))
		if (!python_write_part(p, PYTHON_LINES, &out, lines_at + done))
			break;
	for (int i = 0; i < N_PYTHON_TEXTS; i++)
		r.widths[i] = p->spans[i].width;
	bpf_dynptr_write(&out, 0, &r, sizeof(r), 0);
	bpf_ringbuf_submit_dynptr(&out, BPF_RB_NO_WAKEUP);
	return r.widths[PYTHON_NAME] && r.widths[PYTHON_FILE] && r.widths[PYTHON_PLAIN_NAME];
}

/* Returns whether p->code_copy holds a code object. A program can have its own copy of PyCode_Type,
 * so two types count as the same if they point to the same name. The name itself is not read: it is
 * in a file-backed page, which is absent after a fork or a reclaim. */
SHARED_INLINE bool python_is_code(struct python_scratch *p)
{
	const struct python_layout *l = &p->process.layout;
	__u64 type = PYTHON_FIELD(__u64, p->code_copy, l->object_type);
	if (type == p->code_type)
		return true;
	__u64 name = runtime_read(type + l->type_name);
	if (!name || name != runtime_read(p->code_type + l->type_name))
		return false;
	p->code_type = type;
	return true;
}

/* Leaves the code object in p->code_copy and its id in p->last_code_id, which is 0 if there is no
 * code object at that address. */
SHARED_INLINE void python_take_code(struct python_scratch *p, __u64 code)
{
	if (code == p->last_code)
		return;
	p->last_code = code;
	p->last_code_id = 0;
	if (!python_copy(p->code_copy, code, p->process.layout.code_size) || !python_is_code(p))
		return;
	__u64 id = python_fingerprint(p, code);
	p->last_code_id = id;
	if (runtime_was_sent(id))
		return;
	if (python_send_code(p, id))
		runtime_mark_sent(id);
	else
		p->stack.all_sent = false;
}

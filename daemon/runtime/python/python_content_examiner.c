#include "runtime/python/python_content.h"

#include "arch/instruction.h"
#include "arch/references.h"
#include "runtime/python/python_facts.h"

/* Py_GetVersion() formats the version with a string that ends so. Distributors add to its start. */
#define VERSION_FORMAT_END " (%.80s) %.80s"

/* These bound the work that a file can cause. */
#define MAX_SEARCHED_BYTES (256 << 20)
#define MAX_STRINGS 4
#define MAX_STRING_BYTES 256
#define MAX_USERS 8
/* The evaluation function is within these sizes, the second by a factor of ten. */
#define MIN_EVAL_BYTES (8 << 10)
#define MAX_EVAL_BYTES (1 << 20)
#define MAX_PROLOGUE_BYTES 64
#define MIN_SAVED_REGISTERS 4

struct strings {
	size_t n;
	uint64_t starts[MAX_STRINGS];
};

/* Adds the strings that end in `text`, of those in `size` bytes at `address`. */
static void find_strings_in(const struct segments *segments, uint64_t address, uint64_t size,
			    const char *text, struct strings *found)
{
	struct cursor c = segments_at(segments, address);
	const uint8_t *end = c.at + MIN(MIN(size, MAX_SEARCHED_BYTES), cursor_left(&c));
	for (const uint8_t *at = c.at; at < end && found->n < MAX_STRINGS; at++) {
		at = memmem(at, end - at, text, strlen(text) + 1);
		if (!at)
			return;
		const uint8_t *start = at;
		while (start > c.at && at - start < MAX_STRING_BYTES && g_ascii_isprint(start[-1]))
			start--;
		found->starts[found->n++] = address + (start - c.at);
	}
}

static struct strings find_strings(const struct segments *segments, const char *text)
{
	struct strings found = {0};
	GElf_Shdr header;
	if (segments_section(segments->elf, ".rodata", &header)) {
		find_strings_in(segments, header.sh_addr, header.sh_size, text, &found);
		return found;
	}
	for (const struct segment *s = segments->list; s < segments->list + segments->n_segments;
	     s++)
		if (!s->writable)
			find_strings_in(segments, s->address, s->size, text, &found);
	return found;
}

/* Appends the functions that use a string that ends in `text`. */
static void find_users(const struct segments *segments, const GArray *functions, const char *text,
		       GArray *users)
{
	struct strings strings = find_strings(segments, text);
	for (size_t i = 0; i < strings.n; i++) {
		g_autoptr(GArray) found = references_find(segments, functions, strings.starts[i]);
		g_array_append_vals(users, found->data, MIN(found->len, MAX_USERS));
	}
}

static bool has_text_at(const struct segments *segments, uint64_t address, const char *text)
{
	struct cursor c = segments_at(segments, address);
	const void *bytes = cursor_bytes(&c, strlen(text) + 1);
	return bytes && memcmp(bytes, text, strlen(text) + 1) == 0;
}

bool python_content_is_likely(const struct segments *segments)
{
	return find_strings(segments, VERSION_FORMAT_END).n;
}

/* Parses a string such as "3.12.0b1". Returns 0 for any other. */
static uint64_t parse_version(struct cursor c)
{
	static GRegex *pattern;
	if (!pattern)
		pattern = g_regex_new("^([23])\\.(\\d\\d?)\\.\\d\\d?(?:(a|b|rc)\\d)?\\+?$",
				      G_REGEX_RAW, 0, NULL);
	c = cursor_make(c.at, MIN(cursor_left(&c), MAX_STRING_BYTES));
	g_autoptr(GMatchInfo) match = NULL;
	if (!g_regex_match(pattern, cursor_string(&c), 0, &match))
		return 0;
	g_auto(GStrv) parts = g_match_info_fetch_all(match);
	uint64_t level = !parts[3]          ? 0xf0
			 : *parts[3] == 'a' ? 0xa0
			 : *parts[3] == 'b' ? 0xb0
					    : 0xc0;
	return PYTHON_VERSION(strtoul(parts[1], NULL, 10), strtoul(parts[2], NULL, 10)) | level;
}

/* Other libraries have strings such as "3.11.2" too, so this takes the one that is formatted. */
uint64_t python_content_version(const struct segments *segments, const GArray *functions)
{
	g_autoptr(GArray) users = g_array_new(FALSE, FALSE, sizeof(struct unwind_function));
	find_users(segments, functions, VERSION_FORMAT_END, users);
	uint64_t found = 0;
	for (guint n = 0; n < users->len; n++) {
		struct unwind_function f = g_array_index(users, struct unwind_function, n);
		uint64_t end = f.start + MIN(f.end - f.start, MAX_EVAL_BYTES);
		struct instruction i;
		for (uint64_t at = f.start; instruction_decode(segments, at, end, &i);
		     at += i.length) {
			uint64_t version =
				i.pointer ? parse_version(segments_at(segments, i.pointer)) : 0;
			if (version && found && version != found)
				return 0;
			found = version ?: found;
		}
	}
	return found;
}

/* Counts the things that fit a description, by their addresses. */
struct tally {
	uint64_t address;
	bool is_ambiguous;
};

static void tally_add(struct tally *t, uint64_t address)
{
	t->is_ambiguous |= t->address && t->address != address;
	t->address = address;
}

static uint64_t tally_result(const struct tally *t)
{
	return t->is_ambiguous ? 0 : t->address;
}

typedef void word_fn(const struct segments *segments, uint64_t address, uint64_t value,
		     struct tally *tally);

/* Calls `visit` for each aligned word of the file's writable data. */
static void visit_data(const struct segments *segments, word_fn *visit, struct tally *tally)
{
	for (const struct segment *s = segments->list; s < segments->list + segments->n_segments;
	     s++) {
		uint64_t at = s->address + -s->address % 8;
		struct cursor c = segments_at(segments, at);
		for (; s->writable && cursor_left(&c) >= 8 && at - s->address < MAX_SEARCHED_BYTES;
		     at += 8)
			visit(segments, at, cursor_u64(&c), tally);
	}
}

/* Calls `visit` for each pointer into the file that the dynamic linker sets. Some linkers leave
 * zeros in the data. */
static void visit_relocations(const struct segments *segments, word_fn *visit, struct tally *tally)
{
	GElf_Phdr dynamic;
	if (!segments_program_header(segments->elf, PT_DYNAMIC, &dynamic))
		return;
	uint64_t table = 0, size = 0, tag;
	for (struct cursor c = segments_at(segments, dynamic.p_vaddr); (tag = cursor_u64(&c));) {
		uint64_t value = cursor_u64(&c);
		table = tag == DT_RELA ? value : table;
		size = tag == DT_RELASZ ? value : size;
	}
	struct cursor c = segments_at(segments, table);
	for (c = cursor_make(c.at, MIN(size, cursor_left(&c))); cursor_left(&c);) {
		uint64_t address = cursor_u64(&c), info = cursor_u64(&c), addend = cursor_u64(&c);
		if (ELF64_R_SYM(info) == STN_UNDEF)
			visit(segments, address, addend, tally);
	}
}

static void consider_cookie(const struct segments *segments, uint64_t address, uint64_t value,
			    struct tally *tally)
{
	if (memcmp(&value, PYTHON_DEBUG_COOKIE, sizeof(value)) == 0)
		tally_add(tally, address);
}

GElf_Sym python_content_runtime(const struct segments *segments)
{
	GElf_Shdr header;
	if (segments_section(segments->elf, ".PyRuntime", &header))
		return (GElf_Sym){.st_value = header.sh_addr, .st_size = header.sh_size};
	struct tally tally = {0};
	visit_data(segments, consider_cookie, &tally);
	struct cursor c = segments_at(segments, tally.address);
	cursor_bytes(&c, DEBUG_RUNTIME_SIZE * sizeof(uint64_t));
	return (GElf_Sym){.st_value = tally_result(&tally), .st_size = cursor_u64(&c)};
}

/* A type has a length of 0, its name, the size of an object and the size of an item. A code object
 * has no items before 3.11, and from then on one for each two bytes of bytecode. */
static void consider_type_name(const struct segments *segments, uint64_t address, uint64_t value,
			       struct tally *tally)
{
	if (!value || !has_text_at(segments, value, "code"))
		return;
	struct cursor c = segments_at(segments, address - 8);
	uint64_t length = cursor_u64(&c);
	cursor_u64(&c);
	uint64_t object_size = cursor_u64(&c), item_size = cursor_u64(&c);
	if (length == 0 && object_size >= 96 && object_size <= 512 && (item_size | 2) == 2)
		tally_add(tally, address);
}

uint64_t python_content_code_type_name(const struct segments *segments)
{
	struct tally tally = {0};
	visit_data(segments, consider_type_name, &tally);
	visit_relocations(segments, consider_type_name, &tally);
	return tally_result(&tally);
}

static int compare_to_function(const void *key, const void *item)
{
	const struct unwind_function *f = item;
	uint64_t address = *(const uint64_t *)key;
	return address < f->start ? -1 : address >= f->end;
}

GArray *python_content_other_parts(const struct segments *segments, const GArray *functions,
				   struct unwind_function f, size_t max)
{
	GArray *parts = g_array_new(FALSE, FALSE, sizeof(f));
	uint64_t end = f.start + MIN(f.end - f.start, MAX_EVAL_BYTES);
	struct instruction i;
	for (uint64_t at = f.start;
	     functions->len && parts->len < max && instruction_decode(segments, at, end, &i);
	     at += i.length) {
		if (i.operation != OP_BRANCH || (i.target >= f.start && i.target < end))
			continue;
		const struct unwind_function *part = bsearch(
			&i.target, functions->data, functions->len, sizeof(f), compare_to_function);
		guint n = 0;
		while (part && n < parts->len &&
		       g_array_index(parts, struct unwind_function, n).start != part->start)
			n++;
		if (part && n == parts->len)
			g_array_append_val(parts, *part);
	}
	return parts;
}

/* Returns whether the code begins by saving registers, as a large function does and a cold part
 * does not. */
static bool has_prologue(const struct segments *segments, struct unwind_function f)
{
	unsigned n_saved = 0;
	struct instruction i;
	for (uint64_t at = f.start; at < f.start + MAX_PROLOGUE_BYTES &&
				    instruction_decode(segments, at, f.end, &i) && !i.target;
	     at += i.length)
		n_saved += i.operation == OP_PUSH;
	return n_saved >= MIN_SAVED_REGISTERS;
}

/* The evaluation function is the one that reports an unknown opcode. That code is usually in a cold
 * part, and the main part is the one with a prologue. Where each opcode has a function of its own,
 * as in a build --with-tail-call-interp, none is large enough. */
GElf_Sym python_content_evaluator(const struct segments *segments, const GArray *functions)
{
	g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct unwind_function));
	find_users(segments, functions, "%U:%d: unknown opcode %d", parts); /* From 3.12. */
	if (!parts->len)
		find_users(segments, functions, "unknown opcode", parts);
	for (guint n = 0, n_users = parts->len; n < n_users; n++) {
		g_autoptr(GArray) others = python_content_other_parts(
			segments, functions, g_array_index(parts, struct unwind_function, n),
			PYTHON_MAX_EVAL_PARTS);
		g_array_append_vals(parts, others->data, others->len);
	}

	struct tally tally = {0};
	uint64_t size = 0;
	for (guint n = 0; n < parts->len && !tally.is_ambiguous; n++) {
		struct unwind_function f = g_array_index(parts, struct unwind_function, n);
		if (f.end - f.start >= MIN_EVAL_BYTES && has_prologue(segments, f)) {
			tally_add(&tally, f.start);
			size = f.end - f.start;
		}
	}
	return (GElf_Sym){.st_value = tally_result(&tally), .st_size = size};
}

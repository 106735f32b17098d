/* Makes the rows for the bottoms of fibers' stacks, and for switches between stacks whose own rules
 * are wrong.
 *
 * A library starts a fiber by writing a return address on an empty stack, and most give that
 * address no unwind information. It could be taken for a bottom just because no call comes before
 * it, but so could any pointer to a function that a wrong rule has read. So each library is
 * recognized, by its instructions where it is often stripped. A zero for a return address is left
 * to unwind_zero_is_root(). */
#include "arch/code_analysis.h"

#include "arch/instruction.h"
#include "elf/file/segments.h"
#include "elf/unwind/patterns.h"
#include "elf/unwind/rows.h"

#define SWITCH_LENGTH 7
#define MAX_SWITCH_SIZE 512
#define MAX_MAKER_SIZE 4096

#define BYTES(string) string, sizeof(string) - 1
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define RETURN "\xc3"

static bool has_bytes(const struct segments *segments, uint64_t at, const char *bytes, size_t size)
{
	struct cursor c = segments_at(segments, at);
	const void *found = cursor_bytes(&c, size);
	return found && memcmp(found, bytes, size) == 0;
}

/* Moves *at back over the bytes, if they come just before it. */
static bool take_back(const struct segments *segments, uint64_t *at, const char *bytes, size_t size)
{
	bool found = has_bytes(segments, *at - size, bytes, size);
	*at -= found ? size : 0;
	return found;
}

/* Adds the code to which a fiber's first function would return. The unwinder looks up the byte
 * before it, which may be a whole instruction of another function. */
static void add_returned_to(struct rows *rows, const struct segments *segments, uint64_t start,
			    uint64_t end)
{
	struct unwind_rule before = RULE_OF_KIND(UNWIND_ROOT);
	if (has_bytes(segments, start - 1, BYTES(RETURN))) {
		before = RULE_AT_ENTRY;
		before.kind = UNWIND_CFA_BOTTOM;
	}
	rows_add(rows, start - 1, start, before);
	rows_add(rows, start, end, RULE_OF_KIND(UNWIND_ROOT));
}

/* Boost.Context's make_fcontext, of which PHP, brpc and others have copies, ends with
 * `xor %rdi, %rdi; call _exit; hlt`. Before that comes the function's own return or, in later
 * versions, the trampoline that enters the fiber. */
static void add_boost(struct rows *rows, const struct segments *segments, uint64_t at)
{
	uint64_t end = at + 9;
	if (!has_bytes(segments, end - 1, BYTES("\xf4")))
		return;
	take_back(segments, &at, BYTES(ENDBR64));
	/* push %rbp; jmp *%rbx. With a shadow stack: call 1f; jmp *%rbp; 1: jmp *%rbx. */
	if (take_back(segments, &at, BYTES("\x55\xff\xe3")) ||
	    take_back(segments, &at, BYTES("\xe8\x02\0\0\0\xff\xe5\xff\xe3"))) {
		take_back(segments, &at, BYTES(ENDBR64));
		rows_add(rows, at, end, RULE_OF_KIND(UNWIND_ROOT));
	} else if (has_bytes(segments, at - 5, BYTES("\x48\x89\x48")) && /* mov %rcx, N(%rax) */
		   has_bytes(segments, at - 1, BYTES(RETURN))) {
		add_returned_to(rows, segments, at, end);
	}
}

/* swapcontext and setcontext load the stack pointer from a ucontext_t, push the address to go on
 * at, and return. glibc's rules overlook the switch, and that address may be a new function's
 * first, so the rest of the function is cut. */
static void add_context_switch(struct rows *rows, const struct segments *segments, uint64_t at)
{
	struct instruction i;
	uint64_t start = at + SWITCH_LENGTH;
	bool has_pushed = false;
	for (at = start; instruction_decode(segments, at, start + MAX_SWITCH_SIZE, &i);) {
		at += i.length;
		has_pushed |= i.operation == OP_PUSH;
		if (has_pushed && i.operation == OP_RETURN) {
			rows_add(rows, start, at, RULE_OF_KIND(UNWIND_UNSUPPORTED));
			return;
		}
	}
}

static void add_each(struct rows *rows, const struct segments *segments, const char *bytes,
		     size_t size, void (*add)(struct rows *, const struct segments *, uint64_t))
{
	g_autoptr(GArray) found = patterns_find(segments, bytes, size);
	for (size_t i = 0; i < found->len; i++)
		add(rows, segments, g_array_index(found, uint64_t, i));
}

/* Adds the code whose address a makecontext function puts on the new stack. */
static void add_made(struct rows *rows, const struct segments *segments, uint64_t at, uint64_t end)
{
	struct instruction i;
	for (end = MIN(end, at + MAX_MAKER_SIZE); instruction_decode(segments, at, end, &i);
	     at += i.length)
		if (i.pointer && rows_is_code(rows, i.pointer, i.pointer + 1))
			add_returned_to(rows, segments, i.pointer, i.pointer);
}

static void add_named(struct rows *rows, const struct segments *segments, const char *name,
		      const GElf_Sym *symbol)
{
	uint64_t start = symbol->st_value, end = start + symbol->st_size;
	/* libucontext gives musl the functions of <ucontext.h>. Its trampoline may be hidden. */
	if (g_str_equal(name, "libucontext_trampoline"))
		add_returned_to(rows, segments, start, start);
	else if (g_str_equal(name, "libucontext_makecontext"))
		add_made(rows, segments, start, end);
	/* Tencent's libco leaves the return address of CoRoutineFunc unset. */
	else if (g_str_equal(name, "_ZL13CoRoutineFuncP13stCoRoutine_tPv"))
		rows_add(rows, start, end, RULE_OF_KIND(UNWIND_ROOT));
}

static void add_by_name(struct rows *rows, const struct segments *segments)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(segments->elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
			const char *name =
				elf_strptr(segments->elf, header.sh_link, symbol.st_name);
			if (name && symbol.st_value && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
				add_named(rows, segments, name, &symbol);
		}
	}
}

void fibers_add(struct rows *rows, const struct segments *segments)
{
	add_each(rows, segments, BYTES("\x48\x31\xff\xe8"), add_boost);
	/* mov 0xa0(%rdx), %rsp. And the same with %rsi and %rdi. */
	add_each(rows, segments, "\x48\x8b\xa2\xa0\0\0\0", SWITCH_LENGTH, add_context_switch);
	add_each(rows, segments, "\x48\x8b\xa6\xa0\0\0\0", SWITCH_LENGTH, add_context_switch);
	add_each(rows, segments, "\x48\x8b\xa7\xa0\0\0\0", SWITCH_LENGTH, add_context_switch);
	add_by_name(rows, segments);
	rows_commit(rows);
}

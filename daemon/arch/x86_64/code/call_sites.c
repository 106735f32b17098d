/* Chooses the instruction at which a uprobe counts a function's calls.
 *
 * The first instruction is not always right. It may be the head of a loop, and then runs many times
 * per call. The kernel emulates only pushes and direct calls, jumps and branches; a probe on
 * anything else is single-stepped, which costs a second trap. On some instructions a probe is
 * refused, or even does harm.
 *
 * So this searches the straight-line code at the start of the function, up to the first address
 * that anything jumps to. Every instruction there runs exactly once per call. An emulated
 * instruction is preferred, and a function with no safe instruction gets no probe. */
#include "arch/code_analysis.h"

#include "arch/instruction.h"
#include "arch_registers.h"
#include "elf/file/dynamic.h"
#include "elf/file/elf_file.h"
#include "elf/file/segments.h"
#include "elf/unwind/functions.h"
#include "track/calls/call_site.h"

#define MAX_FUNCTION_BYTES (4 << 20)
#define MAX_STRAIGHT_BYTES 128
#define NEIGHBOURHOOD_BYTES 4096
#define ENDBR64 0xfa1e0ff3

struct function {
	const struct segments *segments;
	uint64_t start, end;
	uint64_t retry;        /* See find_retry(). */
	uint64_t first_target; /* The lowest address in it that is jumped to, or its end. */
	bool is_closed;        /* It has no jump that leaves it, or whose target is unknown. */
};

static bool is_jump(const struct instruction *i)
{
	return i->operation == OP_JUMP || i->operation == OP_BRANCH;
}

static bool goes_straight_on(const struct instruction *i)
{
	return !is_jump(i) && i->operation != OP_CALL && i->operation != OP_RETURN &&
	       i->operation != OP_TRAP && i->operation != OP_SYSCALL;
}

/* Returns the address of the first instruction from `at` on that transfers control, or 0. With
 * `past_calls`, calls are skipped. */
static uint64_t end_of_straight(const struct function *f, uint64_t at, bool past_calls,
				struct instruction *ret)
{
	for (; instruction_decode(f->segments, at, f->end, ret); at += ret->length)
		if (!goes_straight_on(ret) && !(past_calls && ret->operation == OP_CALL))
			return at;
	return 0;
}

static bool is_go(Elf *elf)
{
	return elf_file_section(elf, ".go.buildinfo") != NULL;
}

/* A Go function begins with a stack check: a branch, or two for a large frame, to code that grows
 * the stack and then jumps back to the start. Only the code after the check runs once per call.
 * Returns its address, and sets f->retry to the address of the jump back. Returns f->start if the
 * function has no such check. */
static uint64_t find_retry(struct function *f)
{
	struct instruction branch, jump, second;
	uint64_t branch_at = end_of_straight(f, f->start, false, &branch);
	if (!branch_at || branch.operation != OP_BRANCH || branch.target <= branch_at)
		return f->start;
	uint64_t jump_at = end_of_straight(f, branch.target, true, &jump);
	if (!jump_at || jump.operation != OP_JUMP || jump.target != f->start)
		return f->start;
	f->retry = jump_at;
	uint64_t second_at = end_of_straight(f, branch_at + branch.length, false, &second);
	if (second_at && second.operation == OP_BRANCH && second.target == branch.target)
		return second_at + second.length;
	return branch_at + branch.length;
}

static void survey_jumps(struct function *f)
{
	f->first_target = f->end;
	f->is_closed = true;
	uint64_t at = f->start;
	for (struct instruction i; instruction_decode(f->segments, at, f->end, &i);
	     at += i.length) {
		if (!is_jump(&i) || at == f->retry)
			continue;
		if (i.target >= f->start && i.target < f->end)
			f->first_target = MIN(f->first_target, i.target);
		else
			f->is_closed = false;
	}
	f->is_closed &= at == f->end;
}

/* Looks for jumps into the function from the functions near it. Assembly functions share code:
 * glibc's mempcpy jumps to the second instruction of memmove. */
static void survey_neighbours(struct function *f, const GArray *known)
{
	for (guint n = 0; n < known->len; n++) {
		const struct unwind_function *other =
			&g_array_index(known, struct unwind_function, n);
		if (other->end + NEIGHBOURHOOD_BYTES < f->start ||
		    other->start > f->end + NEIGHBOURHOOD_BYTES)
			continue;
		struct instruction i;
		for (uint64_t at = other->start;
		     instruction_decode(f->segments, at, other->end, &i); at += i.length)
			if (is_jump(&i) && i.target > f->start)
				f->first_target = MIN(f->first_target, i.target);
	}
}

static bool is_emulated(const struct segments *segments, uint64_t at)
{
	struct cursor c = segments_at(segments, at);
	uint8_t first = cursor_u8(&c), second = cursor_u8(&c);
	bool is_push = (first & 0xf8) == 0x50 || (first == 0x41 && (second & 0xf8) == 0x50);
	bool is_branch = (first & 0xf0) == 0x70 || (first == 0x0f && (second & 0xf0) == 0x80);
	return is_push || is_branch || first == 0xe8 || first == 0xe9 || first == 0xeb;
}

/* Returns whether the kernel can safely single-step the instruction. It refuses a lock or segment
 * prefix, and a transfer of control with a size prefix. Worse, it mistakes the opcode of a VEX or
 * EVEX instruction for a plain one, so that vmovd, vpor or vpbroadcastb is "emulated" as a jump, in
 * every process that runs the file. It also skips `xchg %r8, %rax` as a nop. */
static bool can_be_stepped(const struct segments *segments, uint64_t at,
			   const struct instruction *i)
{
	static const uint8_t harmless_prefixes[] = {0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
	static const uint8_t refused[] = {0x26, 0x2e, 0x36, 0x3e, 0xf0, 0xcd};
	static const uint8_t mistaken[] = {0x62, 0x8f, 0xc4, 0xc5, 0xd5};
	struct cursor c = segments_at(segments, at);
	uint8_t first = cursor_u8(&c), byte = first;
	while ((byte & 0xf0) == 0x40 || memchr(harmless_prefixes, byte, sizeof(harmless_prefixes)))
		byte = cursor_u8(&c);
	return !memchr(refused, byte, sizeof(refused)) &&
	       !memchr(mistaken, byte, sizeof(mistaken)) && (byte != 0x90 || first == 0x90) &&
	       (first != 0x66 || goes_straight_on(i)) && i->operation != OP_TRAP;
}

/* Returns the address of the first instruction that is emulated, or else of the first that can be
 * stepped, or else 0.
 *
 * Code that was not seen, in a cold part or behind a jump table, may loop back to any instruction
 * after the prologue. So in a function that is not closed, the search skips only an endbr64, and an
 * emulated instruction after that is accepted only if it is a push. */
static uint64_t find_probe(const struct function *f, uint64_t from)
{
	struct instruction i;
	uint64_t limit = MIN(f->first_target, from + MAX_STRAIGHT_BYTES), stepped = 0;
	for (uint64_t at = from; at < limit && instruction_decode(f->segments, at, UINT64_MAX, &i);
	     at += i.length) {
		if (is_emulated(f->segments, at) &&
		    (at == from || f->is_closed || i.operation == OP_PUSH))
			return at;
		if (!stepped && can_be_stepped(f->segments, at, &i))
			stepped = at;
		struct cursor c = segments_at(f->segments, at);
		if (!goes_straight_on(&i) || (!f->is_closed && cursor_u32(&c) != ENDBR64))
			break;
	}
	return stepped;
}

static bool is_resolver(Elf *elf, uint64_t address)
{
	Elf_Data *tables[] = {dynamic_read(elf).symbols,
			      elf_getdata(elf_file_section(elf, ".symtab"), NULL)};
	GElf_Sym symbol;
	for (size_t t = 0; t < G_N_ELEMENTS(tables); t++)
		for (int i = 0; gelf_getsym(tables[t], i, &symbol); i++)
			if (symbol.st_value == address &&
			    GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
				return true;
	return false;
}

/* Returns whether an instruction begins at `address`. The address comes from debug data, which may
 * be wrong, and a probe inside an instruction would crash every process that runs the file. So this
 * decodes from the start of the function that the file's own unwind data has there. */
static bool starts_instruction(const struct segments *segments, const GArray *known,
			       uint64_t address)
{
	const struct segment *segment = segments_find(segments, address);
	struct instruction i;
	uint64_t at = address;
	for (guint n = 0; n < known->len; n++) {
		const struct unwind_function *f = &g_array_index(known, struct unwind_function, n);
		if (f->start <= address && address < f->end)
			at = f->start;
	}
	while (at < address && instruction_decode(segments, at, UINT64_MAX, &i))
		at += i.length;
	return segment && segment->executable && at == address &&
	       instruction_decode(segments, at, UINT64_MAX, &i);
}

static struct call_site place(struct function *f, const GArray *known)
{
	if (!starts_instruction(f->segments, known, f->start))
		return (struct call_site){.kind = SITE_UNKNOWN};
	if (is_resolver(f->segments->elf, f->start))
		return (struct call_site){.kind = SITE_RESOLVER};
	uint64_t from = is_go(f->segments->elf) ? find_retry(f) : f->start;
	survey_jumps(f);
	survey_neighbours(f, known);
	if (f->first_target <= from)
		return (struct call_site){.kind = SITE_LOOP};
	uint64_t probe = find_probe(f, from);
	if (!probe)
		return (struct call_site){.kind = SITE_UNSAFE};
	const struct segment *s = segments_find(f->segments, f->start);
	return (struct call_site){f->start - s->address + s->offset, probe - s->address + s->offset,
				  is_emulated(f->segments, probe) ? SITE_EMULATED : SITE_STEPPED};
}

GArray *call_sites_place(Elf *elf, const char *functions)
{
	GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct call_site));
	struct segments segments;
	bool is_ours = segments_init(&segments, elf) == 0;
	g_autoptr(GArray) known = unwind_functions(elf, NULL);
	g_auto(GStrv) words = g_strsplit(functions, ",", 0);
	for (char **word = words; *word; word++) {
		char *rest;
		struct function f = {&segments, g_ascii_strtoull(*word, &rest, 16)};
		uint64_t size = g_ascii_strtoull(rest, NULL, 16);
		f.end = f.start + CLAMP(size, 1, MAX_FUNCTION_BYTES);
		struct call_site site =
			is_ours ? place(&f, known) : (struct call_site){.kind = SITE_UNKNOWN};
		g_array_append_val(sites, site);
	}
	return sites;
}

bool call_sites_find_argument(const char *argument, uint32_t *ret_word)
{
	static const char *const words[] = {"8@%r15", "8@%r14", "8@%r13", "8@%r12", "8@%rbp",
					    "8@%rbx", "8@%r11", "8@%r10", "8@%r9",  "8@%r8",
					    "8@%rax", "8@%rcx", "8@%rdx", "8@%rsi", "8@%rdi"};
	G_STATIC_ASSERT(G_N_ELEMENTS(words) == N_PROBE_ARGUMENT_WORDS);
	for (*ret_word = 0; *ret_word < G_N_ELEMENTS(words); ++*ret_word)
		if (g_strcmp0(argument, words[*ret_word]) == 0)
			return true;
	return false;
}

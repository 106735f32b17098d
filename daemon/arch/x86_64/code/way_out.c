/* Runs the instructions from a pc on symbolic values, along every path, until one returns. A value
 * is one that a register had at the pc, plus a constant, or the word that was at such an address.
 * The values of the stack pointer, the return address, rbp and rbx at the return are the unwind
 * rule.
 *
 * Nothing says whether a call returns, and one that does not is followed by unrelated code. So
 * paths are taken in the order of the calls that they pass, and the first to return decides. Where
 * none returns, as on the way to a throw, the way from a prologue to the pc may still show a frame
 * pointer. */
#include "arch/way_out.h"

#include <glib.h>

#include "arch/instruction.h"
#include "elf/file/segments.h"

#define MAX_STEPS 4096
/* Up to this many steps, the rest of the frame is surveyed even if the way out is known. */
#define SURVEY_STEPS 1024
/* Code that is further away than this is another function, or a stub of the runtime. */
#define MAX_NEAR_BYTES (32 << 10)
#define MAX_PATHS 128
#define MAX_STORES 24
#define MAX_OFFSET (1 << 24)
#define MAX_CALL_BYTES 8
/* How far before the pc a prologue is searched for, and in what steps. */
#define MAX_PROLOGUE_DISTANCE (16 << 10)
#define PROLOGUE_SEARCH_BYTES 256
#define KEPT_BY_CALLEE (1U << UNWIND_BX | 1U << UNWIND_FP | 1U << UNWIND_SP | UNWIND_R12_TO_R15)

/* register + offset; or, if `is_loaded`, *(register + offset). */
struct value {
	int32_t offset;
	int8_t base; /* NO_REGISTER for a value that is not known. */
	bool is_loaded;
};

#define UNKNOWN ((struct value){.base = NO_REGISTER})

struct path {
	uint64_t address, witness;
	struct value registers[N_UNWIND_REGISTERS];
	/* The latest known values that the path has stored. */
	struct store {
		struct value at, value;
	} stores[MAX_STORES];
	unsigned n_stores;
	unsigned n_doubts; /* The calls and the jumps to other code that it has passed. */
	bool is_after_call;
	bool uses_pointer; /* It has used data just below the frame pointer. */
};

struct search {
	code_read_fn *read;
	void *context;
	struct segments window; /* The bytes of one instruction. */
	GArray *paths;          /* Those not yet followed. */
	GHashTable *visited;
	uint64_t goal; /* If this is not 0, the paths begin at a prologue and look for this address.
			*/
	uint64_t start, farthest;
	struct way_exit found, at_jump;
	struct way_out
		*survey;   /* If this is not NULL, it takes the pcs that are in the same frame. */
	bool uses_pointer; /* Some path does. */
	bool has_computed_jump, is_incomplete;
};

static bool is_plain(struct value v)
{
	return v.base != NO_REGISTER && !v.is_loaded;
}

static bool is_same(struct value a, struct value b)
{
	return a.base == b.base && a.offset == b.offset && a.is_loaded == b.is_loaded;
}

static struct value plus(struct value v, int64_t amount)
{
	if (amount && (!is_plain(v) || ABS(v.offset + amount) > MAX_OFFSET))
		return UNKNOWN;
	v.offset += (int32_t)amount;
	return v;
}

static struct value value_of(const struct path *p, int number)
{
	return number == NO_REGISTER ? UNKNOWN : p->registers[number];
}

static struct value load(const struct path *p, struct value at)
{
	if (!is_plain(at))
		return UNKNOWN;
	for (unsigned i = 0; i < p->n_stores; i++)
		if (is_same(p->stores[i].at, at))
			return p->stores[i].value;
	/* What lies below the stack pointer at the pc was stored by the path, and is forgotten. */
	if (at.base == UNWIND_SP && at.offset < 0)
		return UNKNOWN;
	at.is_loaded = true;
	return at;
}

static void store(struct path *p, struct value at, struct value value)
{
	unsigned i = 0;
	while (i < p->n_stores && !is_same(p->stores[i].at, at))
		i++;
	if (i < p->n_stores)
		p->stores[i].value = value;
	else if (i < MAX_STORES && is_plain(at) && value.base != NO_REGISTER)
		p->stores[p->n_stores++] = (struct store){at, value};
}

static void forget(struct path *p, uint32_t registers)
{
	for (int n = 0; n < N_UNWIND_REGISTERS; n++)
		if (registers >> n & 1)
			p->registers[n] = UNKNOWN;
}

static void pop(struct path *p, int number, struct value at)
{
	p->registers[UNWIND_SP] = plus(at, 8);
	if (number != NO_REGISTER)
		p->registers[number] = load(p, at);
}

static void transfer(struct path *p, const struct instruction *i)
{
	struct value sp = p->registers[UNWIND_SP], fp = p->registers[UNWIND_FP];
	struct value from = value_of(p, i->from), to = value_of(p, i->to);
	forget(p, i->operation == OP_CALL ? ~KEPT_BY_CALLEE : i->written);
	switch (i->operation) {
	case OP_PUSH:
		p->registers[UNWIND_SP] = plus(sp, -8);
		store(p, p->registers[UNWIND_SP], from);
		break;
	case OP_POP:
		pop(p, i->to, sp);
		break;
	case OP_LEAVE:
		pop(p, UNWIND_FP, fp);
		break;
	case OP_COPY:
		p->registers[i->to] = plus(from, i->amount);
		/* The constant begins in the instruction's fourth byte. */
		if (i->to == UNWIND_SP && i->amount > 0)
			p->witness = p->address + 3;
		break;
	case OP_STORE:
		store(p, plus(to, i->amount), from);
		break;
	case OP_LOAD:
		p->registers[i->to] = load(p, plus(from, i->amount));
		break;
	default:
		break;
	}
}

/* Says where the value that a register should get is to be found. */
static enum unwind_place place_of(struct value v, struct value cfa, int number, __s16 *ret_offset)
{
	bool is_by_cfa = v.is_loaded && v.base == cfa.base;
	int32_t offset = !v.is_loaded ? v.base : is_by_cfa ? v.offset - cfa.offset : v.offset;
	*ret_offset = (__s16)offset;
	if (v.base == NO_REGISTER || offset != *ret_offset)
		return PLACE_LOST;
	if (!v.is_loaded)
		return v.offset ? PLACE_LOST : v.base == number ? PLACE_SAME : PLACE_REGISTER;
	if (is_by_cfa)
		return PLACE_AT_CFA;
	return v.base == UNWIND_SP ? PLACE_AT_SP : v.base == UNWIND_FP ? PLACE_AT_FP : PLACE_LOST;
}

/* Makes the rule for a path that returns here. Returns false if too little is known. */
static bool make_rule(const struct path *p, struct way_exit *ret)
{
	struct value sp = p->registers[UNWIND_SP], cfa = plus(sp, 8);
	struct unwind_rule rule = {
		.kind = UNWIND_CFA, .cfa_register = cfa.base, .cfa_offset = cfa.offset};
	rule.ra_place = place_of(load(p, sp), cfa, NO_REGISTER, &rule.ra_offset);
	rule.fp_place = place_of(p->registers[UNWIND_FP], cfa, UNWIND_FP, &rule.fp_offset);
	rule.base_place = place_of(p->registers[UNWIND_BX], cfa, UNWIND_BX, &rule.base_offset);
	if (!is_plain(cfa) || rule.ra_place == PLACE_LOST)
		return false;
	*ret = (struct way_exit){WAY_BY_RULE, rule, p->witness};
	return true;
}

/* Returns whether the path has taken down a frame that the frame pointer marked at the pc. */
static bool has_left_by_pointer(const struct path *p)
{
	return is_same(p->registers[UNWIND_SP], (struct value){8, UNWIND_FP}) &&
	       is_same(p->registers[UNWIND_FP], (struct value){0, UNWIND_FP, true});
}

static bool is_below_pointer(const struct path *p, const struct instruction *i)
{
	int base = i->operation == OP_LOAD    ? i->from
		   : i->operation == OP_STORE ? i->to
					      : NO_REGISTER;
	return base == UNWIND_FP && i->amount < 0 &&
	       is_same(p->registers[UNWIND_FP], (struct value){0, UNWIND_FP});
}

static bool decode_bytes(struct segments *window, const uint8_t *bytes, size_t size,
			 uint64_t address, struct instruction *ret)
{
	window->file = bytes;
	window->n_segments = 1;
	window->list[0] = (struct segment){.address = address, .size = size, .executable = true};
	bool is_valid = instruction_decode(window, address, address + size, ret);
	window->file = NULL;
	return is_valid;
}

static bool decode(struct search *s, uint64_t address, struct instruction *ret)
{
	uint8_t bytes[ARCH_MAX_INSTRUCTION_BYTES];
	size_t size = s->read(s->context, address, bytes, sizeof(bytes));
	/* Zeros decode, but are memory that holds no code. */
	return size && (bytes[0] || (size > 1 && bytes[1])) &&
	       decode_bytes(&s->window, bytes, size, address, ret);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

static bool is_far(const struct path *p, uint64_t address)
{
	return distance(p->address, address) > MAX_NEAR_BYTES;
}

static void postpone(struct search *s, const struct path *p, uint64_t address)
{
	if (g_hash_table_contains(s->visited, GSIZE_TO_POINTER(address)))
		return;
	if (s->paths->len == MAX_PATHS) {
		s->is_incomplete = true;
		return;
	}
	g_array_append_vals(s->paths, p, 1);
	struct path *added = &g_array_index(s->paths, struct path, s->paths->len - 1);
	added->address = address;
	added->n_doubts += is_far(p, address);
}

/* Returns the destination of the jump through a fixed address, as in a PLT, that ends at `next`. */
static uint64_t read_destination(struct search *s, uint64_t next)
{
	int32_t offset = 0;
	uint64_t destination = 0;
	s->read(s->context, next - sizeof(offset), &offset, sizeof(offset));
	s->read(s->context, next + offset, &destination, sizeof(destination));
	return destination;
}

static void note_computed_jump(struct search *s, const struct path *p)
{
	s->has_computed_jump = true;
	if (!s->at_jump.kind && !p->n_doubts && make_rule(p, &s->at_jump))
		s->at_jump.kind = WAY_BY_JUMP;
}

static bool jump(struct search *s, struct path *p, uint64_t target)
{
	if (is_far(p, target)) {
		postpone(s, p, target);
		return false;
	}
	p->address = target;
	return true;
}

static void survey(struct way_out *way, const struct path *p, uint64_t pc)
{
	uint64_t block = (pc - way->first_block) / CODE_BLOCK_SIZE;
	uint32_t bit = 1U << pc % CODE_BLOCK_SIZE;
	if (block >= WAY_BLOCKS)
		return;
	if (is_same(p->registers[UNWIND_SP], (struct value){0, UNWIND_SP}))
		way->same_sp[block] |= bit;
	if (is_same(p->registers[UNWIND_FP], (struct value){0, UNWIND_FP}))
		way->same_fp[block] |= bit;
}

/* Returns whether the path goes on. */
static bool execute(struct search *s, struct path *p, const struct instruction *i)
{
	/* The next function begins here, so the call before it does not return. */
	if (p->is_after_call && i->operation == OP_PUSH && i->from == UNWIND_FP)
		return false;
	if (s->survey && !p->n_doubts) {
		survey(s->survey, p, p->address);
		if (i->operation == OP_CALL)
			survey(s->survey, p, p->address + i->length - 1);
	}
	p->is_after_call &= i->operation == OP_NOP;
	p->uses_pointer |= is_below_pointer(p, i);
	s->uses_pointer |= p->uses_pointer;
	if (i->operation == OP_RETURN) {
		if (!s->goal && !s->found.kind && make_rule(p, &s->found))
			s->found.uses_pointer = p->uses_pointer;
		return false;
	}
	transfer(p, i);
	if (!s->goal && !s->found.kind && has_left_by_pointer(p))
		s->found = (struct way_exit){.kind = WAY_BY_POINTER, .witness = p->witness};
	p->address += i->length;
	switch (i->operation) {
	case OP_CALL:
		p->n_doubts++;
		p->is_after_call = true;
		postpone(s, p, p->address);
		return false;
	case OP_BRANCH:
		/* The way out of unrolled code is much shorter by its forward branches. */
		if (i->target < p->address || is_far(p, i->target)) {
			postpone(s, p, i->target);
			return true;
		}
		postpone(s, p, p->address);
		return jump(s, p, i->target);
	case OP_JUMP: {
		uint64_t target = i->reads_global ? read_destination(s, p->address) : i->target;
		if (!target)
			note_computed_jump(s, p);
		return target && jump(s, p, target);
	}
	default:
		return i->operation != OP_TRAP;
	}
}

static void follow(struct search *s, struct path *p)
{
	struct instruction i;
	do {
		if (p->address == s->goal &&
		    is_same(p->registers[UNWIND_FP], (struct value){-8, UNWIND_SP}))
			s->found.kind = WAY_BY_POINTER;
		if (!g_hash_table_add(s->visited, GSIZE_TO_POINTER(p->address)))
			return;
		if (g_hash_table_size(s->visited) > MAX_STEPS || !decode(s, p->address, &i)) {
			s->is_incomplete = true;
			return;
		}
		if (distance(p->address, s->start) > distance(s->farthest, s->start))
			s->farthest = p->address;
	} while (execute(s, p, &i));
}

/* Takes the latest of the paths that have the fewest doubts. */
static struct path take_path(GArray *paths)
{
	const struct path *all = (const struct path *)paths->data;
	guint best = 0;
	for (guint i = 1; i < paths->len; i++)
		if (all[i].n_doubts <= all[best].n_doubts)
			best = i;
	struct path taken = all[best];
	g_array_remove_index_fast(paths, best);
	return taken;
}

static void explore(struct search *s, struct path p, bool to_the_end)
{
	g_autoptr(GArray) paths = g_array_new(false, false, sizeof(struct path));
	g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
	s->paths = paths;
	s->visited = visited;
	p.witness = s->start = s->farthest = p.address;
	for (int n = 0; n < N_UNWIND_REGISTERS; n++)
		p.registers[n] = (struct value){.base = (int8_t)n};
	postpone(s, &p, p.address);
	while (paths->len) {
		p = take_path(paths);
		bool is_surveyed =
			s->survey && !p.n_doubts && g_hash_table_size(visited) < SURVEY_STEPS;
		if (!is_surveyed && (to_the_end ? s->has_computed_jump : s->found.kind))
			break;
		follow(s, &p);
	}
	s->paths = NULL;
	s->visited = NULL;
}

/* Returns the address of the last `push %rbp; mov %rsp, %rbp` before the pc, or 0. */
static uint64_t find_prologue(code_read_fn *read, void *context, uint64_t pc)
{
	/* The mov has two encodings. */
	static const uint8_t prologues[][4] = {{0x55, 0x48, 0x89, 0xe5}, {0x55, 0x48, 0x8b, 0xec}};
	uint8_t bytes[PROLOGUE_SEARCH_BYTES + sizeof(prologues[0])];
	for (uint64_t start = pc - pc % PROLOGUE_SEARCH_BYTES; pc - start < MAX_PROLOGUE_DISTANCE;
	     start -= PROLOGUE_SEARCH_BYTES) {
		size_t wanted = MIN(sizeof(bytes), pc - start);
		if (read(context, start, bytes, wanted) != wanted)
			break;
		for (ssize_t at = (ssize_t)(wanted - sizeof(prologues[0])); at >= 0; at--)
			for (size_t n = 0; n < G_N_ELEMENTS(prologues); n++)
				if (memcmp(bytes + at, prologues[n], sizeof(prologues[n])) == 0)
					return start + at;
	}
	return 0;
}

/* Returns whether the pc is reached with the frame pointer that a prologue has set. */
static bool follows_prologue(code_read_fn *read, void *context, uint64_t pc)
{
	struct search s = {read, context, .goal = pc};
	uint64_t prologue = find_prologue(read, context, pc);
	if (prologue)
		explore(&s, (struct path){.address = prologue}, false);
	return s.found.kind;
}

void way_out_find(code_read_fn *read, void *context, const struct unwind_state *state,
		  struct way_out *ret)
{
	/* The pc of a call, and of a system call, is its last byte. The latter leaves its end in
	 * rcx. */
	bool is_call = !(state->known & UNWIND_INTERRUPTED);
	uint64_t pc = state->pc + (is_call || state->registers[UNWIND_CX] == state->pc + 1);
	*ret = (struct way_out){.first_block =
					code_block_start(pc) - WAY_BLOCKS / 2 * CODE_BLOCK_SIZE};
	struct search s = {read, context, .survey = ret};
	explore(&s, (struct path){.address = pc, .is_after_call = is_call}, false);
	if (!s.found.kind && (s.uses_pointer || follows_prologue(read, context, pc)))
		s.found = (struct way_exit){.kind = WAY_BY_POINTER, .witness = pc};
	ret->exit = s.found.kind ? s.found : s.at_jump;
	ret->farthest = s.farthest;
}

enum call_kind way_out_of_callee(code_read_fn *read, void *context, uint64_t target)
{
	struct search s = {read, context};
	explore(&s, (struct path){.address = target}, true);
	return s.has_computed_jump ? CALL_OPEN : s.is_incomplete ? CALL_UNCLEAR : CALL_CLOSED;
}

bool way_out_call_ends_at(code_read_fn *read, void *context, uint64_t address, uint64_t *ret_target)
{
	/* A direct call is tried first, since its last bytes may look like a shorter call. */
	static const uint8_t lengths[] = {5, 2, 3, 4, 6, 7};
	struct segments window = {0};
	for (size_t n = 0; n < G_N_ELEMENTS(lengths); n++) {
		uint8_t bytes[MAX_CALL_BYTES];
		uint64_t start = address - lengths[n];
		struct instruction i;
		if (read(context, start, bytes, lengths[n]) == lengths[n] &&
		    decode_bytes(&window, bytes, lengths[n], start, &i) && i.operation == OP_CALL &&
		    i.length == lengths[n]) {
			*ret_target = i.target;
			return true;
		}
	}
	return false;
}

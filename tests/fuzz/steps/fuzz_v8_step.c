/* Fuzzes V8's step, on a process whose memory is the input. The builtins are its bytes. In the
 * heap, the generated code and the stack, each two bytes stand for a word, which is a pointer as
 * often as it is a number. */
#include <assert.h>

#include "bpf/runtime/v8/v8_records.h"
#include "runtime/v8/code/v8_formats.h"
#include "runtime/v8/v8_copies.h"
#include "stepping.h"

#define BUILTINS 0x100000
#define HEAP 0x200000
#define STACK 0x300000
#define REGION_SIZE COPY_PAGE_SIZE
/* A step that does not end its work after this many would hold up an interrupt. */
#define MAX_READS_A_STEP 50000

struct memory {
	uint8_t builtins[REGION_SIZE];
	uint64_t heap[REGION_SIZE / 8];
	size_t n_reads;
};

static uint64_t take_word(struct cursor *in)
{
	uint64_t bits = cursor_u16(in), n = bits >> 3;
	const uint64_t choices[] = {n,
				    HEAP + n * 8 % REGION_SIZE + 1,
				    n % 32 << 32,
				    STACK + n * 8 % REGION_SIZE,
				    BUILTINS + n % REGION_SIZE,
				    HEAP + n % REGION_SIZE,
				    n << 32 | n % 16,
				    -n};
	return choices[bits % 8];
}

static bool read_memory(void *context, void *to, size_t size, uint64_t address)
{
	struct memory *m = context;
	assert(++m->n_reads < MAX_READS_A_STEP);
	uint64_t offset = address % REGION_SIZE, region = address - offset;
	if ((region != BUILTINS && region != HEAP) || size > REGION_SIZE - offset)
		return false;
	memcpy(to, (region == HEAP ? (uint8_t *)m->heap : m->builtins) + offset, size);
	return true;
}

/* The instance types are small, so that the input's numbers hit them. */
static struct v8_process describe(uint8_t choice)
{
	static const uint32_t versions[] = {1002, 1103, 1204, 1306, 1401, 1406};
	uint32_t version = versions[choice % G_N_ELEMENTS(versions)];
	struct v8_process p = {.builtins = BUILTINS,
			       .builtins_size = REGION_SIZE,
			       .frames = {.type_instructions = 9,
					  .first_function_type = 10,
					  .last_function_type = 11,
					  .function_shared = 24,
					  .header_size = version == 1002 ? 128 : 32,
					  .code_start = version == 1002 ? 0 : 40,
					  .kind_regexp = 3,
					  .frame_builtin_exit = 5,
					  .frame_wasm = 4},
			       .code = v8_format_find(version)->layout};
	uint16_t *types[] = {&p.code.type_shared,    &p.code.type_scope,
			     &p.code.type_script,    &p.code.type_debug_info,
			     &p.code.type_code,      &p.code.type_bytecodes,
			     &p.code.type_bytes,     &p.code.type_interpreter_data,
			     &p.code.type_uncompiled};
	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		*types[i] = 12 + i;
	return p;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct mapping_entry mappings[] = {
		{BUILTINS, BUILTINS + REGION_SIZE, .kind = MAPPING_TABLE},
		{HEAP, HEAP + REGION_SIZE, .kind = MAPPING_JIT}};
	static struct {
		struct stack_copy head;
		uint64_t words[REGION_SIZE / 8];
	} stack = {{.ranges = {{STACK, 1}}, .readable = 1}};
	static struct memory memory;
	static uint64_t salt;

	struct cursor in = cursor_make(data, size);
	struct v8_process process = describe(cursor_u8(&in));
	uint8_t flags = cursor_u8(&in);
	g_autofree struct scratch *s = g_new0(struct scratch, 1);
	memcpy(s->runtime.description, &process, sizeof(process));
	s->stepping = (struct stepping){.salt = ++salt, .is_late = flags & 1};
	s->stack = (struct copied_stack){&stack.head, sizeof(stack)};
	s->mappings = mappings;
	s->n_mappings = G_N_ELEMENTS(mappings);
	struct unwind_state *state = &s->copy.state;
	state->known = UNWIND_ALL_KNOWN & ~(flags & 2 ? UNWIND_INTERRUPTED : 0);
	state->pc = take_word(&in);
	for (int i = 0; i < N_UNWIND_REGISTERS; i++)
		state->registers[i] = take_word(&in);
	for (size_t i = 0; i < REGION_SIZE; i++)
		memory.builtins[i] = size ? data[i % size] : 0;
	for (size_t i = 0; i < 64; i++)
		stack.words[i] = take_word(&in);
	for (size_t i = 0; i < G_N_ELEMENTS(memory.heap); i++)
		memory.heap[i] = take_word(&in);

	take_steps(v8_step_copy, s, read_memory, &memory, &memory.n_reads);
	return 0;
}

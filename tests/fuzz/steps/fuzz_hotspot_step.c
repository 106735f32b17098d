/* Fuzzes HotSpot's step, on a process whose memory is the input. The instructions are its bytes. In
 * the stack and the data, each two bytes stand for a word, which is often a pointer. The code heap
 * has a blob of each kind, whose headers the input may then damage. */
#include <assert.h>

#include "bpf/runtime/hotspot/hotspot_records.h"
#include "runtime/hotspot/hotspot_copies.h"
#include "stepping.h"

#define REGION_SIZE COPY_PAGE_SIZE
enum region {
	CODE = 1,
	DATA,
	MAP,
	STACK,
	N_REGIONS
};
#define AT(region, offset) ((uint64_t)(region)*16 * REGION_SIZE + (offset) % REGION_SIZE)

#define SEGMENT_SHIFT 7
#define BLOCK_SIZE 512
/* A step that does not end its work after this many would hold up an interrupt. */
#define MAX_READS_A_STEP 10000

struct block {
	uint32_t n_segments, is_used;
	uint64_t name;
	uint32_t size, header_size, frame_words, frame_complete, code, handler, rest[8];
};
#define IN_BLOB(field) (offsetof(struct block, field) - offsetof(struct block, name))

struct memory {
	union {
		uint8_t bytes[REGION_SIZE];
		uint64_t words[REGION_SIZE / 8];
	} regions[N_REGIONS];
	size_t n_reads;
};

static uint64_t take_word(struct cursor *in)
{
	uint64_t bits = cursor_u16(in), n = bits >> 3;
	const uint64_t choices[] = {
		n % 32,           AT(CODE, n),      AT(CODE, n), AT(DATA, 8 * n),
		AT(STACK, 8 * n), n << 32 | n % 16, n,           -n};
	return choices[bits % 8];
}

static bool read_memory(void *context, void *to, size_t size, uint64_t address)
{
	struct memory *m = context;
	assert(++m->n_reads < MAX_READS_A_STEP);
	uint64_t region = address / AT(1, 0), offset = address % AT(1, 0);
	if (!region || region >= N_REGIONS || offset > REGION_SIZE || size > REGION_SIZE - offset)
		return false;
	memcpy(to, m->regions[region].bytes + offset, size);
	return true;
}

static struct hotspot_process describe(uint8_t choice)
{
	struct hotspot_process p = {
		.heaps = {{AT(CODE, 0), AT(CODE, 0) + REGION_SIZE, AT(MAP, 0)}},
		.interpreter_start = AT(CODE, REGION_SIZE - BLOCK_SIZE),
		.interpreter_end = AT(CODE, 0) + REGION_SIZE,
		.routine_list = AT(DATA, 0),
		.chunks = {AT(DATA, 8), AT(DATA, 0), 3, choice & 1, 8, 8, 16, 24, 32, choice & 2,
			   48},
		.version = choice & 4 ? 8 : 25,
		.segment_shift = SEGMENT_SHIFT,
	};
	for (size_t i = 0; i < N_HOTSPOT_FIELDS; i++)
		p.fields[i] = 8 * (1 + i % 6);
	for (size_t i = 0; i < N_HOTSPOT_PARTS; i++)
		p.parts[i].number = IN_BLOB(rest) + 4 * i;
	p.parts[HOTSPOT_CODE].number = IN_BLOB(code);
	p.parts[HOTSPOT_DEOPT_HANDLER].number = IN_BLOB(handler);
	p.fields[HOTSPOT_HEAP_BLOCK_SIZE] = offsetof(struct block, name);
	p.fields[HOTSPOT_BLOB_NAME] = IN_BLOB(name);
	p.fields[HOTSPOT_BLOB_SIZE] = IN_BLOB(size);
	p.fields[HOTSPOT_BLOB_HEADER_SIZE] = IN_BLOB(header_size);
	p.fields[HOTSPOT_BLOB_FRAME_WORDS] = IN_BLOB(frame_words);
	p.fields[HOTSPOT_BLOB_FRAME_COMPLETE] = IN_BLOB(frame_complete);
	p.fields[HOTSPOT_NMETHOD_SIZE] = sizeof(struct block);
	return p;
}

/* The names lie in the second half of the map's page. */
static void lay_out_blobs(struct memory *m, struct cursor *in)
{
	static const char names[][32] = {"nmethod",
					 "I2C/C2I adapters",
					 "vtable chunks",
					 "ExceptionBlob",
					 "UncommonTrapBlob",
					 "StubRoutines (1)",
					 "StubRoutines (continuation"};
	memcpy(m->regions[MAP].bytes + REGION_SIZE / 2, names, sizeof(names));
	for (size_t i = 0; i < REGION_SIZE >> SEGMENT_SHIFT; i++)
		m->regions[MAP].bytes[i] = i % (BLOCK_SIZE >> SEGMENT_SHIFT);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		struct block block = {.n_segments = BLOCK_SIZE >> SEGMENT_SHIFT,
				      .is_used = true,
				      .name = AT(MAP, REGION_SIZE / 2 + i * sizeof(names[0])),
				      .size = BLOCK_SIZE - offsetof(struct block, name),
				      .header_size = i ? 0 : sizeof(block),
				      .frame_words = cursor_u8(in) % 8,
				      .frame_complete = 32,
				      .code = sizeof(block),
				      .handler = BLOCK_SIZE / 2};
		memcpy(m->regions[CODE].bytes + i * BLOCK_SIZE, &block,
		       offsetof(struct block, rest));
	}
	for (int n = cursor_u8(in) % 8; n > 0; n--) {
		uint16_t where = cursor_u16(in);
		m->regions[where >> 15 ? MAP : CODE].bytes[where % REGION_SIZE] = cursor_u8(in);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct {
		struct stack_copy head;
		uint64_t words[REGION_SIZE / 8];
	} stack = {{.ranges = {{AT(STACK, 0), 1}}, .readable = 1}};
	static struct memory memory;
	static uint64_t salt;

	struct cursor in = cursor_make(data, size);
	struct hotspot_process process = describe(cursor_u8(&in));
	uint8_t flags = cursor_u8(&in);
	g_autofree struct scratch *s = g_new0(struct scratch, 1);
	memcpy(s->runtime.description, &process, sizeof(process));
	s->stepping = (struct stepping){.salt = ++salt, .is_late = flags & 1};
	s->stack = (struct copied_stack){&stack.head, sizeof(stack)};
	struct unwind_state *state = &s->copy.state;
	state->known = UNWIND_ALL_KNOWN & ~(flags & 2 ? UNWIND_INTERRUPTED : 0);
	state->pc = AT(CODE, cursor_u16(&in));
	for (int i = 0; i < N_UNWIND_REGISTERS; i++)
		state->registers[i] = take_word(&in);
	state->registers[UNWIND_SP] = AT(STACK, 16);

	memset(&memory, 0, sizeof(memory));
	for (size_t i = 0; size && i < REGION_SIZE; i++)
		memory.regions[CODE].bytes[i] = data[i % size];
	lay_out_blobs(&memory, &in);
	for (size_t i = 0; i < 64; i++)
		stack.words[i] = memory.regions[STACK].words[i] = take_word(&in);
	for (size_t i = 0; i < REGION_SIZE / 8; i++)
		memory.regions[DATA].words[i] = take_word(&in);

	take_steps(hotspot_step_copy, s, read_memory, &memory, &memory.n_reads);
	return 0;
}

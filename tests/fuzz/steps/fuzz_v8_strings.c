/* Fuzzes the copying of V8's strings, and the daemon's reading of the copy. Each four bytes of the
 * input make a string: its type, its length, and the two words that lead to other strings or to
 * characters. So nearly every input is a tree, or a cycle, of strings of all forms. */
#include <assert.h>

#include "runtime/common/host_bpf.h"
#include "runtime/v8/code/v8_piece.h"

#include "bpf/runtime/v8/v8_strings.h"

#define HEAP 0x200000
#define N_STRINGS 16
#define MAX_READS (8 * V8_STRING_STEPS)

struct heap {
	struct {
		uint64_t map;
		uint32_t hash, length;
		uint64_t first, second;
	} strings[N_STRINGS];
	uint16_t maps[N_STRINGS][16];
	uint8_t characters[V8_MAX_TEXT_BYTES]; /* A long string may reach beyond the heap. */
};

#define ADDRESS_OF(member) (HEAP + offsetof(struct heap, member))

static struct heap heap;
static size_t n_reads;

static bool read_heap(void *context, void *to, size_t size, uint64_t address)
{
	assert(++n_reads < MAX_READS);
	uint64_t offset = address - HEAP;
	if (offset > sizeof(heap) || size > sizeof(heap) - offset)
		return false;
	memcpy(to, (const char *)&heap + offset, size);
	return true;
}

static uint64_t string_at(size_t index)
{
	return HEAP + index % N_STRINGS * sizeof(*heap.strings) + 1;
}

static void make_string(size_t i, struct cursor *in)
{
	uint8_t type = cursor_u8(in), length = cursor_u8(in);
	uint8_t first = cursor_u8(in), second = cursor_u8(in), form = type & V8_STRING_FORM;
	heap.maps[i][V8_MAP_INSTANCE_TYPE / 2] = type;
	heap.maps[i][V8_MAP_INSTANCE_TYPE / 2 + 1] = 1;
	heap.strings[i].map = ADDRESS_OF(maps) + i * sizeof(*heap.maps) + 1;
	heap.strings[i].length = length < 224 ? length : 1U << (length - 224);
	heap.strings[i].first = string_at(first);
	heap.strings[i].second = form == V8_STRING_EXTERNAL ? ADDRESS_OF(characters) + second
				 : form == V8_STRING_SLICED ? (uint64_t)(int8_t)second << 32
							    : string_at(second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_make(data, size);
	for (size_t i = 0; i < N_STRINGS; i++)
		make_string(i, &in);
	for (size_t i = 0; i < sizeof(heap.characters); i++)
		heap.characters[i] = size ? data[i % size] : 0;
	n_reads = 0;
	host_bpf_begin(read_heap, NULL, NULL);
	g_autofree struct v8_text *t = g_new(struct v8_text, 1);
	if (!v8_copy_string(t, string_at(0)))
		return 0;

	assert(t->size <= V8_MAX_TEXT_BYTES);
	struct cursor pieces = cursor_make(t->bytes, t->size);
	g_autofree char *text = v8_piece_text(pieces);
	assert(g_utf8_validate(text, -1, NULL));
	while (cursor_left(&pieces))
		cursor_bytes(&pieces, cursor_u16(&pieces) & ~V8_PIECE_IS_WIDE);
	assert(!cursor_failed(&pieces));
	return 0;
}

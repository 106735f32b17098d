/* No instruction is a prefix of another, so bytes that begin with a remembered instruction are that
 * instruction. Its length is not known beforehand: the one that was last seen with the same first
 * bytes is tried, and then the others that were seen with the same two. */
#include "arch/x86_64/code/decoder.h"

#include <glib.h>
#include <string.h>

#include "elf/file/segments.h"

/* The tables have an entry for every BYTES_PER_ENTRY of code, within these bounds. */
#define MIN_BITS 8
#define MAX_BITS 15
#define BYTES_PER_ENTRY 256
/* The first five bytes nearly always decide the length. */
#define HEAD_MASK UINT64_C(0xffffffffff)
#define LENGTH_BITS 16

/* An instruction's bytes, filled up with zeros. */
struct key {
	uint64_t low, high;
};

struct entry {
	struct key key;
	struct instruction instruction; /* Its target is relative. Unused if its length is 0. */
	bool has_target;
};

struct decoder {
	const struct segments *segments;
	const struct segment *segment; /* That of the latest instruction, or NULL. */
	unsigned n_bits;
	struct entry *entries;
	uint8_t lengths[1 << LENGTH_BITS]; /* By a hash of the first five bytes. */
	uint16_t all_lengths[1 << 16];     /* By the first two bytes; a bit for each. */
};

struct decoder *decoder_new(const struct segments *segments)
{
	uint64_t n_bytes = 0;
	for (size_t i = 0; i < segments->n_segments; i++)
		n_bytes += segments->list[i].executable ? segments->list[i].size : 0;
	struct decoder *d = g_new0(struct decoder, 1);
	d->segments = segments;
	d->n_bits = CLAMP(g_bit_storage(n_bytes / BYTES_PER_ENTRY), MIN_BITS, MAX_BITS);
	d->entries = g_new0(struct entry, (size_t)1 << d->n_bits);
	return d;
}

void decoder_free(struct decoder *d)
{
	if (!d)
		return;
	g_free(d->entries);
	g_free(d);
}

static uint64_t hash(uint64_t word, unsigned n_bits)
{
	return word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - n_bits);
}

static struct key first_bytes(struct key bytes, unsigned length)
{
	uint64_t mask = (UINT64_C(1) << length % 8 * 8) - 1;
	return length < 8 ? (struct key){bytes.low & mask, 0}
			  : (struct key){bytes.low, bytes.high & mask};
}

static struct entry *entry_for(const struct decoder *d, struct key key)
{
	return &d->entries[hash((key.low ^ key.low >> 29) + key.high * 0x10001, d->n_bits)];
}

static const struct entry *find(const struct decoder *d, struct key bytes, unsigned length)
{
	struct key key = first_bytes(bytes, length);
	const struct entry *e = entry_for(d, key);
	bool is_match = e->key.low == key.low && e->key.high == key.high;
	return is_match && length && e->instruction.length == length ? e : NULL;
}

static void remember(struct decoder *d, struct key bytes, uint64_t address,
		     const struct instruction *i)
{
	/* A pointer may depend on the address, and a call is seldom seen twice. */
	if (i->pointer || (i->operation == OP_CALL && i->target))
		return;
	d->all_lengths[(uint16_t)bytes.low] |= 1U << i->length;
	struct key key = first_bytes(bytes, i->length);
	struct entry *e = entry_for(d, key);
	*e = (struct entry){key, *i, i->target != 0};
	e->instruction.target -= e->has_target ? address : 0;
}

bool decoder_read(struct decoder *d, uint64_t address, uint64_t limit, struct instruction *ret)
{
	struct key bytes;
	if (!d->segment || address - d->segment->address >= d->segment->size)
		d->segment = segments_find(d->segments, address);
	const struct segment *s = d->segment;
	if (!s || s->address + s->size - address < sizeof(bytes) || limit <= address)
		return instruction_decode(d->segments, address, limit, ret);
	memcpy(&bytes, d->segments->file + s->offset + (address - s->address), sizeof(bytes));

	uint8_t *likeliest = &d->lengths[hash(bytes.low & HEAD_MASK, LENGTH_BITS)];
	const struct entry *e = find(d, bytes, *likeliest);
	unsigned others = d->all_lengths[(uint16_t)bytes.low] | 1U << 1;
	for (; !e && others; others &= others - 1)
		e = find(d, bytes, __builtin_ctz(others));
	if (e) {
		*ret = e->instruction;
		ret->target += e->has_target ? address : 0;
	} else if (instruction_decode(d->segments, address, limit, ret)) {
		remember(d, bytes, address, ret);
	} else {
		return false;
	}
	*likeliest = ret->length;
	return ret->length <= limit - address;
}

uint64_t decoder_skip_padding(struct decoder *d, uint64_t address, uint64_t limit)
{
	struct instruction i;
	while (address < limit) {
		if (instruction_is_filler(d->segments, address))
			address++;
		else if (decoder_read(d, address, limit, &i) && i.is_padding)
			address += i.length;
		else
			break;
	}
	return address;
}

/* Fuzzes the slot decoder. Each input is tried as a whole file, and then as the contents of a
 * file's three sections, which gets past the checksums and the compression. */
#include <assert.h>

#include "base/buffer.h"
#include "store/pack/pack.h"
#include "store/sections.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Follows every index as a report would; the sanitizers and these checks catch a bad one. */
static void walk(const struct slot_tables *t, const struct slot *s)
{
	for (guint i = 0; i < s->samples->len; i++) {
		const struct slot_sample *sample =
			&g_array_index(s->samples, struct slot_sample, i);
		assert(sample->thread < t->threads.n_items && sample->node < t->nodes.n_items);
		assert(slot_thread(t, sample->thread)->name < t->strings->len);
		for (uint32_t n = sample->node; n; n = slot_node(t, n)->parent) {
			assert(slot_node(t, n)->parent < n &&
			       slot_node(t, n)->frame < t->frames.n_items);
			const struct slot_frame *frame = slot_frame(t, slot_node(t, n)->frame);
			assert(frame->name < t->strings->len && frame->file < t->strings->len);
			assert(frame->kind != FRAME_NATIVE || frame->object < t->objects.n_items);
		}
	}
}

/* Returns the first slot encoded again, or NULL if it does not decode. */
static GBytes *decode(GBytes *bytes)
{
	auto_free(pack) p = NULL;
	const struct slot_tables *tables;
	if (pack_open(bytes, &p) < 0 || pack_tables(p, &tables) < 0)
		return NULL;
	GBytes *again = NULL;
	for (size_t i = 0; i < pack_n_slots(p); i++) {
		auto_free(slot) s = NULL;
		if (pack_slot(p, i, &s) < 0)
			continue;
		walk(tables, s);
		if (i == 0)
			again = pack_encode(pack_label(p), tables, &s, 1);
	}
	return again;
}

static void check(GBytes *bytes)
{
	g_autoptr(GBytes) once = decode(bytes);
	g_autoptr(GBytes) twice = once ? decode(once) : NULL;
	assert(!once || (twice && g_bytes_equal(once, twice)));
}

/* The first two sections each follow their size in one byte, and the third is the rest. */
static GBytes *wrap(const uint8_t *data, size_t size)
{
	static const char *const tags[] = {"HEAD", "TABL", "BODY"};
	GByteArray *file = sections_begin(&(struct sections_format){"PROFDPAK", 1});
	struct cursor c = cursor_make(data, size);
	for (size_t i = 0; i < G_N_ELEMENTS(tags); i++) {
		size_t wanted = i < 2 ? cursor_u8(&c) : SIZE_MAX, n = MIN(wanted, cursor_left(&c));
		g_autoptr(GByteArray) content = g_byte_array_new();
		buffer_bytes(content, cursor_bytes(&c, n), n);
		sections_add(file, tags[i], content, SECTION_PLAIN);
	}
	return sections_finish(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) whole = g_bytes_new(data, size);
	g_autoptr(GBytes) wrapped = wrap(data, size);
	check(whole);
	check(wrapped);
	return 0;
}

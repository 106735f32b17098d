/* Asks each source of unwind rules in turn, the most reliable first. */
#include "elf/unwind/extract.h"

#include "elf/go/frames.h"
#include "elf/unwind/cfi.h"
#include "elf/unwind/functions.h"
#include "elf/unwind/infer.h"
#include "elf/unwind/trampolines.h"

static struct rows *collect(const struct image *image, Elf *debug, GArray *unclear)
{
	struct rows *rows = rows_new(image);
	trampolines_add(rows, image);
	cfi_add_eh_frame(rows, image, unclear);
	go_frames_add(rows, image);
	cfi_add_debug_frame(rows, image->elf, unclear);
	if (debug)
		cfi_add_debug_frame(rows, debug, unclear);
	if (unclear)
		infer_mend(rows, image, unclear);
	infer_add(rows, image, debug);
	return rows;
}

int unwind_extract(Elf *object, Elf *debug, GBytes **ret)
{
	struct image image;
	int r = image_init(&image, object);
	if (r < 0)
		return r;
	g_autoptr(GArray) unclear = g_array_new(false, false, sizeof(struct unwind_function));
	auto_free(rows) rows = collect(&image, debug, unclear);
	*ret = rows_encode(rows);
	return 0;
}

GArray *unwind_functions(Elf *object, Elf *debug)
{
	struct image image;
	if (image_init(&image, object) < 0)
		return g_array_new(false, false, sizeof(struct unwind_function));
	auto_free(rows) rows = collect(&image, debug, NULL);
	return rows_functions(rows);
}

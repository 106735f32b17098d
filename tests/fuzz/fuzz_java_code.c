/* Fuzzes the decoder of the records of HotSpot's walker, whose names and tables a process makes as
 * it likes. The input is a series of records, each after its size, without their common header.
 * Their ids count from 1, so that one can refer to another. */
#include <assert.h>

#include "runtime/common/code_catalog.h"
#include "runtime/hotspot/hotspot_runtime.h"
#include "track/user_stack.h"

static void check_frames(const struct runtime_code *code)
{
	struct user_frame frames[4];
	for (int32_t place = 0; place < 64; place++) {
		uint32_t n = hotspot_runtime.expand(code, place, frames, G_N_ELEMENTS(frames));
		assert(n >= 1 && n <= G_N_ELEMENTS(frames));
		const struct runtime_function *f = frames[n - 1].function;
		assert(place || !f ||
		       (g_utf8_validate(f->name, -1, NULL) && g_utf8_validate(f->file, -1, NULL) &&
			(!f->detail || g_utf8_validate(f->detail, -1, NULL))));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__u64 epoch = 0;
	auto_free(code_catalog) catalog = code_catalog_new(16 << 20, &epoch);
	struct cursor in = cursor_make(data, size);
	for (uint64_t id = 1; cursor_left(&in); id++) {
		struct runtime_code_record head = {RECORD_RUNTIME_CODE,
						   runtime_number(&hotspot_runtime), id};
		size_t n = cursor_u8(&in);
		n = MIN(n, cursor_left(&in));
		g_autofree char *record = g_malloc(sizeof(head) + n);
		memcpy(record, &head, sizeof(head));
		memcpy(record + sizeof(head), cursor_bytes(&in, n), n);
		code_catalog_add(catalog, record, sizeof(head) + n);
		const struct runtime_code *code = code_catalog_find_code(catalog, id);
		if (code)
			check_frames(code);
	}
	return 0;
}

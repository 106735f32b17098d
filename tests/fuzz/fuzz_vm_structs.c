/* Fuzzes the readers of a JVM's tables, layout and threads. The input is the process's memory. */
#include <assert.h>

#include "runtime/hotspot/jvm/jvm_layout.h"
#include "runtime/hotspot/jvm/jvm_threads.h"
#include "tests/unit/runtime/hotspot/made_jvm.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct made_jvm jvm;
	jvm = (struct made_jvm){0};
	if (size)
		memcpy(jvm.bytes, data, MIN(size, MADE_BYTES));
	struct jvm_memory memory = made_jvm_memory(&jvm);
	auto_free(vm_structs) v = made_jvm_read(&memory);
	struct jvm_layout layout;
	jvm_layout_find(v, &memory, &layout);
	assert(layout.state != JVM_UNSUPPORTED || *layout.why);
	assert(layout.state != JVM_READY || layout.process.fields[HOTSPOT_PC_DESC_SIZE]);

	struct jvm_thread_layout threads;
	jvm_threads_find_layout(v, &memory, &layout.process, &threads);
	g_autoptr(GArray) list = jvm_threads_list(&threads, &memory);
	for (guint i = 0; i < MIN(list->len, 8); i++) {
		g_autofree char *name = jvm_threads_name(
			&threads, &memory, g_array_index(list, struct jvm_thread, i).address);
		assert(!name || g_utf8_validate(name, -1, NULL));
	}
	jvm_memory_forget(&memory);
	return 0;
}

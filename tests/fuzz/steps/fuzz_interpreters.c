/* Fuzzes the walkers of PHP, Ruby and Perl and their decoders, on a process whose memory is the
 * input. Each two bytes stand for a word, which is often a pointer or one of Ruby's flags. */
#include <assert.h>

#include "runtime/common/host_memory.h"
#include "runtime/perl/perl_facts.h"
#include "runtime/php/php_facts.h"
#include "runtime/ruby/ruby_facts.h"
#include "track/runtime_file.h"
#include "track/user_stack.h"

#define START 0x10000
#define N_WORDS 512
/* A walk that does not end its work after this many would hold up an interrupt. */
#define MAX_READS 200000

extern const struct runtime php_runtime, ruby_runtime, perl_runtime;

struct memory {
	uint64_t words[N_WORDS];
	size_t n_reads;
};

static uint64_t take_word(struct cursor *in)
{
	static const uint64_t flags[] = {RUBY_MAGIC_METHOD | RUBY_IS_LOCAL,
					 RUBY_MAGIC_BLOCK,
					 RUBY_MAGIC_C_FUNCTION,
					 RUBY_INTERNAL_METHOD_ENTRY,
					 RUBY_INTERNAL_ISEQ,
					 RUBY_TYPE_STRING,
					 RUBY_TYPE_ARRAY | RUBY_ARRAY_IS_INSIDE,
					 RUBY_TYPE_CLASS};
	uint64_t bits = cursor_u16(in), n = bits >> 3, pointer = START + 8 * (n % N_WORDS);
	const uint64_t choices[] = {
		n % 32, pointer, pointer, pointer, flags[n % 8], n, n % 16 << 32 | n / 16, -n};
	return choices[bits % 8];
}

static bool read_memory(void *context, void *to, size_t size, uint64_t address)
{
	struct memory *m = context;
	assert(++m->n_reads < MAX_READS);
	uint64_t offset = address - START;
	if (offset > sizeof(m->words) || size > sizeof(m->words) - offset)
		return false;
	memcpy(to, (const char *)m->words + offset, size);
	return true;
}

static struct runtime_file *choose_file(uint8_t choice)
{
	unsigned version = choice / 3;
	if (choice % 3 == 0)
		return runtime_file_new(
			&php_runtime, &(struct php_facts){PHP_VERSION(8, version % 6), false, true,
							  .eval_offset = 1, .eval_size = 64});
	if (choice % 3 == 1)
		return runtime_file_new(&ruby_runtime,
					&(struct ruby_facts){3, 1 + version % 4, 1, 64, 8,
							     .collector = {16, {0, 8}, 2, 8}});
	return runtime_file_new(&perl_runtime, &(struct perl_facts){32 + version % 2 * 4,
								    version / 2 % 2, 1, 64, 8, 24});
}

static void decode(const struct runtime *runtime, struct cursor record)
{
	struct runtime_code *code = runtime->decode(&record, NULL);
	if (!code)
		return;
	struct user_frame frame;
	assert(runtime->expand(code, -1, &frame, 1) == 1 && frame.line == 0);
	assert(!frame.function || g_utf8_validate(frame.function->name, -1, NULL));
	g_rc_box_release_full(code, runtime->clear_code);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct memory memory;
	static uint64_t salt;
	struct cursor in = cursor_make(data, size);
	struct runtime_file *file = choose_file(cursor_u8(&in));
	const struct runtime *runtime = file->runtime;
	assert(!*file->note);
	decode(runtime, in);

	memory.n_reads = 0;
	for (size_t i = 0; i < N_WORDS; i++) {
		if (cursor_left(&in) < 2 && size > 1)
			in = cursor_make(data + 1, size - 1);
		memory.words[i] = take_word(&in);
	}
	struct runtime_entry entry = {runtime_number(runtime)};
	runtime->describe(&(struct runtime_process){.file = file, .anchor = START},
			  entry.description);
	struct waiting_stack thread = {.pthread_self = START + 64};
	thread.state.registers[UNWIND_SP] = START;
	g_autoptr(GPtrArray) records =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	host_bpf_begin(read_memory, &memory, records);
	runtime->walk_waiting(&entry, ++salt << 16, &thread);
	for (guint i = 0; i < records->len; i++) {
		struct cursor record = cursor_of_bytes(records->pdata[i]), peek = record;
		if (cursor_u32(&peek) == RECORD_RUNTIME_CODE)
			decode(runtime, record);
	}
	runtime_file_unref(file);
	return 0;
}

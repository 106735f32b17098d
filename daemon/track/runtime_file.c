#include "track/runtime_file.h"

#include "track/elf_client/elf_helper.h"
#include "track/elf_client/elf_protocol.h"

static bool is_large_enough(uint64_t size)
{
	for (const struct runtime *const *r = runtimes; *r; r++)
		if ((*r)->check_facts && size >= (*r)->min_file_bytes)
			return true;
	return false;
}

struct runtime_file *runtime_file_new(const struct runtime *runtime, const void *facts)
{
	struct runtime_file *file = g_rc_box_alloc0(sizeof(*file) + runtime->file_size);
	file->runtime = runtime;
	runtime->check_facts(facts, file);
	return file;
}

struct runtime_file *runtime_file_find(const struct elf_options *options, int fd,
				       const struct foreign_info *info)
{
	g_autoptr(GBytes) answer = NULL;
	if (!is_large_enough(info->st.st_size) ||
	    elf_helper_ask(options, ELF_JOB_RUNTIME, fd, info, &answer) < 0)
		return NULL;
	struct cursor c = cursor_of_bytes(answer);
	const struct runtime *runtime = runtime_by_number(cursor_u64(&c));
	if (cursor_failed(&c) || !runtime || !runtime->check_facts ||
	    cursor_left(&c) != runtime->facts_size)
		return NULL;
	return runtime_file_new(runtime, cursor_bytes(&c, runtime->facts_size));
}

struct runtime_file *runtime_file_ref(struct runtime_file *file)
{
	return g_rc_box_acquire(file);
}

void runtime_file_unref(struct runtime_file *file)
{
	if (file)
		g_rc_box_release(file);
}

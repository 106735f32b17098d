#include "kernel/host/btf_needs.h"

#include <bpf/btf.h>
#include <glib.h>
#include <stdint.h>

struct feature {
	const char *name;
	int kind;
	const char *type;
	const char *part; /* An enumerator or a field of the type, or NULL. */
};

#define HELPER(name) "bpf_" name, BTF_KIND_ENUM, "bpf_func_id", "BPF_FUNC_" name
#define TRACEPOINT(name) "the tracepoint " name, BTF_KIND_TYPEDEF, "btf_trace_" name

/* Features older than Linux 5.8 are not listed, unless a kernel can be built without them. */
static const struct feature features[] = {
	{HELPER("loop")},
	{HELPER("find_vma")},
	{HELPER("ringbuf_reserve_dynptr")},
	{HELPER("dynptr_data")},
	{HELPER("dynptr_write")},
	{HELPER("task_pt_regs")},
	{HELPER("get_attach_cookie")},
	{HELPER("snprintf")},
	{HELPER("task_storage_get")},
	{HELPER("get_current_task_btf")},
	{HELPER("get_task_stack")},
	{HELPER("ringbuf_output")},
	{"BPF_PROG_TYPE_SYSCALL", BTF_KIND_ENUM, "bpf_prog_type", "BPF_PROG_TYPE_SYSCALL"},
	{"task_struct.__state", BTF_KIND_STRUCT, "task_struct", "__state"},
	{"the BPF task iterator", BTF_KIND_STRUCT, "bpf_iter__task"},
	{TRACEPOINT("cgroup_mkdir")},
	{TRACEPOINT("cgroup_notify_populated")},
	{TRACEPOINT("cgroup_rmdir")},
	{TRACEPOINT("sched_process_exec")},
	{TRACEPOINT("sched_process_exit")},
	{TRACEPOINT("sched_process_fork")},
	{TRACEPOINT("sched_process_free")},
	{TRACEPOINT("task_rename")},
	{TRACEPOINT("vm_unmapped_area")},
};

static bool has_part(const struct btf *btf, const struct btf_type *type, const char *part)
{
	for (int i = 0; i < btf_vlen(type); i++) {
		uint32_t name = btf_is_enum(type) ? btf_enum(type)[i].name_off
						  : btf_members(type)[i].name_off;
		if (g_str_equal(btf__name_by_offset(btf, name), part))
			return true;
		/* With a randomized layout, most of a task's fields are in a nameless struct. */
		const struct btf_type *inner =
			name ? NULL : btf__type_by_id(btf, btf_members(type)[i].type);
		if (inner && btf_is_composite(inner) && has_part(btf, inner, part))
			return true;
	}
	return false;
}

static bool has_feature(const struct btf *btf, const struct feature *f)
{
	int id = btf__find_by_name_kind(btf, f->type, f->kind);
	return id > 0 && (!f->part || has_part(btf, btf__type_by_id(btf, id), f->part));
}

char *btf_needs_unmet(const struct btf *btf)
{
	GString *names = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
		if (!has_feature(btf, &features[i]))
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       features[i].name);
	return g_string_free(names, names->len == 0);
}

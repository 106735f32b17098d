#include "service/select/selection.h"

#include <fcntl.h>

#include "base/clock.h"
#include "kernel/selectors.h"
#include "service/select/members.h"
#include "service/select/pattern.h"
#include "service/select/unit.h"

struct selection {
	struct selection_parts parts;
	enum selector_kind kind;
	char *value;
	uint64_t opened_ns;

	struct cgroup *cgroup;
	uint64_t cgroup_id; /* The newest id of the cgroup that BPF knows. */
	struct cgroup_set *set;
	struct members members;
	int host_fd;
	uint64_t host_cpu_ns;
};

unsigned selection_hooks(enum selector_kind kind)
{
	return kind == SELECT_PID || kind == SELECT_COMM || kind == SELECT_EXE ? HOOKS_MEMBERS
									       : HOOKS_CGROUPS;
}

static uint64_t take_host_cpu_ns(struct selection *s)
{
	char text[256] = "", *at = text + strlen("cpu");
	if (pread(s->host_fd, text, sizeof(text) - 1, 0) <= 0)
		return 0;
	/* The columns are user, nice, system, idle, iowait, irq and softirq. Sum all but idle and
	 * iowait. */
	uint64_t n_ticks = 0;
	for (int column = 0; column < 7; column++)
		n_ticks += g_ascii_strtoull(at, &at, 10) * (column != 3 && column != 4);
	uint64_t before_ns = s->host_cpu_ns;
	s->host_cpu_ns = MAX(before_ns, n_ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK)));
	return s->host_cpu_ns - before_ns;
}

static int use_cgroup_id(struct selection *s, uint64_t id)
{
	if (id <= s->cgroup_id)
		return 0;
	s->cgroup_id = id;
	return selectors_set_cgroup_id(s->parts.program, s->parts.target_id, id);
}

static int select_tasks(struct selection *s, const struct found *found)
{
	struct program *program = s->parts.program;
	unsigned id = s->parts.target_id;
	if (found->survey) {
		struct cgroup_set_parts parts = {s->parts.event,     program,
						 s->parts.directory, id,
						 s->parts.on_change, s->parts.context};
		s->set = cgroup_set_new(&parts, &(struct selector){s->kind, s->value},
					found->survey);
		return 0;
	}
	switch (s->kind) {
	case SELECT_PID:
		return selectors_add_pid(program, id, (pid_t)g_ascii_strtoll(s->value, NULL, 10));
	case SELECT_COMM:
		return selectors_add_comm(program, id, s->value);
	case SELECT_EXE:
		return selectors_set_exe(program, id, found->selector.value, s->value);
	case SELECT_ALL:
		s->host_fd = open("/proc/stat", O_RDONLY | O_CLOEXEC);
		if (s->host_fd < 0)
			return -errno;
		take_host_cpu_ns(s);
		target_set_put(&program->control->everything, id, true);
		return 0;
	default: {
		/* BPF gets the path before we read the id, so that a cgroup that is created in
		 * between is not missed. */
		int r = selectors_add_cgroup_path(program, id, s->value);
		s->cgroup = cgroup_new(s->parts.event, found->folder, s->parts.on_change,
				       s->parts.context);
		return r < 0 ? r : use_cgroup_id(s, s->cgroup->id);
	}
	}
}

int selection_open(const struct selection_parts *parts, const struct found *found,
		   struct selection **ret)
{
	auto_free(selection) s = g_new(struct selection, 1);
	*s = (struct selection){*parts, found->selector.kind, g_strdup(found->value),
				clock_ns(CLOCK_MONOTONIC), .host_fd = -1};
	members_init(&s->members, members_read_clock);
	int r = select_tasks(s, found);
	if (r < 0)
		return r;
	*ret = g_steal_pointer(&s);
	return 0;
}

void selection_free(struct selection *s)
{
	if (!s)
		return;
	selectors_remove(s->parts.program, s->parts.target_id);
	cgroup_free(s->cgroup);
	cgroup_set_free(s->set);
	members_clear(&s->members);
	close_fd(&s->host_fd);
	g_free(s->value);
	g_free(s);
}

int selection_move_exe(struct selection *s, const struct found *found)
{
	int r = selectors_set_exe(s->parts.program, s->parts.target_id, found->selector.value,
				  found->value);
	if (r == 0) {
		g_free(s->value);
		s->value = g_strdup(found->value);
	}
	return r;
}

uint32_t selection_hash(const struct selection *s)
{
	return MAX(33 * g_str_hash(s->value ?: "") + s->kind, 1);
}

const char *selection_value(const struct selection *s)
{
	return s->value;
}

bool selection_present(const struct selection *s)
{
	if (s->set)
		return cgroup_set_present(s->set);
	return s->cgroup ? s->cgroup->populated : s->kind == SELECT_ALL || s->members.n_alive;
}

unsigned selection_n_members(const struct selection *s)
{
	return s->members.n_alive;
}

bool selection_is_host(const struct selection *s)
{
	return s->kind == SELECT_ALL || (s->cgroup && g_str_equal(s->value, "/"));
}

bool selection_covers(const struct selection *s, const struct instance *instance)
{
	if (s->set)
		return cgroup_set_covers(s->set, instance);
	return selection_is_host(s) || (s->cgroup && instance->kind != INSTANCE_KERNEL &&
					cgroup_path_within(instance->path, s->value));
}

GPtrArray *selection_list_folders(const struct selection *s)
{
	GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
	if (s->cgroup && s->cgroup->populated)
		g_ptr_array_add(folders, g_strdup(s->cgroup->folder));
	if (s->set)
		cgroup_set_list_folders(s->set, folders);
	return folders;
}

GArray *selection_list_members(const struct selection *s)
{
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	members_list(&s->members, pids);
	return pids;
}

bool selection_has_unit(const struct selection *s, const char *unit)
{
	if (s->kind != SELECT_UNIT)
		return false;
	return s->set ? pattern_matches_name(&(struct selector){s->kind, s->value}, unit)
		      : unit_owns_cgroup(unit, s->value);
}

struct cgroup_set *selection_set(const struct selection *s)
{
	return s->set;
}

void selection_refresh(struct selection *s)
{
	if (!s->cgroup)
		return;
	cgroup_refresh(s->cgroup);
	use_cgroup_id(s, s->cgroup->id);
}

void selection_apply(struct selection *s, const struct member_record *record)
{
	if (record->event == MEMBER_CGROUP && s->cgroup) {
		use_cgroup_id(s, record->pid);
		selection_refresh(s);
	} else if (record->event != MEMBER_CGROUP && selection_hooks(s->kind) == HOOKS_MEMBERS) {
		members_apply(&s->members, record);
	}
}

void selection_sampled(struct selection *s, const struct sample_record *record, uint64_t period_ns)
{
	/* The sample may belong to the previous selection, if another CPU was taking it while that
	 * selection ended. */
	if (record->time_ns < s->opened_ns)
		return;
	if (s->set) {
		cgroup_set_sampled(s->set, record, period_ns);
	} else if (s->cgroup) {
		s->cgroup->sampled_ns += period_ns;
		if (!s->cgroup->populated)
			selection_refresh(s);
	} else if (s->kind != SELECT_ALL) {
		members_sampled(&s->members, (pid_t)record->pid);
	}
}

uint64_t selection_take_cpu_ns(struct selection *s)
{
	if (s->set)
		return cgroup_set_take_cpu_ns(s->set);
	if (!s->cgroup)
		return s->kind == SELECT_ALL ? take_host_cpu_ns(s)
					     : members_take_cpu_ns(&s->members);
	uint64_t cpu_ns = cgroup_take_cpu_ns(s->cgroup);
	use_cgroup_id(s, s->cgroup->id);
	return cpu_ns;
}

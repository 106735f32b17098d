#include "kernel/selectors.h"

#include "bpf/shared/hash.h"
#include "kernel/iterator.h"
#include "kernel/skeleton.h"

/* Each scan reaches at least one more generation of descendants, and nearly always all of them. */
#define MAX_SCANS 16
/* The memory that one process takes in BPF's `members` map and in service/select/members.c. */
#define MEMBER_BYTES 192

static uint64_t hash_string(uint64_t hash, const char *string)
{
	struct hash_text block = {0};
	g_strlcpy(block.text, string, sizeof(block.text));
	return hash_text(hash, &block);
}

static int put(struct program *p, struct selector_key key, unsigned target, bool member)
{
	int fd = bpf_map__fd(p->bpf->maps.selectors);
	struct target_set targets = {0};
	bpf_map_lookup_elem(fd, &key, &targets);
	if (target_set_has(&targets, target) == member)
		return 0;
	target_set_put(&targets, target, member);
	return target_set_empty(&targets) ? bpf_map_delete_elem(fd, &key)
					  : bpf_map_update_elem(fd, &key, &targets, BPF_ANY);
}

/* Returns a copy of the map's keys. Deleting keys while iterating over the map itself would restart
 * the iteration. */
static GArray *list_keys(const struct bpf_map *map)
{
	GArray *keys = g_array_new(FALSE, FALSE, bpf_map__key_size(map));
	struct selector_key key; /* The larger of the two key types that this is used with. */
	for (void *last = NULL; bpf_map_get_next_key(bpf_map__fd(map), last, &key) == 0 &&
				keys->len < 2 * bpf_map__max_entries(map);
	     last = &key)
		g_array_append_vals(keys, &key, 1);
	return keys;
}

int selectors_add_cgroup_path(struct program *p, unsigned target, const char *path)
{
	target_set_put(&p->control->by_cgroup, target, true);
	return put(p, (struct selector_key){MATCH_CGROUP_PATH, hash_string(0, path)}, target, true);
}

int selectors_set_cgroup_id(struct program *p, unsigned target, uint64_t id)
{
	g_autoptr(GArray) keys = list_keys(p->bpf->maps.selectors);
	for (guint i = 0; i < keys->len; i++) {
		struct selector_key key = g_array_index(keys, struct selector_key, i);
		if (key.type == MATCH_CGROUP_ID && (key.value < id || !id))
			put(p, key, target, false);
	}
	return id ? put(p, (struct selector_key){MATCH_CGROUP_ID, id}, target, true) : 0;
}

void selectors_use_matches(struct program *p, unsigned target, bool by_path)
{
	target_set_put(&p->control->by_cgroup, target, true);
	target_set_put(&p->control->by_path_glob, target, by_path);
}

int selectors_add_match(struct program *p, unsigned target, uint64_t id)
{
	unsigned n_matches = 0;
	for (unsigned i = 0; i < MAX_TARGETS; i++)
		n_matches += p->n_matches[i];
	if (n_matches >= MAX_MATCHES || p->n_matches[target] >= MAX_MATCHES_OF_TARGET)
		return -ENOSPC;
	int r = put(p, (struct selector_key){MATCH_CGROUP_ID, id}, target, true);
	p->n_matches[target] += r == 0;
	return r;
}

void selectors_drop_match(struct program *p, unsigned target, uint64_t id)
{
	put(p, (struct selector_key){MATCH_CGROUP_ID, id}, target, false);
	p->n_matches[target]--;
}

static int scan_running_tasks(struct program *p)
{
	g_autoptr(GByteArray) nothing = g_byte_array_new();
	int r = 0;
	for (int i = 0; i < MAX_SCANS && r == 0; i++) {
		uint32_t n_joined = __atomic_load_n(&p->control->n_joined, __ATOMIC_RELAXED);
		r = iterator_run(p->bpf->progs.scan_tasks, nothing);
		if (__atomic_load_n(&p->control->n_joined, __ATOMIC_RELAXED) == n_joined)
			break;
	}
	return r;
}

static int add_members(struct program *p, unsigned target, struct selector_key key)
{
	target_set_put(&p->control->by_member, target, true);
	int r = put(p, key, target, true);
	return r < 0 ? r : scan_running_tasks(p);
}

int selectors_add_pid(struct program *p, unsigned target, pid_t pid)
{
	struct selector_key key = {MATCH_PID, pid};
	int r = add_members(p, target, key);
	/* Remove the selector again, since a later process with this pid is unrelated. */
	put(p, key, target, false);
	return r;
}

int selectors_add_comm(struct program *p, unsigned target, const char *comm)
{
	return add_members(p, target, (struct selector_key){MATCH_COMM, hash_string(0, comm)});
}

int selectors_set_exe(struct program *p, unsigned target, const char *given_path,
		      const char *real_path)
{
	g_auto(GStrv) components = g_strsplit(real_path, "/", -1);
	uint64_t hash = 0;
	for (guint i = g_strv_length(components); i-- > 0;)
		if (*components[i])
			hash = hash_string(hash, components[i]);
	target_set_put(&p->control->by_exe, target, true);
	/* No component has a slash, so the two kinds of key cannot be mistaken for each other. */
	bool fits = strlen(given_path) < sizeof(struct hash_text) - 1;
	struct selector_key given = {MATCH_EXE, fits ? hash_string(0, given_path) : hash};
	g_autoptr(GArray) keys = list_keys(p->bpf->maps.selectors);
	for (guint i = 0; i < keys->len; i++) {
		struct selector_key key = g_array_index(keys, struct selector_key, i);
		if (key.type == MATCH_EXE && key.value != hash && key.value != given.value)
			put(p, key, target, false);
	}
	return put(p, given, target, true)
		       ?: add_members(p, target, (struct selector_key){MATCH_EXE, hash});
}

static void remove_members(struct program *p, unsigned target)
{
	struct member_counts *counts = &p->bpf->data->member_counts;
	int fd = bpf_map__fd(p->bpf->maps.members);
	g_autoptr(GArray) keys = list_keys(p->bpf->maps.members);
	for (guint i = 0; i < keys->len; i++) {
		const uint32_t *key = &g_array_index(keys, uint32_t, i);
		struct member member;
		if (bpf_map_lookup_elem(fd, key, &member) < 0 ||
		    !target_set_has(&member.targets, target))
			continue;
		target_set_put(&member.targets, target, false);
		if (target_set_empty(&member.targets))
			bpf_map_delete_elem(fd, key);
		else
			bpf_map_update_elem(fd, key, &member, BPF_EXIST);
	}
	int32_t n_places = __atomic_exchange_n(&counts->by_target[target], 0, __ATOMIC_RELAXED);
	__atomic_fetch_sub(&counts->total, n_places, __ATOMIC_RELAXED);
	counts->is_missing[target] = counts->is_news[target] = false;
}

void selectors_limit_members(struct program *p, size_t bytes)
{
	p->bpf->data->member_counts.max = (int32_t)MIN(bytes / MEMBER_BYTES, MAX_MEMBERS);
}

bool selectors_rescan_refused(struct program *p)
{
	struct member_counts *counts = &p->bpf->data->member_counts;
	int32_t n_free = counts->max - __atomic_load_n(&counts->total, __ATOMIC_RELAXED);
	bool is_due = false;
	/* Wait until there is some room to spare. If room for one process were enough, every exit
	 * would be followed by a scan. */
	for (unsigned id = 0; id < MAX_TARGETS; id++)
		is_due |= counts->is_missing[id] &&
			  counts->by_target[id] < n_free * (MEMBERS_FOR_EACH_FREE - 1);
	if (!is_due)
		return false;
	/* The scan sets these flags again for the targets that still have too many processes. */
	memset(counts->is_missing, 0, sizeof(counts->is_missing));
	scan_running_tasks(p);
	return true;
}

bool selectors_take_refusal(struct program *p, unsigned target)
{
	struct member_counts *counts = &p->bpf->data->member_counts;
	return __atomic_exchange_n(&counts->is_news[target], counts->is_missing[target],
				   __ATOMIC_RELAXED);
}

void selectors_remove(struct program *p, unsigned target)
{
	/* This comes first: from here on, no child inherits the target. */
	bool had_members = target_set_has(&p->control->by_member, target);
	target_set_put(&p->control->by_member, target, false);
	target_set_put(&p->control->by_exe, target, false);
	target_set_put(&p->control->by_cgroup, target, false);
	target_set_put(&p->control->by_path_glob, target, false);
	target_set_put(&p->control->everything, target, false);

	g_autoptr(GArray) keys = list_keys(p->bpf->maps.selectors);
	for (guint i = 0; i < keys->len; i++)
		put(p, g_array_index(keys, struct selector_key, i), target, false);
	p->bpf->data->made_cgroups[target] = 0;
	p->n_matches[target] = 0;
	if (had_members)
		remove_members(p, target);
}

int selectors_list_programs(struct program *p, GByteArray *records)
{
	return iterator_run(p->bpf->progs.scan_programs, records);
}

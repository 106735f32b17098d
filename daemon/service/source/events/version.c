#include "service/source/events/version.h"

#include <glib.h>
#include <string.h>

#include "runtime/language.h"

/* These lists have the letters of executables' names, as a family does. */

/* Programs that start a service's program, and may stay as its parent. */
static const char *const wrappers[] = {
	"sh",     "ash",        "bash",      "busybox",    "dash",     "ksh",     "mksh",
	"zsh",    "fish",       "catatonit", "dockerinit", "dumbinit", "tini",    "tinistatic",
	"runsv",  "ssupervise", "supervise", "bwrap",      "chpst",    "chroot",  "chrt",
	"daemon", "env",        "firejail",  "flock",      "gosu",     "ionice",  "nice",
	"nohup",  "numactl",    "prlimit",   "runuser",    "setpriv",  "setsid",  "startstopdaemon",
	"su",     "sudo",       "suexec",    "taskset",    "time",     "timeout", "unshare",
	NULL,
};

/* Programs that only prepare for a service's program, or that scripts run beside it. */
static const char *const tools[] = {
	"agetty",    "awk",     "basename", "cat",   "chmod",     "chown",
	"coreutils", "cp",      "crun",     "cut",   "date",      "dirname",
	"echo",      "false",   "find",     "gawk",  "grep",      "head",
	"id",        "install", "kill",     "ln",    "logger",    "login",
	"ls",        "mawk",    "mkdir",    "mv",    "pause",     "readlink",
	"rm",        "runc",    "sed",      "sleep", "systemctl", "systemdexecutor",
	"tail",      "tee",     "test",     "touch", "tr",        "true",
	NULL,
};

/* Interpreters, besides those in the table of languages. */
static const char *const interpreters[] = {"java", "node", "perl", "php", "ruby", NULL};

static void family_of(const char name[PROGRAM_NAME_SIZE], char ret[PROGRAM_NAME_SIZE])
{
	size_t n = 0;
	for (size_t i = 0; i < PROGRAM_NAME_SIZE - 1 && name[i]; i++)
		if (g_ascii_isalpha(name[i]))
			ret[n++] = g_ascii_tolower(name[i]);
	if (!n)
		ret[n++] = '_';
	ret[n] = '\0';
}

static bool is_listed(const char *const list[], const char *family)
{
	/* BPF cuts a name before its dashes are left out, so a long one lacks its last letters. */
	bool may_be_cut = strlen(family) >= PROGRAM_NAME_SIZE - 3;
	for (; *list; list++)
		if (may_be_cut ? g_str_has_prefix(*list, family) : g_str_equal(*list, family))
			return true;
	return false;
}

/* A child with its parent's program is a worker, or a server that replaces itself as nginx does.
 * An interpreter's is more likely some script that the service runs. */
static bool may_start_itself(const char *family)
{
	return !is_listed(interpreters, family) && !language_find(family);
}

bool runner_from_record(const struct program_record *record, unsigned target_id, struct runner *ret)
{
	struct runner r = {
		.pid = record->pid,
		.start_ns = record->time_ns,
		.run_ns = record->process_start_ns,
		.version = {"", record->inode, record->size, record->mtime_ns},
	};
	memcpy(r.name, record->name, sizeof(r.name) - 1);
	char *family = r.version.family;
	family_of(record->name, family);
	bool is_member = target_set_has(&record->members, target_id);
	for (size_t i = 0;; i++) {
		if (i == PROGRAM_MAX_ANCESTORS)
			return false;
		const struct program_ancestor *a = &record->ancestors[i];
		if (!(is_member ? target_set_has(&a->members, target_id) : a->is_in_same_cgroup))
			break;
		char parent[PROGRAM_NAME_SIZE];
		family_of(a->name, parent);
		if (is_listed(wrappers, parent))
			r.is_wrapped = true;
		else if (!g_str_equal(parent, family) || !may_start_itself(family))
			return false;
		r.run_ns = a->start_ns;
	}
	/* Container runtimes run a copy of themselves from memory. */
	if (is_listed(wrappers, family) || is_listed(tools, family) ||
	    g_str_has_prefix(family, "memfd"))
		r.version = (struct version){0};
	*ret = r;
	return true;
}

bool version_has_same_file(const struct version *a, const struct version *b)
{
	return a->inode == b->inode && a->size == b->size && a->mtime_ns == b->mtime_ns;
}

bool version_has_other_image(const struct version *a, const struct version *b)
{
	return *a->image && *b->image && !g_str_equal(a->image, b->image);
}

bool version_matches(const struct version *a, const struct version *b)
{
	if (version_has_other_image(a, b))
		return false;
	if (!*a->family || !*b->family)
		return true;
	/* Each overlay may give one file of an image another inode. */
	return a->content && b->content ? a->content == b->content
					: a->size == b->size && a->mtime_ns == b->mtime_ns;
}

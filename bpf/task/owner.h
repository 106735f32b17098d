/* Records which user a task runs as, which file system it sees, and when its program was started.
 * /proc has these facts too, but not for a process that has exited by the time the daemon looks,
 * and not as of the moment of the sample. */
#pragma once

#include "bpf/task/task.h"

#define CAP_SYS_ADMIN 21
/* The number of forks to follow back. It is enough for a server's worker that was forked by its
 * master, perhaps by way of a manager process. */
#define MAX_FORKS_BACK 3

typedef struct {
	__u32 val;
} RELOCATED kernel_id_t;

struct user_namespace {
	int level;
} RELOCATED;

struct cred {
	kernel_id_t euid, egid;
	struct {
		__u32 first_word; /* What follows has changed with the kernel's version. */
	} cap_effective;
	struct user_namespace *user_ns;
} RELOCATED;

struct fs_struct {
	struct path root;
} RELOCATED;

struct task_struct___owner {
	/* Used instead of `cred`, which holds the mounter's credentials while the task is inside
	 * overlayfs. */
	const struct cred *real_cred;
	struct fs_struct *fs;
	__u64 start_boottime;
} RELOCATED;

#define OWNER_FIELD(task, name) (((struct task_struct___owner *)(task))->name)

/* The dentry of the daemon's root folder. A service in systemd's sandbox has mounts of its own but
 * the same dentry, and a container or a chroot has another. */
PRIVATE __u64 own_root;

/* The daemon runs this once, before it takes any sample. */
SEC("syscall")
int note_own_root(void *unused)
{
	struct task_struct___owner *task = (void *)bpf_get_current_task();
	own_root = (__u64)BPF_CORE_READ(task, fs, root.dentry);
	return 0;
}

/* Returns whether the credentials have CAP_SYS_ADMIN in the root user namespace. A root process
 * without it cannot leave its sandbox, which may hide any file from it. */
SHARED_INLINE bool owner_is_unconfined(const struct cred *cred)
{
	__u32 capabilities = 0;
	bpf_core_read(&capabilities, sizeof(capabilities), &cred->cap_effective);
	return cred->user_ns->level == 0 && (capabilities >> CAP_SYS_ADMIN & 1);
}

/* Returns the start time of the process that loaded the task's program. A process that has forked
 * and not called exec runs the code that its parent loaded. If the parent still runs that program,
 * the two have their stacks at the same address. */
SHARED_INLINE __u64 owner_program_start_ns(struct task_struct *task)
{
	struct task_struct *first = task->group_leader;
	for (int i = 0; i < MAX_FORKS_BACK && (first->flags & PF_FORKNOEXEC); i++) {
		struct task_struct *parent = first->real_parent;
		if (!parent->mm || parent->mm->start_stack != task->mm->start_stack)
			break;
		first = parent->group_leader;
	}
	return OWNER_FIELD(first, start_boottime);
}

SHARED_INLINE void owner_describe(struct task_owner *owner, struct task_struct *task)
{
	const struct fs_struct *fs = OWNER_FIELD(task, fs);
	const struct cred *cred = OWNER_FIELD(task, real_cred);
	*owner = (struct task_owner){.view = VIEW_NONE};
	if (!fs || !task_has_user_space(task))
		return;
	owner->started_ns = owner_program_start_ns(task);
	owner->uid = cred->euid.val;
	owner->gid = cred->egid.val;
	if ((__u64)fs->root.dentry != own_root)
		owner->view = VIEW_OTHER_ROOT;
	else
		owner->view = owner->uid || owner_is_unconfined(cred) ? VIEW_OURS : VIEW_CONFINED;
}

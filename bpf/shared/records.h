/* What BPF sends to the daemon through the ring. Process ids are those of the daemon's pid
 * namespace, and times are CLOCK_MONOTONIC. */
#pragma once

#include "bpf/shared/runtime_records.h"
#include "bpf/shared/target_set.h"
#include "bpf/shared/unwind_state.h"

#define COMM_SIZE 16
/* The most frames that the kernel's own unwinder takes. The sysctl kernel.perf_event_max_stack must
 * not be lower. */
#define KERNEL_MAX_FRAMES 127
/* The most words in a user stack from a WALKER_STEPS walker, whose frames take two each. That is
 * all the room that the kernel's frames leave in the scratch buffer. */
#define STEPPED_MAX_WORDS (2 * UNWIND_MAX_FRAMES - KERNEL_MAX_FRAMES - 1)

enum record_type {
	RECORD_SAMPLE,
	RECORD_MEMBER,
	RECORD_RUNTIME_CODE,
	RECORD_RUNTIME_STACK,
	RECORD_CGROUP,
	RECORD_PROGRAM, /* See program_records.h. */
};

enum stack_place {
	STACK_ABSENT,
	STACK_INLINE,     /* The frames follow. With an id, they enter our stack map under it. */
	STACK_SEEN,       /* The callers are in our stack map. */
	STACK_KERNEL_MAP, /* The id is a kernel stack map's number << 32 | the id in that map. */
};

struct stack_ref {
	__u64 id;
	__u64 leaf; /* Sent separately: it changes all the time, so our ids cover only callers. */
	__u32 place;
	__u32 n_inline;
};

/* How the walk of the user stack ended. */
enum walk_end {
	WALK_ROOT,
	WALK_NO_USER,   /* The task has no user stack. */
	WALK_BY_KERNEL, /* The kernel followed frame pointers, and does not say why it stopped. */
	WALK_DEPTH,
	WALK_NO_RULE,
	WALK_UNREADABLE,
	WALK_NO_TABLE,
	WALK_UNKNOWN_CODE,  /* BPF lacks a mapping or a table; the daemon unwinds a stack copy. */
	WALK_UNKNOWN_FRAME, /* The same, for lack of a rule for generated code. */
};

/* Returns whether BPF has left the rest of the walk to the daemon. */
SHARED_INLINE bool walk_is_unfinished(enum walk_end end)
{
	return end >= WALK_UNKNOWN_CODE;
}

enum wait_flags {
	WAIT_UNINTERRUPTIBLE = 1 << 0,
	WAIT_FOR_IO = 1 << 1,
	WAIT_IN_KERNEL_THREAD = 1 << 2,
	WAIT_STOPPED = 1 << 3, /* By a signal, a debugger or the freezer. */
};

#define WAKER_UNKNOWN 0xffffffffU /* Wake-ups were not being followed. */

/* A thread's time off the CPU: blocked from off_ns, and runnable from woken_ns. */
struct wait_info {
	__u64 off_ns;   /* 0 in a CPU sample. With the thread, it identifies the wait. */
	__u64 woken_ns; /* 0 while the thread is blocked. */
	/* The time that the sample represents for each part of the wait. For a long part that is
	 * its length. For a short one it is either 0 or the time of many short parts together
	 * (bpf/wait/wait_hooks.h). Both are 0 while the wait lasts. */
	__u64 blocked_ns, runnable_ns;
	__u64 arguments[3]; /* The first arguments of the system call. */
	__s32 system_call;  /* Negative if the thread is not in a system call. */
	__u32 flags;
	/* The thread that ended the wait; 0 if a timer or a device did; or WAKER_UNKNOWN. */
	__u64 waker_tid;
	char waker_name[COMM_SIZE];
};

/* How a task's view of the file system compares with the daemon's. */
enum task_view {
	VIEW_NONE, /* It runs no program, and the rest of its task_owner is 0. */
	VIEW_OURS,
	VIEW_CONFINED,   /* Same root folder, but uid 0 in a sandbox or a user namespace. */
	VIEW_OTHER_ROOT, /* A container or a chroot. */
};

struct task_owner {
	__u64 started_ns; /* By CLOCK_BOOTTIME: the start of the process that loaded its program. */
	__u32 uid, gid;   /* The effective ids, in the root user namespace. */
	__u64 view;       /* enum task_view */
};

/* One sample. It is followed by the inline kernel frames and then the inline user frames, both leaf
 * first. If the walk is unfinished and the ring had room, a struct stack_copy comes
 * last. */
struct sample_record {
	__u32 type;
	__u32 end;
	__u32 pid, tid;
	__u64 time_ns;
	__u64 process_start_ns;
	__u64 exec_id; /* Identifies this process between two execs. */
	/* That of its parent, if it has forked and neither has called exec since; or else 0. */
	__u64 parent_exec_id;
	__u64 cgroup_id; /* The thread's, or CGROUP_OF_KERNEL. */
	/* When the mappings that the walk used were current; 0 if it had none. */
	__u64 mappings_ns;
	struct target_set targets;
	char thread_name[COMM_SIZE], process_name[COMM_SIZE];
	struct task_owner owner;
	struct stack_ref kernel, user;
	struct runtime_ref beside; /* The stack that an interpreter keeps beside the native one. */
	__u64 is_stepped; /* A runtime's walker has taken part in walking the user stack. */
	struct wait_info wait;
};

#define COPY_PAGE_SIZE 4096
#define COPY_MAX_PAGES 64

#define COPY_PIECE_WORDS 32

/* The start of a struct that is outside the stack. */
struct copy_piece {
	__u64 address; /* 0 if the piece is unused. */
	__u64 words[COPY_PIECE_WORDS];
};

/* A copy of the live part of a stack, with the unwind state at the last inline frame. The pages
 * follow this struct. The second range is used if the thread has switched stacks, for a signal
 * handler or a call out of Go, or if the stack is too long to be sent whole. The third
 * has the code around the pc, if that may be generated code. */
struct stack_copy {
	struct unwind_state state;
	struct copy_range {
		__u64 address;
		__u64 n_pages;
	} ranges[3];
	__u64 readable; /* A bit per page. */
	__u64 is_loose; /* For WALK_UNKNOWN_FRAME: a frame pointer has led to that frame. */
	struct copy_piece pieces[3]; /* See goroutine_copy.h. */
};

/* What the scan (bpf/wait/wait_scan.h) reports of each thread that has been waiting for a while.
 * The first time that a wait is reported, a struct waiting_stack and the kernel frames follow. */
struct waiting_thread {
	__u32 size; /* In bytes, including what follows. */
	__u32 tid;
	__u64 off_ns, woken_ns;
	struct target_set targets;
	__u64 waker_tid; /* As in wait_info, once it has been woken. */
	char waker_name[COMM_SIZE];
};

struct waiting_stack {
	struct sample_record record; /* Its end is WALK_UNKNOWN_CODE if the daemon can walk it. */
	struct unwind_state state;
	__u64 stack_top, pthread_self;
	__u64 signal_stack_size;
};

enum member_event {
	MEMBER_JOINED,
	MEMBER_EXITING,
	MEMBER_GONE,
	MEMBER_CGROUP, /* The cgroup of these targets was made. `pid` holds its id. */
	/* These two come for targets of every kind. */
	MEMBER_KILLED,
	MEMBER_OOM_KILLED,
};

#define CPU_UNKNOWN (~0ULL)

/* An event in the life of a process that belongs to pid, comm or exe targets. */
struct member_record {
	__u32 type;
	__u32 event;
	__u64 pid;
	__u64 time_ns;
	__u64 cpu_ns; /* The CPU time of all its threads so far, or CPU_UNKNOWN. */
	struct target_set targets;
	/* These are set only for a process that was killed. */
	char name[COMM_SIZE];
	__u32 signal, zero;
	__u64 cgroup_id; /* Also set for MEMBER_JOINED and MEMBER_EXITING. */
};

/* In the place of a cgroup's id: a kernel thread that was not put into any cgroup. */
#define CGROUP_OF_KERNEL 0

enum cgroup_event {
	CGROUP_DESCRIBED, /* Only this one has a parent and a name. */
	CGROUP_FILLED,    /* It, or a cgroup beneath it, has got its first process. */
	CGROUP_EMPTIED,
	CGROUP_REMOVED,
};

/* News of a cgroup of the v2 hierarchy. See bpf/task/cgroups.h. */
struct cgroup_record {
	__u32 type;
	__u32 event;
	__u64 id;
	__u64 parent_id; /* 0 for the root. */
	__u64 time_ns;
	char name[256];
};

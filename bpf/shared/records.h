/* What BPF sends to the daemon through the ring. Process ids are those of the daemon's pid
 * namespace, and times are CLOCK_MONOTONIC. */
#pragma once

#include "bpf/shared/runtime_records.h"
#include "bpf/shared/target_set.h"
#include "bpf/shared/unwind_state.h"

#define COMM_SIZE 16
/* What the kernel's own walker takes. kernel.perf_event_max_stack must not be lower. */
#define KERNEL_MAX_FRAMES 127

enum record_type {
	RECORD_SAMPLE,
	RECORD_MEMBER,
	RECORD_RUNTIME_CODE,
	RECORD_RUNTIME_STACK,
};

enum stack_place {
	STACK_ABSENT,
	STACK_INLINE,     /* The frames follow. With an id, they enter our stack map under it. */
	STACK_SEEN,       /* The callers are in our stack map. */
	STACK_KERNEL_MAP, /* The id is a kernel stack map's number << 32 | the id in that map. */
};

struct stack_ref {
	__u64 id;
	__u64 leaf; /* It changes with every instruction, so our ids cover only the callers. */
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
	WALK_UNKNOWN_CODE, /* BPF lacks a mapping or a table. The daemon goes on, in a copy. */
};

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
	/* What each part stands for: its length; or if it is short, 0 or the time of many such.
	 * Both are 0 while the wait lasts. */
	__u64 blocked_ns, runnable_ns;
	__u64 arguments[3]; /* Of the system call. */
	__s32 system_call;  /* Negative if the thread is in none. */
	__u32 flags;
	__u64 waker_tid; /* 0 if it was no thread, as with a timer or a device; or WAKER_UNKNOWN. */
	char waker_name[COMM_SIZE];
};

/* What a task sees of the files that the daemon sees. */
enum task_view {
	VIEW_NONE, /* It runs no program, and the rest of its task_owner is 0. */
	VIEW_OURS,
	VIEW_CONFINED,   /* Our root folder, as a root that is in a sandbox or a user namespace. */
	VIEW_OTHER_ROOT, /* A container or a chroot. */
};

struct task_owner {
	__u64 started_ns; /* By CLOCK_BOOTTIME: the start of the process that loaded its program. */
	__u32 uid, gid;   /* The effective ones, as the host counts them. */
	__u64 view;       /* enum task_view */
};

/* Followed by the inline kernel frames, the inline user frames (both leaf first) and, where the
 * walk ended at unknown code and the ring had room, a struct stack_copy. */
struct sample_record {
	__u32 type;
	__u32 end;
	__u32 pid, tid;
	__u64 time_ns;
	__u64 process_start_ns;
	__u64 exec_id;     /* Identifies this process between two execs. */
	__u64 mappings_ns; /* How recent the mappings that the walk used were; 0 for none. */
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

/* The live part of a stack, and the state at the last inline frame. The pages follow. There is a
 * second range where the thread has changed stacks, for a signal handler or a call out of Go,
 * and where the stack is too long to be sent whole. */
struct stack_copy {
	struct unwind_state state;
	struct copy_range {
		__u64 address;
		__u64 n_pages;
	} ranges[2];
	__u64 readable; /* A bit per page. */
};

/* What a scan of the threads says of each that has been waiting for a while. The first time, the
 * stack follows, and after that the kernel's frames. */
struct waiting_thread {
	__u32 size; /* With what follows. */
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

/* News of a process that belongs to pid, comm or exe targets. */
struct member_record {
	__u32 type;
	__u32 event;
	__u64 pid;
	__u64 time_ns;
	__u64 cpu_ns; /* Of all its threads so far, or CPU_UNKNOWN. */
	struct target_set targets;
	/* Only for one that was killed. */
	char name[COMM_SIZE];
	__u32 signal, zero;
};

/* Runs a program under ptrace and walks its stacks as BPF does: with bpf/arch/x86_64/arch_step.h,
 * over the tables that unwind_extract() makes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#define WALK_MAX_FRAMES 128

struct walk {
	bool whole;
	size_t n_frames;
	uint64_t pcs[WALK_MAX_FRAMES]; /* The leaf first; as in struct unwind_state. */
	uint64_t sps[WALK_MAX_FRAMES];
};

struct tracee {
	pid_t pid;
	GArray *mappings;
};

/* Runs a shell command in `dir`, with $SOURCES for tests/workloads/stacks. It must succeed. */
void tracee_build(const char *dir, const char *command);
/* Skips the test unless the program is on PATH. */
void tracee_need(const char *program);

/* Starts a command line in `dir`, stopped before its first instruction. New threads and children
 * are traced too. PROGRAM.debug, if there is one, is taken for a program's debug file. */
struct tracee *tracee_start(const char *dir, const char *command);
/* Kills what is left of it. */
void tracee_free(struct tracee *t);

/* These take a stopped thread. */
struct user_regs_struct tracee_registers(pid_t tid);
uint64_t tracee_word(pid_t tid, uint64_t address);
void tracee_walk(struct tracee *t, pid_t tid, struct walk *ret);
/* "root;...;leaf", with inlined calls, and after "[truncated];" unless the walk is whole. */
char *tracee_fold(struct tracee *t, const struct walk *walk);
/* Appends the folded walk, and the objects and offsets of its innermost frames. */
void tracee_describe(struct tracee *t, const char *title, const struct walk *walk, GString *out);

/* Lets the program run, and calls `visit` for n_stops threads that are stopped at arbitrary
 * places. */
void tracee_sample(struct tracee *t, size_t n_stops,
		   void (*visit)(struct tracee *t, pid_t tid, void *data), void *data);
/* Lets the program run, and single-steps the thread that hits a breakpoint until any thread hits
 * another. Returns the distinct folded walks. */
GStrv tracee_step(struct tracee *t);

/* What one target selects, whatever the kind of its selector: has BPF pick those tasks, knows
 * whether there are any, and measures their CPU time. */
#pragma once

#include "bpf/shared/records.h"
#include "kernel/program.h"
#include "service/loop/alarm.h"
#include "service/select/lookup.h"

struct selection_parts {
	sd_event *event;
	struct program *program;
	unsigned target_id;
	done_fn *on_change; /* It has to lead to selection_refresh(). */
	void *context;
};

struct selection;

/* The hooks have to be attached first. */
unsigned selection_hooks(enum selector_kind kind);
int selection_open(const struct selection_parts *parts, const struct found *found,
		   struct selection **ret);
void selection_free(struct selection *s);
DEFINE_AUTO_FREE(selection)

/* An exe selector's symlink leads to another file now. The old file's processes stay selected. */
int selection_move_exe(struct selection *s, const struct found *found);

/* The found.value that it was opened with, or moved to. */
const char *selection_value(const struct selection *s);
bool selection_present(const struct selection *s);
/* Of a pid, comm or exe selector. */
unsigned selection_n_members(const struct selection *s);

void selection_refresh(struct selection *s);
void selection_apply(struct selection *s, const struct member_record *record);
void selection_sampled(struct selection *s, const struct sample_record *record, uint64_t period_ns);
/* The CPU time since the last call. */
uint64_t selection_take_cpu_ns(struct selection *s);

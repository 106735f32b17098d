/* Waiting for the native walk to arrive at each of the runtime's frames would be simpler. But that
 * needs the unwind table of the runtime's own library, which can take longer to make than a short
 * process lives. So each word of the stack that points into the runtime's code is tried as a return
 * address, with the word below it as the frame pointer. Many are stale, which does no harm: a run
 * is used only if the native walk arrives at just its registers.
 *
 * A guessed run ends as soon as it comes to a frame that has been logged, so the work grows only
 * with the length of the stack. */
#include "runtime/common/copy_stepper.h"

#include "runtime/common/host_bpf.h"
#include "track/process.h"

#include "bpf/runtime/walker.h"

#define MAX_STEPS (4 * UNWIND_MAX_FRAMES)
/* Guesses stop here, and leave the rest to runs whose start is certain. */
#define MAX_GUESSED_STEPS (2 * UNWIND_MAX_FRAMES)
#define MAX_WORDS (4 * MAX_STEPS)
/* A leaf function with no more stack than this often leaves the frame pointer alone. */
#define SMALL_FRAME_BYTES 256

struct logging {
	struct copy_stepper *stepper;
	GArray *steps, *words;
	GHashTable *by_state; /* Maps the hash of a step's registers to its index plus one. */
};

static gpointer key_of(const struct step_state *s)
{
	return GSIZE_TO_POINTER(hash_word(hash_word(s->pc, s->sp), s->fp));
}

static struct logged_step *step_at(const struct logging *l, guint index)
{
	return &g_array_index(l->steps, struct logged_step, index);
}

/* Returns the index of a step from those registers that comes before `end`, or else `end`. */
static guint find_step(const struct logging *l, const struct step_state *from, guint end)
{
	guint index = GPOINTER_TO_UINT(g_hash_table_lookup(l->by_state, key_of(from))) - 1;
	return index < end && step_state_equal(&step_at(l, index)->from, from) ? index : end;
}

static void log_run(struct logging *l, const struct unwind_state *state, bool is_guess)
{
	struct scratch *s = &l->stepper->scratch;
	s->copy.state = *state;
	/* What is believed of a waiting thread's code must not be remembered for a running one. */
	s->stepping = (struct stepping){.salt = l->stepper->salt ^ s->stepping.is_waiting,
					.thread_id = s->stepping.thread_id,
					.is_late = true,
					.is_waiting = s->stepping.is_waiting};
	s->n_words = 0;
	for (guint first = l->steps->len;;) {
		guint index = l->steps->len;
		uint32_t n_before = s->n_words;
		struct logged_step step = {step_state_of(&s->copy.state), l->words->len, index + 1,
					   .is_start = index == first};
		/* The walk would mistake such an address for a code id. */
		step.result = s->copy.state.pc & RUNTIME_ID_BIT
				      ? STEP_NO_RULE
				      : l->stepper->file->runtime->step(s);
		step.n_words = s->n_words - n_before;
		g_array_append_vals(l->words, s->words + n_before, step.n_words);
		step.is_full = s->stepping.is_full || index - first >= UNWIND_MAX_FRAMES ||
			       index >= MAX_STEPS || l->words->len >= MAX_WORDS;
		struct step_state next = step_state_of(&s->copy.state);
		guint joined = is_guess ? find_step(l, &next, first) : first;
		if (joined != first)
			step.next = joined;
		g_array_append_val(l->steps, step);
		if (find_step(l, &step.from, index) == index)
			g_hash_table_insert(l->by_state, key_of(&step.from),
					    GUINT_TO_POINTER(index + 1));
		if (step.result != STEP_DONE || step.is_full || joined != first)
			return;
	}
}

static bool is_runtime_code(const struct copy_stepper *c, uint64_t pc)
{
	const struct mapping_entry *m = scratch_find_mapping(&c->scratch, pc);
	return m && (m->kind == MAPPING_JIT ||
		     (m->table && runtime_file_steps_at(c->file, pc - m->start + m->offset)));
}

static void guess_run(struct logging *l, uint64_t slot, uint64_t return_address, uint64_t fp)
{
	struct unwind_state state = step_state_expand(&(struct step_state){
		return_address - 1, slot + 8, fp, 1 << UNWIND_SP | 1 << UNWIND_FP});
	if (l->steps->len < MAX_GUESSED_STEPS && l->words->len < MAX_WORDS / 2)
		log_run(l, &state, true);
}

static void guess_runs(struct logging *l, const struct unwind_state *leaf)
{
	const struct copied_stack *stack = &l->stepper->scratch.stack;
	uint64_t sp = leaf->registers[UNWIND_SP], fp = leaf->registers[UNWIND_FP];
	uint64_t word, below = fp;
	for (uint64_t slot = sp; copied_stack_read(stack, slot, &word); slot += 8, below = word) {
		if (!is_runtime_code(l->stepper, word - 1))
			continue;
		guess_run(l, slot, word, below);
		if (below != fp && slot - sp < SMALL_FRAME_BYTES)
			guess_run(l, slot, word, fp);
	}
}

uint64_t copy_stepper_salt(uint64_t epoch, const struct process *process)
{
	uint64_t salt = runtime_salt(epoch, process->exec_id);
	return (salt & RUNTIME_OWNER_MASK) |
	       (hash_word(salt, process->serial) & ~RUNTIME_OWNER_MASK);
}

void copy_stepper_run(struct copy_stepper *c, struct copied_stack stack, uint64_t thread_id,
		      const struct unwind_state *state, const struct step_log *earlier,
		      struct step_log *ret)
{
	c->scratch.stack = stack;
	c->scratch.stepping.thread_id = thread_id;
	g_autoptr(GHashTable) by_state = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(*ret->steps));
	g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(*ret->words));
	struct logging l = {c, steps, words, by_state};
	if (earlier) {
		g_array_append_vals(steps, earlier->steps, earlier->n_steps);
		g_array_append_vals(words, earlier->words, earlier->n_words);
	}
	if (earlier || is_runtime_code(c, state->pc))
		log_run(&l, state, false);
	if (!earlier)
		guess_runs(&l, state);
	*ret = (struct step_log){g_memdup2(steps->data, steps->len * sizeof(*ret->steps)),
				 g_memdup2(words->data, words->len * sizeof(*ret->words)),
				 steps->len, words->len};
}

bool copy_stepper_is_current(struct copied_stack stack, host_read_fn *read, void *context)
{
	const struct copy_range *range = &stack.copy->ranges[0];
	uint64_t sp = stack.copy->state.registers[UNWIND_SP];
	uint64_t end = range->address + MIN(range->n_pages, COPY_MAX_PAGES) * COPY_PAGE_SIZE;
	for (uint64_t at = sp; at < end; at += COPY_PAGE_SIZE - at % COPY_PAGE_SIZE) {
		const uint8_t *page = copied_stack_page(&stack, at);
		uint8_t live[COPY_PAGE_SIZE];
		size_t size = COPY_PAGE_SIZE - at % COPY_PAGE_SIZE;
		if (!page || !read(context, live, size, at) ||
		    memcmp(live, page + at % COPY_PAGE_SIZE, size) != 0)
			return false;
	}
	return sp < end;
}

void step_log_clear(struct step_log *log)
{
	g_free(log->steps);
	g_free(log->words);
	*log = (struct step_log){0};
}

size_t step_log_bytes(const struct step_log *log)
{
	return log->n_steps * sizeof(*log->steps) + log->n_words * sizeof(*log->words);
}

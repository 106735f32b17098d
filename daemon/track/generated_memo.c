#include "track/generated_memo.h"

#include "base/clock.h"

/* Roughly what it costs to copy a stack and wake the daemon, and to follow one instruction. */
#define QUESTION_NS 100000
#define READ_NS 400
/* A process's questions may take 1% of a core, and those without an answer 0.2%. */
#define SLOWDOWN 100
#define FAILURE_SLOWDOWN 500
/* All processes together may take 10%. */
#define COMMON_SLOWDOWN 10
/* A process may save up this much time, and all together twice as much. */
#define MAX_BURST_NS (500 * NSEC_PER_MSEC)
#define MAX_READS 20000

G_STATIC_ASSERT(CODE_PAGE_SIZE == COPY_PAGE_SIZE);

size_t generated_code_read(void *frame, uint64_t address, void *buffer, size_t size)
{
	struct generated_frame *f = frame;
	size_t done = 0;
	if (generated_memo_is_exhausted(f))
		return 0;
	f->n_reads++;
	while (done < size) {
		const struct mapping *m = space_find(f->space, address + done);
		const uint8_t *page = copied_stack_page(&f->stack, address + done);
		int r = page ? 0
			     : code_pages_get(
				       f->knowledge->pages, f->process->serial, address + done,
				       m && !mapping_is_jit(m) ? m->since_ns : f->time_ns, &page);
		f->lacks_code |= r == -EAGAIN;
		if (r < 0)
			break;
		size_t at = (address + done) % CODE_PAGE_SIZE;
		size_t n = MIN(size - done, CODE_PAGE_SIZE - at);
		memcpy((char *)buffer + done, page + at, n);
		done += n;
	}
	return done;
}

static struct generated_rule *entry_of(const struct generated_frame *f, uint64_t key)
{
	return &bounded_at(f->knowledge->rules->rules, key);
}

static __u64 *framed_call_of(const struct generated_frame *f, uint64_t key)
{
	return &bounded_at(f->knowledge->rules->framed_calls, key);
}

static uint64_t compute_check(struct generated_frame *f, const struct generated_rule *entry,
			      uint64_t key, uint64_t block)
{
	struct code_block code[2] = {0};
	generated_code_read(f, block, &code[0], CODE_BLOCK_SIZE);
	generated_code_read(f, code_block_start(block + entry->witness), &code[1], CODE_BLOCK_SIZE);
	return generated_check(entry, key, code);
}

static uint64_t compute_call_check(struct generated_frame *f, uint64_t key)
{
	struct code_block code = {0};
	generated_code_read(f, code_block_start(f->state.pc), &code, CODE_BLOCK_SIZE);
	return generated_call_check(key, &code);
}

bool generated_memo_recall(struct generated_frame *f, struct unwind_rule *ret)
{
	uint64_t exec_id = f->process->exec_id, pc = f->state.pc;
	const uint64_t keys[] = {generated_key(exec_id, pc), generated_block_key(exec_id, pc)};
	*ret = (struct unwind_rule){.kind = UNWIND_NONE};
	if (!(f->state.known & UNWIND_INTERRUPTED) &&
	    *framed_call_of(f, keys[0]) == compute_call_check(f, keys[0]))
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		const struct generated_rule *entry = entry_of(f, keys[i]);
		if (!generated_may_fit(entry, keys[i], pc))
			continue;
		/* While its code is lacking, the entry is the best guess. */
		if (compute_check(f, entry, keys[i], code_block_start(pc)) == entry->check ||
		    f->lacks_code) {
			*ret = entry->rule;
			return true;
		}
	}
	return false;
}

/* An entry with the same rule for the same code keeps the addresses that it has. */
static void put(struct generated_frame *f, uint64_t key, uint64_t block, uint32_t addresses,
		struct unwind_rule rule, uint64_t witness)
{
	struct generated_rule *old = entry_of(f, key);
	struct generated_rule entry = {
		.addresses = addresses, .witness = (int32_t)(witness - block), .rule = rule};
	if ((old->check ^ key) >> 32 == 0 &&
	    memcmp(old->words, entry.words, sizeof(entry.words)) == 0 &&
	    compute_check(f, old, key, block) == old->check)
		entry.addresses |= old->addresses;
	entry.check = compute_check(f, &entry, key, block);
	if (!f->lacks_code && !generated_memo_is_exhausted(f))
		*old = entry;
	f->lacks_code = false;
}

/* Returns the pcs of one of the way's blocks at which the rule holds too. */
static uint32_t sharers(const struct unwind_rule *rule, const struct way_out *way, size_t block)
{
	if (rule->kind == UNWIND_NONE)
		return way->same_fp[block];
	if (rule->cfa_register != UNWIND_SP || rule->ra_place != PLACE_AT_CFA)
		return 0;
	if (rule->fp_place == PLACE_SAME)
		return way->same_sp[block] & way->same_fp[block];
	return rule->fp_place == PLACE_AT_CFA || rule->fp_place == PLACE_LOST ? way->same_sp[block]
									      : 0;
}

void generated_memo_keep_block(struct generated_frame *f, struct unwind_rule rule)
{
	uint64_t pc = f->state.pc;
	put(f, generated_block_key(f->process->exec_id, pc), code_block_start(pc), UINT32_MAX, rule,
	    pc);
}

void generated_memo_keep(struct generated_frame *f, struct unwind_rule rule,
			 const struct way_out *way)
{
	uint64_t exec_id = f->process->exec_id, pc = f->state.pc, key = generated_key(exec_id, pc);
	uint64_t witness = way ? way->exit.witness : pc;
	if (rule.kind == UNWIND_NONE && !(f->state.known & UNWIND_INTERRUPTED))
		*framed_call_of(f, key) = compute_call_check(f, key);
	else
		put(f, key, code_block_start(pc), 1U << pc % CODE_BLOCK_SIZE, rule, witness);

	f->lacks_code = false;

	/* The other pcs may have reused the base register. */
	if (rule.kind == UNWIND_CFA && rule.base_place != PLACE_AT_CFA) {
		rule.base_place = PLACE_LOST;
		rule.base_offset = 0;
	}
	for (size_t i = 0; way && i < WAY_BLOCKS; i++) {
		uint64_t block = way->first_block + i * CODE_BLOCK_SIZE;
		uint32_t addresses = sharers(&rule, way, i);
		/* A single pc, as in a prologue, is not worth the place of the rest of their block.
		 */
		if (__builtin_popcount(addresses) > 1)
			put(f, generated_block_key(exec_id, block), block, addresses, rule,
			    witness);
	}
}

bool generated_has_time(const struct code_knowledge *knowledge, const struct process *process,
			uint64_t time_ns)
{
	return time_ns >= MAX(*generated_ask_after(knowledge->rules, process->exec_id),
			      knowledge->follow_after_ns);
}

static uint64_t put_off(uint64_t after_ns, uint64_t now_ns, uint64_t max_saved_ns, uint64_t by_ns)
{
	return MAX(after_ns, now_ns - MIN(now_ns, max_saved_ns)) + by_ns;
}

void generated_memo_charge(const struct generated_frame *f, bool was_in_vain)
{
	uint64_t cost_ns = (f->lacks_code ? 0 : QUESTION_NS) + f->n_reads * READ_NS;
	__u64 *own_ns = generated_ask_after(f->knowledge->rules, f->process->exec_id);
	uint64_t *all_ns = &f->knowledge->follow_after_ns;
	*own_ns = put_off(*own_ns, f->time_ns, SLOWDOWN * MAX_BURST_NS,
			  cost_ns * (was_in_vain ? FAILURE_SLOWDOWN : SLOWDOWN));
	*all_ns = put_off(*all_ns, f->time_ns, 2 * COMMON_SLOWDOWN * MAX_BURST_NS,
			  cost_ns * COMMON_SLOWDOWN);
}

bool generated_memo_is_exhausted(const struct generated_frame *f)
{
	return f->n_reads >= MAX_READS;
}

/* By the time that a copy is stepped, the JVM may have freed the code on it and put other code in
 * its place, and it does not record when it made what. So a method is believed only if the frame
 * that the step arrives at calls a method of that name and signature. */
#include "runtime/hotspot/hotspot_copies.h"

#include "runtime/common/host_stepper.h"

#include "bpf/runtime/hotspot/hotspot_step.h"

#define INVOKE_VIRTUAL 0xb6
#define INVOKE_INTERFACE 0xb9
#define MAX_PREFIX_BYTES 32

static bool symbol_has_prefix(const struct hotspot_process *p, uint64_t symbol, const char *prefix)
{
	char text[MAX_PREFIX_BYTES];
	size_t size = strlen(prefix);
	return hotspot_field(uint16_t, p, symbol, HOTSPOT_SYMBOL_LENGTH) >= size &&
	       bpf_probe_read_user(text, size, (void *)(symbol + p->fields[HOTSPOT_SYMBOL_BODY])) ==
		       0 &&
	       memcmp(text, prefix, size) == 0;
}

/* The JVM keeps one Symbol for each text, so their addresses can be compared. */
struct name {
	uint64_t method, signature;
};

static struct name name_in_pool(const struct hotspot_process *p, uint64_t pool, uint16_t method,
				uint16_t signature)
{
	return (struct name){hotspot_pool_symbol(p, pool, method),
			     hotspot_pool_symbol(p, pool, signature)};
}

static struct name name_of(const struct hotspot_process *p, uint64_t method)
{
	uint64_t constant = hotspot_field(uint64_t, p, method, HOTSPOT_METHOD_CONST);
	return name_in_pool(p, hotspot_field(uint64_t, p, constant, HOTSPOT_CONST_POOL),
			    hotspot_field(uint16_t, p, constant, HOTSPOT_CONST_NAME),
			    hotspot_field(uint16_t, p, constant, HOTSPOT_CONST_SIGNATURE));
}

/* The JVM calls the methods of this package in place of what the bytecodes say. */
static bool is_of_method_handles(const struct hotspot_process *p, uint64_t method)
{
	uint64_t constant = hotspot_field(uint64_t, p, method, HOTSPOT_METHOD_CONST);
	uint64_t pool = hotspot_field(uint64_t, p, constant, HOTSPOT_CONST_POOL);
	uint64_t holder = hotspot_field(uint64_t, p, pool, HOTSPOT_POOL_HOLDER);
	return symbol_has_prefix(p, hotspot_field(uint64_t, p, holder, HOTSPOT_CLASS_NAME),
				 "java/lang/invoke/");
}

static struct name name_of_operand(const struct hotspot_process *p, uint64_t pool, uint16_t operand)
{
	uint64_t entries = hotspot_field(uint64_t, p, pool, HOTSPOT_POOL_CACHE);
	if (p->fields[HOTSPOT_CACHE_ENTRIES] != HOTSPOT_ABSENT)
		entries = hotspot_field(uint64_t, p, entries, HOTSPOT_CACHE_ENTRIES);
	uint64_t entry = entries + p->fields[HOTSPOT_ENTRIES_FIRST] +
			 (uint64_t)operand * p->fields[HOTSPOT_ENTRIES_STRIDE];
	/* A reference has the index of a class and that of a pair, which has two more. */
	uint64_t index = hotspot_field(uint16_t, p, entry, HOTSPOT_ENTRIES_INDEX);
	uint32_t reference = hotspot_field(uint32_t, p, pool + 8 * index, HOTSPOT_POOL_SIZE);
	uint32_t pair =
		hotspot_field(uint32_t, p, pool + 8ULL * (reference >> 16), HOTSPOT_POOL_SIZE);
	return name_in_pool(p, pool, pair, pair >> 16);
}

/* `place` is the index of the caller's bytecode, or its address. */
static bool bytecode_calls(const struct hotspot_process *p, uint64_t caller, uint64_t place,
			   uint64_t callee)
{
	uint64_t constant = hotspot_field(uint64_t, p, caller, HOTSPOT_METHOD_CONST);
	if (place < HOTSPOT_PLACE_INDEX)
		place += constant + p->fields[HOTSPOT_CONST_SIZE];
	struct __attribute__((packed)) {
		uint8_t opcode;
		uint16_t operand;
	} call;
	if (bpf_probe_read_user(&call, sizeof(call), (void *)place) < 0)
		return false;
	bool is_plain = call.opcode >= INVOKE_VIRTUAL && call.opcode <= INVOKE_INTERFACE;
	if (!is_plain && is_of_method_handles(p, callee))
		return true;
	struct name found = name_of(p, callee);
	struct name called = name_of_operand(
		p, hotspot_field(uint64_t, p, constant, HOTSPOT_CONST_POOL), call.operand);
	/* A method handle's last call goes to whatever it stands for. */
	return (called.method && called.method == found.method &&
		called.signature == found.signature) ||
	       symbol_has_prefix(p, called.method, "linkTo");
}

static uint64_t nmethod_of(const struct hotspot_process *p, const struct hotspot_site *site)
{
	return site->block + p->fields[HOTSPOT_HEAP_BLOCK_SIZE];
}

static bool compiled_code_calls(struct scratch *s, uint64_t nmethod, uint64_t pc, uint64_t callee)
{
	const struct hotspot_process *p = hotspot_process(s);
	const struct hotspot_scope_space *w = hotspot_scope_space(0);
	hotspot_find_scope(s, nmethod, pc, false);
	if (w->result.place == HOTSPOT_PLACE_APPROXIMATE)
		return false;
	if (!w->scope) /* A wrapper that enters a virtual thread has no bytecodes. */
		return true;
	hotspot_begin_chain(s, nmethod);
	uint64_t caller = hotspot_take_scope(p->number_bias);
	return w->chain[0].place && bytecode_calls(p, caller, w->chain[0].place - 1, callee);
}

/* Returns whether the frame that is to be unwound next may have called that Method. */
static bool frame_calls(struct scratch *s, uint64_t callee)
{
	const struct hotspot_process *p = hotspot_process(s);
	struct hotspot_stepping *w = hotspot_stepping(0);
	__u64 pc = stepper_state(s)->pc + 1, method, bytecode, fp;
	if (!hotspot_find_true_site(s, w, &pc))
		return false;
	if (w->site.rule.way == HOTSPOT_FROZEN)
		return true;
	switch (w->site.rule.kind) {
	case HOTSPOT_IN_METHOD:
		return compiled_code_calls(s, nmethod_of(p, &w->site), pc, callee);
	case HOTSPOT_IN_INTERPRETER:
		return hotspot_read_interpreted(s, &method, &bytecode) &&
		       bytecode_calls(p, method, bytecode, callee);
	case HOTSPOT_IN_STUB:
		return (hotspot_frame_pointer(stepper_state(s), &fp) &&
			stepper_read_stack(s, fp - HOTSPOT_CALL_STUB_METHOD_SLOT, &method) &&
			method == callee) ||
		       is_of_method_handles(p, callee);
	default:
		return w->site.rule.kind == HOTSPOT_IN_THAW;
	}
}

int hotspot_step_copy(struct scratch *s)
{
	uint32_t n_before = s->n_words;
	int result = stepper_step(s);
	const struct hotspot_process *p = hotspot_process(s);
	const struct hotspot_stepping *w = hotspot_stepping(0);
	if (!stepper_may_be_stale(s) || s->n_words == n_before ||
	    (!w->interpreted && w->site.rule.kind != HOTSPOT_IN_METHOD))
		return result;
	uint64_t callee = w->interpreted
				  ?: hotspot_field(uint64_t, p, nmethod_of(p, &w->site),
						   HOTSPOT_NMETHOD_METHOD);
	if (result == STEP_DONE && frame_calls(s, callee))
		return result;
	s->n_words = n_before;
	stepper_add(s, 0, 0);
	return result == STEP_DONE ? STEP_NO_RULE : result;
}

#include "runtime/hotspot/jvm/jvm_privates.h"

#define FIRST_VERSION_WITH_CHUNKS 21

struct privates {
	struct jvm_memory *memory;
	const struct hotspot_facts *facts;
	uint64_t anchor;
};

static uint64_t address_of(const struct privates *p, enum hotspot_private which)
{
	return p->facts->privates[which] ? p->anchor + p->facts->privates[which] : 0;
}

/* Reads a variable that holds the offset of a Java field. Returns 0 if there is none. */
static uint8_t read_offset(const struct privates *p, enum hotspot_private which)
{
	uint64_t address = address_of(p, which);
	uint64_t offset = address ? jvm_memory_uint(p->memory, address, 4) : 0;
	return offset <= UINT8_MAX ? offset : 0;
}

static uint64_t read_static(const struct vm_structs *v, struct jvm_memory *m, const char *names,
			    size_t size)
{
	const struct vm_entry *entry = vm_structs_find(v, names);
	return entry ? jvm_memory_uint(m, entry->value, size) : 0;
}

void jvm_privates_find(const struct vm_structs *v, struct jvm_memory *m,
		       const struct hotspot_facts *facts, uint64_t anchor,
		       struct hotspot_process *p)
{
	const struct privates privates = {m, facts, anchor};
	p->routine_list = address_of(&privates, HOTSPOT_PRIVATE_ROUTINES);
	if (p->version < FIRST_VERSION_WITH_CHUNKS)
		return;
	struct hotspot_chunk_layout *l = &p->chunks;
	*l = (struct hotspot_chunk_layout){
		.entry_return = address_of(&privates, HOTSPOT_PRIVATE_ENTRY_RETURN),
		.heap_base = read_static(
			v, m, "CompressedOops::_base|CompressedOops::_narrow_oop._base", 8),
		.heap_shift = read_static(
			v, m, "CompressedOops::_shift|CompressedOops::_narrow_oop._shift", 4),
		.has_narrow_references = read_static(v, m, "-XX:UseCompressedOops", 1),
		.tail = read_offset(&privates, HOTSPOT_PRIVATE_TAIL),
		.parent = read_offset(&privates, HOTSPOT_PRIVATE_PARENT),
		.continuation = read_offset(&privates, HOTSPOT_PRIVATE_CONTINUATION),
		.sp = read_offset(&privates, HOTSPOT_PRIVATE_SP),
		.bottom = read_offset(&privates, HOTSPOT_PRIVATE_BOTTOM),
	};
	if (!l->bottom) {
		l->size = read_offset(&privates, HOTSPOT_PRIVATE_SIZE);
		l->bottom = l->size ? read_offset(&privates, HOTSPOT_PRIVATE_ARGUMENTS) : 0;
	}
	/* These collectors move objects while the thread runs, and leave outdated copies behind. */
	bool has_stale_copies =
		read_static(v, m, "-XX:UseZGC", 1) || read_static(v, m, "-XX:UseShenandoahGC", 1);
	if (l->tail && l->parent && l->continuation && l->sp && l->bottom && !has_stale_copies)
		l->stack = read_offset(&privates, HOTSPOT_PRIVATE_STACK);
}

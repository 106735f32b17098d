/* Recognises libjvm.so by the tables in which HotSpot describes itself to debuggers. */
#include "runtime/examiner.h"
#include "tests/runtimes/daemon/exported.h"
#include "tests/runtimes/daemon/jvm_sketch/jvm_sketch.h"

static bool examine(Elf *elf, void *facts)
{
	struct dynamic dynamic = dynamic_read(elf);
	GElf_Sym create, structs, types;
	struct segments segments;
	if (!find_exported(&dynamic, "gHotSpotVMStructs", &structs) ||
	    !find_exported(&dynamic, "gHotSpotVMTypes", &types) ||
	    !find_exported(&dynamic, "JNI_CreateJavaVM", &create) ||
	    segments_init(&segments, elf) < 0)
		return false;
	*(struct jvm_facts *)facts = (struct jvm_facts){segments_offset(&segments, create.st_value),
							structs.st_value - create.st_value,
							types.st_value - create.st_value};
	return true;
}

const struct examiner jvm_sketch_examiner = {sizeof(struct jvm_facts), examine};

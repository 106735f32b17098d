#include "kernel/described_cgroups.h"

#include "kernel/skeleton.h"

void described_cgroups_forget(struct program *p, uint64_t id)
{
	bpf_map__delete_elem(p->bpf->maps.described_cgroups, &id, sizeof(id), 0);
}

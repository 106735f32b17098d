#include "kernel/pythons.h"

#include "kernel/skeleton.h"

int pythons_publish(struct program *p, uint64_t image, const struct python_process *process)
{
	return bpf_map_update_elem(bpf_map__fd(p->bpf->maps.pythons), &image, process, BPF_ANY);
}

void pythons_withdraw(struct program *p, uint64_t image)
{
	bpf_map_delete_elem(bpf_map__fd(p->bpf->maps.pythons), &image);
}

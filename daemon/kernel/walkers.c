#include "kernel/walkers.h"

#include "kernel/skeleton.h"

int pythons_publish(struct program *p, uint64_t exec_id, const struct python_process *process)
{
	pythons_withdraw(p, exec_id);
	int r = bpf_map_update_elem(bpf_map__fd(p->bpf->maps.pythons), &exec_id, process, BPF_ANY);
	p->control->n_pythons += r == 0;
	return r;
}

void pythons_withdraw(struct program *p, uint64_t exec_id)
{
	p->control->n_pythons -=
		bpf_map_delete_elem(bpf_map__fd(p->bpf->maps.pythons), &exec_id) == 0;
}

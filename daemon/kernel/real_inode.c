#include "kernel/real_inode.h"

#include "kernel/skeleton.h"

int real_inode_program_fd(const struct program *p)
{
	return bpf_program__fd(p->bpf->progs.find_real_inode);
}

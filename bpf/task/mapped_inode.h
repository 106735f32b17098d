/* Finds the inode behind one of the calling process's mappings. For a file on overlayfs that is the
 * inode in the underlying layer, which all containers of an image share. No system call reveals it:
 * stat() shows the overlay's own device, and on newer kernels so do /proc/PID/maps and perf. */
#pragma once

#include "bpf/shared/real_inode_request.h"
#include "bpf/task/kernel_types.h"

#define MINOR_BITS 20

struct super_block___real {
	__u32 s_dev;
} RELOCATED;

struct inode___real {
	struct super_block___real *i_sb;
	unsigned long i_ino;
} RELOCATED;

struct file___real {
	struct inode___real *f_inode;
} RELOCATED;

struct vm_area_struct___real {
	struct file___real *vm_file;
} RELOCATED;

static long take_real_inode(void *task, struct vm_area_struct___real *mapping,
			    struct real_inode_request *found)
{
	struct inode___real *inode = BPF_CORE_READ(mapping, vm_file, f_inode);
	__u32 device = BPF_CORE_READ(inode, i_sb, s_dev);
	found->number = BPF_CORE_READ(inode, i_ino);
	found->major = device >> MINOR_BITS;
	found->minor = device & ((1 << MINOR_BITS) - 1);
	return 0;
}

SEC("syscall")
int find_real_inode(struct real_inode_request *request)
{
	struct real_inode_request found = {};
	bpf_find_vma(bpf_get_current_task_btf(), request->address, take_real_inode, &found, 0);
	request->number = found.number;
	request->major = found.major;
	request->minor = found.minor;
	return 0;
}

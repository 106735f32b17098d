/* Loads a BPF program of the name that it is given, attaches it to nothing, and has the kernel run
 * it for some CPU seconds. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "../workload.h"

#define N_INSTRUCTIONS 2000

int main(int argc, char **argv)
{
	double cpu_s = seconds_argument(argc, argv);
	wait_for_go();
	static struct bpf_insn code[N_INSTRUCTIONS];
	for (int i = 0; i < N_INSTRUCTIONS; i++)
		code[i] = (struct bpf_insn){.code = BPF_ALU64 | (i ? BPF_MUL : BPF_MOV), .imm = 3};
	code[N_INSTRUCTIONS - 1] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};

	/* The kernel wants every byte that it does not use to be zero. */
	static union bpf_attr load, run;
	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insns = (uintptr_t)code;
	load.insn_cnt = N_INSTRUCTIONS;
	static const char no_license[] = "";
	load.license = (uintptr_t)no_license;
	snprintf(load.prog_name, sizeof(load.prog_name), "%s", argv[argc - 1]);
	static char packet[64];
	run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	run.test.data_in = (uintptr_t)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 1000;
	do {
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) < 0) {
			perror("bpf");
			return 1;
		}
	} while (thread_cpu_s() < cpu_s);
	/* Its name is asked for after the sample, so it stays loaded until the test is done. */
	pause();
	return 0;
}

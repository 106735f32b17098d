/* empty_timer HZ: profd's timers with a BPF program that does nothing, until its input is closed.
 * That is the least that any sampling profiler costs. */
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "workload.h"

int main(int argc, char **argv)
{
	const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
					   {.code = BPF_JMP | BPF_EXIT}};
	union bpf_attr load = {.prog_type = BPF_PROG_TYPE_PERF_EVENT,
			       .insn_cnt = 2,
			       .insns = (unsigned long)nothing,
			       .license = (unsigned long)"GPL"};
	int program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	struct perf_event_attr timer = {
		.size = sizeof(timer),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = (unsigned long)(1e9 / seconds_argument(argc, argv)),
		.exclude_idle = 1,
	};
	for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		int fd = (int)syscall(SYS_perf_event_open, &timer, -1, cpu, -1, 0);
		if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) < 0)
			return 1;
	}
	wait_for_go();
	return 0;
}

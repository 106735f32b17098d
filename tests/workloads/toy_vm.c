/* toy_vm CPU_SECONDS: a toy interpreter, for the runtime in tests/runtimes. It runs this program:
 *
 *    1 main:     loop { work(); sort(compare) }     sort is native, in libc
 *   10 work:     spin for 6 ms, in line 11
 *   20 compare:  spin for 2 ms, in line 21
 *   30 rest:     wait until the input ends; main calls it first
 *
 * As in CPython, a call from one toy function to another makes no native frame. Link it with
 * -rdynamic. */
#include "../runtimes/bpf/toy/toy_records.h"
#include "workload.h"

static const struct toy_function toy_main = {"toy_main", "shop.toy", 1},
				 work = {"work", "shop.toy", 10},
				 compare = {"compare", "shop.toy", 20},
				 rest = {"rest", "shop.toy", 30};
static double end_cpu_s;

volatile __u64 toy_current;
void toy_eval(const struct toy_function *function);

static inline __attribute__((always_inline)) void
enter(volatile struct toy_frame *frame, const struct toy_function *function, int is_entry)
{
	frame->caller = toy_current;
	frame->function = (__u64)function;
	frame->line = function->first_line + 1;
	frame->is_entry = is_entry;
	toy_current = (__u64)frame;
}

static FRAME int call_compare(const void *a, const void *b)
{
	toy_eval(&compare);
	return 0;
}

FRAME void toy_eval(const struct toy_function *function)
{
	volatile struct toy_frame frame, callee;
	enter(&frame, function, 1);
	if (function == &compare) {
		spin_until(thread_cpu_s() + 0.002);
	} else {
		enter(&callee, &rest, 0);
		wait_for_go();
		toy_current = callee.caller;
		while (thread_cpu_s() < end_cpu_s) {
			enter(&callee, &work, 0);
			spin_until(thread_cpu_s() + 0.006);
			toy_current = callee.caller;
			qsort((char[2]){0}, 2, 1, call_compare);
		}
	}
	toy_current = frame.caller;
}

int main(int argc, char **argv)
{
	end_cpu_s = seconds_argument(argc, argv);
	toy_eval(&toy_main);
	return 0;
}

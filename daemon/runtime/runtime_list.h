/* The list of runtimes, one per line. This file is included once for each table that is built from
 * it, so it has no include guard. If a process could have two walkers of one style, the runtime
 * that is mapped at the lower address wins.
 *
 * WALKER(NAME) is a runtime that reads a language's frames. It defines NAME_runtime, NAME_examiner
 * and NAME_language in daemon/runtime/NAME/, and has bpf/runtime/NAME/NAME.bpf.c.
 *
 * NAMER(NAME) is a runtime that only names code that the native walk finds. It defines
 * NAME_runtime. */
WALKER(python)
WALKER(v8)
WALKER(hotspot)
WALKER(php)
WALKER(ruby)
WALKER(perl)
NAMER(perf_map)

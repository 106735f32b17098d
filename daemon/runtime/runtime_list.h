/* The runtimes, a row each. This file is included once for each table that is made from it, so it
 * has no guard. Where a process could have two walkers of one style, the first file that it maps
 * wins.
 *
 *   WALKER(NAME)  reads a language's frames. It defines NAME_runtime, NAME_examiner and
 * NAME_language in daemon/runtime/NAME/, and has bpf/runtime/NAME/NAME.bpf.c. NAMER(NAME)   only
 * names code that the native walk finds. It defines NAME_runtime. */
WALKER(python)
NAMER(perf_map)

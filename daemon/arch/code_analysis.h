/* The analyses of machine code with which profd-elf finds what no table in an object says: unwind
 * rules, the names of PLT stubs, and safe places for probes. Each processor implements these
 * functions in its code/ folder. */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

struct builder;
struct rows;
struct segments;
struct symtab;
struct unclear;

/* Adds unwind rows for trampolines: code that is returned to though it made no call, such as the
 * code that returns from a signal handler. */
void trampolines_add(struct rows *rows, const struct segments *segments);
/* Adds unwind rows for the bottoms of fibers, and for the switches between them. */
void fibers_add(struct rows *rows, const struct segments *segments);
/* Adds unwind rows for an object's Go code, if it has any. */
void go_frames_add(struct rows *rows, const struct segments *segments);
/* Infers the rows that the call frame information has left open. What cannot be inferred gets
 * UNWIND_UNSUPPORTED. */
void infer_missing_rules(struct rows *rows, const struct segments *segments,
			 struct unclear *unclear);
/* Infers rows from the instructions, for the code that no table describes. `debug` is the separate
 * debug file, or NULL. */
void infer_add(struct rows *rows, const struct segments *segments, Elf *debug);

/* Names the stubs through which an object calls other objects, as "name@plt". */
void plt_add_stubs(Elf *elf, const struct symtab *symtab, struct builder *b);

/* Finds a place in each function where a probe is hit exactly once per call. `functions` is the
 * argument of ELF_JOB_CALL_SITES, "ADDRESS+SIZE,..." in hex. Returns a struct call_site for
 * each. */
GArray *call_sites_place(Elf *elf, const char *functions);
/* Finds the word of struct pt_regs that holds an argument of a static probe. `argument` is spelled
 * as in the probe's ELF note. Returns false unless the argument is a whole register. */
bool call_sites_find_argument(const char *argument, uint32_t *ret_word);

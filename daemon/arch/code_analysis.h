/* What profd-elf learns by reading machine code, where no table tells it. Each processor has these
 * functions in its folder code/. */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

struct builder;
struct rows;
struct segments;
struct symtab;

/* Adds unwind rows for code that is returned to though it made no call, such as a signal's
 * trampoline. */
void trampolines_add(struct rows *rows, const struct segments *segments);
/* Adds unwind rows for an object's Go code, if it has any. */
void go_frames_add(struct rows *rows, const struct segments *segments);
/* Fills the holes in the rows of these functions, with UNWIND_UNSUPPORTED if with nothing better.
 */
void infer_mend(struct rows *rows, const struct segments *segments, GArray *functions);
/* Derives rows for the code that no table describes from its instructions. `debug` is the separate
 * debug file, or NULL. */
void infer_add(struct rows *rows, const struct segments *segments, Elf *debug);

/* Names the stubs through which an object calls other objects, as "name@plt". */
void plt_add_stubs(Elf *elf, const struct symtab *symtab, struct builder *b);

/* Finds where a probe is hit exactly once for each call. Returns a struct call_site for each
 * function in the argument of ELF_JOB_CALL_SITES. */
GArray *call_sites_place(Elf *elf, const char *functions);
/* For an argument of a static probe, as its note spells it: finds the word of struct pt_regs that
 * holds it. False unless it is a whole register. */
bool call_sites_find_argument(const char *argument, uint32_t *ret_word);

/* Builds the table of examiners from the list of runtimes (runtime_list.h). */
#include "runtime/examiner.h"

#define WALKER(name) extern const struct examiner name##_examiner;
#define NAMER(name)
#include RUNTIME_LIST
#undef WALKER

#undef NAMER
#define WALKER(name) &name##_examiner,
#define NAMER(name) NULL,
const struct examiner *const examiners[MAX_RUNTIMES] = {
#include RUNTIME_LIST
};

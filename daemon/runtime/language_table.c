/* Builds the table of languages from the list of runtimes (runtime_list.h). */
#include "runtime/language.h"

#define WALKER(name) extern const struct language name##_language;
#define NAMER(name)
#include RUNTIME_LIST
#undef WALKER

#define WALKER(name) &name##_language,
const struct language *const languages[MAX_LANGUAGES + 1] = {
#include RUNTIME_LIST
	NULL,
};

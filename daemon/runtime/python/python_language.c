/* What reports know of Python. */
#include "runtime/language.h"

const struct language python_language = {
	.name = "python",
	.title = "Python",
};

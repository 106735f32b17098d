#include "query/model/code_class.h"

static const struct code_class before_languages[] = {
	[FUNCTION_NATIVE] = {"native", "Native", "yellow"},
	[FUNCTION_KERNEL] = {"kernel", "Kernel", "orange"},
	[FUNCTION_JIT] = {"jit", "JIT", "green"},
};

#define FIRST_LANGUAGE G_N_ELEMENTS(before_languages)

/* Returns the number of the language's class. For NULL it returns the number after the last
 * language's, which is the class of markers. */
static uint32_t number_of(const struct language *language)
{
	uint32_t index = 0;
	while (languages[index] != language)
		index++;
	return FIRST_LANGUAGE + index;
}

uint32_t code_class_count(void)
{
	return number_of(NULL) + 1;
}

struct code_class code_class_get(uint32_t number)
{
	if (number < FIRST_LANGUAGE)
		return before_languages[number];
	const struct language *l = languages[number - FIRST_LANGUAGE];
	/* The Firefox Profiler needs a grey category, for samples without a stack. */
	return l ? (struct code_class){l->name, l->title, l->firefox_colour}
		 : (struct code_class){"marker", "Other", "grey"};
}

uint32_t code_class_number(const struct function *f)
{
	return f->kind < FIRST_LANGUAGE ? f->kind : number_of(f->language);
}

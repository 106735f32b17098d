#include "typed.h"

#include <string.h>

#include "tests/unit/unit.h"

struct typed typed_parse(const char *line)
{
	struct typed t = {0};
	g_autofree char *whole = g_strconcat("profctl ", line, NULL);
	assert_true(g_shell_parse_argv(whole, NULL, &t.words, NULL));
	t.result = arguments_parse(t.words + 1, &t.arguments, &t.error);
	return t;
}

void typed_clear(struct typed *t)
{
	arguments_clear(&t->arguments);
	g_strfreev(t->words);
	g_free(t->error);
}

void assert_contains(const char *text, const char *part)
{
	if (!text || !strstr(text, part))
		fail_msg("\"%s\" is not in \"%s\"", part, text ?: "");
}

#include "service/select/selector_value.h"

#include "base/text/text.h"
#include "proto/varlink.h"

bool selector_equal(const struct selector *a, const struct selector *b)
{
	return a->kind == b->kind && g_strcmp0(a->value, b->value) == 0 &&
	       (!a->birth || !b->birth || g_str_equal(a->birth, b->birth));
}

json_t *selector_json(const struct selector *s)
{
	if (!s->value)
		return json_null();
	return json_pack("{s:s, s:o}", "kind", selector_kind_names[s->kind], "value",
			 s->kind == SELECT_ALL ? json_null() : json_text(s->value));
}

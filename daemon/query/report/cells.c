#include "query/report/cells.h"

#include "base/text/parse.h"
#include "proto/varlink.h"
#include "query/model/line_origins.h"
#include "query/reply/wording.h"

json_t *cells_of_cost(const struct profile *p, const struct cost *cost)
{
	return json_pack("{sf sf sf sf sI sI}", "self_percent", profile_percent(p, cost->self_ns),
			 "total_percent", profile_percent(p, cost->total_ns), "self_s",
			 (double)cost->self_ns / 1e9, "total_s", (double)cost->total_ns / 1e9,
			 "self_samples", (json_int_t)cost->n_self, "total_samples",
			 (json_int_t)cost->n_total);
}

void cells_printf(json_t *cells, const char *key, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	json_object_set_new(cells, key, json_vsprintf(format, args));
	va_end(args);
}

static void name_place(json_t *cells, const struct function *f, const char *file, const char *place)
{
	cells_printf(cells, "place", "%s", place);
	/* The label of an unnamed function, or of a kernel function outside any module, already
	 * says where the code is. */
	bool is_bare = !*place || f->unnamed || (f->kind == FUNCTION_KERNEL && !*file);
	cells_printf(cells, "site", "%s%s%s", is_bare ? "" : place, is_bare ? "" : ":",
		     function_is_anonymous(f) && !*f->detail ? f->name : f->label);
}

void cells_mark_approximate(json_t *cells, const struct profile *p, uint32_t frame)
{
	const struct frame *f = profile_frame(p, frame);
	g_autofree char *name = g_path_get_basename(f->file);
	g_autofree char *place = g_strdup_printf("%s:~%u", name, f->line);
	name_place(cells, profile_function(p, f->function), f->file, place);
}

void cells_name(json_t *cells, const struct profile *p, const struct function *f, const char *file,
		uint32_t line)
{
	const struct object *o = f->object == PROFILE_NONE ? NULL : profile_object(p, f->object);
	g_autofree char *place = profile_place(p, f, file, line);
	cells_printf(cells, "function", "%s", f->label);
	name_place(cells, f, file, place);
	if (*f->detail)
		cells_printf(cells, "detail", "%s", f->detail);
	if (o)
		cells_printf(cells, "object", "%s", o->path);
	if (*file)
		cells_printf(cells, "file", "%s", file);
	if (*file && line) {
		json_object_set_new(cells, "line", json_integer(line));
		json_object_set_new(cells, "source", line_origins_cell(p, file, line));
	}
}

void cells_name_function(json_t *cells, const struct profile *p, const struct function *f)
{
	cells_name(cells, p, f, f->file, f->first_line);
	json_object_del(cells, "source");
}

void cells_name_frame(json_t *cells, const struct profile *p, uint32_t frame)
{
	const struct frame *f = profile_frame(p, frame);
	cells_name(cells, p, profile_function(p, f->function), f->file, f->line);
}

void cells_name_service(json_t *cells, const char *target, const char *service)
{
	json_object_set_new(cells, "target", json_text(target));
	if (service && *service)
		json_object_set_new(cells, "service", json_text(service));
}

int cells_limit(const struct query *q, double usual, double *ret)
{
	const char *text = request_option(q->request, "limit");
	if (!text) {
		*ret = request_is_text(q->request) ? usual : 0;
		return 0;
	}
	if (parse_percent(text, ret) < 0)
		return reply_fail(q->reply, "Failed",
				  "--limit takes a share from 0 to 100%%, such as 5%%, not \"%s\".",
				  text);
	return 0;
}

void cells_remark_on_rest(const struct query *q, const struct profile *p, double limit,
			  const char *noun, const struct cost *rest, uint64_t n_rows)
{
	if (n_rows)
		reply_remark(q->reply, "%s in %s under %g%%; --limit 0 shows all",
			     wording_share(rest->self_ns, p->time_ns).text,
			     wording_count(n_rows, noun).text, limit);
}

static int compare_functions(const void *left, const void *right, void *by_self)
{
	const struct function *a = *(struct function *const *)left;
	const struct function *b = *(struct function *const *)right;
	if (!*(bool *)by_self && a->cost.total_ns != b->cost.total_ns)
		return a->cost.total_ns > b->cost.total_ns ? -1 : 1;
	return cost_compare(&a->cost, &b->cost) ?: strcmp(a->label, b->label);
}

GPtrArray *cells_rank_functions(const struct profile *p, bool by_self)
{
	GPtrArray *ranked = g_ptr_array_new();
	for (guint i = 0; i < p->functions->len; i++)
		if (profile_function(p, i)->cost.n_total)
			g_ptr_array_add(ranked, profile_function(p, i));
	g_ptr_array_sort_with_data(ranked, compare_functions, &by_self);
	return ranked;
}

#include "cli/command/report.h"

#include "base/clock.h"
#include "cli/ask/baseline_question.h"
#include "cli/ask/file_diff.h"
#include "cli/ask/pending.h"
#include "cli/ask/question.h"

int report_ask(const struct arguments *a, const char *dir, json_t *question, struct page *page,
	       json_t **ret, char **ret_error)
{
	g_auto(GStrv) dirs =
		dir ? g_strdupv((char *[]){(char *)dir, NULL}) : arguments_get_all(a, "dir");
	auto_free(client) client = NULL;
	const char *baseline = baseline_question_path(a);
	int r = baseline ? file_diff_start(client_socket(a), dirs, baseline, question, &client,
					   ret_error)
			 : client_query(client_socket(a), dirs, question, &client, ret_error);
	while (r == 0) {
		json_auto_t *part = NULL;
		int continues = client_receive(client, &part, ret_error);
		r = continues < 0 ? continues : page_add(page, part, ret_error);
		if (r == 0 && !continues) {
			*ret = g_steal_pointer(&part);
			return page_finish(page, ret_error);
		}
	}
	return r;
}

int report_write(const struct arguments *a, const char *dir, json_t *question,
		 struct destination *d, char **ret_error)
{
	auto_free(page) page = page_new(a, d->format, PAGE_ONCE, d->out);
	json_auto_t *about = NULL;
	int r = report_ask(a, dir, question, page, &about, ret_error);
	if (r < 0 || (r = destination_finish(d, about, ret_error)) < 0)
		return r;
	return json_is_true(json_object_get(about, "partial")) ? REPORT_EXIT_PARTIAL : r;
}

int report_run_newest(const struct arguments *a, unsigned n_newest, char **ret_error)
{
	auto_free(destination) d = NULL;
	json_auto_t *question = NULL;
	int r = destination_open(a, &d, ret_error);
	if (r < 0 || (r = question_build(a, d->format, (int64_t)clock_ns(CLOCK_REALTIME), n_newest,
					 &question, ret_error)) < 0)
		return r;
	r = report_write(a, NULL, question, d, ret_error);
	if (r == -ENODATA && !arguments_get(a, "fleet") &&
	    (r = pending_wait(a, question, ret_error)) == 0)
		r = report_write(a, NULL, question, d, ret_error);
	return r;
}

int report_run(const struct arguments *a, char **ret_error)
{
	return report_run_newest(a, question_default_slots(a), ret_error);
}

int report_run_all(const struct arguments *a, char **ret_error)
{
	return report_run_newest(a, 0, ret_error);
}

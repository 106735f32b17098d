#include "cli/command/doctor.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/failure.h"
#include "base/os/spawn.h"
#include "cli/ask/client.h"
#include "cli/show/destination.h"
#include "cli/show/page.h"
#include "cli/terminal/capture.h"
#include "proto/field.h"

#define MARK_WIDTH 6

static const struct page_column columns[] = {
	{"check", NULL, "text", NULL},
	{"ok", NULL, "text", NULL},
	{"detail", NULL, "text", NULL},
	{"remedy", NULL, "text", NULL},
	{0},
};

static int probe(json_t **ret, char **ret_error)
{
	g_autofree char *profd = spawn_path("profd");
	g_autoptr(GString) text = g_string_new(NULL);
	int r = capture_run((const char *[]){profd, "--probe", NULL}, NULL, text, ret_error);
	if (r < 0)
		return r;
	json_auto_t *checks = json_loadb(text->str, text->len, 0, NULL);
	if (!json_array_size(checks))
		return fail_with(ret_error, EIO, "%s --probe gave no results. Install profd again.",
				 profd);
	*ret = g_steal_pointer(&checks);
	return 0;
}

static void put_check(struct output *out, const char *mark, const char *style, const char *check,
		      const char *detail)
{
	g_autofree char *padded = g_strdup_printf("%-*s", MARK_WIDTH, mark);
	const struct span spans[] = {
		{padded, style}, {check, "heading"}, {": ", NULL}, {detail, NULL}};
	output_wrapped(out, spans, G_N_ELEMENTS(spans), MARK_WIDTH);
}

/* Reports whether the daemon answers. This does not affect the verdict, since `record` and --dir
 * need no service. */
static void put_service(const struct arguments *a, struct output *out)
{
	json_auto_t *status = NULL;
	g_autofree char *detail = NULL;
	int r = client_call(client_socket(a), "Status", NULL, &status, &detail);
	if (r == 0)
		detail = g_strdup_printf("profd %s answers on %s", field_text(status, "version"),
					 client_socket(a));
	put_check(out, r == 0 ? "ok" : "note", r == 0 ? "green" : "yellow", "service",
		  detail ?: g_strerror(-r));
}

static void put_text(const struct arguments *a, const json_t *checks, bool passes,
		     struct output *out)
{
	size_t i;
	json_t *check;
	bool is_limited = false;
	json_array_foreach(checks, i, check) {
		bool ok = json_is_true(json_object_get(check, "ok"));
		bool has_remedy = *field_text(check, "remedy");
		put_check(out,
			  !ok          ? "FAIL"
			  : has_remedy ? "note"
				       : "ok",
			  !ok          ? "bright_red"
			  : has_remedy ? "yellow"
				       : "green",
			  field_text(check, "check"), field_text(check, "detail"));
		is_limited |= has_remedy;
		if (has_remedy)
			output_linef(out, NULL, "%*s%s", MARK_WIDTH, "",
				     field_text(check, "remedy"));
	}
	put_service(a, out);
	output_line(out, NULL, "");
	output_line(out, NULL,
		    passes && is_limited ? "Only a part of this host can be profiled from here."
		    : passes             ? "This host can be profiled."
		    : geteuid() ? "This user cannot profile this host. To check the host: sudo "
				  "profctl doctor"
				: "This host cannot be profiled as it is.");
}

static int put_table(const struct arguments *a, const json_t *checks, struct destination *d,
		     char **ret_error)
{
	auto_free(page) page = page_new(a, d->format, PAGE_ONCE, d->out);
	page_table(page, columns);
	for (size_t i = 0; i < json_array_size(checks); i++)
		page_row(page, NULL, json_incref(json_array_get(checks, i)));
	return page_finish(page, ret_error);
}

int doctor_run(const struct arguments *a, char **ret_error)
{
	auto_free(destination) d = NULL;
	json_auto_t *checks = NULL;
	int r = destination_open(a, &d, ret_error);
	if (r < 0 || (r = probe(&checks, ret_error)) < 0)
		return r;
	bool passes = true;
	for (size_t i = 0; i < json_array_size(checks); i++)
		passes &= json_is_true(json_object_get(json_array_get(checks, i), "ok"));

	if (format_is(d->format, "text"))
		put_text(a, checks, passes, d->out);
	else
		r = put_table(a, checks, d, ret_error);
	if (r == 0)
		r = destination_finish(d, NULL, ret_error);
	return r < 0 && r != -EPIPE ? r : passes ? EXIT_SUCCESS : EXIT_FAILURE;
}

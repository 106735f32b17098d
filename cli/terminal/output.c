#include "cli/terminal/output.h"

#include <string.h>
#include <sys/ioctl.h>

#include "base/failure.h"
#include "base/os/file.h"
#include "base/text/text.h"
#include "cli/terminal/progress.h"
#include "cli/terminal/width.h"

#define DEFAULT_WIDTH 80
#define DEFAULT_HEIGHT 24

static const struct {
	const char *name, *code;
} styles[] = {
	{"heading", "1"},  {"dim", "2"},  {"bright", "1"},      {"green", "32"}, {"yellow", "33"},
	{"magenta", "35"}, {"red", "31"}, {"bright_red", "91"}, {"blue", "34"},  {"command", "36"},
};

bool output_is_screen(int fd)
{
	return isatty(fd) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

struct output *output_new(int fd)
{
	struct output *out = g_new(struct output, 1);
	*out = (struct output){.text = g_string_new(NULL), .fd = fd};
	if (fd == OUTPUT_COLLECT)
		return out;

	/* watch(1) gives its width in COLUMNS, and reads from a pipe. */
	guint64 columns = 0;
	g_ascii_string_to_unsigned(g_getenv("COLUMNS") ?: "", 10, 1, G_MAXUINT16, &columns, NULL);
	out->width = (unsigned)columns;
	struct winsize size;
	if (ioctl(fd, TIOCGWINSZ, &size) == 0) {
		out->width = size.ws_col ?: out->width ?: DEFAULT_WIDTH;
		out->height = size.ws_row ?: DEFAULT_HEIGHT;
	}
	out->has_colour = output_is_screen(fd) && !*(g_getenv("NO_COLOR") ?: "");
	return out;
}

void output_free(struct output *out)
{
	if (!out)
		return;
	g_string_free(out->text, TRUE);
	g_free(out);
}

void output_styled(struct output *out, const char *style, const char *text)
{
	for (size_t i = 0; out->has_colour && style && *text && i < G_N_ELEMENTS(styles); i++)
		if (g_str_equal(styles[i].name, style)) {
			g_string_append_printf(out->text, "\033[%sm%s\033[0m", styles[i].code,
					       text);
			return;
		}
	g_string_append(out->text, text);
}

/* Returns how many bytes of `text` go on a line of `room` columns, breaking at a space if
 * possible. */
static size_t find_break(const char *text, unsigned room)
{
	size_t n_fit = width_prefix(text, room), n_indent = strspn(text, " ");
	if (!text[n_fit])
		return n_fit;
	for (size_t at = n_fit; at > n_indent; at--)
		if (text[at] == ' ')
			return at;
	return n_fit ?: (size_t)(g_utf8_next_char(text) - text);
}

void output_wrapped(struct output *out, const struct span spans[], size_t n_spans, unsigned indent)
{
	g_autoptr(GString) whole = g_string_new(NULL);
	g_autofree size_t *span_ends = g_new0(size_t, n_spans + 1);
	for (size_t i = 0; i < n_spans; i++) {
		g_autofree char *text = text_printable(spans[i].text);
		span_ends[i] = g_string_append(whole, text)->len;
	}
	const char *text = g_strchomp(whole->str);
	/* A command to copy must stay one line, so the terminal is left to fold it. */
	bool is_command = false;
	for (size_t i = 0; i < n_spans; i++)
		is_command |= g_strcmp0(spans[i].style, "command") == 0;
	unsigned width = out->width && !is_command ? out->width : G_MAXUINT;
	indent = MIN(indent, width / 2);

	size_t at = 0, span = 0;
	do {
		unsigned margin = at ? indent : 0;
		g_string_append_printf(out->text, "%*s", (int)margin, "");
		for (size_t end = at + find_break(text + at, width - margin); at < end;) {
			while (span + 1 < n_spans && span_ends[span] <= at)
				span++;
			g_autofree char *piece =
				g_strndup(text + at, MIN(end, span_ends[span]) - at);
			output_styled(out, spans[span].style, piece);
			at += strlen(piece);
		}
		g_string_append_c(out->text, '\n');
		at += strspn(text + at, " ");
	} while (text[at]);
}

void output_spans(struct output *out, const struct span spans[], size_t n_spans)
{
	output_wrapped(out, spans, n_spans, n_spans ? (unsigned)strspn(spans[0].text, " ") : 0);
}

void output_line(struct output *out, const char *style, const char *text)
{
	output_spans(out, &(struct span){text, style}, 1);
}

void output_linef(struct output *out, const char *style, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	output_line(out, style, text);
}

int output_flush(struct output *out, char **ret_error)
{
	if (out->fd == OUTPUT_COLLECT || !out->text->len)
		return 0;
	progress_clear();
	int r = file_write_all(out->fd, out->text->str, out->text->len);
	g_string_truncate(out->text, 0);
	return r < 0 ? fail_with(ret_error, -r, "Cannot write the output: %s.", g_strerror(-r)) : 0;
}

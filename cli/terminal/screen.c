#include "cli/terminal/screen.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include "cli/terminal/output.h"
#include "cli/terminal/signals.h"
#include "cli/terminal/width.h"

/* ENTER switches to the alternate screen, hides the cursor and turns line wrapping off. LEAVE
 * undoes that. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
/* Moves to the start of a row and erases the row. */
#define START_ROW "\033[%u;1H\033[K"

void screen_enter(struct screen *s)
{
	signals_catch_interruptions();
	signals_wake_on_resize();
	s->has_keys = tcgetattr(STDIN_FILENO, &s->saved) == 0;
	if (s->has_keys) {
		struct termios keys = s->saved;
		keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
		keys.c_cc[VMIN] = 1;
		keys.c_cc[VTIME] = 0;
		/* Read the suspend and quit keys as input. As signals they would stop or end us
		 * without restoring the terminal. */
		keys.c_cc[VSUSP] = keys.c_cc[VQUIT] = _POSIX_VDISABLE;
		tcsetattr(STDIN_FILENO, TCSANOW, &keys);
	}
	dprintf(STDOUT_FILENO, ENTER);
}

void screen_leave(struct screen *s)
{
	dprintf(STDOUT_FILENO, LEAVE);
	if (s->has_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &s->saved);
}

int screen_draw(const char *text, const char *hint, char **ret_error)
{
	auto_free(output) out = output_new(STDOUT_FILENO);
	g_autofree char *trimmed = g_strchomp(g_strdup(text));
	g_auto(GStrv) lines = g_strsplit(trimmed, "\n", 0);
	unsigned n_lines = g_strv_length(lines), n_rows = MAX(out->height, 2) - 1;
	for (unsigned row = 0; row < n_rows; row++) {
		unsigned line = row == n_rows - 1 && n_lines > n_rows ? n_lines - 1 : row;
		g_string_append_printf(out->text, START_ROW "%s", row + 1,
				       line < n_lines ? lines[line] : "");
	}
	g_autofree char *fitted = width_fit(hint, out->width, CUT_END);
	g_string_append_printf(out->text, START_ROW, n_rows + 1);
	output_styled(out, "dim", fitted);
	return output_flush(out, ret_error);
}

char screen_wait_key(struct screen *s, int timeout_ms)
{
	struct pollfd keyboard = {.fd = s->has_keys ? STDIN_FILENO : -1, .events = POLLIN};
	if (poll(&keyboard, 1, timeout_ms) <= 0)
		return 0;
	char key;
	if (read(STDIN_FILENO, &key, 1) <= 0)
		return 'q';
	if (key != (char)s->saved.c_cc[VSUSP])
		return key;
	screen_leave(s);
	kill(0, SIGTSTP);
	screen_enter(s);
	return 0;
}

/* Takes over the terminal for a live view: switches to the alternate screen, and reads keys as they
 * are pressed. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <termios.h>

struct screen {
	bool has_keys;
	struct termios saved;
};

void screen_enter(struct screen *s);
void screen_leave(struct screen *s);

/* Draws as many of the text's lines as fit, always including its last line, with the hint at the
 * bottom. */
int screen_draw(const char *text, const char *hint, char **ret_error);
/* Returns the next key, or 0 after the timeout, a signal or a resize. Ctrl-Z is handled here. */
char screen_wait_key(struct screen *s, int timeout_ms);

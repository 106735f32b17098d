/* The whole terminal, for a live view: its second screen, and keys as they are pressed. */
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

/* Draws as many of the text's lines as fit, always with its last one, and the hint at the bottom.
 */
int screen_draw(const char *text, const char *hint, char **ret_error);
/* The next key, or 0 after the timeout, a signal or a change of size. Ctrl-Z is handled here. */
char screen_wait_key(struct screen *s, int timeout_ms);

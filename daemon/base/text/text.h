/* Turns names from profiled programs, which are arbitrary bytes, into text that is safe to
 * print. */
#pragma once

/* Returns a copy that is valid UTF-8 and cannot control a terminal. Invalid bytes become U+FFFD;
 * control characters, line separators and direction overrides become '?'. The caller g_free()s
 * it. */
char *text_printable(const char *bytes);

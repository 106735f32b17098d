/* Names from profiled programs are arbitrary bytes. This turns them into text. */
#pragma once

/* A copy that is valid UTF-8 and can steer no terminal: bad bytes become U+FFFD; control
 * characters, line separators and direction overrides become '?'. The caller g_free()s it. */
char *text_printable(const char *bytes);

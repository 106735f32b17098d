/* Writes a length of time for people to read. */
#pragma once

/* Formats a duration in its two largest units, such as "5m 3s". The caller g_free()s the result. */
char *duration_describe(double seconds);

/* What to install for an object's debug data, in the words of the system that it ran on. */
#pragma once

/* `package` is that of struct symbols_info, and not "". The caller g_free()s the advice. */
char *debug_package_advice(const char *package);

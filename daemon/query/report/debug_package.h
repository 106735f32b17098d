/* Tells the user which package has an object's debug data, named as on the distribution that the
 * object came from. */
#pragma once

/* Returns advice such as "install libc6-dbg". `package` is the field of struct symbols_info, and
 * must not be empty. The caller g_free()s the result. */
char *debug_package_advice(const char *package);

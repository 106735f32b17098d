#include "kernel/host/freeze.h"

#include <glib.h>

#include "kernel/host/kernel_code.h"

struct number {
	unsigned long major, minor, patch;
};

static struct number parse_number(const char *text)
{
	g_auto(GStrv) parts = g_strsplit(text, ".", 3);
	unsigned long numbers[3] = {0};
	for (int i = 0; parts[i]; i++)
		numbers[i] = strtoul(parts[i], NULL, 10);
	return (struct number){numbers[0], numbers[1], numbers[2]};
}

bool freeze_fixed_in_release(const char *release, const char *version)
{
	struct number n = parse_number(release);
	/* Debian's release is 6.1.0-N at every patch level. The real one follows "Debian " in the
	 * version string. */
	const char *debian = strstr(version, "Debian ");
	if (debian)
		n.patch = parse_number(debian + strlen("Debian ")).patch;
	if (n.major != 6)
		return n.major > 6;
	return n.minor >= 4 || (n.minor == 3 && n.patch >= 10) || (n.minor == 1 && n.patch >= 36);
}

/* The commit that fixes the deadlock also adds this call. */
int freeze_fixed_in_code(void)
{
	return kernel_code_calls("copy_from_user_nofault", "nmi_uaccess_okay");
}

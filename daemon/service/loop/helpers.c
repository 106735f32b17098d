#include "service/loop/helpers.h"

#include <grp.h>
#include <pwd.h>
#include <sys/eventfd.h>

#define ACCOUNT "profd"
#define NOBODY 65534

static int join_readers(const char *name, char **ret_error)
{
	const struct group *group = getgrnam(name ? name : ACCOUNT);
	if (!group && name) {
		*ret_error = g_strdup_printf(
			"group: there is no group \"%s\". Create it, or remove the key.", name);
		return -ENOENT;
	}
	if (group && setresgid(group->gr_gid, group->gr_gid, group->gr_gid) < 0) {
		int r = -errno;
		*ret_error = g_strdup_printf("Cannot change to the group %s: %s%s", group->gr_name,
					     g_strerror(-r),
					     r == -EPERM ? ". profd needs CAP_SETGID." : "");
		return r;
	}
	return 0;
}

int helpers_init(struct helpers *h, const struct settings *settings, char **ret_error)
{
	*h = (struct helpers){.cancel_fd = eventfd(0, EFD_CLOEXEC)};
	if (geteuid() == 0) {
		int r = join_readers(settings->group, ret_error);
		if (r < 0)
			return r;
		const struct passwd *user = getpwnam(ACCOUNT);
		h->credentials = (struct credentials){user ? user->pw_uid : NOBODY, getegid()};
		h->run_as = &h->credentials;
	}
	helpers_configure(h, settings);
	return 0;
}

void helpers_clear(struct helpers *h)
{
	g_clear_pointer(&h->options, helpers_drop_options);
	close_fd(&h->cancel_fd);
}

void helpers_configure(struct helpers *h, const struct settings *settings)
{
	g_clear_pointer(&h->options, helpers_drop_options);
	h->options = g_rc_box_new(struct elf_options);
	*h->options = (struct elf_options){
		.run_as = h->run_as,
		.debug_dirs = (const char *const *)g_strdupv(settings->debug_dirs),
		.debuginfod_urls = (const char *const *)g_strdupv(settings->debuginfod_urls),
		.cancel_fd = h->cancel_fd,
	};
}

void helpers_cancel(struct helpers *h)
{
	eventfd_write(h->cancel_fd, 1);
	foreign_stop();
}

struct elf_options *helpers_take_options(struct helpers *h)
{
	return g_rc_box_acquire(h->options);
}

static void clear_options(gpointer data)
{
	struct elf_options *options = data;
	g_strfreev((char **)options->debug_dirs);
	g_strfreev((char **)options->debuginfod_urls);
}

void helpers_drop_options(struct elf_options *options)
{
	g_rc_box_release_full(options, clear_options);
}

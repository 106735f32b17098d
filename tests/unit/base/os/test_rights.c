#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/os/file.h"
#include "base/os/rights.h"
#include "tests/unit/unit.h"

/* Ids that own nothing and are in no database. */
#define STRANGER 54321
#define OTHER 54322

static int find_as(uid_t uid, gid_t gid, const struct scratch *s, const char *name)
{
	auto_free(rights) rights = rights_new(uid, gid);
	g_autofree char *path = g_build_filename(s->path, name, NULL);
	auto_close int fd = rights_find(rights, path, R_OK);
	return MIN(fd, 0);
}

static void put(const struct scratch *s, const char *name, mode_t mode)
{
	assert_int_equal(fchmod(s->fd, 0755), 0);
	assert_int_equal(file_write_atomic(s->fd, name, "x", 1, false), 0);
	assert_int_equal(fchmodat(s->fd, name, mode, 0), 0);
}

static void the_first_class_that_the_user_is_in_decides(void **state)
{
	const struct scratch *s = *state;
	put(s, "owner", 0600);
	put(s, "group", 0640);
	put(s, "all but the group", 0604);
	assert_int_equal(find_as(getuid(), RIGHTS_NO_ID, s, "owner"), 0);
	assert_int_equal(find_as(STRANGER, getgid(), s, "owner"), -EPERM);
	assert_int_equal(find_as(STRANGER, getgid(), s, "group"), 0);
	assert_int_equal(find_as(STRANGER, STRANGER, s, "group"), -EPERM);
	assert_int_equal(find_as(STRANGER, getgid(), s, "all but the group"), -EPERM);
	assert_int_equal(find_as(RIGHTS_NO_ID, RIGHTS_NO_ID, s, "all but the group"), 0);
	assert_int_equal(find_as(0, 0, s, "missing"), -ENOENT);
}

static void a_closed_folder_hides_its_files_by_every_route(void **state)
{
	const struct scratch *s = *state;
	assert_int_equal(mkdirat(s->fd, "closed", 0700), 0);
	assert_int_equal(mkdirat(s->fd, "open", 0755), 0);
	put(s, "a", 0644);
	assert_int_equal(renameat(s->fd, "a", s->fd, "closed/a"), 0);
	assert_int_equal(symlinkat("closed/a", s->fd, "link"), 0);
	assert_int_equal(symlinkat("closed", s->fd, "folder"), 0);
	g_autofree char *by_descriptor = g_strdup_printf("/proc/self/fd/%d/closed/a", s->fd);
	assert_int_equal(symlinkat(by_descriptor, s->fd, "magic"), 0);

	static const char *const routes[] = {"closed/a", "link", "folder/a", "open/../closed/a",
					     "magic"};
	for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
		assert_int_equal(fchmodat(s->fd, "closed", 0744, 0), 0);
		assert_int_equal(find_as(STRANGER, STRANGER, s, routes[i]), -EPERM);
		assert_int_equal(fchmodat(s->fd, "closed", 0711, 0), 0);
		assert_int_equal(find_as(STRANGER, STRANGER, s, routes[i]), 0);
	}
}

/* Gives the file an ACL in which the owning group may do nothing. */
static void set_acl(const struct scratch *s, int for_stranger, int for_other_group, int mask,
		    int for_the_rest)
{
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[6];
	} acl = {{POSIX_ACL_XATTR_VERSION},
		 {{ACL_USER_OBJ, ACL_READ | ACL_WRITE},
		  {ACL_USER, for_stranger, STRANGER},
		  {ACL_GROUP_OBJ, 0},
		  {ACL_GROUP, for_other_group, OTHER},
		  {ACL_MASK, mask},
		  {ACL_OTHER, for_the_rest}}};
	g_autofree char *path = g_build_filename(s->path, "a", NULL);
	assert_int_equal(setxattr(path, "system.posix_acl_access", &acl, sizeof(acl), 0), 0);
}

static void an_acl_grants_and_denies(void **state)
{
	const struct scratch *s = *state;
	put(s, "a", 0600);
	set_acl(s, ACL_READ, ACL_READ, ACL_READ, 0);
	assert_int_equal(find_as(STRANGER, STRANGER, s, "a"), 0);
	assert_int_equal(find_as(OTHER, OTHER, s, "a"), 0);
	/* The mode now shows the mask, and so seems to let the owning group read. */
	assert_int_equal(find_as(OTHER, getgid(), s, "a"), -EPERM);

	set_acl(s, ACL_READ, ACL_READ, ACL_WRITE, 0);
	assert_int_equal(find_as(STRANGER, STRANGER, s, "a"), -EPERM);

	set_acl(s, 0, 0, ACL_READ, ACL_READ);
	assert_int_equal(find_as(STRANGER, STRANGER, s, "a"), -EPERM);
	assert_int_equal(find_as(OTHER, OTHER, s, "a"), -EPERM);
	assert_int_equal(find_as(OTHER, STRANGER, s, "a"), 0);
}

static int find_inside(uid_t uid, const struct scratch *s, const char *path)
{
	auto_free(rights) rights = rights_new_confined(uid, RIGHTS_NO_ID);
	auto_close int root_fd = openat(s->fd, "root", O_PATH | O_CLOEXEC);
	auto_close int fd = rights_find_in_root(rights, root_fd, path, R_OK);
	return MIN(fd, 0);
}

static void no_path_leads_out_of_a_root_or_past_its_closed_folders(void **state)
{
	const struct scratch *s = *state;
	assert_int_equal(mkdirat(s->fd, "root", 0755), 0);
	assert_int_equal(mkdirat(s->fd, "root/open", 0755), 0);
	assert_int_equal(mkdirat(s->fd, "root/closed", 0700), 0);
	put(s, "inside", 0644);
	assert_int_equal(linkat(s->fd, "inside", s->fd, "root/closed/inside", 0), 0);
	assert_int_equal(renameat(s->fd, "inside", s->fd, "root/open/inside"), 0);
	put(s, "outside", 0644);
	g_autofree char *outside = g_build_filename(s->path, "outside", NULL);
	const char *const links[][2] = {{"root/absolute", outside},
					{"root/up", "../outside"},
					{"root/loop", "loop"},
					{"root/open/top", "/"},
					{"root/hidden", "closed/inside"}};
	for (size_t i = 0; i < G_N_ELEMENTS(links); i++)
		assert_int_equal(symlinkat(links[i][1], s->fd, links[i][0]), 0);

	static const struct {
		const char *path;
		int result;
	} cases[] = {
		{"/open/inside", 0},
		{"/../../open/./top//open/top/../open/inside", 0},
		{"/../outside", -ENOENT},
		{"/open/top/../outside", -ENOENT},
		{"/absolute", -ENOENT},
		{"/up", -ENOENT},
		{"/loop", -ELOOP},
		{"/hidden", -EPERM},
		{"/closed/../open/inside", -EPERM},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_int_equal(find_inside(STRANGER, s, cases[i].path), cases[i].result);
	assert_int_equal(find_inside(getuid(), s, "/hidden"), 0);
	assert_int_equal(fchmodat(s->fd, "root/open/inside", 0, 0), 0);
	assert_int_equal(find_inside(0, s, "/open/inside"), -EPERM);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(the_first_class_that_the_user_is_in_decides),
		scratch_test(a_closed_folder_hides_its_files_by_every_route),
		scratch_test(no_path_leads_out_of_a_root_or_past_its_closed_folders),
		scratch_test(an_acl_grants_and_denies),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

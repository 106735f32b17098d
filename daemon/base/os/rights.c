#include "base/os/rights.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/os/path_walk.h"

#define ACL_ATTRIBUTE "system.posix_acl_access"
#define USER_ENTRY_BYTES 16384

struct rights {
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	int n_groups;
	bool is_confined;
};

struct user_entry {
	struct passwd fields;
	char strings[USER_ENTRY_BYTES];
};

static const struct passwd *look_up_user(uid_t uid, struct user_entry *entry)
{
	struct passwd *found = NULL;
	if (uid != RIGHTS_NO_ID)
		getpwuid_r(uid, &entry->fields, entry->strings, sizeof(entry->strings), &found);
	return found;
}

char *rights_user_name(uid_t uid)
{
	struct user_entry entry;
	const struct passwd *user = look_up_user(uid, &entry);
	return user ? g_strdup(user->pw_name) : g_strdup_printf("%u", uid);
}

struct rights *rights_new(uid_t uid, gid_t gid)
{
	struct rights *r = g_new(struct rights, 1);
	*r = (struct rights){.uid = uid, .gid = gid};
	struct user_entry entry;
	const struct passwd *user = look_up_user(uid, &entry);
	if (!user)
		return r;
	int n_groups = NGROUPS_MAX;
	g_autofree gid_t *groups = g_new(gid_t, n_groups);
	r->n_groups = MAX(getgrouplist(user->pw_name, user->pw_gid, groups, &n_groups), 0);
	r->groups = g_memdup2(groups, r->n_groups * sizeof(gid_t));
	return r;
}

struct rights *rights_new_confined(uid_t uid, gid_t gid)
{
	struct rights *r = g_new(struct rights, 1);
	*r = (struct rights){.uid = uid, .gid = gid, .is_confined = true};
	return r;
}

void rights_free(struct rights *r)
{
	if (!r)
		return;
	g_free(r->groups);
	g_free(r);
}

static bool is_member(const struct rights *r, gid_t gid)
{
	for (int i = 0; i < r->n_groups; i++)
		if (r->groups[i] == gid)
			return true;
	return gid == r->gid && gid != RIGHTS_NO_ID;
}

/* Applies the access check of acl(5) for a user who is not the owner. The kernel keeps the entries
 * in the order in which they apply, and keeps the ACL's mask in the group bits of the mode. */
static bool acl_allows(const struct rights *r, const struct stat *st,
		       const struct posix_acl_xattr_entry entries[], size_t n_entries, int wanted)
{
	unsigned mask = st->st_mode >> 3;
	bool is_in_a_group = false;
	for (const struct posix_acl_xattr_entry *e = entries; e < entries + n_entries; e++) {
		unsigned tag = le16toh(e->e_tag), id = le32toh(e->e_id);
		bool is_granted = le16toh(e->e_perm) & mask & wanted;
		if (tag == ACL_USER && id == r->uid && id != RIGHTS_NO_ID)
			return is_granted;
		if ((tag == ACL_GROUP_OBJ && is_member(r, st->st_gid)) ||
		    (tag == ACL_GROUP && is_member(r, id))) {
			if (is_granted)
				return true;
			is_in_a_group = true;
		}
	}
	return !is_in_a_group && (st->st_mode & wanted);
}

static bool allows(const struct rights *r, int path_fd, const struct stat *st, int wanted)
{
	if (r->uid == 0 && !r->is_confined)
		return true;
	if (r->uid == st->st_uid)
		return st->st_mode >> 6 & wanted;

	/* fgetxattr() does not take an O_PATH descriptor. */
	char link[32];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", path_fd);
	g_autofree struct posix_acl_xattr_header *acl = g_malloc(XATTR_SIZE_MAX);
	ssize_t size = getxattr(link, ACL_ATTRIBUTE, acl, XATTR_SIZE_MAX);
	if (size >= (ssize_t)sizeof(*acl))
		return acl_allows(r, st, (const void *)(acl + 1),
				  (size - sizeof(*acl)) / sizeof(struct posix_acl_xattr_entry),
				  wanted);
	if (size >= 0 || (errno != ENODATA && errno != EOPNOTSUPP))
		return false;
	return st->st_mode >> (is_member(r, st->st_gid) ? 3 : 0) & wanted;
}

struct access {
	const struct rights *rights;
	int wanted;
};

static int check_step(void *access, int fd, const struct stat *st, bool is_end)
{
	const struct access *a = access;
	return S_ISLNK(st->st_mode) || allows(a->rights, fd, st, is_end ? a->wanted : X_OK)
		       ? 0
		       : -EPERM;
}

int rights_find_in_root(const struct rights *r, int root_fd, const char *path, int wanted)
{
	return path_walk(root_fd, path, check_step, &(struct access){r, wanted});
}

int rights_find(const struct rights *r, const char *path, int wanted)
{
	g_autofree char *real = realpath(path, NULL);
	if (!real)
		return -errno;
	auto_close int root_fd = open("/", O_PATH | O_CLOEXEC);
	return root_fd < 0 ? -errno : rights_find_in_root(r, root_fd, real, wanted);
}

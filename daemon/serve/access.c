#include "serve/access.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/failure.h"
#include "base/log.h"
#include "base/os/file.h"
#include "base/os/rights.h"
#include "serve/peer.h"

#define MIN_TOKEN_BYTES 16
#define MAX_TOKEN_FILE_BYTES 1024
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Returns the host in lower case, without a port or a trailing dot, or NULL if `text` is not a
 * host. */
static char *plain_host(const char *text)
{
	g_autofree char *host = NULL;
	int port;
	if (address_split(text, &host, &port) < 0 || !*host)
		return NULL;
	return g_ascii_strdown(host, (gssize)strlen(host) - g_str_has_suffix(host, "."));
}

int access_allow_host(struct access *a, const char *text)
{
	char *host = strpbrk(text, "*, ") ? NULL : plain_host(text);
	if (!host)
		return -EINVAL;
	if (!a->hosts)
		a->hosts = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(a->hosts, host);
	return 0;
}

bool access_knows_host(const struct access *a, const char *header, const union address *local)
{
	g_autofree char *host = plain_host(header);
	if (!host)
		return false;
	union address named;
	if (address_of_host(host, 0, &named) == 0 &&
	    (address_is_loopback(&named) || address_same_host(&named, local)))
		return true;
	return a->hosts && g_ptr_array_find_with_equal_func(a->hosts, host, g_str_equal, NULL);
}

static char *hash_token(const char *token)
{
	return g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
}

static bool is_token(const char *text)
{
	size_t n = 0;
	while (g_ascii_isgraph(text[n]))
		n++;
	return !text[n] && n >= MIN_TOKEN_BYTES;
}

static int read_token_file(struct access *a, const char *path, char **ret_error)
{
	g_autofree char *text = NULL;
	size_t size = 0;
	int r = file_read(AT_FDCWD, path, MAX_TOKEN_FILE_BYTES, &text, &size);
	if (r < 0 && r != -EFBIG)
		return fail_with(ret_error, -r, "Cannot read the token in %s: %s.", path,
				 g_strerror(-r));
	const char *token = "";
	if (r == 0 && strlen(text) == size)
		token = g_strstrip(text + (g_str_has_prefix(text, BYTE_ORDER_MARK)
						   ? strlen(BYTE_ORDER_MARK)
						   : 0));
	if (!is_token(token))
		return fail_with(
			ret_error, EINVAL,
			"%s must hold one word of at least %d ASCII characters, in at most %d "
			"bytes. `openssl rand -hex 32` makes one.",
			path, MIN_TOKEN_BYTES, MAX_TOKEN_FILE_BYTES);
	a->token_hash = hash_token(token);
	explicit_bzero(text, size);

	struct stat st;
	if (stat(path, &st) == 0 && st.st_mode & S_IROTH)
		log_warning("Every user may read the token. Run: chmod o-r %s", path);
	return 0;
}

int access_read_token(struct access *a, const char *path, char **ret_error)
{
	const char *folder = g_getenv("CREDENTIALS_DIRECTORY");
	if (path || !folder)
		return path ? read_token_file(a, path, ret_error) : 0;
	g_autofree char *credential = g_build_filename(folder, ACCESS_CREDENTIAL, NULL);
	if (access(credential, F_OK) < 0 && errno == ENOENT)
		return 0;
	return read_token_file(a, credential, ret_error);
}

bool access_admits(const struct access *a, const char *token)
{
	/* Hashes all have the same length, and every byte is compared, so the time taken reveals
	 * nothing about the token. */
	g_autofree char *hash = hash_token(token ?: "");
	volatile unsigned difference = 0;
	for (size_t i = 0; hash[i]; i++)
		difference |= (unsigned)(hash[i] ^ a->token_hash[i]);
	return !difference;
}

int access_check_user(int client_fd, const char *socket, char **ret_error)
{
	uid_t uid;
	int r = peer_find_user(client_fd, &uid);
	if (r < 0)
		return fail_with(ret_error, EPERM,
				 "Cannot tell which user is asking: %s. Start profctl serve with "
				 "--token-file, and send the token.",
				 r == -ENOENT ? "the kernel shows no such socket on this host"
					      : g_strerror(-r));
	/* Our own user is always accepted. It may have the socket's group from a systemd unit or
	 * from newgrp, which the user database does not show. */
	if (uid == 0 || uid == geteuid())
		return 0;

	auto_free(rights) rights = rights_new(uid, RIGHTS_NO_ID);
	auto_close int fd = rights_find(rights, socket, W_OK);
	if (fd >= 0)
		return 0;
	if (fd == -ENOENT)
		return fail_with(ret_error, ENOTCONN, "profd is not running: there is no %s.",
				 socket);
	g_autofree char *user = rights_user_name(uid);
	return fail_with(ret_error, EPERM,
			 "The user %s may not use %s, and so may not read profiles. Add that user "
			 "to the socket's group, as in `usermod -aG profd %s`, or start profctl "
			 "serve with --token-file.",
			 user, socket, user);
}

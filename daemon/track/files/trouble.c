#include "track/files/trouble.h"

#include <errno.h>
#include <string.h>

static _Thread_local int first;
static uint64_t n_stalled, n_no_descriptors;

bool trouble_is_descriptors(int error)
{
	return error == -EMFILE || error == -ENFILE;
}

/* A soft NFS or SMB mount times out with EIO or EHOSTDOWN. ECHILD means that profd-files cannot be
 * run. */
bool trouble_is(int error)
{
	return trouble_is_descriptors(error) || error == -ETIMEDOUT || error == -EIO ||
	       error == -EHOSTDOWN || error == -EAGAIN || error == -ECHILD || error == -ECANCELED;
}

int trouble_note(int result)
{
	if (first || !trouble_is(result))
		return result;
	first = result;
	if (result == -ETIMEDOUT)
		__atomic_fetch_add(&n_stalled, 1, __ATOMIC_RELAXED);
	else if (trouble_is_descriptors(result))
		__atomic_fetch_add(&n_no_descriptors, 1, __ATOMIC_RELAXED);
	return result;
}

int trouble_peek(void)
{
	return first;
}

int trouble_take(void)
{
	int error = first;
	first = 0;
	return error;
}

const char *trouble_name(int error)
{
	if (error == -ETIMEDOUT)
		return "a file system does not answer";
	return error == -ECHILD ? "profd-files cannot be run" : strerrordesc_np(-error);
}

const char *trouble_describe(int error)
{
	if (trouble_is_descriptors(error))
		return "Some stacks are cut or lack names, because profd had no file descriptors "
		       "left: raise its limit (LimitNOFILE, or ulimit -n).";
	if (error == -ETIMEDOUT || error == -EHOSTDOWN)
		return "Some stacks are cut or lack names, because a file system did not answer. "
		       "profd's log names the file, and the names follow when it can be read.";
	return "Some stacks are cut or lack names, because a file could not be read at the time. "
	       "profd's log says why.";
}

struct trouble_totals trouble_totals(void)
{
	return (struct trouble_totals){__atomic_load_n(&n_stalled, __ATOMIC_RELAXED),
				       __atomic_load_n(&n_no_descriptors, __ATOMIC_RELAXED)};
}

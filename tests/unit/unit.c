#include "tests/unit/unit.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/os/file.h"

int scratch_setup(void **state)
{
	struct scratch *s = g_new0(struct scratch, 1);
	*state = s;
	s->path = g_dir_make_tmp("profd-unit-XXXXXX", NULL);
	s->fd = s->path ? open(s->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	return s->fd < 0 ? -1 : 0;
}

int scratch_teardown(void **state)
{
	g_autofree struct scratch *s = *state;
	g_autofree char *path = s->path;
	close(s->fd);
	return file_remove_tree(path);
}

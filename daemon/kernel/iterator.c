#include "kernel/iterator.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/cleanup.h"

#define READ_BYTES (32 << 10)

int iterator_read(const struct bpf_link *link, GByteArray *output)
{
	auto_close int fd = bpf_iter_create(bpf_link__fd(link));
	for (ssize_t n = 1; fd >= 0 && n != 0;) {
		guint size = output->len;
		n = read(fd, g_byte_array_set_size(output, size + READ_BYTES)->data + size,
			 READ_BYTES);
		g_byte_array_set_size(output, size + MAX(n, 0));
		/* EAGAIN: the kernel has passed a million tasks without output, and is not done. */
		if (n < 0 && errno != EAGAIN && errno != EINTR)
			return -errno;
	}
	return MIN(fd, 0);
}

int iterator_run(const struct bpf_program *program, GByteArray *output)
{
	struct bpf_link *link = bpf_program__attach_iter(program, NULL);
	if (!link)
		return -errno;
	int r = iterator_read(link, output);
	bpf_link__destroy(link);
	return r;
}

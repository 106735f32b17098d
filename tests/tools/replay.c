/* Plays a large host to a running profd: reads the samples that have gone through its ring since it
 * started, and sends them again and again. Prints how many there are, and how many it has sent.
 *
 *   replay RING_MAP_ID SAMPLES_A_SECOND SECONDS */
#include <bpf/bpf.h>
#include <err.h>
#include <glib.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "tests/tools/replay.h"

#include "replay.skel.h"

/* The ring has a page for each of its two positions, and keeps what has been read. */
static GArray *read_samples(int ring_fd)
{
	struct bpf_map_info info = {0};
	if (bpf_obj_get_info_by_fd(ring_fd, &info, &(uint32_t){sizeof(info)}) < 0)
		err(1, "the ring");
	size_t page = getpagesize();
	const char *ring =
		mmap(NULL, page + info.max_entries, PROT_READ, MAP_SHARED, ring_fd, (off_t)page);
	if (ring == MAP_FAILED)
		err(1, "mmap");
	uint64_t end = *(const uint64_t *)ring;
	if (end > info.max_entries / 8 * 7)
		errx(1, "the recording is too long for the ring");

	GArray *samples = g_array_new(FALSE, FALSE, sizeof(struct replay_entry));
	for (uint64_t at = 0; at < end;) {
		uint32_t header = *(const uint32_t *)(ring + page + at);
		struct replay_entry entry = {
			.size = header & ~(BPF_RINGBUF_BUSY_BIT | BPF_RINGBUF_DISCARD_BIT)};
		const struct sample_record *r =
			(const void *)(ring + page + at + BPF_RINGBUF_HDR_SZ);
		if (header < REPLAY_MAX_SIZE && r->type == RECORD_SAMPLE &&
		    !walk_is_unfinished(r->end)) {
			memcpy(entry.bytes, r, entry.size);
			g_array_append_val(samples, entry);
		}
		at += BPF_RINGBUF_HDR_SZ + (entry.size + 7) / 8 * 8;
	}
	return samples;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: replay RING_MAP_ID SAMPLES_A_SECOND SECONDS");
	int ring_fd = bpf_map_get_fd_by_id(strtoul(argv[1], NULL, 10));
	uint64_t rate = strtoul(argv[2], NULL, 10), n_wanted = rate * strtoul(argv[3], NULL, 10);
	g_autoptr(GArray) samples = read_samples(ring_fd);
	struct replay_bpf *bpf = replay_bpf__open();
	if (!samples->len || !bpf || bpf_map__reuse_fd(bpf->maps.ring, ring_fd) < 0 ||
	    replay_bpf__load(bpf) < 0)
		errx(1, "cannot replay %u samples", samples->len);

	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), n_sent = 0;
	for (; n_sent < n_wanted; n_sent += REPLAY_BATCH) {
		for (unsigned i = 0; i < REPLAY_BATCH; i++) {
			const struct replay_entry *entry = &g_array_index(
				samples, struct replay_entry, (n_sent + i) % samples->len);
			memcpy(&bpf->bss->batch[i], entry, sizeof(entry->size) + entry->size);
		}
		while (clock_ns(CLOCK_MONOTONIC) < start_ns + n_sent * NSEC_PER_SEC / rate)
			;
		LIBBPF_OPTS(bpf_test_run_opts, run);
		do {
			if (bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.send_batch), &run) <
			    0)
				err(1, "sending");
		} while (run.retval);
	}
	printf("%u %" G_GUINT64_FORMAT "\n", samples->len, n_sent);
	replay_bpf__destroy(bpf);
	return 0;
}

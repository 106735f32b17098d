/* pack-root ROOT: packs every slot file there now, as a daemon would once they were old enough. */
#include "base/log.h"
#include "store/history/history.h"

int main(int argc, char *argv[])
{
	if (argc != 2)
		return 2;
	auto_free(history) h = NULL;
	int r = history_open(argv[1], &h);
	while (r >= 0 && (r = history_pack(h, 1, INT64_MAX)) > 0)
		continue;
	if (r < 0)
		log_error("%s: %s", argv[1], g_strerror(-r));
	return r < 0;
}

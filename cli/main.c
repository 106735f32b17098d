/* profctl: controls profd and shows its history. Reports are computed by profd-query; this program
 * does what must happen as the user: it lays out text, reads source lines and writes files. */
#include <locale.h>

#include "base/failure.h"
#include "cli/args/arguments.h"
#include "cli/ask/alias.h"
#include "cli/command/completion.h"
#include "cli/command/help.h"
#include "cli/terminal/progress.h"
#include "cli/terminal/signals.h"

int main(int argc, char *argv[])
{
	/* Take only the character set from the locale, so that numbers look the same everywhere. */
	setlocale(LC_CTYPE, "");
	signals_survive_closed_pipes();
	if (argc > 1 && g_str_equal(argv[1], COMPLETION_WORD))
		return completion_run(argv + 2);

	g_autofree char *error = NULL;
	struct arguments arguments;
	int r = arguments_parse(argv + MIN(argc, 1), &arguments, &error);
	g_autofree char *target = r == 0 ? alias_find_target(&arguments) : NULL;
	if (target)
		arguments.name = target;
	if (r == 0)
		r = (help_is_wanted(&arguments) ? help_run : alias_run)(&arguments, &error);
	arguments_clear(&arguments);
	progress_clear();

	if (r == -EINTR)
		signals_die_as_interrupted();
	/* EPIPE is not a failure: the reader, such as head, has seen enough. */
	if (r >= 0 || r == -EPIPE)
		return MAX(r, 0);
	return failure_report(r, error);
}

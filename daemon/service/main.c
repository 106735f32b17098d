/* The entry point of profd. It parses the command line, and then checks the settings (--check),
 * tests the host (--probe) or runs the daemon. */
#include <getopt.h>
#include <stdio.h>

#include "base/log.h"
#include "kernel/host/host_check.h"
#include "kernel/host/host_reach.h"
#include "kernel/program.h"
#include "proto/varlink.h"
#include "runtime/common/runtime_set.h"
#include "service/service.h"

#define EXIT_USAGE 2

static const char usage[] =
	"Usage: profd [--config FILE] [--check]\n"
	"\n"
	"The always-on profiler's daemon. It runs in the foreground; profctl talks to it.\n"
	"SIGHUP makes it read its settings again.\n"
	"\n"
	"  -c, --config FILE  The settings. The default is " SETTINGS_DEFAULT_PATH ".\n"
	"      --check        Print the settings that would be in effect, and exit.\n"
	"      --probe        Print as JSON whether this host can be profiled, and exit.\n"
	"      --load-runtimes\n"
	"                     Load every language's BPF program now, not when it is first seen.\n"
	"  -q, --quiet        Do not announce the start.\n"
	"  -h, --help         Print this.\n"
	"      --version      Print the version.\n"
	"\n"
	"Examples:\n"
	"  systemctl start profd\n"
	"  profd --config ./profd.yaml --check\n";

static int probe(void)
{
	g_autoptr(GArray) results = host_check_all();
	g_autofree char *failure = host_check_first_failure(results);
	if (!failure) {
		auto_free(program) program = NULL;
		int r = program_load(0, &program, &failure);
		if (r == 0 && (r = runtime_set_load_all(program)) < 0)
			failure =
				g_strdup_printf("the kernel refused a runtime's BPF program: %s. "
						"`PROFD_DEBUG=1 profd --probe` shows its reasons.",
						g_strerror(-r));
		host_check_add(results, "bpf", !failure,
			       g_strdup(failure ? failure : "the kernel accepts the BPF program"),
			       "");
	}
	host_reach_check(results);
	json_auto_t *list = json_array();
	for (guint i = 0; i < results->len; i++) {
		const struct host_check_result *r =
			&g_array_index(results, struct host_check_result, i);
		json_array_append_new(list, json_pack("{s:s, s:b, s:o, s:s}", "check", r->check,
						      "ok", r->ok, "detail", json_text(r->detail),
						      "remedy", r->remedy));
	}
	json_dumpf(list, stdout, JSON_INDENT(2));
	putchar('\n');
	return failure ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int check(struct settings *settings)
{
	g_autofree char *text = settings_format(settings);
	settings_free(settings);
	return fputs(text, stdout) < 0 || fflush(stdout) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char *argv[])
{
	static const struct option options[] = {
		{"config", required_argument, NULL, 'c'}, {"check", no_argument, NULL, 'C'},
		{"probe", no_argument, NULL, 'P'},        {"load-runtimes", no_argument, NULL, 'R'},
		{"quiet", no_argument, NULL, 'q'},        {"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'V'},      {0},
	};
	struct service_options chosen = {0};
	bool only_check = false;
	for (int option; (option = getopt_long(argc, argv, "c:qh", options, NULL)) != -1;) {
		switch (option) {
		case 'c':
			chosen.config_path = optarg;
			break;
		case 'C':
			only_check = true;
			break;
		case 'q':
			chosen.is_quiet = true;
			break;
		case 'R':
			chosen.loads_runtimes = true;
			break;
		case 'P':
			return probe();
		case 'h':
			return fputs(usage, stdout) < 0;
		case 'V':
			return puts("profd " PROFD_VERSION) < 0;
		default:
			log_error("See profd --help.");
			return EXIT_USAGE;
		}
	}
	if (optind < argc) {
		log_error("\"%s\" is not an option. Commands go to profctl; see profd --help.",
			  argv[optind]);
		return EXIT_USAGE;
	}

	struct settings *settings;
	if (service_load_settings(chosen.config_path, &settings) < 0)
		return EXIT_FAILURE;
	return only_check ? check(settings) : service_run(settings, &chosen);
}

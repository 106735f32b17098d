#include "cli/args/commands.h"

#include <string.h>

#include "cli/command/calls_command.h"
#include "cli/command/control_commands.h"
#include "cli/command/doctor.h"
#include "cli/command/help.h"
#include "cli/command/helper.h"
#include "cli/command/live.h"
#include "cli/command/pin.h"
#include "cli/command/report.h"
#include "cli/command/status.h"
#include "cli/record/record.h"
#include "proto/measure.h"
#include "runtime/language.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define OPTIONS(...) ((const struct option[]){__VA_ARGS__, {0}})
#define OWN_OPTIONS(...) (&(const struct option_group){"Options", OPTIONS(__VA_ARGS__)})

const struct option_group common_options = {
	"General",
	OPTIONS({"socket", "PATH", .help = "Where profd listens; also PROFD_SOCKET",
		 .is_path = true},
		{"help", NULL, .help = "Show help", .letter = 'h'},
		{"version", NULL, .help = "Show the version"}),
};

static const struct option range_list[] = {
	{"slots", "A-B", .help = "10-20 with both ends, 10 alone, or 10- to the newest",
	 .excludes = "range"},
	{"at", "TIME", .help = "The slot of 03:12:07, or the slots of the minute 03:12",
	 .excludes = "range"},
	{"since", "TIME", .help = "03:12, 'yesterday 3pm', -10m, or as a log prints it",
	 .excludes = "range"},
	{"until", "TIME", .help = "Where --since or --last ends; by default, now"},
	{"last", "DURATION", .help = "Such as 30s, 5m or 2h", .excludes = "range"},
	{0},
};

const struct option_group range_options = {
	"Range (default: the newest 60 slots; with --dir, all)",
	range_list,
};

#define N_FIXED_FILTERS 9

static struct option filter_list[N_FIXED_FILTERS + MAX_LANGUAGES + 1] = {
	{"service", "GLOB", .help = "Only these services", .repeats = true},
	{"thread", "TID|GLOB", .help = "Only these threads", .repeats = true},
	{"pid", "PID", .help = "Only these processes", .repeats = true},
	{"focus", "REGEX", .help = "Only stacks that have a matching function"},
	{"ignore", "REGEX", .help = "Only stacks that have no matching function"},
	{"no-kernel", NULL, .help = "Count time in the kernel to its caller"},
	{"by", "WHAT", .help = "Split by",
	 .choices = WORDS("thread", "process", "host", "service", "container")},
	{"measure", "TIME", .help = "The time to count", .choices = measure_names},
	{"native", NULL, .help = "Show an interpreter's own frames too", .excludes = "frames"},
};

__attribute__((constructor)) static void add_language_filters(void)
{
	for (size_t i = 0; languages[i]; i++)
		filter_list[N_FIXED_FILTERS + i] =
			(struct option){languages[i]->only_flag, NULL, languages[i]->only_help,
					.excludes = "frames"};
}

const struct option_group filter_options = {"Filters", filter_list};

static const struct option_group place_options = {
	"Input",
	OPTIONS({"dir", "PATH",
		 .help = "Read a root, a target's folder or a saved file, with no daemon",
		 .repeats = true, .is_path = true, .excludes = "place"}),
};

static const struct option_group fleet_options = {
	"Fleet (default range: its newest minute)",
	OPTIONS({"fleet", "URL", .help = "Read from ClickHouse: http://HOST:8123[?database=NAME]",
		 .excludes = "place"},
		{"host", "GLOB", .help = "Only these hosts", .repeats = true},
		{"label", "NAME=VALUE", .help = "Only hosts with this label", .repeats = true},
		{"credentials", "FILE", .help = "Holds USER:PASSWORD for ClickHouse"},
		{"config", "FILE",
		 .help = "Settings that name this server, its database and credentials"}),
};

static const struct option_group fleet_baseline_options = {
	"Baseline, with --fleet",
	OPTIONS({"baseline-host", "GLOB", .help = "Compare with these hosts", .repeats = true},
		{"baseline-label", "NAME=VALUE",
		 .help = "Compare with the hosts that have this value", .repeats = true}),
};

static const struct option_group config_options = {
	"Options",
	OPTIONS({"config", "FILE", .is_path = true,
		 .help = "The settings, if not /etc/profd/profd.yaml"}),
};

static const struct option_group output_options = {
	"Output",
	OPTIONS({"format", "FORMAT", .help = "One of"},
		{"output", "FILE", .help = "Write there; without --format, the extension chooses",
		 .letter = 'o', .is_path = true}),
};

static const struct option_group source_options = {
	"Options",
	OPTIONS({"source-dir", "PATH", .help = "Look for source files there first, and trust them",
		 .repeats = true, .is_path = true}),
};

static const struct option_group limit_options = {
	"Options",
	OPTIONS({"limit", "PERCENT", .help = "The least share that is shown, such as 2%",
		 .for_view = true}),
};

static const struct option_group selector_options = {
	"What to record, with its descendants",
	OPTIONS({"unit", "UNIT",
		 .help = "A systemd unit or a glob of units, followed across restarts",
		 .excludes = "selector"},
		{"container", "GLOB",
		 .help = "Containers by name, or by NAMESPACE/WORKLOAD/CONTAINER",
		 .excludes = "selector"},
		{"cgroup", "PATH", .help = "A cgroup or a glob of cgroups, and those beneath",
		 .excludes = "selector"},
		{"pid", "PID", .help = "One process", .excludes = "selector"},
		{"comm", "NAME", .help = "Every process of that name", .excludes = "selector"},
		{"exe", "PATH", .help = "Every process that runs that program",
		 .excludes = "selector"},
		{"all", NULL, .help = "The whole host", .excludes = "selector"}),
};

static const struct option_group sampling_options = {
	"Sampling",
	OPTIONS({"frequency", "HZ", .help = "Samples a second on each busy CPU, from 1 to 10000"},
		{"unwind", "MODE", .help = "By unwind tables, or by frame pointers alone",
		 .choices = WORDS("auto", "fp")},
		{"wall", NULL, .help = "Record the time that threads spend waiting too",
		 .excludes = "wall"},
		{"no-wall", NULL, .help = "Record only CPU time, as by default",
		 .excludes = "wall"}),
};

static const struct option_group export_options = {
	"Options",
	OPTIONS({"samples", NULL, .help = "In json, add each sample's time, thread and stack",
		 .for_view = true},
		{"limit", "PERCENT", .help = "In text, dot and png, the least share shown",
		 .for_view = true}),
};

static const char *const table_formats[] = {"text", "tsv", "json", NULL};
static const char *const dump_formats[] = {
	"text",  "folded",     "svg",     "html",   "dot",  "png",   "json", "tsv",
	"pprof", "speedscope", "firefox", "pstats", "llvm", "profd", NULL,
};

#define ONE_HOST_OPTIONS &output_options, &place_options, &range_options, &filter_options
#define READING_OPTIONS ONE_HOST_OPTIONS, &fleet_options

const struct command commands[] = {
	{
		.section = "Record",
		.name = "enable",
		.summary = "Start recording a target, or change its options",
		.details =
			"With no selector, NAME is the configured target, else the unit, else the "
			"running processes of that name. Recording outlasts restarts of profd.",
		.examples = "profctl enable myservice\n"
			    "profctl enable web --comm nginx --frequency 499 --for 10m",
		.run = control_enable,
		.operands = OPERANDS_NAME,
		.groups = {&selector_options, &sampling_options,
			   OWN_OPTIONS(
				   {"thread", "TID|GLOB", .help = "Record only these threads",
				    .repeats = true},
				   {"for", "DURATION", .help = "Stop by itself after that long"})},
	},
	{
		.name = "disable",
		.summary = "Stop recording a target; its history stays",
		.examples = "profctl disable myservice",
		.run = control_disable,
		.operands = OPERANDS_NAME,
	},
	{
		.name = "pause",
		.summary = "Stop sampling a target for now; its slots go on, empty",
		.examples = "profctl pause myservice",
		.run = control_pause,
		.operands = OPERANDS_NAME,
	},
	{
		.name = "resume",
		.summary = "Go on sampling a paused target",
		.examples = "profctl resume myservice",
		.run = control_resume,
		.operands = OPERANDS_NAME,
	},
	{
		.name = "reset",
		.summary = "Delete a target's history",
		.details = "Its slots count from 0 again.",
		.examples = "profctl reset myservice --yes",
		.run = control_reset,
		.operands = OPERANDS_NAME,
		.groups = {OWN_OPTIONS({"yes", NULL,
					.help = "Confirm that the history is to be deleted",
					.required = true})},
	},
	{
		.name = "record",
		.summary = "Profile one command from start to end, with no service",
		.details = "Runs COMMAND under a private profd, dumps all of it, and exits with "
			   "COMMAND's status.",
		.examples = "profctl record -- make -j4\n"
			    "profctl record --frequency 999 -o flame.svg -- ./server --once",
		.run = record_run,
		.operands = OPERANDS_PROGRAM,
		.view = "dump",
		.formats = dump_formats,
		.groups = {&sampling_options, &export_options, &output_options, &range_options,
			   &filter_options},
	},
	{
		.section = "Look",
		.name = "services",
		.summary = "The services that ran, with their CPU time, vitals and events",
		.examples = "profctl services\n"
			    "profctl services --since 03:12 --until 03:15\n"
			    "profctl services --last 1d --by container",
		.run = report_run,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = table_formats,
		.groups = {&limit_options, READING_OPTIONS},
	},
	{
		.name = "timeline",
		.summary = "A CPU bar for each slot, with vitals and events",
		.examples = "profctl timeline myservice --last 5m\n"
			    "profctl timeline --last 1d --step 10m\n"
			    "profctl timeline myservice --follow",
		.run = live_timeline,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = table_formats,
		.groups = {OWN_OPTIONS({"follow", NULL,
					.help = "Go on printing slots as they are written",
					.letter = 'f'},
				       {"step", "DURATION", .for_view = true,
					.help = "The length of a row, such as 1m, or `slot`"}),
			   READING_OPTIONS},
	},
	{
		.name = "top",
		.summary = "The busiest functions, live",
		.details =
			"Shows the newest 5 slots unless a range is given. Space holds the picture "
			"and q quits. Off a terminal it prints once.",
		.examples = "profctl top myservice\n"
			    "profctl top myservice --last 1m",
		.run = live_top,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = table_formats,
		.groups = {&limit_options, READING_OPTIONS},
	},
	{
		.name = "dump",
		.summary = "The merged profile, as text, a picture or an export",
		.examples = "profctl dump myservice --slots 10-20\n"
			    "profctl dump myservice --since 03:12 --until 03:15 -o flame.svg\n"
			    "profctl dump --dir incident.profd --format folded",
		.run = report_run,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = dump_formats,
		.groups = {&export_options, READING_OPTIONS},
	},
	{
		.name = "functions",
		.summary = "Time by function, each with its hottest lines",
		.examples = "profctl functions myservice --slots 10-20",
		.run = report_run,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = table_formats,
		.groups = {&limit_options, &source_options, READING_OPTIONS},
	},
	{
		.name = "lines",
		.summary = "Time by source line",
		.examples = "profctl lines myservice --last 5m --no-kernel",
		.run = report_run,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = table_formats,
		.groups = {&limit_options, &source_options, READING_OPTIONS},
	},
	{
		.name = "callers",
		.summary = "One function's call sites, lines and callees",
		.examples = "profctl callers myservice --function malloc\n"
			    "profctl callers myservice --function db.c:lookup",
		.run = report_run,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = table_formats,
		.groups = {OWN_OPTIONS({"function", "[FILE:]NAME",
					.help = "The function to look at", .required = true,
					.for_view = true}),
			   &limit_options, &source_options, READING_OPTIONS},
	},
	{
		.name = "hotpath",
		.summary = "The call tree, where it is above 5% or another limit",
		.examples = "profctl hotpath myservice --limit 2%",
		.run = report_run,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = table_formats,
		.groups = {&limit_options, &source_options, READING_OPTIONS},
	},
	{
		.name = "threads",
		.summary = "Each thread's share",
		.examples = "profctl threads myservice --last 1m",
		.run = report_run,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = table_formats,
		.groups = {&limit_options, READING_OPTIONS},
	},
	{
		.name = "waits",
		.summary = "Where threads waited, why, and who ended the wait",
		.details = "Needs a recording with --wall. Threads that are merely idle come last.",
		.examples = "profctl waits myservice --slots 10-20\n"
			    "profctl waits myservice --thread 'io-*' --limit 0",
		.run = report_run,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = table_formats,
		.groups = {&limit_options, READING_OPTIONS},
	},
	{
		.name = "diff",
		.summary = "What grew and shrank since a baseline",
		.examples = "profctl diff myservice --baseline deploy\n"
			    "profctl diff myservice --slots 10-20 --baseline-since -1h\n"
			    "profctl diff myservice --baseline 0-9 --slots 10-20 -o diff.svg\n"
			    "profctl diff myservice --fleet http://ch:8123 --baseline-host web-1",
		.run = report_run,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = WORDS("text", "tsv", "json", "svg"),
		.groups = {OWN_OPTIONS(
				   {"baseline", "A-B|deploy|FILE",
				    .help = "Slots, the time before the newest deploy, or a saved "
					    "file",
				    .excludes = "baseline", .is_path = true},
				   {"baseline-since", "TIME",
				    .help = "Compare with an earlier time", .excludes = "baseline"},
				   {"baseline-until", "TIME",
				    .help = "Where that ends; by default, where the range starts"}),
			   &limit_options, READING_OPTIONS, &fleet_baseline_options},
	},
	{
		.name = "explain",
		.summary = "Which slots were unusual, and why",
		.examples = "profctl explain myservice --last 10m\n"
			    "profctl explain myservice --at 03:12",
		.run = report_run,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = table_formats,
		.not_for_fleet = "It compares one host's slots with each other. Try timeline --by "
				 "host, or diff.",
		.groups = {ONE_HOST_OPTIONS},
	},
	{
		.name = "calls",
		.summary = "Exact call counts, with the time per call",
		.details =
			"With --function, root counts in a target that is being recorded; --native "
			"and --python-only say which kind of function. Without it, shows the "
			"counts that the range holds.",
		.examples = "profctl calls myservice --function 'parse_*' --for 10s\n"
			    "profctl calls myservice --last 1h",
		.run = calls_run,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = table_formats,
		.not_for_fleet = "Call counts stay on the host that made them.",
		.groups = {OWN_OPTIONS({"function", "[FILE:]GLOB",
					.help = "Count the calls of these functions",
					.repeats = true},
				       {"for", "DURATION", .help = "For how long; by default 10s"}),
			   ONE_HOST_OPTIONS},
	},
	{
		.section = "Keep",
		.name = "save",
		.summary = "Write a range as one file, which --dir reads anywhere",
		.examples = "profctl save myservice --last 10m -o incident.profd",
		.run = report_run,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = WORDS("profd"),
		.not_for_fleet =
			"The fleet has sums, and no slots to save. Try dump -o FILE.pb.gz.",
		.groups = {OWN_OPTIONS({"output", "FILE", .help = "The file to write",
					.letter = 'o', .required = true, .is_path = true}),
			   &place_options, &range_options, &filter_options},
	},
	{
		.name = "pin",
		.summary = "Keep a range past retention",
		.details = "It stays until it is unpinned. The budget is retention.max_pinned.",
		.examples = "profctl pin myservice --slots 10-20\n"
			    "profctl pin myservice --last 5m --note 'slow checkout'",
		.run = pin_run,
		.operands = OPERANDS_OPTIONAL_NAME,
		.view = "timeline",
		.groups = {OWN_OPTIONS({"note", "TEXT", .help = "Shown by `profctl incidents`"}),
			   &(const struct option_group){"Range (default: the newest 60 slots)",
							range_list}},
	},
	{
		.name = "unpin",
		.summary = "Leave a pinned range, or an incident, to retention again",
		.examples = "profctl unpin myservice --slots 10-20\n"
			    "profctl unpin myservice --all",
		.run = pin_undo,
		.operands = OPERANDS_NAME,
		.view = "timeline",
		.groups = {OWN_OPTIONS({"all", NULL, .help = "Every pin and incident of the target",
					.excludes = "range"}),
			   &(const struct option_group){"Range", range_list}},
	},
	{
		.name = "incidents",
		.summary = "The ranges that are pinned, by a rule or by hand",
		.details =
			"The settings file has rules that pin the minute around a failed unit, an "
			"OOM kill, a fatal signal or a spell of high CPU use.",
		.examples = "profctl incidents myservice\n"
			    "profctl incidents myservice --last 1d --format json",
		.run = report_run_all,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = table_formats,
		.not_for_fleet = "Pins and incidents stay on their host.",
		.groups = {&output_options, &place_options,
			   &(const struct option_group){"Range (default: all)", range_list},
			   &filter_options},
	},
	{
		.section = "Share",
		.name = "serve",
		.summary = "Offer profiles and metrics over HTTP, to pprof and scrapers",
		.details =
			"Serves /debug/pprof/profile?target=NAME&seconds=N and /metrics until it "
			"is stopped. It only reads, and needs no root. Without a token, it answers "
			"the users who may use profd's socket.",
		.examples =
			"profctl serve\n"
			"profctl serve --listen 0.0.0.0:6070 --token-file /etc/profd/serve-token",
		.run = helper_serve,
		.groups = {OWN_OPTIONS({"listen", "ADDR",
					.help = "PORT or IP:PORT; by default 127.0.0.1:6070"},
				       {"token-file", "FILE", .is_path = true,
					.help = "Holds the token that clients must send; needed "
						"beyond loopback"},
				       {"allow-host", "NAME", .repeats = true,
					.help = "A further name by which clients reach this host"}),
			   &config_options},
	},
	{
		.name = "fleet init",
		.summary = "Create the fleet's tables in ClickHouse",
		.details = "The settings name the server, under fleet.clickhouse. Repeating it is "
			   "harmless, and applies a new fleet.max_age.",
		.examples = "sudo profctl fleet init",
		.run = helper_fleet,
		.groups = {&config_options},
	},
	{
		.name = "fleet push",
		.summary = "Send this host's slots to ClickHouse",
		.details = "profd-fleet.service runs it. It goes on until it is stopped, and "
			   "`profctl status` shows how far it is.",
		.examples = "sudo profctl fleet push --once",
		.run = helper_fleet,
		.groups = {OWN_OPTIONS({"once", NULL, .help = "Send what is there, and exit"}),
			   &config_options},
	},
	{
		.section = "Check",
		.name = "status",
		.summary = "The targets, their losses, and what profd costs",
		.examples = "profctl status\n"
			    "profctl status myservice --format json",
		.run = status_run,
		.operands = OPERANDS_OPTIONAL_NAME,
		.formats = table_formats,
		.groups = {&output_options},
	},
	{
		.name = "doctor",
		.summary = "Whether this host can be profiled, and the remedy if not",
		.examples = "sudo profctl doctor",
		.run = doctor_run,
		.formats = table_formats,
		.groups = {&output_options},
	},
	{
		.name = "help",
		.summary = "A command's options and examples",
		.examples = "profctl help dump",
		.run = help_run,
		.operands = OPERANDS_OPTIONAL_NAME,
	},
	{0},
};

const struct command *command_find(const char *name)
{
	for (const struct command *c = commands; c->name; c++)
		if (strcmp(c->name, name) == 0)
			return c;
	return NULL;
}

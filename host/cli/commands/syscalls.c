/* `tracewire syscalls`: shows system calls as strace would, from a file or live. */
#include "host/views/syscalls/syscalls.h"
#include "host/cli/command.h"
#include "host/cli/live_run.h"
#include "host/layouts/syscalls/choice.h"

#define SYNOPSIS                                                                                   \
	"tracewire syscalls [OPTION...] [FILE...]\n"                                               \
	"       tracewire syscalls [-t TARGET] [OPTION...] [-- COMMAND [ARGUMENT...]]"
#define DESCRIPTION                                                                                \
	"Shows system calls with their strings, descriptors, results and durations. With a\n"      \
	"target or a command it records and shows them live; `tracewire syscalls -t local\n"       \
	"--help` lists the options for that."
#define EXAMPLES                                                                                   \
	"  tracewire syscalls -t ssh://root@board -- ls /\n"                                       \
	"  tracewire syscalls -t tcp://board -p 1234 --failed --syscalls='open*,connect'\n"        \
	"  tracewire record --syscalls -g -- ./server\n"                                           \
	"  tracewire syscalls --summary\n"

#define SETTING(member) offsetof(struct syscalls_settings, member)

static const struct option_row rows[] = {
	{"format", 0, "FORMAT", "text (the default) or jsonl", option_jsonl, SETTING(jsonl)},
	{"summary", 0, NULL, "times, calls and errors by name, in place of the calls", option_flag,
	 SETTING(summary)},
	{"failed", 0, NULL, "only the calls that returned an error", option_flag, SETTING(failed)},
	{0},
};

static bool apply_choice(void *setting, const char *value, struct error *error)
{
	return !value || syscall_choice_add(setting, value, error);
}

static const struct option_row choice_rows[] = {
	{"syscalls", 0, "[=NAME,...]", "only the calls that these globs match", apply_choice, 0},
	{0},
};

static int run_on_files(int argc, char **argv, struct error *error)
{
	AUTO(view_options_free) struct view_options view = {0};
	AUTO(buffer_free) struct buffer choice = {0};
	struct syscalls_settings settings = {0};
	struct operands files;
	const struct usage usage = {
		SYNOPSIS, DESCRIPTION, EXAMPLES,
		(const struct option_table[]){{"Options", rows, &settings},
					      {"Which calls", choice_rows, &choice},
					      {"Input and selectors", view_option_rows, &view},
					      {"Where images are", image_option_rows, &view.images},
					      {0}}};

	if (!options_parse(&usage, argc, argv, &files, error))
		return exit_status_of(error);
	settings.choice = choice.size ? buffer_text(&choice) : NULL;
	return view_run(&view, &files, syscalls_view, &settings, error);
}

static int run_live(int argc, char **argv, struct error *error)
{
	AUTO(record_options_free) struct record_options record = {0};
	AUTO(view_options_free) struct view_options view = {0};
	struct syscalls_settings settings = {0};
	const struct usage usage = {
		SYNOPSIS, DESCRIPTION, EXAMPLES,
		(const struct option_table[]){{"Options", rows, &settings},
					      {"Output", live_output_option_rows, &view},
					      {"Targets", target_option_rows, &record},
					      {"What to record", event_option_rows, &record},
					      {"Whom, and how long", scope_option_rows, &record},
					      {"Where images are", image_option_rows, &view.images},
					      {0}}};

	if (!record_options_parse(&record, &usage, argc, argv, error))
		return exit_status_of(error);
	vector_for_each(target, &record.capture.targets)
		target->syscalls = target->syscalls ?: "";
	record.capture.stdout_is_data = settings.jsonl && !view.output;
	return live_run(&record, &view, syscalls_view, &settings, NULL, error);
}

static int run(int argc, char **argv, struct error *error)
{
	return (live_run_is_wanted(argc, argv) ? run_live : run_on_files)(argc, argv, error);
}

const struct command command_syscalls = {"syscalls", "Show system calls, as strace would", run};

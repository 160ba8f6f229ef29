/* Finds the command that was named, runs it and reports its error. */
#include <signal.h>
#include <stdio.h>

#include "host/base/memory.h"
#include "host/base/overwrite.h"
#include "host/base/suggest.h"
#include "host/base/text.h"
#include "host/capture/link/keys.h"
#include "host/cli/command.h"
#include "host/cli/print_version.h"
#include "host/cli/standard_streams.h"
#include "tables.h"

#define DECLARE(name) extern const struct command command_##name;
#define ADDRESS(name) &command_##name,
COMMANDS(DECLARE)
static const struct command *const commands[] = {COMMANDS(ADDRESS) NULL};

static void print_help(FILE *stream)
{
	fputs("Usage: tracewire COMMAND [OPTION...]\n\n"
	      "Traces a Linux machine, board or VM, and shows the results here.\n\n"
	      "Commands:\n",
	      stream);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(stream, "  %-9s %s\n", (*command)->name, (*command)->summary);
	fputs("\nExamples:\n"
	      "  tracewire record -t ssh://root@board -g -- ./server\n"
	      "  tracewire profile\n"
	      "  tracewire trace -t tcp://board -e sched_switch\n\n"
	      "`tracewire COMMAND --help` lists a command's options.\n",
	      stream);
}

static int run_command(int argc, char **argv, struct error *error)
{
	struct suggestion suggestion = {.typed = argv[0]};

	for (const struct command *const *command = commands; *command; command++) {
		if (strcmp((*command)->name, argv[0]) == 0)
			return (*command)->run(argc, argv, error);
		suggestion_offer(&suggestion, (*command)->name);
	}
	if (suggestion.best)
		fail_usage(error, "unknown command '%s'; did you mean '%s'?", argv[0],
			   suggestion.best);
	else
		fail_usage(error, "unknown command '%s'; `tracewire --help` lists them", argv[0]);
	return EXIT_USAGE;
}

static int dispatch(int argc, char **argv, struct error *error)
{
	if (argc == 0) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (strcmp(argv[0], "--version") == 0 || strcmp(argv[0], "version") == 0)
		return print_version(error) ? 0 : EXIT_FAILURE;
	if (strcmp(argv[0], "--help") != 0 && strcmp(argv[0], "-h") != 0 &&
	    strcmp(argv[0], "help") != 0)
		return run_command(argc, argv, error);
	if (argc > 1)
		return run_command(2, (char *[]){argv[1], (char[]){"--help"}, NULL}, error);
	print_help(stdout);
	return 0;
}

/* Keeps -o from overwriting the user's key, which is an input that no option names. */
static void protect_own_key(void)
{
	struct error no_home;
	AUTO_FREE char *path = default_key_path(&no_home);

	if (path)
		protect_input(path);
}

int main(int argc, char **argv)
{
	struct error error = {0};

	/* A closed pipe or a full quota is handled where the write fails. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	protect_own_key();
	int status = reserve_standard_streams(&error) ? dispatch(MAX(argc - 1, 0), argv + 1, &error)
						      : EXIT_FAILURE;

	if (error.text[0])
		warn_user("%s", error.text);
	return finish_stdout(status);
}

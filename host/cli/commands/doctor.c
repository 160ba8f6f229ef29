/* `tracewire doctor`: shows what works on a target, and what the rest needs. */
#include "host/base/strings.h"
#include "host/base/terminal.h"
#include "host/base/text.h"
#include "host/capture/checkup.h"
#include "host/cli/command.h"
#include "host/cli/each_target.h"
#include "host/views/table.h"

/* After the verdict: what was tried, and what it needs. */
static const struct column columns[] = {{.width = 28, .left = true, .gap = 1}, {.left = true}};

static void add_heading(struct buffer *out, const struct session *session)
{
	const tw_Target *target = &session->target;
	AUTO(buffer_free) struct buffer line = {0};

	buffer_printf(&line, "%s: Linux %s on %s, CPUs %s, ", target->hostname, target->kernel,
		      target->machine, target->online_cpus);
	text_add_size(&line, target->memory);
	buffer_printf(&line, "; agent %s, run by ", session->hello.version);
	buffer_printf(&line, session->hello.uid ? "user %u" : "root", session->hello.uid);
	text_add_printable_string(out, buffer_text(&line));
	buffer_add_text(out, "\n\n");
}

static void add_finding(void *context, const char *subject, const char *need)
{
	struct output *output = context;
	struct table table = TABLE(&output->buffer, columns, 0);

	style_add(&output->buffer, output->colour, need ? STYLE_RED : STYLE_GREEN);
	buffer_add_text(&output->buffer, need ? "no   " : "yes  ");
	style_add(&output->buffer, output->colour, STYLE_PLAIN);
	table_text(&table, subject);
	if (need)
		table_text(&table, need);
	table_end_row(&table);
}

static bool examine(struct session *session, void *settings, struct output *output,
		    struct error *error)
{
	size_t start = output->buffer.size;

	(void)settings;
	add_heading(&output->buffer, session);
	checkup_run(session, add_finding, output);
	if (session_is_connected(session))
		return true;
	output->buffer.size = start;
	return fail(error, "the link was lost");
}

static int run(int argc, char **argv, struct error *error)
{
	AUTO(record_options_free) struct record_options record = {0};
	const struct usage usage = {
		.synopsis = "tracewire doctor [OPTION...]",
		.description =
			"Shows what works on the target and, for the rest, the kernel option, sysctl or\n"
			"permission that it needs.",
		.examples = "  tracewire doctor -t ssh://root@board\n",
		.tables = (const struct option_table[]){{"Targets", target_option_rows, &record},
							{0}},
	};

	if (!record_options_parse(&record, &usage, argc, argv, error))
		return exit_status_of(error);
	if (record.capture.command) {
		fail_usage(error, "unexpected '%s'; name a target with -t",
			   record.capture.command[0]);
		return EXIT_USAGE;
	}
	return each_target_show(&record.capture, examine, NULL, error);
}

const struct command command_doctor = {"doctor",
				       "Show what works on a target, and what the rest needs", run};

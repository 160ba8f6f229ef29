/* `tracewire record`: records targets into a file. */
#include "host/base/output.h"
#include "host/base/text.h"
#include "host/capture/request/plan.h"
#include "host/cli/command.h"
#include "host/cli/options/record_options.h"
#include "host/cli/options/tracer_options.h"
#include "host/cli/options/view_options.h"
#include "host/cli/record_run.h"
#include "host/cli/target_images.h"

struct settings {
	struct record_options record;
	struct image_options images;
	const char *plan;
	bool strict, print_cmdline;
};

static bool apply_heap(void *setting, const char *value, struct error *error)
{
	struct heap_setting *heap = setting;

	*heap = (struct heap_setting){.is_wanted = true};
	if (value && !option_size(&heap->distance, value, error))
		return false;
	return !value || (heap->distance && heap->distance <= KIB * MIB) ||
	       fail_usage(error, "'%s' is not from 1 to 1G; without it, all are recorded", value);
}

static const struct option_row rows[] = {
	{"output", 'o', "FILE", "where to write (default trace.twr; - is stdout)", option_text,
	 offsetof(struct settings, record.capture.path)},
	{"off-cpu", 0, NULL, "also record where each thread blocks, for `profile`", option_flag,
	 offsetof(struct settings, record.current.off_cpu)},
	{"heap", 0, "[=BYTES]", "record allocations for `heap`: all, or one in about every BYTES",
	 apply_heap, offsetof(struct settings, record.current.heap)},
	{"latency", 0, NULL, "record what delays tasks, for `why`", option_flag,
	 offsetof(struct settings, record.current.latency)},
	{"strict", 0, NULL, "exit with 3 if anything was lost or a counter is missing", option_flag,
	 offsetof(struct settings, strict)},
	{"plan", 0, "FILE", "record nothing: write the request for `tracewire-agent --plan`",
	 option_text, offsetof(struct settings, plan)},
	{"print-cmdline", 0, NULL, "record nothing: print kernel parameters that trace a boot",
	 option_flag, offsetof(struct settings, print_cmdline)},
	{0},
};

static bool make_plan(struct settings *settings, struct buffer *plan, struct error *error)
{
	struct capture_options *options = &settings->record.capture;
	struct probe_resolver resolver = target_probe_resolver(&settings->images);

	if (recorder_makes_series(options))
		return fail_usage(
			error,
			"a plan writes one file, so it takes no --rotate or --trigger-count");
	options->planning = true;
	options->path = NULL;
	if (!settings->record.named_target)
		return plan_write(plan, NULL, options, &resolver, error);
	struct capture *capture = capture_open(options, error);
	bool made =
		capture && plan_write(plan, capture->sessions.items[0], options, &resolver, error);

	capture_free(capture);
	return made;
}

static bool prepare_for_later(struct settings *settings, struct error *error)
{
	const struct capture_options *options = &settings->record.capture;
	AUTO(buffer_free) struct buffer contents = {0};
	struct output output;

	if (options->targets.count > 1 || (settings->plan && settings->print_cmdline))
		return fail_usage(error, "give one of --plan and --print-cmdline, for one target");
	if (settings->print_cmdline && options->targets.items[0].tracer.noise.tracer)
		return fail_usage(error, "--print-cmdline cannot ask for --tracer; a --plan can");
	if (!(settings->plan ? make_plan(settings, &contents, error)
			     : plan_kernel_parameters(&contents, options->targets.items, error)) ||
	    !output_open(&output, settings->plan, error))
		return false;
	output_write(&output, buffer_bytes(&contents));
	return output_close(&output, error);
}

static void free_settings(struct settings *settings)
{
	record_options_free(&settings->record);
	vector_free(&settings->images.sysroots);
	vector_free(&settings->images.debug_dirs);
}

static int run(int argc, char **argv, struct error *error)
{
	AUTO(free_settings) struct settings settings = {.record.capture.path = "trace.twr"};
	struct capture_options *options = &settings.record.capture;
	const struct usage usage = {
		.synopsis = "tracewire record [OPTION...] [-- COMMAND [ARGUMENT...]]",
		.description =
			"Records a target into a file. Without -e it takes CPU samples with stacks, and\n"
			"scheduler events. A command runs on the last target.",
		.examples =
			"  tracewire record -t ssh://root@board -- ./server --port 80\n"
			"  tracewire record -t tcp://board -e sched -e irq -d 5\n"
			"  tracewire record -g -e uprobe:libc:malloc/max-stack=8/ -p 1234\n"
			"  tracewire record -e sched --last 10s --trigger 'marker if buf ~ \"*late*\"'\n"
			"  tracewire record -t host=local -e kvm -e sched -t guest=vsock://3 -e sched\n",
		.tables =
			(const struct option_table[]){
				{"Options", rows, &settings},
				{"Targets", target_option_rows, &settings.record},
				{"What to record", event_option_rows, &settings.record},
				{"Kernel functions", tracer_option_rows, &settings.record},
				{"Whom, and how long", scope_option_rows, &settings.record},
				{"Long recordings", flight_option_rows, &settings.record},
				{"Files that need not be fetched", image_option_rows,
				 &settings.images},
				{0}},
	};

	if (!record_options_parse(&settings.record, &usage, argc, argv, error))
		return exit_status_of(error);
	if (settings.plan || settings.print_cmdline)
		return prepare_for_later(&settings, error) ? 0 : exit_status_of(error);
	options->stdout_is_data = strcmp(options->path, "-") == 0;
	return record_run(options, &settings.images, settings.strict, error);
}

const struct command command_record = {"record", "Record a target into a file", run};

/* `tracewire stat`: counts events on a target. */
#include "host/capture/explain.h"
#include "host/capture/live_source.h"
#include "host/cli/command.h"
#include "host/cli/compare_run.h"
#include "host/cli/options/record_options.h"
#include "host/cli/options/view_options.h"
#include "host/cli/target_images.h"
#include "host/layouts/counter_names.h"
#include "host/views/stat/counter_table.h"

struct settings {
	struct record_options record;
	struct image_options images;
	const char *output, *baseline_file;
	struct baseline baseline;
	struct gate gate;
	unsigned runs;
	bool jsonl, strict, per_cpu, per_cluster;
};

static const struct option_row rows[] = {
	{"interval", 'I', "MS", "print the counts of each interval", option_milliseconds,
	 offsetof(struct settings, record.capture.read_interval)},
	{"repeat", 'r', "RUNS", "run this often, and print the mean and its spread", option_count,
	 offsetof(struct settings, runs)},
	{"per-cpu", 0, NULL, "print each CPU's counts", option_flag,
	 offsetof(struct settings, per_cpu)},
	{"per-cluster", 0, NULL, "print the counts of each kind of core, such as big and little",
	 option_flag, offsetof(struct settings, per_cluster)},
	{"baseline", 0, "FILE", "compare with the jsonl of an earlier run", option_input_file,
	 offsetof(struct settings, baseline_file)},
	{"fail-if", 0, "RULE", FAIL_IF_HELP, gate_add_rule, offsetof(struct settings, gate)},
	{"format", 0, "FORMAT", "text or jsonl", option_jsonl, offsetof(struct settings, jsonl)},
	{"output", 'o', "FILE", "print to this file", option_text,
	 offsetof(struct settings, output)},
	{"strict", 0, NULL, "exit with 3 if a counter is missing", option_flag,
	 offsetof(struct settings, strict)},
	{0},
};

static struct cpuset counted_cpus(const struct session *session)
{
	struct cpuset cpus, chosen;

	cpuset_parse(&cpus, session->target.online_cpus);
	if (session->options->cpus && cpuset_parse(&chosen, session->options->cpus))
		cpuset_intersect(&cpus, &chosen);
	return cpus;
}

static void describe_target(struct counter_table *table, const struct session *session)
{
	const struct request *request = &session->request;
	unsigned target = (unsigned)session_number(session);
	struct cpuset cpus = counted_cpus(session);
	bool leader_is_shared = false;

	counter_table_add_target(table, session->name, session_common_start(session), &cpus);
	vector_for_each(cluster, &request->clusters.list)
		counter_table_add_cluster(table, target, cluster->name, &cluster->cpus);
	for (uint32_t number = 1; number <= request->events.specs.count; number++) {
		const struct event_spec *spec = request_event(request, number);
		struct counter_traits traits = request_traits(request, number);

		if (spec->in_group)
			traits.is_shared = leader_is_shared;
		leader_is_shared = traits.is_shared;
		if (spec->kind == SPEC_COUNTER || spec->kind == SPEC_PMU)
			counter_table_expect(table, target, number,
					     spec->alias ? spec->alias : spec->text, &traits);
	}
	vector_for_each(missing, &session->missing_counters)
		counter_table_miss(table, target, missing->request, missing->name,
				   explain_perf_error(missing->error));
}

static bool read_counters(struct capture *capture, struct counter_table *table, struct error *error)
{
	struct source *source = live_source_new(capture);
	struct timeline *timeline = timeline_open(&source, 1, NULL, error);
	const struct record *record;
	enum source_status status = timeline ? SOURCE_IDLE : SOURCE_FAILED;

	while (status == SOURCE_PIECE || status == SOURCE_IDLE) {
		status = timeline_next(timeline, &record, error);
		if (status == SOURCE_PIECE && record->type == RECORD_COUNTERS)
			counter_table_add(table, record);
		else if (status != SOURCE_PIECE && !counter_table_show_interval(table))
			capture_stop(capture);
	}
	timeline_close(timeline);
	return status == SOURCE_END;
}

static bool count_once(struct capture *capture, struct counter_table *table, bool first,
		       struct error *error)
{
	capture_keep_frames(capture, true);
	if (!capture_start(capture, error))
		return false;
	vector_for_each(session, &capture->sessions)
		if (first && session_number(*session) >= 0)
			describe_target(table, *session);
	if (!read_counters(capture, table, error))
		return false;
	bool whole = capture_finish(capture, error);

	vector_for_each(session, &capture->sessions)
		if (session_finished(*session)->time)
			counter_table_end_run(table, (unsigned)session_number(*session),
					      session_started(*session),
					      session_finished(*session));
	return whole;
}

static int count(struct settings *settings, struct output *output, struct error *error)
{
	const struct capture_options *options = &settings->record.capture;
	struct capture *capture = capture_open(options, error);
	int status = 0;

	if (!capture)
		return exit_status_of(error);
	capture->resolver = target_probe_resolver(&settings->images);
	struct counter_table *table =
		counter_table_new(&(struct counter_style){.per_cpu = settings->per_cpu,
							  .per_cluster = settings->per_cluster,
							  .intervals = options->read_interval,
							  .jsonl = settings->jsonl,
							  .baseline = &settings->baseline,
							  .gate = &settings->gate},
				  output);
	bool good = true;

	for (unsigned run = 0; good && run < settings->runs && !capture->interrupted; run++) {
		good = count_once(capture, table, run == 0, error);
		status = status ? status : capture_command_status(capture);
	}
	counter_table_finish(table);
	if (settings->strict && capture_lacks_counters(capture))
		status = EXIT_STRICT;
	capture_free(capture);
	return good ? status : exit_status_of(error);
}

static bool check(const struct settings *settings, struct error *error)
{
	const struct capture_options *options = &settings->record.capture;

	if (settings->per_cpu && settings->per_cluster)
		return fail_usage(error, "--per-cpu and --per-cluster exclude each other");
	if (settings->runs > 1 && options->read_interval)
		return fail_usage(error, "-r and -I exclude each other");
	if (settings->runs > 1 && !options->command && !options->duration)
		return fail_usage(error, "-r needs a command or -d, to end each run");
	if (settings->baseline_file && options->read_interval)
		return fail_usage(error, "--baseline compares totals, so it excludes -I");
	if (settings->gate.rules.count && !settings->baseline_file)
		return fail_usage(error,
				  "--fail-if needs --baseline, with the jsonl of an earlier run");
	return true;
}

static bool read_baseline(struct settings *settings, struct error *error)
{
	return !settings->baseline_file ||
	       (baseline_read(&settings->baseline, settings->baseline_file, error) &&
		baseline_check_rules(&settings->baseline, &settings->gate, error));
}

static void free_settings(struct settings *settings)
{
	record_options_free(&settings->record);
	image_options_free(&settings->images);
	baseline_free(&settings->baseline);
	gate_free(&settings->gate);
}

static int run(int argc, char **argv, struct error *error)
{
	AUTO(free_settings)
	struct settings settings = {.record.capture.purpose = CAPTURE_COUNT, .runs = 1};
	const struct usage usage = {
		.synopsis = "tracewire stat [OPTION...] [-- COMMAND [ARGUMENT...]]",
		.description =
			"Counts events on the target, for a command, some processes or everything.",
		.examples =
			"  tracewire stat -t ssh://root@board -- gzip -k big.log\n"
			"  tracewire stat -r 10 -e '{cycles,instructions}' -- ./bench\n"
			"  tracewire stat -r 10 --baseline old.jsonl --fail-if 'task-clock > +5%' -- ./bench\n"
			"  tracewire stat -I 1000 --per-cpu -e context-switches,irq:softirq_entry\n",
		.tables =
			(const struct option_table[]){
				{"Options", rows, &settings},
				{"Targets", target_option_rows, &settings.record},
				{"What to count", counter_option_rows, &settings.record},
				{"Whom, and how long", scope_option_rows, &settings.record},
				{"Debug files for probes", image_option_rows, &settings.images},
				{0}},
	};
	struct output output;
	struct error later;

	if (!record_options_parse(&settings.record, &usage, argc, argv, error) ||
	    !check(&settings, error) || !read_baseline(&settings, error) ||
	    !output_open(&output, settings.output, error))
		return exit_status_of(error);
	settings.record.capture.per_cpu_reads = settings.per_cpu || settings.per_cluster;
	settings.record.capture.stdout_is_data = settings.jsonl && !settings.output;
	int status = count(&settings, &output, error);

	if (error->text[0])
		output_abandon(&output);
	if (!output_close(&output, error->text[0] ? &later : error))
		return 1;
	return compare_conclude(&settings.gate, "counter that both runs counted", status, error);
}

const struct command command_stat = {"stat", "Count events on a target", run};

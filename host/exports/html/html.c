/* The HTML export: gathers what the page shows, and writes it as the page's payload. */
#include "host/exports/export.h"
#include "host/exports/html/lanes.h"
#include "host/exports/html/page.h"
#include "host/exports/html/samples.h"
#include "host/exports/html/series.h"
#include "host/views/losses.h"
#include "host/views/sched/sched.h"

enum {
	WORST_WAKEUPS = 10,
	MAX_LOSS_MARKS = 5000
};

/* Someone on a lane: a scheduled task, an interrupt's name, or the thread of a record. */
struct occupant {
	const struct sched_task *task;
	const char *name;
	int64_t tid;
};

struct report {
	struct analysis *analysis;
	struct weigher *weigher;
	struct sched_summary *sched;
	struct samples samples;
	struct series_set series;
	struct lanes scheduled, active; /* the second stands in for a target without switches */
	struct interner occupant_keys;
	VECTOR(const struct occupant *) occupants;
	VECTOR(struct record) loss_marks;
	VECTOR(struct cpu_span) offline;
	uint64_t selected_from, first, last; /* times */
	uint64_t events, sample_count;
	bool started;
};

static uint32_t occupant_index(struct report *report, struct occupant wanted)
{
	const struct occupant *occupant = intern(&report->occupant_keys, &wanted, sizeof(wanted));

	*vector_slot(&report->occupants, interned_index(occupant)) = occupant;
	return interned_index(occupant);
}

static void add_cpu_span(void *context, const struct cpu_span *span)
{
	struct report *report = context;
	struct activity activity = span->activity;

	if (activity.kind == ACTIVITY_OFFLINE)
		vector_push(&report->offline, *span);
	if (activity.kind == ACTIVITY_IDLE || activity.kind == ACTIVITY_UNKNOWN ||
	    activity.kind == ACTIVITY_OFFLINE)
		return;
	struct occupant occupant = activity.kind == ACTIVITY_TASK
					   ? (struct occupant){activity.task, NULL, -1}
					   : (struct occupant){NULL, activity.name, -1};

	lanes_add(&report->scheduled, span->target, span->cpu, span->from, span->to,
		  occupant_index(report, occupant));
}

static void add_activity(struct report *report, const struct record *record)
{
	bool is_sample = record->type == RECORD_SAMPLE;
	uint64_t length = is_sample && event_is_clock(record->event) ? record->period : 0;

	if ((is_sample && record->tid == 0) ||
	    schedule_has_switches(report->sched->schedule, record->target))
		return;
	lanes_add(&report->active, record->target, record->cpu,
		  record->time - MIN(length, record->time), record->time,
		  occupant_index(report, (struct occupant){NULL, record->comm, record->tid}));
}

static bool add_record(void *context, const struct record *record, bool selected)
{
	struct report *report = context;

	/* The page's time begins at the same record, whichever tasks or events are selected. */
	if (!report->started && record->type != RECORD_LOST &&
	    record->time >= report->selected_from) {
		report->started = true;
		report->first = report->last = report->series.origin = record->time;
	}
	if (!selected)
		return true;
	if (record->type == RECORD_LOST) {
		if (report->loss_marks.count < MAX_LOSS_MARKS)
			vector_push(&report->loss_marks, *record);
		return true;
	}
	report->last = MAX(report->last, record->time);
	report->events += record->type == RECORD_EVENT;
	report->sample_count += record->type == RECORD_SAMPLE;
	series_add_record(&report->series, record);
	if (record->type != RECORD_COUNTERS)
		add_activity(report, record);
	return true;
}

static void read_recording(struct report *report, struct analysis *analysis)
{
	uint64_t to;

	timeline_time_range(analysis->timeline, analysis->selection, &report->selected_from, &to);
	report->weigher = weigher_attach(analysis, false, samples_add, &report->samples);
	report->sched = sched_summary_attach(analysis, WORST_WAKEUPS, SCHED_BY_RUN);
	schedule_listen(report->sched->schedule,
			(struct schedule_listener){.cpu_span = add_cpu_span, .context = report});
	analysis_attach(
		analysis,
		(struct consumer){.context = report, .wants = WANTS_ALL, .add = add_record});
	analysis_run(analysis);
}

static uint64_t page_time(const struct report *report, uint64_t time)
{
	return MAX(time, report->first) - report->first;
}

static void write_offline(const struct report *report, const struct target *target,
			  struct buffer *json)
{
	json_open_array(json, "offline");
	vector_for_each(span, &report->offline) {
		if (span->target != target)
			continue;
		json_open_object(json, NULL);
		json_signed(json, "cpu", span->cpu);
		json_unsigned(json, "from", page_time(report, span->from));
		json_unsigned(json, "to", page_time(report, span->to));
		json_close_object(json);
	}
	json_close_array(json);
}

/* The rows of `sched --format jsonl`, as an array. */
static void write_sched(const struct sched_summary *sched, const struct target *target,
			struct buffer *json)
{
	json_open_array(json, "sched");
	if (target->index < sched->targets.count && sched->targets.items[target->index]) {
		size_t at = json->size;

		sched_add_jsonl(json, sched, sched->targets.items[target->index]);
		for (; at < json->size; at++) {
			if (json->data[at] == '\n')
				json->data[at] = ',';
		}
	}
	json_close_array(json);
}

static void write_target(const struct report *report, const struct target *target,
			 struct payload *payload)
{
	struct buffer *json = &payload->json;
	bool scheduled = schedule_has_switches(report->sched->schedule, target);

	json_open_object(json, NULL);
	json_unsigned(json, "scheduled", scheduled);
	json_string(json, "name", target->name);
	json_string(json, "arch", target->arch ?: "");
	json_string(json, "kernel", target->about.kernel);
	json_open_array(json, "online");
	for (int cpu = 0; cpu < target->cpu_count; cpu++)
		json_unsigned(json, NULL, target->cpus[cpu].online);
	json_close_array(json);
	write_offline(report, target, json);
	json_open_array(json, "lanes");
	lanes_write(scheduled ? &report->scheduled : &report->active, target, payload);
	json_close_array(json);
	write_sched(report->sched, target, json);
	json_close_object(json);
}

static void write_occupants(const struct report *report, struct buffer *json)
{
	json_open_array(json, "occupants");
	vector_for_each(each, &report->occupants) {
		const struct occupant *occupant = *each;
		const struct sched_task *task = occupant->task;

		json_open_array(json, NULL);
		json_string(json, NULL, (task ? task->comm : occupant->name) ?: "");
		json_signed(json, NULL, task ? task->tid : occupant->tid);
		json_close_array(json);
	}
	json_close_array(json);
}

static void write_losses(const struct report *report, struct buffer *json)
{
	size_t count;
	struct target *const *targets = timeline_targets(report->analysis->timeline, &count);
	struct buffer text = {0};

	json_open_array(json, "losses");
	for (size_t i = 0; i < count; i++) {
		for (tw_Loss_Cause cause = 0; cause < _tw_Loss_Cause_ARRAYSIZE; cause++) {
			text.size = 0;
			if (!losses_add_sentence(&text, targets[i], cause))
				continue;
			json_open_object(json, NULL);
			json_unsigned(json, "count", targets[i]->losses[cause].count);
			json_string(json, "text", buffer_text(&text));
			json_close_object(json);
		}
	}
	json_close_array(json);
	json_open_array(json, "lossMarks");
	vector_for_each(loss, &report->loss_marks) {
		json_open_object(json, NULL);
		json_unsigned(json, "target", loss->target->index);
		json_signed(json, "cpu", loss->cpu);
		json_unsigned(json, "time", page_time(report, loss->time));
		json_close_object(json);
	}
	json_close_array(json);
	buffer_free(&text);
}

static void write_missing_images(struct images *images, struct buffer *json)
{
	size_t count;
	const struct image_status *statuses = images_status(images, &count);

	json_open_array(json, "missingImages");
	for (size_t i = 0; i < count; i++) {
		/* The kernel and its modules have names without their files. */
		bool named =
			statuses[i].path[0] == '[' && strcmp(statuses[i].path, "[vdso]") != 0 &&
			target_kernel_file(statuses[i].target, tw_KernelFile_Kind_KALLSYMS).size;

		if (statuses[i].served_by || !statuses[i].problem || named)
			continue;
		json_open_object(json, NULL);
		json_unsigned(json, "target", statuses[i].target->index);
		json_string(json, "path", statuses[i].path);
		json_string(json, "buildId", statuses[i].build_id ?: "");
		json_string(json, "problem", statuses[i].problem);
		json_close_object(json);
	}
	json_close_array(json);
}

static void write_payload(struct report *report, struct payload *payload)
{
	const struct analysis *analysis = report->analysis;
	struct buffer *json = &payload->json;
	size_t count;
	struct target *const *targets = timeline_targets(analysis->timeline, &count);

	json_open_object(json, NULL);
	json_unsigned(json, "origin", report->first);
	json_unsigned(json, "duration", report->last - report->first);
	json_unsigned(json, "events", report->events);
	json_unsigned(json, "sampleCount", report->sample_count);
	json_string(json, "input", basename(analysis->input_name));
	json_string(json, "readError", analysis->failed ? analysis->error.text : "");
	samples_write(&report->samples, report->weigher, payload);
	series_write(&report->series, payload);
	write_occupants(report, json);
	write_losses(report, json);
	write_missing_images(analysis->images, json);
	json_open_array(json, "targets");
	for (size_t i = 0; i < count; i++)
		write_target(report, targets[i], payload);
	json_close_array(json);
	json_close_object(json);
	json_finish(json);
}

static void free_report(struct report *report)
{
	samples_free(&report->samples);
	series_free(&report->series);
	lanes_free(&report->scheduled);
	lanes_free(&report->active);
	interner_free(&report->occupant_keys);
	vector_free(&report->occupants);
	vector_free(&report->loss_marks);
	vector_free(&report->offline);
}

static bool write_html(struct analysis *analysis, const struct export_options *options,
		       struct error *error)
{
	AUTO(free_report) struct report report = {.analysis = analysis};

	(void)options;
	read_recording(&report, analysis);

	struct payload payload = {.origin = report.first};

	write_payload(&report, &payload);
	bool written = page_write(analysis->output, &payload, error);

	if (report.events)
		warn_user(
			"the report holds stacks, scheduling and rates, but not each event's fields");
	buffer_free(&payload.json);
	buffer_free(&payload.numbers);
	return written;
}

const struct exporter export_html = {
	.kind = "html",
	.summary = "One page that works offline: flame graph, timeline and latencies",
	.write = write_html,
};

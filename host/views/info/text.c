#include <inttypes.h>
#include <stdio.h>

#include "host/base/text.h"
#include "host/views/cells.h"
#include "host/views/info/facts.h"
#include "host/views/losses.h"

static void add_printable(struct buffer *out, const char *before, const char *text)
{
	buffer_add_text(out, before);
	text_add_printable_string(out, text);
}

static void add_row(struct buffer *out, const char *label, const char *text)
{
	if (!text || !*text)
		return;
	buffer_printf(out, "%-14s", label);
	add_printable(out, "", text);
	buffer_add_char(out, '\n');
}

static void add_seconds(struct buffer *out, const char *before, uint64_t time)
{
	buffer_add_text(out, before);
	cell_time(out, 0, time);
}

static void add_times(struct buffer *out, const struct info_facts *facts)
{
	if (facts->first_time > facts->last_time)
		return;
	if (facts->tick_clock) {
		buffer_printf(out, "Ticks         %" PRIu64 " to %" PRIu64 "\n", facts->first_time,
			      facts->last_time);
		add_row(out, "Trace clock", facts->tick_clock);
		return;
	}
	time_t wall = (time_t)(timeline_wall_time(facts->timeline, facts->first_time) / SECOND);
	struct tm when;
	char date[64];

	add_seconds(out, "Time          ", facts->first_time);
	add_seconds(out, " to ", facts->last_time);
	add_seconds(out, " (", facts->last_time - facts->first_time);
	buffer_add_text(out, " s)\n");
	if (wall && localtime_r(&wall, &when) && strftime(date, sizeof(date), "%F %T %Z", &when))
		add_row(out, "Started", date);
}

static void add_inputs(struct buffer *out, const struct info_facts *facts)
{
	const struct timeline_input *input;

	for (size_t i = 0; (input = timeline_input(facts->timeline, i)); i++) {
		add_printable(out, "File          ", input->source->name);
		buffer_printf(out, " (%s, %" PRIu64 " bytes)\n", input->source->format,
			      input->source->size);
		add_row(out, "Command", input->command_line);
		if (input->source->skipped_records)
			buffer_printf(out, "Skipped       %" PRIu64 " records of unknown kinds\n",
				      input->source->skipped_records);
	}
	buffer_printf(out, "Records       %" PRIu64 "\n", facts->records);
	add_times(out, facts);
}

static bool is_silent(const struct cpu *cpu)
{
	return !cpu->events && !cpu->lost;
}

/* Neighbours without data share a row. */
static void add_cpus(struct buffer *out, const struct target *target)
{
	if (target->cpu_count)
		buffer_printf(out, "\n  %-10s %12s %12s\n", "CPU", "events", "lost");
	for (int first = 0, last; first < target->cpu_count; first = last + 1) {
		const struct cpu *cpu = &target->cpus[first];
		char range[32];

		for (last = first; last + 1 < target->cpu_count && is_silent(cpu); last++) {
			if (!is_silent(&target->cpus[last + 1]) ||
			    target->cpus[last + 1].online != cpu->online)
				break;
		}
		snprintf(range, sizeof(range), last > first ? "%d-%d" : "%d", first, last);
		buffer_printf(out, "  %-10s %12" PRIu64 " %12" PRIu64 "%s\n", range, cpu->events,
			      cpu->lost,
			      !is_silent(cpu)				     ? ""
			      : cpu->online || !target->about.online_cpus[0] ? "  no data"
									     : "  offline");
	}
}

static void add_events(struct buffer *out, const struct info_facts *facts,
		       const struct target *target)
{
	buffer_printf(out, "\n  %12s  %s\n", "records", "event");
	vector_for_each(event, &target->events) {
		if (!info_lists_event(facts, *event))
			continue;
		buffer_printf(out, "  %12" PRIu64, (*event)->count);
		add_printable(out, "  ", (*event)->name);
		buffer_add_char(out, '\n');
	}
}

static void add_losses(struct buffer *out, const struct target *target)
{
	const char *gap = "\n";

	for (tw_Loss_Cause cause = 0; cause < _tw_Loss_Cause_ARRAYSIZE; cause++) {
		if (!target->losses[cause].count && !target->losses[cause].uncounted)
			continue;
		buffer_printf(out, "%s  Lost        ", gap);
		losses_describe(out, &target->losses[cause], cause);
		buffer_printf(out, " (%s)\n", loss_cause_name(cause));
		gap = "";
	}
	vector_for_each(notice, &target->notices) {
		if (notice->kind == tw_Notice_Kind_COUNTER_MISSING)
			add_row(out, "  Not counted", notice->subject);
	}
}

static void add_images(struct buffer *out, const struct info_facts *facts,
		       const struct target *target)
{
	for (size_t i = 0; i < facts->image_count; i++) {
		const struct image_status *image = &facts->images[i];

		if (image->target != target)
			continue;
		buffer_add_char(out, '\n');
		add_row(out, "  Image", image->path);
		add_row(out, "    build-id", image->build_id);
		add_row(out, "    file", image->served_by);
		add_row(out, "    debug", image->debug_file);
		add_row(out, image->served_by ? "    note" : "    missing", image->problem);
	}
}

static void add_target(struct buffer *out, const struct info_facts *facts,
		       const struct target *target)
{
	buffer_add_char(out, '\n');
	add_row(out, "Target", target->name);
	add_printable(out, "  Machine     ", target->arch[0] ? target->arch : "not recorded");
	buffer_printf(out, ", %u-bit, %s-endian\n", 8 * target->about.long_size,
		      target->about.big_endian ? "big" : "little");
	add_row(out, "  Kernel", target->about.kernel);
	add_row(out, "  Host name", target->about.hostname);
	add_row(out, "  Guest of", target->hypervisor ? target->hypervisor->name : NULL);
	if (target->clock_error)
		buffer_printf(out, "  Clock       within %.3f us of the common clock\n",
			      (double)target->clock_error / MICROSECOND);
	add_cpus(out, target);
	add_events(out, facts, target);
	add_losses(out, target);
	add_images(out, facts, target);
}

void info_print_text(struct buffer *out, const struct info_facts *facts)
{
	add_inputs(out, facts);
	for (size_t i = 0; i < facts->target_count; i++)
		add_target(out, facts, facts->targets[i]);
}

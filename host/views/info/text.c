/* `info` as text. */
#include <inttypes.h>

#include "host/views/info/facts.h"
#include "host/views/losses.h"
#include "host/views/table.h"

enum {
	INDENT = 2
};

static const struct column fact_columns[] = {{.width = 14, .left = true}, {.left = true}};

static const struct column cpu_columns[] = {
	{"CPU", .width = 10, .left = true, .gap = 1},
	{"events", .width = 12, .gap = 1},
	{"lost", .width = 12, .gap = 2},
	{.left = true}, /* why it has no data */
};

static const struct column event_columns[] = {
	{"records", .width = 12, .gap = 2},
	{"event", .left = true},
};

/* Starts a line with its label. The caller adds the fact and the newline. */
static struct buffer *start_fact(struct buffer *out, const char *label)
{
	struct table table = TABLE(out, fact_columns, 0);

	table_text(&table, label);
	return table_open_cell(&table);
}

static void add_fact(struct buffer *out, const char *label, const char *text)
{
	if (!text || !*text)
		return;
	text_add_printable_string(start_fact(out, label), text);
	buffer_add_char(out, '\n');
}

static void add_seconds(struct buffer *out, const char *before, uint64_t time)
{
	buffer_add_text(out, before);
	cell_time(out, time);
}

static void add_times(struct buffer *out, const struct info_facts *facts)
{
	if (facts->first_time > facts->last_time)
		return;
	if (facts->tick_clock) {
		buffer_printf(start_fact(out, "Ticks"), "%" PRIu64 " to %" PRIu64 "\n",
			      facts->first_time, facts->last_time);
		add_fact(out, "Trace clock", facts->tick_clock);
		return;
	}
	time_t wall = (time_t)(timeline_wall_time(facts->timeline, facts->first_time) / SECOND);
	struct tm when;
	char date[64];

	cell_time(start_fact(out, "Time"), facts->first_time);
	add_seconds(out, " to ", facts->last_time);
	add_seconds(out, " (", facts->last_time - facts->first_time);
	buffer_add_text(out, " s)\n");
	if (wall && localtime_r(&wall, &when) && strftime(date, sizeof(date), "%F %T %Z", &when))
		add_fact(out, "Started", date);
}

static void add_inputs(struct buffer *out, const struct info_facts *facts)
{
	const struct timeline_input *input;

	for (size_t i = 0; (input = timeline_input(facts->timeline, i)); i++) {
		text_add_printable_string(start_fact(out, "File"), input->source->name);
		buffer_printf(out, " (%s, %" PRIu64 " bytes)\n", input->source->format,
			      input->source->size);
		add_fact(out, "Command", input->command_line);
		if (input->source->skipped_records)
			buffer_printf(start_fact(out, "Skipped"),
				      "%" PRIu64 " records of unknown kinds\n",
				      input->source->skipped_records);
	}
	buffer_printf(start_fact(out, "Records"), "%" PRIu64 "\n", facts->records);
	add_times(out, facts);
}

static bool is_silent(const struct cpu *cpu)
{
	return !cpu->events && !cpu->lost;
}

/* Neighbours without data share a row. */
static void add_cpus(struct buffer *out, const struct target *target)
{
	struct table table = TABLE(out, cpu_columns, INDENT);

	if (!target->cpu_count)
		return;
	buffer_add_char(out, '\n');
	table_print_headings(&table, false, STYLE_PLAIN);
	for (int first = 0, last; first < target->cpu_count; first = last + 1) {
		const struct cpu *cpu = &target->cpus[first];

		for (last = first; last + 1 < target->cpu_count && is_silent(cpu); last++) {
			if (!is_silent(&target->cpus[last + 1]) ||
			    target->cpus[last + 1].online != cpu->online)
				break;
		}
		table_printf(&table, last > first ? "%d-%d" : "%d", first, last);
		table_count(&table, cpu->events);
		table_count(&table, cpu->lost);
		if (is_silent(cpu))
			table_text(&table, cpu->online || !target->about.online_cpus[0]
						   ? "no data"
						   : "offline");
		table_end_row(&table);
	}
}

static void add_events(struct buffer *out, const struct info_facts *facts,
		       const struct target *target)
{
	struct table table = TABLE(out, event_columns, INDENT);

	buffer_add_char(out, '\n');
	table_print_headings(&table, false, STYLE_PLAIN);
	vector_for_each(event, &target->events) {
		if (!info_lists_event(facts, *event))
			continue;
		table_count(&table, (*event)->count);
		table_text(&table, (*event)->name);
		table_end_row(&table);
	}
}

static void add_losses(struct buffer *out, const struct target *target)
{
	const char *gap = "\n";

	for (tw_Loss_Cause cause = 0; cause < _tw_Loss_Cause_ARRAYSIZE; cause++) {
		if (!target->losses[cause].count && !target->losses[cause].uncounted)
			continue;
		buffer_add_text(out, gap);
		losses_describe(start_fact(out, "  Lost"), &target->losses[cause], cause);
		buffer_printf(out, " (%s)\n", loss_cause_name(cause));
		gap = "";
	}
	vector_for_each(notice, &target->notices) {
		if (notice->kind == tw_Notice_Kind_COUNTER_MISSING)
			add_fact(out, "  Not counted", notice->subject);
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
		add_fact(out, "  Image", image->path);
		add_fact(out, "    build-id", image->build_id);
		add_fact(out, "    file", image->served_by);
		add_fact(out, "    debug", image->debug_file);
		add_fact(out, image->served_by ? "    note" : "    missing", image->problem);
	}
}

static void add_target(struct buffer *out, const struct info_facts *facts,
		       const struct target *target)
{
	buffer_add_char(out, '\n');
	add_fact(out, "Target", target->name);
	text_add_printable_string(start_fact(out, "  Machine"),
				  target->arch[0] ? target->arch : "not recorded");
	buffer_printf(out, ", %u-bit, %s-endian\n", 8 * target->about.long_size,
		      target->about.big_endian ? "big" : "little");
	add_fact(out, "  Kernel", target->about.kernel);
	add_fact(out, "  Host name", target->about.hostname);
	add_fact(out, "  Guest of", target->hypervisor ? target->hypervisor->name : NULL);
	if (target->clock_error)
		buffer_printf(start_fact(out, "  Clock"), "within %.3f us of the common clock\n",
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
	buffer_add(out, facts->crashes.data, facts->crashes.size);
}

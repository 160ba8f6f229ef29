#include "host/base/text.h"
#include "host/views/info/facts.h"

/* Starts a member or, without a key, an element. */
static void begin(struct buffer *out, const char *key)
{
	if (out->size && !strchr("[{", out->data[out->size - 1]))
		buffer_add_char(out, ',');
	if (key)
		buffer_printf(out, "\"%s\":", key);
}

static void add_raw(struct buffer *out, const char *key, const char *text)
{
	begin(out, key);
	buffer_add_text(out, text);
}

static void add_string(struct buffer *out, const char *key, const char *text)
{
	if (!text)
		return;
	begin(out, key);
	text_add_json(out, text, strlen(text));
}

static void add_number(struct buffer *out, const char *key, uint64_t value)
{
	begin(out, key);
	text_add_unsigned(out, value);
}

static void add_files(struct buffer *out, const struct info_facts *facts)
{
	const struct timeline_input *input;

	add_raw(out, "files", "[");
	for (size_t i = 0; (input = timeline_input(facts->timeline, i)); i++) {
		add_raw(out, NULL, "{");
		add_string(out, "name", input->source->name);
		add_string(out, "format", input->source->format);
		add_number(out, "size", input->source->size);
		add_string(out, "command", input->command_line);
		add_number(out, "skipped_records", input->source->skipped_records);
		buffer_add_char(out, '}');
	}
	buffer_add_char(out, ']');
}

static void add_cpus(struct buffer *out, const struct target *target)
{
	add_raw(out, "cpus", "[");
	for (int cpu = 0; cpu < target->cpu_count; cpu++) {
		add_raw(out, NULL, "{");
		add_number(out, "cpu", (uint64_t)cpu);
		add_number(out, "events", target->cpus[cpu].events);
		add_number(out, "lost", target->cpus[cpu].lost);
		if (target->about.online_cpus[0])
			add_raw(out, "online", target->cpus[cpu].online ? "true" : "false");
		buffer_add_char(out, '}');
	}
	buffer_add_char(out, ']');
}

static void add_events(struct buffer *out, const struct info_facts *facts,
		       const struct target *target)
{
	add_raw(out, "events", "[");
	vector_for_each(event, &target->events) {
		if (!info_lists_event(facts, *event))
			continue;
		add_raw(out, NULL, "{");
		add_string(out, "name", (*event)->name);
		add_number(out, "count", (*event)->count);
		buffer_add_char(out, '}');
	}
	buffer_add_char(out, ']');
}

static void add_losses(struct buffer *out, const struct target *target)
{
	add_raw(out, "losses", "[");
	for (tw_Loss_Cause cause = 0; cause < _tw_Loss_Cause_ARRAYSIZE; cause++) {
		if (!target->losses[cause].count && !target->losses[cause].uncounted)
			continue;
		add_raw(out, NULL, "{");
		add_string(out, "cause", loss_cause_name(cause));
		add_number(out, "count", target->losses[cause].count);
		add_number(out, "uncounted", target->losses[cause].uncounted);
		buffer_add_char(out, '}');
	}
	buffer_add_char(out, ']');
}

static void add_images(struct buffer *out, const struct info_facts *facts,
		       const struct target *target)
{
	add_raw(out, "images", "[");
	for (size_t i = 0; i < facts->image_count; i++) {
		const struct image_status *image = &facts->images[i];

		if (image->target != target)
			continue;
		add_raw(out, NULL, "{");
		add_string(out, "path", image->path);
		add_string(out, "build_id", image->build_id);
		add_string(out, "file", image->served_by);
		add_string(out, "debug_file", image->debug_file);
		add_string(out, "problem", image->problem);
		buffer_add_char(out, '}');
	}
	buffer_add_char(out, ']');
}

static void add_target(struct buffer *out, const struct info_facts *facts,
		       const struct target *target)
{
	add_raw(out, NULL, "{");
	add_string(out, "name", target->name);
	add_string(out, "arch", target->arch);
	add_string(out, "byte_order", target->about.big_endian ? "big" : "little");
	add_string(out, "kernel", target->about.kernel);
	add_string(out, "hostname", target->about.hostname);
	add_number(out, "word_size", target->about.long_size);
	if (target->about.page_size)
		add_number(out, "page_size", target->about.page_size);
	add_number(out, "clock_error", target->clock_error);
	add_string(out, "guest_of", target->hypervisor ? target->hypervisor->name : NULL);
	add_cpus(out, target);
	add_events(out, facts, target);
	add_losses(out, target);
	add_images(out, facts, target);
	buffer_add_char(out, '}');
}

void info_print_json(struct buffer *out, const struct info_facts *facts)
{
	buffer_add_char(out, '{');
	add_files(out, facts);
	add_number(out, "records", facts->records);
	if (facts->tick_clock) {
		add_string(out, "tick_clock", facts->tick_clock);
		add_number(out, "start_ticks", facts->first_time);
		add_number(out, "end_ticks", facts->last_time);
	} else if (facts->first_time <= facts->last_time) {
		uint64_t wall = timeline_wall_time(facts->timeline, facts->first_time);

		add_number(out, "start", facts->first_time);
		add_number(out, "end", facts->last_time);
		if (wall)
			add_number(out, "wall_start", wall);
	}
	add_raw(out, "targets", "[");
	for (size_t i = 0; i < facts->target_count; i++)
		add_target(out, facts, facts->targets[i]);
	buffer_add_text(out, "]}\n");
}

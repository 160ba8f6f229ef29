/* `info` as one JSON object. */
#include "host/base/json.h"
#include "host/views/info/facts.h"

static void add_files(struct buffer *out, const struct info_facts *facts)
{
	const struct timeline_input *input;

	json_open_array(out, "files");
	for (size_t i = 0; (input = timeline_input(facts->timeline, i)); i++) {
		json_open_object(out, NULL);
		json_string(out, "name", input->source->name);
		json_string(out, "format", input->source->format);
		json_unsigned(out, "size", input->source->size);
		json_optional_string(out, "command", input->command_line);
		json_unsigned(out, "skipped_records", input->source->skipped_records);
		json_close_object(out);
	}
	json_close_array(out);
}

static void add_cpus(struct buffer *out, const struct target *target)
{
	json_open_array(out, "cpus");
	for (int cpu = 0; cpu < target->cpu_count; cpu++) {
		json_open_object(out, NULL);
		json_unsigned(out, "cpu", (uint64_t)cpu);
		json_unsigned(out, "events", target->cpus[cpu].events);
		json_unsigned(out, "lost", target->cpus[cpu].lost);
		if (target->about.online_cpus[0])
			json_bool(out, "online", target->cpus[cpu].online);
		json_close_object(out);
	}
	json_close_array(out);
}

static void add_events(struct buffer *out, const struct info_facts *facts,
		       const struct target *target)
{
	json_open_array(out, "events");
	vector_for_each(event, &target->events) {
		if (!info_lists_event(facts, *event))
			continue;
		json_open_object(out, NULL);
		json_string(out, "name", (*event)->name);
		json_unsigned(out, "count", (*event)->count);
		json_close_object(out);
	}
	json_close_array(out);
}

static void add_losses(struct buffer *out, const struct target *target)
{
	json_open_array(out, "losses");
	for (tw_Loss_Cause cause = 0; cause < _tw_Loss_Cause_ARRAYSIZE; cause++) {
		if (!target->losses[cause].count && !target->losses[cause].uncounted)
			continue;
		json_open_object(out, NULL);
		json_string(out, "cause", loss_cause_name(cause));
		json_unsigned(out, "count", target->losses[cause].count);
		json_unsigned(out, "uncounted", target->losses[cause].uncounted);
		json_close_object(out);
	}
	json_close_array(out);
}

static void add_images(struct buffer *out, const struct info_facts *facts,
		       const struct target *target)
{
	json_open_array(out, "images");
	for (size_t i = 0; i < facts->image_count; i++) {
		const struct image_status *image = &facts->images[i];

		if (image->target != target)
			continue;
		json_open_object(out, NULL);
		json_optional_string(out, "path", image->path);
		json_optional_string(out, "build_id", image->build_id);
		json_optional_string(out, "file", image->served_by);
		json_optional_string(out, "debug_file", image->debug_file);
		json_optional_string(out, "problem", image->problem);
		json_close_object(out);
	}
	json_close_array(out);
}

static void add_target(struct buffer *out, const struct info_facts *facts,
		       const struct target *target)
{
	json_open_object(out, NULL);
	json_string(out, "name", target->name);
	json_string(out, "arch", target->arch);
	json_string(out, "byte_order", target->about.big_endian ? "big" : "little");
	json_string(out, "kernel", target->about.kernel);
	json_string(out, "hostname", target->about.hostname);
	json_unsigned(out, "word_size", target->about.long_size);
	if (target->about.page_size)
		json_unsigned(out, "page_size", target->about.page_size);
	json_unsigned(out, "clock_error", target->clock_error);
	json_optional_string(out, "guest_of", target->hypervisor ? target->hypervisor->name : NULL);
	add_cpus(out, target);
	add_events(out, facts, target);
	add_losses(out, target);
	add_images(out, facts, target);
	json_close_object(out);
}

void info_print_json(struct buffer *out, const struct info_facts *facts)
{
	json_open_object(out, NULL);
	add_files(out, facts);
	json_unsigned(out, "records", facts->records);
	if (facts->tick_clock) {
		json_string(out, "tick_clock", facts->tick_clock);
		json_unsigned(out, "start_ticks", facts->first_time);
		json_unsigned(out, "end_ticks", facts->last_time);
	} else if (facts->first_time <= facts->last_time) {
		uint64_t wall = timeline_wall_time(facts->timeline, facts->first_time);

		json_unsigned(out, "start", facts->first_time);
		json_unsigned(out, "end", facts->last_time);
		if (wall)
			json_unsigned(out, "wall_start", wall);
	}
	json_open_array(out, "targets");
	for (size_t i = 0; i < facts->target_count; i++)
		add_target(out, facts, facts->targets[i]);
	json_close_array(out);
	json_open_array(out, "crashes");
	buffer_add(out, facts->crashes.data, facts->crashes.size);
	json_close_array(out);
	json_close_line(out);
}

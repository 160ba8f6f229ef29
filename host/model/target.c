#include "common/cpuset.h"
#include "host/layouts/trace_clock.h"
#include "host/model/events.h"
#include "host/model/heap_events.h"
#include "host/model/resolved.h"
#include "host/model/spaces.h"
#include "host/model/target_state.h"

enum {
	MAX_BUFFERS = 1024,
	MAX_NOTICES = 4096
};

static void cover_cpus(struct target *target, int count)
{
	if (count <= target->cpu_count)
		return;
	target->cpus = reallocate(target->cpus, (size_t)count, sizeof(*target->cpus));
	memset(target->cpus + target->cpu_count, 0,
	       (size_t)(count - target->cpu_count) * sizeof(*target->cpus));
	target->cpu_count = count;
}

bool target_note_cpu(struct target *target, int cpu)
{
	if (cpu < 0 || cpu >= MAX_CPUS)
		return false;
	cover_cpus(target, cpu + 1);
	target->cpus[cpu].online = true;
	return true;
}

static void note_online(struct target *target, const char *list, uint64_t time)
{
	struct cpuset online;

	if (!cpuset_parse(&online, list) || !cpuset_count(&online))
		return;
	cover_cpus(target, cpuset_limit(&online));
	for (int number = 0; number < target->cpu_count; number++) {
		struct cpu *cpu = &target->cpus[number];
		bool is_absent = !cpuset_has(&online, number);
		bool was_absent =
			cpu->absences.count && vector_last(&cpu->absences).to == UINT64_MAX;

		cpu->online |= !is_absent;
		if (is_absent && !was_absent)
			vector_push(&cpu->absences, {time, UINT64_MAX});
		else if (was_absent && !is_absent)
			vector_last(&cpu->absences).to = time;
	}
}

const struct cpu *target_cpu(const struct target *target, int cpu)
{
	return cpu >= 0 && cpu < target->cpu_count ? &target->cpus[cpu] : NULL;
}

struct target *target_new(struct model *model, const tw_Target *about, unsigned index,
			  const char *name)
{
	struct target *target = NEW(struct target);
	struct cpuset possible;

	target->index = index;
	target->name = intern_text(&model->names, name);
	target->about = *about;
	if (about->long_size != 4)
		target->about.long_size = 8;
	target->architecture = architecture_of_machine(target->about.machine);
	target->arch = machine_architecture_name(target->about.machine);
	target->formats = formats_new(about->big_endian, target->about.long_size, about->machine);
	formats_set_release(target->formats, about->kernel);
	target->kernel_space = (struct address_space){.pid = -1, .generation = ++model->generation};
	target->state = NEW(struct target_state);
	target->state->model = model;
	target->state->big_endian = about->big_endian;
	if (cpuset_parse(&possible, about->possible_cpus))
		cover_cpus(target, cpuset_limit(&possible));
	note_online(target, about->online_cpus, 0);
	tasks_init(target);
	return target;
}

void target_free(struct target *target)
{
	struct target_state *state = target->state;

	events_free(target);
	heap_events_free(state->heap_events);
	spaces_free(target);
	files_free(target);
	tasks_free(target);
	formats_free(target->formats);
	vector_for_each(kallsyms, &state->all_kallsyms)
		kallsyms_free(*kallsyms);
	vector_free(&state->all_kallsyms);
	clock_free(&state->clock);
	vector_free(&state->resolved_frames);
	vector_free(&state->resolved_stacks);
	buffer_free(&state->unfinished_contents);
	vector_free(&target->kernel_files);
	vector_free(&target->vcpu_threads);
	vector_free(&target->buffers);
	vector_free(&target->notices);
	for (int cpu = 0; cpu < target->cpu_count; cpu++)
		vector_free(&target->cpus[cpu].absences);
	free(target->cpus);
	free(state);
	free(target);
}

struct bytes target_kernel_file(const struct target *target, tw_KernelFile_Kind kind)
{
	for (size_t i = target->kernel_files.count; i-- > 0;) {
		if (target->kernel_files.items[i]->about.kind == kind)
			return target->kernel_files.items[i]->contents;
	}
	return (struct bytes){0};
}

uint64_t target_common_time(const struct target *target, uint64_t target_time)
{
	return clock_to_common(&target->state->clock, target_time);
}

uint64_t target_wall_time(const struct target *target, uint64_t common_time)
{
	return clock_to_wall(&target->state->clock, common_time);
}

struct wall_span target_wall_span(const struct target *target, uint64_t common_time)
{
	return clock_wall_span(&target->state->clock, common_time);
}

const char *target_clock_name(const struct target *target, const tw_Buffer *buffer)
{
	bool converted = target->state->clock.tick_rate || strcmp(buffer->clock, "tsc2nsec") == 0;

	return converted ? "local" : buffer->clock;
}

/* A target has one scale, so ticks become nanoseconds only if all its buffers count the same. */
static void choose_time_scale(struct target *target)
{
	struct target_clock *clock = &target->state->clock;
	const char *ticks = NULL, *first = NULL;
	bool mixed = false;

	vector_for_each(buffer, &target->buffers) {
		const char *name = (*buffer)->clock;

		if (!name[0])
			continue;
		first = first ?: name;
		mixed |= strcmp(name, first) != 0;
		if (trace_clock_rate(name) != SECOND)
			ticks = name;
	}
	clock->tick_rate =
		ticks && !mixed ? trace_clock_rate(ticks) ?: target->state->source->tick_rate : 0;
	clock->is_unscaled = ticks && !clock->tick_rate;
	target->tick_clock = clock->is_unscaled ? ticks : NULL;
}

static void add_buffer(struct target *target, const tw_Buffer *buffer)
{
	struct target_state *state = target->state;

	if (target->buffers.count >= MAX_BUFFERS)
		return;
	vector_push(&target->buffers, arena_copy(&state->model->arena, buffer, sizeof(*buffer)));
	choose_time_scale(target);
	/* A trace.dat file measures its clock in the buffers' own terms; the agent, in its own. */
	if (!trace_clock_follows_agent(buffer->clock) &&
	    strcmp(state->source->format, "trace.dat") != 0)
		clock_set_unrelated(&state->clock);
}

static void use_for_printing(struct target *target, const struct kernel_file *file)
{
	if (file->about.kind == tw_KernelFile_Kind_KALLSYMS) {
		target->kallsyms = kallsyms_new(file->contents);
		vector_push(&target->state->all_kallsyms, target->kallsyms);
		formats_set_kallsyms(target->formats, target->kallsyms);
	} else if (file->about.kind == tw_KernelFile_Kind_PRINTK_FORMATS) {
		formats_set_printk(target->formats, file->contents);
	} else if (file->about.kind == tw_KernelFile_Kind_BTF) {
		formats_set_btf(target->formats, file->contents);
	}
}

/* A persistent buffer may be of an earlier boot, whose kernel lay at other addresses. */
static bool addresses_have_moved(const struct target *target)
{
	static const char *const unmoved[] = {"# Current", "text delta:\t0\n"};
	struct bytes info = target_kernel_file(target, tw_KernelFile_Kind_LAST_BOOT_INFO);

	for (size_t i = 0; i < ARRAY_SIZE(unmoved); i++) {
		if (info.size >= strlen(unmoved[i]) &&
		    memcmp(info.data, unmoved[i], strlen(unmoved[i])) == 0)
			return false;
	}
	return info.size;
}

/* `lasting` says that the contents outlive the target, which saves copying megabytes. */
static void add_whole_file(struct target *target, const tw_KernelFile *about, struct bytes contents,
			   bool lasting)
{
	struct model *model = target->state->model;

	if (about->kind == tw_KernelFile_Kind_EVENT_FORMAT) {
		events_add_format(target, about, contents);
		return;
	}
	if ((about->kind == tw_KernelFile_Kind_KALLSYMS ||
	     about->kind == tw_KernelFile_Kind_PRINTK_FORMATS) &&
	    addresses_have_moved(target))
		return;
	struct kernel_file *file = arena_allocate(&model->arena, sizeof(*file));

	if (!lasting)
		contents.data = arena_copy(&model->arena, contents.data, contents.size);
	*file = (struct kernel_file){*about, contents};
	vector_push(&target->kernel_files, file);
	if (about->kind == tw_KernelFile_Kind_LAST_BOOT_INFO && addresses_have_moved(target))
		clock_set_unrelated(&target->state->clock);
	if (about->kind == tw_KernelFile_Kind_SAVED_CMDLINES ||
	    about->kind == tw_KernelFile_Kind_SAVED_TGIDS)
		tasks_read_saved(target, contents,
				 about->kind == tw_KernelFile_Kind_SAVED_CMDLINES);
	else if (model->describing)
		use_for_printing(target, file);
}

static void add_file_part(struct target *target, const tw_KernelFile *about,
			  const struct piece *piece)
{
	struct buffer *parts = &target->state->unfinished_contents;

	if (!about->more && !parts->size) {
		add_whole_file(target, about, piece->bytes, !piece->block);
		return;
	}
	buffer_add(parts, piece->bytes.data, piece->bytes.size);
	if (!about->more) {
		add_whole_file(target, about, buffer_bytes(parts), false);
		buffer_free(parts);
	}
}

static void add_map(struct target *target, const tw_Map *map, struct bytes path)
{
	const struct mapped_file *file =
		files_find(target, path, map->device, map->inode, map->offset, (struct bytes){0});

	spaces_map(target, (int)map->pid,
		   (struct mapping){map->start, map->end, map->offset, file});
}

static void add_task(struct target *target, const tw_Task *task)
{
	tasks_get(target, (int)task->tid)->pid = (int)task->pid;
	tasks_set_name(target, (int)task->tid, (struct bytes){task->comm.bytes, task->comm.size});
}

void target_describe(struct target *target, const struct piece *piece)
{
	struct target_state *state = target->state;
	const tw_Message *message = piece->message;

	switch (message->which_body) {
	case tw_Message_kernel_file_tag:
		return add_file_part(target, &message->kernel_file, piece);
	case tw_Message_perf_event_tag:
		return events_add_perf(target, &message->perf_event);
	case tw_Message_perf_ids_tag:
		return events_add_perf_ids(target, message->perf_ids.index, piece->bytes);
	case tw_Message_task_tag:
		return add_task(target, &message->task);
	case tw_Message_map_tag:
		return add_map(target, &message->map, piece->bytes);
	case tw_Message_mapped_file_tag:
		return files_identify(target, &message->mapped_file, piece->bytes);
	case tw_Message_cpu_state_tag:
		return note_online(target, message->cpu_state.online_cpus,
				   clock_to_common(&state->clock, message->cpu_state.time));
	case tw_Message_resolved_frame_tag:
		return resolved_add_frame(target, &message->resolved_frame, piece->bytes);
	case tw_Message_resolved_stack_tag:
		return resolved_add_stack(target, &message->resolved_stack, piece->bytes);
	case tw_Message_buffer_tag:
		return add_buffer(target, &message->buffer);
	case tw_Message_notice_tag:
		if (target->notices.count < MAX_NOTICES)
			vector_push(&target->notices, message->notice);
		return;
	case tw_Message_event_options_tag:
		free(map_put(&state->event_options, message->event_options.request,
			     duplicate(&message->event_options, sizeof(tw_EventOptions))));
		return;
	case tw_Message_preload_heap_tag:
		if (!state->heap_events)
			state->heap_events = heap_events_new(target, &message->preload_heap);
		return;
	case tw_Message_started_tag:
		if (state->heap_events)
			heap_events_follow(state->heap_events, (int)message->started.command_pid);
		return clock_add_wall_reading(
			&state->clock,
			(tw_WallClock){message->started.time, message->started.wall_time});
	case tw_Message_wall_clock_tag:
		return clock_add_wall_reading(&state->clock, message->wall_clock);
	case tw_Message_clock_sample_tag:
		clock_add_sample(&state->clock, &message->clock_sample);
		target->clock_error = MAX(target->clock_error, message->clock_sample.error);
		return;
	default:
		return;
	}
}

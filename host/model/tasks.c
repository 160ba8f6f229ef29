#include "host/model/target_state.h"

static const struct {
	const char *system, *event;
	struct {
		const char *tid, *name;
	} places[2];
} naming_events[] = {
	{"sched", "sched_switch", {{"prev_pid", "prev_comm"}, {"next_pid", "next_comm"}}},
	{"sched", "sched_waking", {{"pid", "comm"}}},
	{"sched", "sched_wakeup", {{"pid", "comm"}}},
	{"sched", "sched_wakeup_new", {{"pid", "comm"}}},
	{"sched", "sched_process_exit", {{"pid", "comm"}}},
	{"sched", "sched_process_fork", {{"child_pid", "child_comm"}}},
	{"task", "task_newtask", {{"pid", "comm"}}},
	{"task", "task_rename", {{"pid", "newcomm"}}},
};

static struct task *find_task(const struct target *target, int tid)
{
	return map_get(&target->state->tasks.by_tid, (uint32_t)tid);
}

struct task *tasks_get(struct target *target, int tid)
{
	struct task *task = find_task(target, tid);

	if (!task) {
		task = arena_allocate(&target->state->model->arena, sizeof(*task));
		task->pid = -1;
		map_put(&target->state->tasks.by_tid, (uint32_t)tid, task);
	}
	return task;
}

void tasks_init(struct target *target)
{
	struct interner *names = &target->state->model->names;

	target->state->tasks.unknown_name = intern_text(names, "<...>");
	*tasks_get(target, 0) = (struct task){.comm = intern_text(names, "<idle>")};
}

static void forget_counters(struct task *task)
{
	map_free(&task->counter_totals, free);
	map_free(&task->counter_readings, free);
}

void tasks_free(struct target *target)
{
	map_for_each(slot, &target->state->tasks.by_tid)
		forget_counters(slot->value);
	map_free(&target->state->tasks.by_tid, NULL);
}

const char *target_comm(const struct target *target, int tid)
{
	const struct task *task = find_task(target, tid);

	return task && task->comm ? task->comm : target->state->tasks.unknown_name;
}

int target_pid(const struct target *target, int tid)
{
	const struct task *task = find_task(target, tid);

	return task ? task->pid : -1;
}

void tasks_set_name(struct target *target, int tid, struct bytes name)
{
	if (tid <= 0 || !name.size)
		return;
	struct task *task = tasks_get(target, tid);

	task->comm = intern(&target->state->model->names, name.data,
			    strnlen((const char *)name.data, name.size));
	memset(task->raw_name, 0, sizeof(task->raw_name));
	memcpy(task->raw_name, name.data, MIN(name.size, sizeof(task->raw_name)));
}

void tasks_fork(struct target *target, int pid, int tid, int parent_tid)
{
	if (tid <= 0)
		return;
	const struct task *parent = parent_tid > 0 ? find_task(target, parent_tid) : NULL;
	struct task *task = tasks_get(target, tid);

	task->pid = pid;
	task->exited = false;
	forget_counters(task);
	if (parent && parent != task && parent->comm) {
		task->comm = parent->comm;
		memcpy(task->raw_name, parent->raw_name, sizeof(task->raw_name));
	}
}

static int read_number(struct cursor *line)
{
	int number = 0;

	while (cursor_left(line) && *line->at >= '0' && *line->at <= '9' && number < 100000000)
		number = number * 10 + (cursor_u8(line) - '0');
	return number;
}

void tasks_read_saved(struct target *target, struct bytes text, bool names)
{
	for (struct cursor rest = cursor_over(text, false); cursor_left(&rest); cursor_u8(&rest)) {
		const uint8_t *end = memchr(rest.at, '\n', cursor_left(&rest));
		struct cursor line = {.at = rest.at, .end = end ? end : rest.end};
		int tid = read_number(&line);

		rest.at = line.end;
		if (!tid || cursor_u8(&line) != ' ')
			continue;
		struct task *task = tasks_get(target, tid);

		if (names && !task->comm)
			tasks_set_name(target, tid, cursor_bytes(&line, cursor_left(&line)));
		else if (!names && task->pid < 0)
			task->pid = read_number(&line);
	}
}

static void add_place(struct naming *naming, const struct field *tid, const struct field *name)
{
	if (!tid || !name || tid->size != sizeof(int32_t) || name->dynamic ||
	    name->size != TASK_NAME_SIZE || MAX(tid->offset, name->offset) > UINT16_MAX)
		return;
	naming->places[naming->count].tid_offset = tid->offset;
	naming->places[naming->count++].name_offset = name->offset;
	naming->extent =
		MAX(naming->extent, MAX(tid->offset + tid->size, name->offset + name->size));
}

void tasks_find_naming(struct format *format, struct naming *naming)
{
	for (size_t i = 0; i < ARRAY_SIZE(naming_events); i++) {
		if (strcmp(format->name, naming_events[i].event) != 0 ||
		    strcmp(format->system, naming_events[i].system) != 0)
			continue;
		for (size_t j = 0; j < 2 && naming_events[i].places[j].tid; j++) {
			const struct field *tid =
				format_field(format, naming_events[i].places[j].tid);

			add_place(naming, tid,
				  format_field(format, naming_events[i].places[j].name));
		}
	}
}

void tasks_apply_naming(struct target *target, const struct naming *naming, struct bytes event)
{
	if (event.size < naming->extent)
		return;
	for (unsigned i = 0; i < naming->count; i++) {
		int tid = (int)load_u32(event.data + naming->places[i].tid_offset,
					target->state->big_endian);
		const uint8_t *name = event.data + naming->places[i].name_offset;

		if (tid <= 0)
			continue;
		const struct task *task = find_task(target, tid);

		if (!task || memcmp(task->raw_name, name, TASK_NAME_SIZE) != 0)
			tasks_set_name(target, tid, (struct bytes){name, TASK_NAME_SIZE});
	}
}

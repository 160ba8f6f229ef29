#include "host/images/jit_process.h"

#include "common/jit_code.h"
#include "common/perf_flags.h"
#include "host/base/files.h"
#include "host/images/catalog.h"
#include "host/images/jit.h"

enum {
	/* A JVM's wrappers of native methods set the frame pointer whatever its flags. */
	TELLING_PROLOGUES = 3,
	CHANGES_SHIFT = 40 /* a generation of the model's stays below this bit */
};

/* The copies of the code at one address, newest first. */
struct code_piece {
	uint64_t time;
	struct bytes code;
	struct code_piece *older;
};

struct jit_process {
	struct jit_map map;
	struct jit_dump dump;
	struct map pieces; /* by address */
	struct arena arena;
	VECTOR(uint64_t) changes; /* the times at which code appeared or was replaced, in order */
	size_t files_seen;	  /* of its target's kernel files, among which its parts come */
	size_t framing_prologues, other_prologues; /* among the pieces */
	bool was_sent;				   /* else its files were read here */
};

static int compare_times(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void add_dump(struct jit_process *process, uint64_t offset, struct bytes part,
		     int64_t clock_offset)
{
	size_t known = process->dump.functions.count;

	jit_dump_add(&process->dump, offset, part, clock_offset);
	while (known < process->dump.functions.count)
		vector_push(&process->changes, process->dump.functions.items[known++]->time);
}

/* HotSpot's on x86-64 probe the stack, push the frame pointer, and then either set it or do not. */
static void count_prologues(struct jit_process *process, struct bytes code)
{
	for (size_t at = 0; at + 10 <= code.size; at++) {
		const uint8_t *probe = code.data + at;

		if (memcmp(probe, "\x89\x84\x24", 3) != 0 ||
		    memcmp(probe + 6, "\xff\x55\x48", 3) != 0)
			continue;
		process->framing_prologues += probe[9] == 0x8b;
		process->other_prologues += probe[9] != 0x8b;
	}
}

static void add_piece(struct jit_process *process, const struct kernel_file *sent, uint64_t time)
{
	struct code_piece *piece = arena_allocate(&process->arena, sizeof(*piece));

	piece->time = time;
	piece->code = sent->contents;
	piece->older = map_put(&process->pieces, sent->about.offset, piece);
	count_prologues(process, piece->code);
	if (piece->older)
		vector_push(&process->changes, piece->time);
}

/* They come in parts, as the process writes them. */
static void add_sent_files(struct jit_process *process, const struct target *target, int pid)
{
	size_t changes = process->changes.count;

	while (process->files_seen < target->kernel_files.count) {
		const struct kernel_file *sent = target->kernel_files.items[process->files_seen++];

		if (sent->about.pid != (uint32_t)pid)
			continue;
		uint64_t time = target_common_time(target, sent->about.time);

		if (sent->about.kind == tw_KernelFile_Kind_JIT_MAP)
			jit_map_parse(&process->map, sent->contents);
		else if (sent->about.kind == tw_KernelFile_Kind_JIT_DUMP)
			add_dump(process, sent->about.offset, sent->contents,
				 (int64_t)(time - sent->about.time +
					   (uint64_t)sent->about.clock_offset));
		else if (sent->about.kind == tw_KernelFile_Kind_JIT_CODE)
			add_piece(process, sent, time);
		process->was_sent = true;
	}
	if (process->changes.count > changes)
		vector_sort(&process->changes, compare_times);
}

static void read_target_file(const struct jit_view *view, const char *path, struct buffer *contents)
{
	struct error ignored;

	vector_for_each(root, &view->images->finder.options->sysroots) {
		AUTO_FREE char *within = path_in_root(*root, path);

		if (read_whole_file(within, contents, &ignored))
			return;
	}
	if (!view->target->about.origin && is_this_machine(&view->target->about))
		read_whole_file(path, contents, &ignored);
}

/* perf.data carries neither file. A runtime maps its dump, just to tell where that is. */
static void read_files(const struct jit_view *view, struct jit_process *process, int pid)
{
	AUTO_FREE char *map_path = format_text("/tmp/perf-%d.map", pid);
	AUTO_FREE char *dump_name = format_text("/jit-%d.dump", pid);
	AUTO(buffer_free) struct buffer map = {0}, dump = {0};

	read_target_file(view, map_path, &map);
	jit_map_parse(&process->map, buffer_bytes(&map));
	vector_for_each(mapping, &view->space->mappings) {
		const char *name = strrchr(mapping->file->path, '/');

		if (name && strcmp(name, dump_name) == 0 && !dump.size)
			read_target_file(view, mapping->file->path, &dump);
	}
	add_dump(process, 0, buffer_bytes(&dump), 0);
	vector_sort(&process->changes, compare_times);
	process->was_sent &= !dump.size;
}

static uint64_t key_of(const struct target *target, int pid)
{
	return (uint64_t)target->index << 32 | (uint32_t)pid;
}

static const struct jit_process *process_of(const struct jit_view *view, int pid)
{
	struct map *all = &view->images->jit.by_pid;
	struct jit_process *process = map_get(all, key_of(view->target, pid));
	bool is_new = !process;

	if (is_new)
		map_put(all, key_of(view->target, pid), process = NEW(struct jit_process));
	add_sent_files(process, view->target, pid);
	if (is_new && !process->map.names.count && !process->dump.offset)
		read_files(view, process, pid);
	return process;
}

/* Where a dump's clock is not the record's, the last code at an address holds. */
static uint64_t own_time(const struct jit_processes *all, const struct jit_process *process,
			 uint64_t time)
{
	return process->was_sent || all->time_is_monotonic ? time : UINT64_MAX;
}

static uint64_t changes_until(const struct jit_process *process, uint64_t time)
{
	size_t low = 0, high = process->changes.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (process->changes.items[middle] <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void jit_move_to(struct images *images, const struct record *record)
{
	struct jit_processes *all = &images->jit;
	const struct address_space *space = record->space;
	const tw_PerfAttr *attr = record->event ? record->event->attr : NULL;
	const struct jit_process *process =
		space ? map_get(&all->by_pid, key_of(record->target, space->pid)) : NULL;

	all->time = record->time;
	all->time_is_monotonic =
		attr && (attr->flags & ATTR_USE_CLOCKID) && attr->clockid == CLOCK_MONOTONIC;
	all->generation = space ? space->generation : 0;
	if (process && process->changes.count)
		all->generation += changes_until(process, own_time(all, process, all->time))
				   << CHANGES_SHIFT;
}

static void free_process(void *pointer)
{
	struct jit_process *process = pointer;

	jit_map_free(&process->map);
	jit_dump_free(&process->dump);
	map_free(&process->pieces, NULL);
	arena_free(&process->arena);
	vector_free(&process->changes);
	free(process);
}

void jit_processes_free(struct jit_processes *processes)
{
	map_free(&processes->by_pid, free_process);
}

static struct jit_function function_of(const struct jit_view *view, int pid, uint64_t time,
				       uint64_t address)
{
	const struct jit_process *process = process_of(view, pid);
	const struct jit_function *dumped =
		jit_dump_find(&process->dump, address, own_time(&view->images->jit, process, time));

	return dumped ? *dumped : jit_map_function(&process->map, address);
}

struct jit_function jit_function_at(const struct jit_view *view, uint64_t address)
{
	const struct address_space *space = view->space;
	struct jit_function found = function_of(view, space->pid, view->images->jit.time, address);

	for (size_t i = 0; !found.name && i < ARRAY_SIZE(space->forks) && space->forks[i].pid; i++)
		found = function_of(view, space->forks[i].pid, space->forks[i].time, address);
	return found;
}

void jit_name_frame(const struct jit_view *view, const struct mapping *mapping, uint64_t address,
		    struct stack_frame *frame)
{
	struct jit_function function = jit_function_at(view, address);
	const struct jit_line *line = jit_function_line(&function, address);
	const char *path = mapping->file->path;

	frame->function = function.name;
	frame->function_offset = function.name ? frame->address - function.start : 0;
	frame->module = function.name ? "[jit]" : path[0] == '[' ? path : ANONYMOUS_MODULE_NAME;
	frame->file = line ? line->file : NULL;
	frame->line = line ? line->number : 0;
}

enum jit_framing jit_framing(const struct jit_view *view)
{
	const struct jit_process *process = process_of(view, view->space->pid);

	if (process->other_prologues)
		return FRAMING_OMITTED;
	return process->framing_prologues >= TELLING_PROLOGUES ? FRAMING_KEPT : FRAMING_UNKNOWN;
}

/* The agent's copies come first, since runtimes patch code after they have logged it. */
static struct bytes code_at(const struct jit_view *view, uint64_t address)
{
	const struct jit_process *process = process_of(view, view->space->pid);
	uint64_t offset = address % JIT_PIECE_SIZE;
	const struct code_piece *piece = map_get(&process->pieces, address - offset);

	while (piece && piece->older && piece->time > view->images->jit.time)
		piece = piece->older;
	if (piece && offset < piece->code.size)
		return (struct bytes){piece->code.data + offset, piece->code.size - offset};
	struct jit_function function = jit_function_at(view, address);

	offset = address - function.start;
	return offset < function.code.size
		       ? (struct bytes){function.code.data + offset, function.code.size - offset}
		       : NO_BYTES;
}

size_t jit_read_code(const struct jit_view *view, uint64_t address, uint8_t *code, size_t size)
{
	size_t done = 0;

	for (struct bytes known; done < size && (known = code_at(view, address + done)).size;) {
		known.size = MIN(known.size, size - done);
		memcpy(code + done, known.data, known.size);
		done += known.size;
	}
	return done;
}

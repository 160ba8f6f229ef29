#include "host/analyses/heap/heap_changes.h"

#include <sys/mman.h>

#include "host/layouts/heap_probes.h"
#include "host/model/heap_events.h"

#define PROBE_PREFIX "uprobe:" HEAP_PROBE_PREFIX

enum {
	/* Its MAP_ANONYMOUS is another bit. */
	MIPS_MAP_ANONYMOUS = 0x800,
};

enum field_name {
	FUNCTION,
	ADDRESS,
	SIZE,
	DISTANCE,
	UNSEEN,
	COUNT,
	OLD_SIZE,
	PROTECTION,
	FLAGS,
	RESULT,
	FIELD_COUNT
};

static const char *const field_names[FIELD_COUNT] = {
	"function", "address",	"size",	      "distance", "unseen",
	"count",    "old_size", "protection", "flags",	  "result",
};

static const char *const library_events[] = {[CHANGE_START] = HEAP_START_EVENT,
					     [CHANGE_ALLOCATE] = HEAP_ALLOC_EVENT,
					     [CHANGE_RELEASE] = HEAP_FREE_EVENT,
					     [CHANGE_EXIT] = HEAP_EXIT_EVENT};

struct heap_event {
	enum heap_change_kind kind;	/* of the library's */
	const struct heap_probe *probe; /* NULL for those */
	bool is_return;
	const struct field *fields[FIELD_COUNT];
};

/* A thread inside the allocator. What that calls for itself is not the program's doing. */
struct probed_thread {
	const struct heap_probe *open; /* NULL: it is outside */
	unsigned depth;		       /* of calls to that same function */
	struct heap_change change;
	bool released, is_counted;
	bool awaits_aligned_block;
};

enum frame_owner {
	OWNER_UNKNOWN,
	OWNER_PROGRAM,
	OWNER_ALLOCATOR
};

static bool classify(const struct event *event, struct heap_event *found)
{
	for (size_t i = 0; event->format && i < ARRAY_SIZE(library_events); i++) {
		found->kind = (enum heap_change_kind)i;
		if (strcmp(event->name, library_events[i]) == 0)
			return true;
	}
	if (!event->format || !starts_with(event->name, PROBE_PREFIX))
		return false;
	const char *name = event->name + strlen(PROBE_PREFIX);

	for (found->probe = heap_probes; found->probe->name; found->probe++) {
		if (!starts_with(name, found->probe->name))
			continue;
		const char *rest = name + strlen(found->probe->name);

		found->is_return = strcmp(rest, HEAP_PROBE_RETURN) == 0;
		if (found->is_return || !*rest)
			return true;
	}
	return false;
}

bool is_heap_event(const struct event *event)
{
	return classify(event, &(struct heap_event){0});
}

bool is_heap_probe(const struct event *event)
{
	struct heap_event found = {0};

	return classify(event, &found) && found.probe;
}

static const struct heap_event *event_of(struct heap_changes *changes, const struct event *event)
{
	struct heap_event **slot = vector_slot(&changes->events, event->index);

	if (!*slot) {
		*slot = NEW(struct heap_event);
		classify(event, *slot);
		for (size_t i = 0; i < FIELD_COUNT; i++)
			(*slot)->fields[i] = format_field(event->format, field_names[i]);
	}
	return *slot;
}

static uint64_t number(const struct heap_event *event, const struct record *record,
		       enum field_name name)
{
	return event->fields[name] ? field_number(event->fields[name], record->payload) : 0;
}

static bool belongs_to_allocator(struct heap_changes *changes, const struct stack_frame *frame)
{
	uint8_t *owner = vector_slot(&changes->frame_owners, frame->id);

	if (*owner == OWNER_UNKNOWN)
		*owner = strstr(frame->module ?: "", HEAP_LIBRARY_NAME) ||
					 starts_with(frame->function ?: "", "operator new")
				 ? OWNER_ALLOCATOR
				 : OWNER_PROGRAM;
	return *owner == OWNER_ALLOCATOR;
}

/* A probe's innermost function is the allocator's, whatever it is called. */
static struct stack callers_of_allocator(struct heap_changes *changes, struct stack stack,
					 bool is_probe)
{
	size_t first = 0;

	for (size_t i = 0; i < stack.count; i++) {
		if (stack.frames[i]->inlined)
			continue;
		if (!(is_probe && !first) && !belongs_to_allocator(changes, stack.frames[i]))
			break;
		first = i + 1;
	}
	stack = (struct stack){first ? stack.frames + first : stack.frames, stack.count - first,
			       .end = stack.end};
	if (changes->max_stack && stack.count > changes->max_stack) {
		stack.count = changes->max_stack;
		stack.end = STACK_MAX_STACK;
	}
	return unwinder_intern(changes->analysis->unwinder, stack);
}

static void read_library_event(struct heap_changes *changes, const struct heap_event *event,
			       const struct record *record, bool selected)
{
	struct heap_change change = {
		.kind = number(event, record, UNSEEN) ? CHANGE_UNSEEN_EXIT : event->kind,
		.function = (enum heap_function)MIN(number(event, record, FUNCTION), HEAP_MUNMAP),
		.address = number(event, record, ADDRESS),
		.size = number(event, record, SIZE),
		.distance = number(event, record, DISTANCE),
		.selected = selected};

	if (change.kind == CHANGE_ALLOCATE && selected && change.address)
		change.stack = callers_of_allocator(
			changes, analysis_stack(changes->analysis, record), false);
	changes->sink(changes->context, record, &change);
}

static void give_release(struct heap_changes *changes, const struct record *record,
			 enum heap_function function, uint64_t address, uint64_t size)
{
	changes->sink(changes->context, record,
		      &(struct heap_change){CHANGE_RELEASE, function, address, .size = size});
}

static bool is_anonymous(const struct record *record, uint64_t flags)
{
	return flags &
	       (starts_with(record->target->arch, "mips") ? MIPS_MAP_ANONYMOUS : MAP_ANONYMOUS);
}

static void open_call(struct heap_changes *changes, const struct heap_event *event,
		      const struct record *record, struct probed_thread *thread)
{
	enum heap_function function = event->probe->function;
	uint64_t old = number(event, record, ADDRESS);

	thread->open = event->probe;
	thread->depth = 1;
	thread->released = old;
	thread->is_counted =
		function != HEAP_MMAP ||
		heap_mapping_holds_memory((unsigned)number(event, record, PROTECTION),
					  is_anonymous(record, number(event, record, FLAGS)));
	thread->change.kind = CHANGE_ALLOCATE;
	thread->change.function = function;
	thread->change.size = number(event, record, SIZE) *
			      (event->fields[COUNT] ? number(event, record, COUNT) : 1);
	if (old)
		give_release(changes, record, function, old, number(event, record, OLD_SIZE));
}

static void read_entry(struct heap_changes *changes, const struct heap_event *event,
		       const struct record *record, bool selected, struct probed_thread *thread)
{
	const struct heap_probe *probe = event->probe;
	struct stack stack = analysis_stack(changes->analysis, record);

	/* The kernel replaces a probed call's return address, so no stack through one is whole. */
	if (stack.count && stack.end == STACK_COMPLETE)
		thread->open = NULL;
	/* A release counts even inside a call: a missed return must not make leaks of what follows.
	 */
	if (probe->function == HEAP_FREE || probe->function == HEAP_MUNMAP) {
		give_release(changes, record, probe->function, number(event, record, ADDRESS),
			     number(event, record, OLD_SIZE));
	} else if (thread->open) {
		thread->depth += probe == thread->open;
	} else if (probe->returns_block) {
		thread->change.selected = selected;
		thread->change.stack = callers_of_allocator(changes, stack, true);
		open_call(changes, event, record, thread);
	}
}

static void read_return(struct heap_changes *changes, const struct heap_event *event,
			const struct record *record, struct probed_thread *thread)
{
	struct heap_change *change = &thread->change;

	if (thread->open != event->probe || --thread->depth)
		return;
	const struct field *result = event->fields[RESULT];

	thread->open = NULL;
	change->address = number(event, record, RESULT);
	/* MAP_FAILED */
	if (result && result->size - 1 < sizeof(uint64_t) &&
	    sign_extend(change->address, result->size) == UINT64_MAX)
		change->address = 0;
	if (!thread->is_counted && change->address)
		give_release(changes, record, HEAP_MMAP, change->address, change->size);
	else if (change->address || (thread->released && change->size))
		changes->sink(changes->context, record, change);
}

/* posix_memalign's block is known only if the thread's next call allocates that size for it. */
static void follow_posix_memalign(struct heap_changes *changes, const struct heap_event *event,
				  const struct record *record, struct probed_thread *thread)
{
	const struct heap_probe *probe = event->probe;

	if (thread->open)
		return;
	if (thread->awaits_aligned_block &&
	    (!probe->returns_block || probe->function >= HEAP_MMAP ||
	     number(event, record, SIZE) != thread->change.size))
		changes->sink(changes->context, record,
			      &(struct heap_change){.kind = CHANGE_UNFOLLOWED});
	thread->awaits_aligned_block = probe->function == HEAP_MEMALIGN && !probe->returns_block;
	thread->change.size = number(event, record, SIZE);
}

void heap_changes_read(struct heap_changes *changes, const struct record *record, bool selected)
{
	const struct heap_event *event = event_of(changes, record->event);

	if (!event->probe)
		return read_library_event(changes, event, record, selected);
	uint64_t key = (uint64_t)record->target->index << 32 | (uint32_t)record->tid;
	struct probed_thread *thread = map_get(&changes->threads, key);

	if (!thread)
		map_put(&changes->threads, key, thread = NEW(struct probed_thread));
	if (event->is_return)
		return read_return(changes, event, record, thread);
	follow_posix_memalign(changes, event, record, thread);
	read_entry(changes, event, record, selected, thread);
}

void heap_changes_forget_calls(struct heap_changes *changes)
{
	map_free(&changes->threads, free);
}

void heap_changes_free(struct heap_changes *changes)
{
	vector_for_each(event, &changes->events)
		free(*event);
	vector_free(&changes->events);
	vector_free(&changes->frame_owners);
	map_free(&changes->threads, free);
}

#include "agent/perf/kept_stacks.h"

#include <xxhash.h>

#include "agent/target/untouched_pages.h"
#include "common/util.h"

enum {
	PAGE = 4096,
	LARGEST_COPY = 64 << 10,
	WAYS = 8,
	/* A switch's call chain opens with a marker, and twice a place in the scheduler. */
	SCHEDULER_ENTRIES = 3,
};

static struct kept_stack *slot_at(struct kept_stacks *kept, enum kept_kind kind, int id, size_t way)
{
	return &kept->slots[kind][((unsigned)id + way) % KEPT_SLOTS];
}

static struct kept_stack *find(struct kept_stacks *kept, enum kept_kind kind, int id)
{
	for (size_t way = 0; way < WAYS; way++) {
		struct kept_stack *slot = slot_at(kept, kind, id, way);

		if (slot->id == id && slot->time > kept->blind_until[kind])
			return slot;
	}
	return NULL;
}

/* An empty copy, in place of the same task's or else the oldest. */
static struct kept_stack *take(struct kept_stacks *kept, enum kept_kind kind, int id, uint64_t time)
{
	struct kept_stack *taken = slot_at(kept, kind, id, 0);

	for (size_t way = 1; way < WAYS && taken->id != id; way++) {
		struct kept_stack *slot = slot_at(kept, kind, id, way);

		if (slot->id == id || slot->time < taken->time)
			taken = slot;
	}
	*taken = (struct kept_stack){.id = id,
				     .time = time,
				     .data = taken->data,
				     .capacity = taken->capacity,
				     .memory_owner = id};
	return taken;
}

static void forget(struct kept_stack *copy)
{
	if (copy)
		copy->time = 0;
}

static void store(struct kept_stack *copy, uint64_t start, struct bytes stack)
{
	if (stack.size > copy->capacity) {
		size_t capacity = ALIGN_UP(stack.size, PAGE);

		free(copy->data);
		copy->data = malloc(capacity);
		copy->capacity = copy->data ? capacity : 0;
	}
	copy->start = start;
	copy->size = MIN(stack.size, copy->capacity);
	if (copy->size)
		memcpy(copy->data, stack.data, copy->size);
}

/* Of the user registers and the kernel's outermost callers. */
static uint64_t hash_state(const struct perf_sample *sample, size_t callers_size)
{
	const struct bytes *chain = &sample->callchain;

	return XXH64(chain->data + chain->size - callers_size, callers_size,
		     XXH64(sample->registers.data, sample->registers.size, 0));
}

void kept_stacks_note_switch(struct kept_stacks *kept, struct dump dump)
{
	const struct perf_sample *sample = dump.sample;
	struct kept_stack *copy =
		take(kept, KEPT_AT_SWITCH, sample->origin.tid, sample->origin.time);

	if (sample->callchain.size <= SCHEDULER_ENTRIES * sizeof(uint64_t))
		return forget(copy);
	store(copy, dump.stack_pointer, sample->stack);
	copy->callers_size = sample->callchain.size - SCHEDULER_ENTRIES * sizeof(uint64_t);
	copy->state_hash = hash_state(sample, copy->callers_size);
}

/* A dump is also empty if its first page is away, so the thread must still be in the scheduler. */
static struct bytes stack_at_switch(struct kept_stacks *kept, const struct perf_sample *sample)
{
	const struct kept_stack *copy = find(kept, KEPT_AT_SWITCH, sample->origin.tid);

	if (!copy || sample->callchain.size <= copy->callers_size ||
	    hash_state(sample, copy->callers_size) != copy->state_hash)
		return (struct bytes){0};
	return (struct bytes){copy->data, copy->size};
}

static struct kept_stack *memory_of(struct kept_stacks *kept, int pid)
{
	const struct kept_stack *process = find(kept, KEPT_AT_FORK, pid);

	return process ? find(kept, KEPT_AT_FORK, process->memory_owner) : NULL;
}

/* 0 outside the copy. */
static uint32_t page_bit(const struct kept_stack *copy, uint64_t address)
{
	uint64_t page = address / PAGE - copy->start / PAGE;

	return page <= LARGEST_COPY / PAGE ? UINT32_C(1) << page : 0;
}

void kept_stacks_note_fault(struct kept_stacks *kept, int pid, uint64_t address)
{
	struct kept_stack *copy = memory_of(kept, pid);

	if (copy)
		copy->touched |= page_bit(copy, address);
}

/* How many bytes from this address on are still as they were copied. */
static size_t untouched_size(const struct kept_stack *copy, uint64_t address)
{
	uint64_t end = address;

	while (end - copy->start < copy->size && !(copy->touched & page_bit(copy, end)))
		end = MIN(end / PAGE * PAGE + PAGE, copy->start + copy->size);
	return (size_t)(end - address);
}

size_t kept_stacks_mend(struct kept_stacks *kept, struct dump dump, uint8_t *out, size_t room)
{
	const struct perf_sample *sample = dump.sample;
	struct bytes known = sample->stack.size ? sample->stack : stack_at_switch(kept, sample);
	struct kept_stack *copy = memory_of(kept, sample->origin.pid);
	size_t size = MIN(known.size, room), added = 0;
	uint64_t end = dump.stack_pointer + size;

	if (sample->stack.size)
		forget(find(kept, KEPT_AT_SWITCH, sample->origin.tid));
	/* A debugger reaches pages without a fault, but then the kernel can copy them. */
	for (uint64_t at = dump.stack_pointer; copy && at < end; at = at / PAGE * PAGE + PAGE)
		copy->touched |= page_bit(copy, at);
	if (copy && sample->origin.time > copy->serves_from)
		added = MIN(untouched_size(copy, end), room - size);
	if (size + added <= sample->stack.size)
		return 0;
	if (size)
		memcpy(out, known.data, size);
	if (added)
		memcpy(out + size, copy->data + (end - copy->start), added);
	return size + added;
}

void kept_stacks_note_child(struct kept_stacks *kept, const struct perf_task *child)
{
	const struct kept_stack *parent = find(kept, KEPT_AT_FORK, child->parent_pid);
	int owner = parent ? parent->memory_owner : child->parent_pid;
	struct kept_stack *copy = take(kept, KEPT_AT_FORK, child->pid, child->time);

	copy->parent_tid = child->parent_tid;
	copy->memory_owner = owner;
}

static uint8_t scratch[LARGEST_COPY];

void kept_stacks_note_fork(struct kept_stacks *kept, struct dump parent)
{
	struct kept_stack *slots = kept->slots[KEPT_AT_FORK], *child = NULL;

	for (struct kept_stack *slot = slots; slot < slots + KEPT_SLOTS; slot++) {
		if (slot->parent_tid == parent.sample->origin.tid &&
		    (!child || slot->time > child->time))
			child = slot;
	}
	if (!child)
		return;
	/* The parent may be a forked child itself. */
	size_t mended = kept_stacks_mend(kept, parent, scratch, sizeof(scratch));

	child->parent_tid = 0;
	child->memory_owner = child->id;
	store(child, parent.stack_pointer,
	      mended ? (struct bytes){scratch, mended} : parent.sample->stack);
}

bool kept_stacks_read_untouched(struct kept_stacks *kept, struct dump dump)
{
	const struct perf_origin *origin = &dump.sample->origin;
	const struct kept_stack *old = find(kept, KEPT_AT_FORK, origin->pid);
	uint64_t end = dump.stack_pointer + dump.sample->stack.size;

	if (origin->pid != origin->tid || !dump.sample->stack.size || end % PAGE ||
	    dump.sample->stack_full || origin->time <= kept->blind_until[KEPT_AT_FORK] ||
	    (old && (!old->was_read || end - old->start <= old->size)))
		return false;
	struct kept_stack *copy = take(kept, KEPT_AT_FORK, origin->pid, origin->time);
	size_t size = untouched_pages_read(origin->pid, end, scratch, sizeof(scratch));

	store(copy, end, (struct bytes){scratch, size});
	copy->was_read = true;
	copy->serves_from = clock_now();
	return size;
}

void kept_stacks_note_caught_up(struct kept_stacks *kept, int pid)
{
	struct kept_stack *copy = find(kept, KEPT_AT_FORK, pid);

	if (copy)
		copy->serves_from = 0;
}

void kept_stacks_forget_process(struct kept_stacks *kept, int pid)
{
	forget(find(kept, KEPT_AT_FORK, pid));
}

void kept_stacks_note_loss(struct kept_stacks *kept, enum kept_kind kind, uint64_t until)
{
	kept->blind_until[kind] = MAX(kept->blind_until[kind], until);
}

void kept_stacks_free(struct kept_stacks *kept)
{
	for (enum kept_kind kind = 0; kind < KEPT_KINDS; kind++) {
		for (size_t i = 0; i < KEPT_SLOTS; i++)
			free(kept->slots[kind][i].data);
	}
}

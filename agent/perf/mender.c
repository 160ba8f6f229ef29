#include "agent/perf/mender.h"

#include "agent/arch/arch.h"
#include "agent/perf/kept_stacks.h"
#include "agent/system/files.h"
#include "agent/system/tracefs.h"
#include "agent/target/untouched_pages.h"
#include "common/sample_pack.h"

/* Faults come first, so that they are watched from before any fork. */
enum {
	MINOR_FAULT,
	MAJOR_FAULT,
	FORK,
	SWITCH,
	EVENT_COUNT
};

enum {
	/* Of a fault's sample, after the id, instruction, task and time. */
	FAULT_ADDRESS_OFFSET = 4 * sizeof(uint64_t),
	SMALLEST_RING = 1 << 20,
	RINGS_PER_CPU = PERF_RINGS_PER_CPU + 1,
};

#define FIELDS (COMMON_SAMPLE_TYPE | PERF_SAMPLE_IP)
#define DUMP_FIELDS (FIELDS | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)
#define FLAGS (ATTR_USE_CLOCKID | ATTR_SAMPLE_ID_ALL)

/* A ring, as the merge reads it. */
struct source {
	struct ring *ring;
	int cpu;
	bool is_sampled;     /* the session's, not the mender's */
	enum kept_kind kind; /* of the copies that depend on its records */
	uint64_t next_time;
	uint64_t tail, tail_before; /* at the last look, and the one before it */
};

struct mender {
	struct event_set set;
	struct event events[EVENT_COUNT];
	struct kept_stacks kept;
	unsigned stack_pointer; /* its place among the registers */
	struct {
		int tid;
		uint64_t stack_pointer;
	} last_empty;
	_Alignas(uint64_t) uint8_t joined[PERF_RECORD_MAX_SIZE];
	size_t source_count;
	struct source *sources, **pending;
};

/* Enough to find any record's time and id. */
static const tw_PerfAttr any_event = {.sample_type = FIELDS, .flags = FLAGS};

/* Only an interrupt can take a sample while the kernel finishes a switch. */
static bool interrupts_the_kernel(const tw_PerfAttr *attr)
{
	return !(attr->flags & ATTR_EXCLUDE_KERNEL) && attr->type != PERF_TYPE_TRACEPOINT &&
	       (attr->type != PERF_TYPE_SOFTWARE || attr->config <= PERF_COUNT_SW_TASK_CLOCK);
}

static uint64_t fork_tracepoint(void)
{
	AUTO_CLOSE int tracefs = tracefs_open();

	return tracefs < 0 ? 0 : read_number(tracefs, "events/task/task_newtask/id", 0);
}

static struct event software_event(uint64_t counter, uint64_t fields)
{
	return (struct event){.about = {.tracking = counter != PERF_COUNT_SW_CONTEXT_SWITCHES,
					.attr = {.type = PERF_TYPE_SOFTWARE,
						 .config = counter,
						 .sample_period = 1,
						 .sample_type = fields,
						 .flags = FLAGS,
						 .clockid = CLOCK_MONOTONIC_RAW}}};
}

static void choose_events(struct mender *mender, const tw_PerfAttr *deepest, bool switches)
{
	static char without_shared_memory[] = "!(clone_flags & 0x100)";
	struct event *events = mender->events;
	tw_PerfAttr *forks = &events[FORK].about.attr;
	uint64_t tracepoint = fork_tracepoint();

	events[MINOR_FAULT] =
		software_event(PERF_COUNT_SW_PAGE_FAULTS_MIN, FIELDS | PERF_SAMPLE_ADDR);
	events[MAJOR_FAULT] =
		software_event(PERF_COUNT_SW_PAGE_FAULTS_MAJ, FIELDS | PERF_SAMPLE_ADDR);
	events[FORK] = software_event(PERF_COUNT_SW_DUMMY, DUMP_FIELDS);
	forks->flags |= ATTR_TASK | ATTR_COMM | ATTR_COMM_EXEC;
	if (tracepoint) {
		forks->type = PERF_TYPE_TRACEPOINT;
		forks->config = tracepoint;
		events[FORK].filter = without_shared_memory;
	}
	events[SWITCH] =
		software_event(PERF_COUNT_SW_CONTEXT_SWITCHES, DUMP_FIELDS | PERF_SAMPLE_CALLCHAIN);
	events[SWITCH].about.attr.flags |= ATTR_EXCLUDE_CALLCHAIN_USER;
	events[SWITCH].missing = !switches;
	for (struct event *event = &events[FORK]; event <= &events[SWITCH]; event++) {
		event->about.attr.sample_regs_user = deepest->sample_regs_user;
		event->about.attr.sample_stack_user = deepest->sample_stack_user;
	}
	mender->set.events = events;
	mender->set.event_count = EVENT_COUNT;
}

static bool list_sources(struct mender *mender, struct event_set *sampled)
{
	size_t count = (size_t)sampled->cpu_limit * RINGS_PER_CPU;
	struct source *source = mender->sources = calloc(count, sizeof(*source));

	mender->pending = calloc(count, sizeof(struct source *));
	if (!source || !mender->pending)
		return false;
	for (int cpu = 0; cpu < sampled->cpu_limit; cpu++) {
		struct ring *own = mender->set.rings[cpu];

		*source++ = (struct source){.ring = &own[RING_TRACKING], .kind = KEPT_AT_FORK};
		*source++ = (struct source){.ring = &own[RING_SAMPLES], .kind = KEPT_AT_SWITCH};
		*source++ = (struct source){
			.ring = &sampled->rings[cpu][RING_SAMPLES], .cpu = cpu, .is_sampled = true};
	}
	mender->source_count = count;
	return true;
}

struct mender *mender_open(struct event_set *sampled)
{
	const tw_PerfAttr *deepest = &any_event;
	bool switches = false;

	for (size_t i = 0; i < sampled->event_count; i++) {
		const tw_PerfAttr *attr = &sampled->events[i].about.attr;

		/* Watching every fork and fault is too much for something so rare. */
		if (!sampled->events[i].settled || sampled->events[i].crashes ||
		    !attr->sample_stack_user)
			continue;
		switches |= interrupts_the_kernel(attr);
		if (attr->sample_stack_user > deepest->sample_stack_user)
			deepest = attr;
	}
	struct mender *mender = deepest->sample_stack_user ? calloc(1, sizeof(*mender)) : NULL;

	if (!mender)
		return NULL;
	size_t ring_size = sampled->ring_sizes[RING_SAMPLES];

	mender->stack_pointer = arch_user_registers(sampled->scope->target.machine).stack_pointer;
	mender->set.is_private = true;
	mender->set.ring_sizes[RING_TRACKING] = MAX(ring_size / 4, SMALLEST_RING);
	mender->set.ring_sizes[RING_SAMPLES] = MAX(ring_size, SMALLEST_RING);
	choose_events(mender, deepest, switches);
	if (event_set_prepare(&mender->set, sampled->scope) && list_sources(mender, sampled) &&
	    event_set_open_all(&mender->set, &(tw_Failure){0}))
		return mender;
	mender_free(mender);
	return NULL;
}

void mender_free(struct mender *mender)
{
	event_set_release(&mender->set);
	kept_stacks_free(&mender->kept);
	free(mender->sources);
	free(mender->pending);
	free(mender);
}

struct event_set *mender_events(struct mender *mender)
{
	return &mender->set;
}

void mender_add_cpu(struct mender *mender, int cpu)
{
	if (!event_set_open_on_cpu(&mender->set, cpu))
		return;
	kept_stacks_note_loss(&mender->kept, KEPT_AT_FORK, clock_now());
	kept_stacks_note_loss(&mender->kept, KEPT_AT_SWITCH, clock_now());
}

/* False for a kernel thread's sample. */
static bool dump_of(const struct mender *mender, const struct perf_record *record,
		    const struct perf_sample *sample, struct dump *dump)
{
	struct sample_shape shape = sample_shape_of(record, sample, mender->stack_pointer);

	*dump = (struct dump){sample, shape.stack_pointer};
	return shape.stack_offset;
}

/* NULL unless it is a sample. */
static const struct event *parse_sample(const struct mender *mender,
					const struct perf_record *record,
					struct perf_sample *sample)
{
	const struct event *event =
		event_set_by_id(&mender->set, perf_record_id(record, &any_event));

	return event && record->type == PERF_RECORD_SAMPLE &&
			       perf_sample_parse(record, &event->about.attr, sample)
		       ? event
		       : NULL;
}

static bool is_fault(const struct event *event)
{
	return event && event->about.attr.sample_type & PERF_SAMPLE_ADDR;
}

static void take_sample(struct mender *mender, const struct perf_record *record)
{
	struct perf_sample sample;
	const struct event *event = parse_sample(mender, record, &sample);
	struct dump dump;

	if (is_fault(event))
		return kept_stacks_note_fault(
			&mender->kept, sample.origin.pid,
			load_u64(record->body.data + FAULT_ADDRESS_OFFSET, NATIVE_ORDER));
	if (!event || !dump_of(mender, record, &sample, &dump))
		return;
	if (event == &mender->events[SWITCH])
		kept_stacks_note_switch(&mender->kept, dump);
	else
		kept_stacks_note_fork(&mender->kept, dump);
}

static void take_record(void *context, struct bytes bytes)
{
	struct mender *mender = context;
	struct perf_record record = perf_record_over(bytes, NATIVE_ORDER);
	bool is_exec = record.type == PERF_RECORD_COMM && record.misc & PERF_RECORD_MISC_COMM_EXEC;
	struct perf_task task;

	if (record.type == PERF_RECORD_SAMPLE)
		return take_sample(mender, &record);
	if ((!is_exec && record.type != PERF_RECORD_FORK && record.type != PERF_RECORD_EXIT) ||
	    !perf_task_parse(&record, &task) || task.pid != task.tid)
		return;
	if (record.type == PERF_RECORD_FORK)
		kept_stacks_note_child(&mender->kept, &task);
	else
		kept_stacks_forget_process(&mender->kept, task.pid);
}

/* The kernel tells of a loss only with its next record, which may be long in coming. */
static bool may_have_been_full(const struct source *source, uint64_t head)
{
	return head - source->tail_before + PERF_RECORD_MAX_SIZE >= source->ring->size;
}

/* False if the ring has no more. A loss counts from the record before it, so this looks for one. */
static bool find_next(struct mender *mender, struct source *source)
{
	const struct ring *ring = source->ring;
	struct bytes bytes = ring_next(ring, mender->joined);
	struct perf_origin origin;

	if (!bytes.size) {
		if (!source->is_sampled && may_have_been_full(source, ring->tail))
			kept_stacks_note_loss(&mender->kept, source->kind, clock_now());
		return false;
	}
	struct perf_record record = perf_record_over(bytes, NATIVE_ORDER);

	perf_origin_parse(&record, &any_event, &origin);
	source->next_time = origin.time;
	if (record.type == PERF_RECORD_LOST && !source->is_sampled)
		kept_stacks_note_loss(&mender->kept, source->kind, origin.time);
	return true;
}

/* The samples were looked at first, so this sees all that came before any of them. */
static size_t list_pending(struct mender *mender)
{
	size_t count = 0;

	for (struct source *source = mender->sources;
	     source < mender->sources + mender->source_count; source++) {
		if (!source->is_sampled)
			ring_look(source->ring);
		source->tail_before = source->tail;
		source->tail = source->ring->tail;
		if (source->ring->unread && find_next(mender, source))
			mender->pending[count++] = source;
	}
	return count;
}

void mender_merge(struct mender *mender, uint64_t until, void (*send_one)(void *context, int cpu),
		  void *context)
{
	struct source **pending = mender->pending;

	for (size_t count = list_pending(mender); count;) {
		size_t first = 0;

		for (size_t i = 1; i < count; i++)
			first = pending[i]->next_time < pending[first]->next_time ? i : first;
		struct source *source = pending[first];

		if (source->next_time > until)
			return;
		if (source->is_sampled)
			send_one(context, source->cpu);
		else
			ring_read_one(source->ring, take_record, mender);
		if (!find_next(mender, source))
			pending[first] = pending[--count];
	}
}

/* Takes a process's faults ahead of their turn. False at a loss, or if it did anything else. */
static bool catch_up_with(struct mender *mender, const struct source *source, int pid)
{
	struct ring ahead = *source->ring;
	struct perf_sample sample;
	struct perf_origin origin;

	ring_look(&ahead);
	if (ahead.unread && may_have_been_full(source, ahead.tail + ahead.unread))
		return false;
	for (struct bytes bytes; (bytes = ring_next(&ahead, mender->joined)).size;
	     ring_skip(&ahead, bytes.size)) {
		struct perf_record record = perf_record_over(bytes, NATIVE_ORDER);

		perf_origin_parse(&record, &any_event, &origin);
		if (origin.pid != pid && record.type != PERF_RECORD_LOST)
			continue;
		if (!is_fault(parse_sample(mender, &record, &sample)))
			return false;
		take_sample(mender, &record);
	}
	return true;
}

static bool catch_up(struct mender *mender, int pid)
{
	for (const struct source *source = mender->sources;
	     source < mender->sources + mender->source_count; source++) {
		if (!source->is_sampled && source->kind == KEPT_AT_FORK &&
		    !catch_up_with(mender, source, pid))
			return false;
	}
	return true;
}

/*
 * A function keeps 160 bytes at its stack pointer for those that it calls. If they are all that it
 * has on a new page, it can run for ever without one dump.
 */
static void bring_in_first_page(struct mender *mender, struct dump dump)
{
	int tid = dump.sample->origin.tid;

	if (mender->last_empty.tid != tid || mender->last_empty.stack_pointer != dump.stack_pointer)
		untouched_page_bring_in(tid, dump.stack_pointer);
	mender->last_empty.tid = tid;
	mender->last_empty.stack_pointer = dump.stack_pointer;
}

void mender_mend(struct mender *mender, struct perf_record *record, struct perf_sample *sample,
		 const tw_PerfAttr *attr)
{
	static _Alignas(uint64_t) uint8_t copy[PERF_RECORD_MAX_SIZE];
	const uint8_t *start = record->body.data - PERF_HEADER_SIZE;
	size_t size = record->body.size + PERF_HEADER_SIZE;
	struct dump dump;

	if (!dump_of(mender, record, sample, &dump))
		return;
	/* The dump's room ends the record, but for the size of its valid part. */
	size_t head = (size_t)(sample->stack.data - start), last_word = size - sizeof(uint64_t);

	if (head >= last_word)
		return;
	if (kept_stacks_read_untouched(&mender->kept, dump) && catch_up(mender, sample->origin.pid))
		kept_stacks_note_caught_up(&mender->kept, sample->origin.pid);
	size_t valid = kept_stacks_mend(&mender->kept, dump, copy + head, last_word - head);

	if (!valid && !sample->stack.size)
		bring_in_first_page(mender, dump);
	if (!valid)
		return;
	memcpy(copy, start, head);
	store_u64(copy + last_word, valid, NATIVE_ORDER);
	*record = perf_record_over((struct bytes){copy, size}, NATIVE_ORDER);
	perf_sample_parse(record, attr, sample);
}

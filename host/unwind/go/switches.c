#include "host/unwind/go/switches.h"

#include <fnmatch.h>

#include "common/frame_chain.h"
#include "host/images/catalog.h"
#include "host/unwind/callchain.h"
#include "host/unwind/go/calls.h"
#include "host/unwind/go/frame_rule.h"

enum {
	/* A frame pointer is set, or restored, within this many bytes of the stack pointer. */
	FRAME_SETUP_SIZE = 8
};

/* One walk being extended. */
struct crossing {
	struct go_switches *switches;
	struct go_program program;
	uint64_t bias;
	size_t next;		 /* in the chain */
	bool chain_is_cut;	 /* by the kernel's limit */
	size_t before_gap;	 /* how many addresses precede the first gap; 0 without one */
	size_t with_first_entry; /* how many there were with the first from the chain, or 0 */
};

void go_switches_free(struct go_switches *switches)
{
	vector_free(&switches->addresses);
	vector_free(&switches->chain);
	vector_free(&switches->answers);
	interner_free(&switches->questions);
}

static bool function_of(const struct crossing *crossing, struct code_address code,
			struct go_function *function)
{
	return go_function_at(crossing->program.table,
			      code.address - crossing->bias - code.is_return, function);
}

/* The function `back` frames before the last one. */
static bool function_before(const struct crossing *crossing, size_t back,
			    struct go_function *function)
{
	size_t count = crossing->switches->addresses.count;

	return back < count &&
	       function_of(crossing, crossing->switches->addresses.items[count - 1 - back],
			   function);
}

static void add_return(struct crossing *crossing, uint64_t own_address)
{
	vector_push(&crossing->switches->addresses, {own_address + crossing->bias, true});
}

/* The user part of the kernel's walk, or else the same from the dump. */
static void read_chain(struct crossing *crossing, const struct record *record,
		       const struct frame_state *innermost)
{
	const struct raw_stack *raw = record->stack;
	const struct arch *arch = innermost->arch;
	const tw_PerfAttr *attr = record->event ? record->event->attr : NULL;
	struct go_switches *switches = crossing->switches;
	struct cursor contexts = cursor_over(raw->callchain, record->target->about.big_endian);
	struct frame_chain dumped = {raw->memory, innermost->memory_start,
				     innermost->registers[arch->frame_slot]};
	uint64_t context, address, total = 0;

	switches->chain.count = 0;
	while (raw->address_size && cursor_left(&contexts) >= raw->address_size) {
		struct cursor part = callchain_next_context(&contexts, raw->address_size, &context);

		total += cursor_left(&part) / raw->address_size;
		while (context == (uint64_t)PERF_CONTEXT_USER && cursor_left(&part))
			vector_push(&switches->chain, cursor_uint(&part, raw->address_size));
	}
	crossing->chain_is_cut = total >= (attr && attr->sample_max_stack ? attr->sample_max_stack
									  : PERF_MAX_STACK_DEPTH);
	if (switches->chain.count)
		return;
	vector_push(&switches->chain, innermost->registers[arch->pc_slot]);
	while (frame_chain_next(&dumped, &address))
		vector_push(&switches->chain, address);
}

/* Passes what the dump gave too. The chain lacks the caller of each function without a frame. */
static void skip_dumped(struct crossing *crossing)
{
	const struct go_switches *switches = crossing->switches;
	size_t count = switches->addresses.count;
	bool after_signal = count > 1 && !vector_last(&switches->addresses).is_return;

	crossing->next = 1;
	for (size_t i = 1; i < count - after_signal && crossing->next < switches->chain.count; i++)
		crossing->next += switches->chain.items[crossing->next] ==
				  switches->addresses.items[i].address;
	/* arm64's signal frame links to the interrupted one with its link register, stale or not.
	 */
	crossing->next += after_signal && crossing->program.arch->link_slot != NO_SLOT;
}

static struct go_found_calls find_calls(struct crossing *crossing, struct go_call_query query)
{
	struct go_switches *switches = crossing->switches;
	uint64_t question[] = {(uintptr_t)crossing->program.image, query.callee,
			       query.caller ? query.caller->start : 0,
			       query.closure ? query.closure->start : 0};
	uint32_t index = interned_index(intern(&switches->questions, question, sizeof(question)));

	if (index == switches->answers.count) {
		struct go_found_calls found = {0};

		found.count = go_find_calls(&crossing->program, &query, &found.return_address);
		vector_push(&switches->answers, found);
	}
	return switches->answers.items[index];
}

/*
 * Adds the call of the last function if the code leaves one choice: within `caller`, unless that is
 * NULL, and for systemstack on the line of the closure that it is running.
 */
static bool add_only_call(struct crossing *crossing, const struct go_function *function,
			  const struct go_function *caller)
{
	struct go_call_query query = {.callee = function->start, .caller = caller};
	struct go_found_calls found = {0};
	struct go_function closure;

	if (caller)
		found = find_calls(crossing, query);
	if (found.count != 1 && go_function_is(function, "runtime.systemstack") &&
	    function_before(crossing, 1, &closure)) {
		query.closure = &closure;
		found = find_calls(crossing, query);
	}
	if (found.count == 1)
		add_return(crossing, found.return_address);
	return found.count == 1;
}

/* The collector's workers do most of the work on other stacks, and are goroutines of their own. */
static bool add_worker_root(struct crossing *crossing, const struct go_function *function)
{
	const struct go_table *table = crossing->program.table;

	if (!table->goexit || !go_function_is(function, "runtime.gcBgMarkWorker"))
		return false;
	/* Once it took an argument, its `go` statement came to need a wrapper. */
	struct go_found_calls wrapper =
		find_calls(crossing, (struct go_call_query){.callee = function->start});

	if (wrapper.count > 1)
		return false;
	if (wrapper.count)
		add_return(crossing, wrapper.return_address);
	add_return(crossing, table->goexit + table->module.instruction_size);
	return true;
}

enum frame_pointer {
	POINTS_TO_OWN_FRAME,
	POINTS_TO_CALLERS,
	POINTS_TO_EITHER,
};

static enum frame_pointer frame_pointer_in(const struct crossing *crossing,
					   const struct go_function *function,
					   struct code_address code)
{
	uint64_t inside = code.address - crossing->bias - code.is_return;
	struct go_value size = go_frame_size(crossing->program.table, function, inside);

	if (size.value <= 0)
		return POINTS_TO_CALLERS;
	bool is_set = inside - size.start > FRAME_SETUP_SIZE ||
		      go_frame_size(crossing->program.table, function, size.start - 1).value > 0;

	if (code.is_return || (is_set && size.end - inside >= FRAME_SETUP_SIZE))
		return POINTS_TO_OWN_FRAME;
	return POINTS_TO_EITHER;
}

/* A wrapper between Go's two calling conventions has the name of the function that it jumps to. */
static bool is_same_function(const struct go_function *a, const struct go_function *b)
{
	return go_function_is(a, b->name);
}

/* Go calls by name what switches stacks, and only assembly and wrappers make tail calls. */
static bool may_lead_to(const struct crossing *crossing, const struct go_function *called,
			const struct go_function *function)
{
	if (!called || is_same_function(called, function))
		return called || !function->writes_sp;
	const char *file = go_line(crossing->program.table, called, called->start).file;

	return !function->writes_sp && file && fnmatch("*.go", file, 0) != 0;
}

/* Takes the chain's next address, after what is missing before it. False if it does not fit. */
static bool follow_chain(struct crossing *crossing, const struct go_function *function)
{
	struct go_switches *switches = crossing->switches;
	enum frame_pointer points =
		frame_pointer_in(crossing, function, vector_last(&switches->addresses));
	struct go_function next, called;

	if (crossing->next >= switches->chain.count)
		return false;
	struct code_address entry = {switches->chain.items[crossing->next],
				     !go_is_injected(function) || points == POINTS_TO_CALLERS};

	if (!function_of(crossing, entry, &next))
		return false;
	bool direct = entry.is_return &&
		      go_called_before(&crossing->program, entry.address - crossing->bias, &called);

	/* Around such a call, a function makes one more frame record, which leads to itself. */
	if (direct && go_is_duff(&called) && next.start == function->start) {
		crossing->next++;
		return true;
	}
	if (points == POINTS_TO_EITHER && direct && is_same_function(&called, function) &&
	    next.start != function->start)
		points = POINTS_TO_OWN_FRAME;
	if (points == POINTS_TO_OWN_FRAME) {
		if (!may_lead_to(crossing, direct ? &called : NULL, function))
			return false;
	} else if (!(points == POINTS_TO_EITHER && next.start == function->start) &&
		   add_only_call(crossing, function, direct ? &called : NULL)) {
		return true;
	} else if (!crossing->before_gap) {
		crossing->before_gap = switches->addresses.count;
	}
	vector_push(&switches->addresses, entry);
	crossing->next++;
	if (!crossing->with_first_entry)
		crossing->with_first_entry = switches->addresses.count;
	return true;
}

/* morestack also preempts goroutines, and is then a root for the same reason as mcall. */
static bool is_at_root(const struct crossing *crossing)
{
	struct go_function last, called; /* the second by newstack, which morestack calls */

	if (!function_before(crossing, 0, &last))
		return false;
	return go_is_root(&last, !vector_last(&crossing->switches->addresses).is_return) ||
	       (go_function_is(&last, "runtime.morestack") &&
		function_before(crossing, 2, &called) && go_is_preemption(&called));
}

/* In these, the frame pointer may be that of another goroutine or thread. */
static bool has_foreign_frame_pointer(const struct go_function *function)
{
	return go_function_is(function, "runtime.morestack") ||
	       go_function_is(function, "runtime.clone") || go_function_is(function, "gogo") ||
	       go_function_is(function, "runtime.mcall");
}

static enum stack_end cross(struct crossing *crossing, size_t limit)
{
	struct go_switches *switches = crossing->switches;
	struct go_function function;

	while (function_before(crossing, 0, &function)) {
		if (switches->addresses.count > limit)
			return STACK_MAX_STACK;
		if (is_at_root(crossing))
			return crossing->before_gap ? STACK_GAP : STACK_COMPLETE;
		if (has_foreign_frame_pointer(&function))
			break;
		if (follow_chain(crossing, &function))
			continue;
		if (crossing->chain_is_cut && crossing->next == switches->chain.count)
			return STACK_MAX_STACK;
		/* The kernel has lost the way, so go on only as far as the code allows no doubt. */
		crossing->next = switches->chain.count + 1;
		if (!add_only_call(crossing, &function, NULL) &&
		    !add_worker_root(crossing, &function))
			break;
	}
	return STACK_NO_UNWIND_INFO;
}

static void copy_addresses(struct go_switches *switches, const struct user_walk *walk)
{
	switches->addresses.count = 0;
	for (size_t i = 0; i < walk->count; i++)
		vector_push(&switches->addresses, walk->addresses[i]);
}

/* Go's stack links a callback to the call into C, but the C frames between lie on another. */
static void note_callbacks(struct crossing *crossing, struct user_walk *walk)
{
	struct go_switches *switches = crossing->switches;
	struct go_function function;

	for (size_t i = 1; i < walk->count; i++) {
		if (walk->addresses[i].is_return ||
		    !function_of(crossing, walk->addresses[i - 1], &function) ||
		    !go_function_is(&function, "runtime.cgocallback"))
			continue;
		if (walk->end == STACK_COMPLETE)
			walk->end = STACK_GAP;
		if (!function_of(crossing, walk->addresses[i], &function) ||
		    !go_function_is(&function, "runtime.systemstack_switch"))
			continue;
		/* That function never runs: its address stands in for the missing frames. */
		if (walk->addresses != switches->addresses.items)
			copy_addresses(switches, walk);
		struct code_address *addresses = switches->addresses.items;

		memmove(addresses + i, addresses + i + 1, (--walk->count - i) * sizeof(*addresses));
		walk->addresses = addresses;
	}
}

/* To deliver a signal, the kernel sets the program counter first and the stack pointer after. */
static bool is_half_delivered(const struct crossing *crossing, const struct record *record,
			      const struct user_walk *walk)
{
	struct go_function handler;

	/* Had it set both, the next address would be the trampoline, which follows no call. */
	return record->in_kernel && walk->count > 1 && walk->addresses[1].is_return &&
	       function_of(crossing, walk->addresses[0], &handler) &&
	       walk->addresses[0].address - crossing->bias == handler.start &&
	       (go_function_is(&handler, "runtime.sigtramp") ||
		go_function_is(&handler, "runtime.cgoSigtramp"));
}

/* Whether the walk ended because the next frame may lie on another stack. */
static bool ends_at_switch(const struct crossing *crossing, const struct raw_stack *raw,
			   const struct user_walk *walk)
{
	const struct code_address *last = &walk->addresses[walk->count - 1];
	struct go_function function;

	if (!function_of(crossing, *last, &function))
		return false;
	if (walk->obstacle == OBSTACLE_DUMP) {
		/* The link register needs no memory, so it may have given one more frame. */
		last -= last->is_return && crossing->program.arch->link_slot != NO_SLOT;
		/* There is no dump at all while a new page of the stack is faulted in. */
		if (last == walk->addresses)
			return !raw->memory.size;
		/* Neither a signal's trampoline nor the code after it is a return address. */
		return !last[0].is_return && !last[-1].is_return;
	}
	return walk->obstacle == OBSTACLE_IMAGE && walk->end == STACK_NO_UNWIND_INFO;
}

/* Old versions move a goroutine's stack without updating arm64's saved frame pointers. */
static bool may_be_stale(const struct crossing *crossing)
{
	struct go_function last;

	if (crossing->program.arch != &arch_arm64 || !crossing->program.table->is_before_1_21 ||
	    !crossing->with_first_entry || !function_before(crossing, 0, &last))
		return false;
	/* A thread's own stack never moves. */
	return last.start == crossing->program.table->goexit || !go_is_root(&last, false);
}

static void extend(struct crossing *crossing, const struct record *record,
		   const struct frame_state *innermost, struct user_walk *walk, size_t limit)
{
	struct go_switches *switches = crossing->switches;

	/* A larger dump would not help, unless there was none. */
	if (walk->obstacle == OBSTACLE_IMAGE || record->stack->memory.size) {
		walk->obstacle = OBSTACLE_GO_SWITCH;
		walk->end = STACK_NO_UNWIND_INFO;
	}
	if (walk->has_switched)
		return;
	copy_addresses(switches, walk);
	if (innermost->arch != &arch_x86_64 && innermost->arch != &arch_arm64) {
		if (is_at_root(crossing)) {
			walk->end = STACK_COMPLETE;
			walk->obstacle = OBSTACLE_NONE;
		}
		return;
	}
	read_chain(crossing, record, innermost);
	skip_dumped(crossing);
	enum stack_end end = cross(crossing, limit);

	if (may_be_stale(crossing)) {
		switches->addresses.count = crossing->with_first_entry;
		end = STACK_NO_UNWIND_INFO;
	}
	walk->addresses = switches->addresses.items;
	walk->count = MIN(switches->addresses.count, limit);
	if (end != STACK_NO_UNWIND_INFO) {
		walk->end = end;
		walk->obstacle = OBSTACLE_NONE;
	} else if (crossing->before_gap) {
		/* Only a root shows that what follows a gap came from frames at all. */
		walk->count = MIN(walk->count, crossing->before_gap);
	}
}

void go_switches_cross(struct go_switches *switches, const struct record *record,
		       struct user_walk *walk, size_t limit)
{
	const struct go_table *table = walk->image ? image_go_table(walk->image) : NULL;
	struct frame_state innermost;

	if (!table || !walk->count || !user_walk_start(record, &innermost))
		return;
	const struct code_address *last = &walk->addresses[walk->count - 1];
	uint64_t inside = last->address - last->is_return;
	struct code_site site =
		images_site(switches->images, record->target, record->space, inside);
	struct crossing crossing = {.switches = switches,
				    .program = {innermost.arch, walk->image, table},
				    .bias = inside - site.address};

	if (is_half_delivered(&crossing, record, walk)) {
		walk->count = 1;
		walk->end = STACK_NO_UNWIND_INFO;
		walk->obstacle = OBSTACLE_GO_SWITCH;
		return;
	}
	if (ends_at_switch(&crossing, record->stack, walk))
		extend(&crossing, record, &innermost, walk, limit);
	note_callbacks(&crossing, walk);
	if (walk->end == STACK_GAP)
		walk->obstacle = OBSTACLE_GO_SWITCH;
}

#include "host/unwind/stack.h"

#include <linux/perf_event.h>

#include "host/images/catalog.h"
#include "host/unwind/machine.h"
#include "host/unwind/rules.h"
#include "host/unwind/summary.h"

enum {
	RECENT_SITES = 1 << 14,
	LONGEST_CALL = 8,
	FTRACE_TRAMPOLINE_MARKER = INT32_MAX,
};

/* All that a step needs to know about one address of one process. */
struct site {
	uint64_t address, generation;
	struct inline_chain chain;
	const struct rule *rule; /* NULL without an image */
	struct image *image;
	bool filled, interrupted;
	bool mapped;
	bool after_call; /* as far as can be told */
	uint8_t sigreturn_before;
};

struct unwinder {
	struct images *images;
	unsigned max_stack;
	struct rule_store rules;
	struct site *recent; /* direct-mapped */
	struct map resolved; /* frames, by the address of the recording's own */
	struct stack_summary summary;

	/* Of the stack at hand. */
	const struct record *record;
	VECTOR(const struct stack_frame *) frames;
	size_t limit;
};

struct unwinder *unwinder_new(struct images *images, unsigned max_stack)
{
	struct unwinder *unwinder = NEW(struct unwinder);

	unwinder->images = images;
	unwinder->max_stack = max_stack;
	unwinder->recent = allocate(RECENT_SITES, sizeof(struct site));
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	rule_store_free(&unwinder->rules);
	map_free(&unwinder->resolved, NULL);
	vector_free(&unwinder->summary.blamed);
	vector_free(&unwinder->frames);
	free(unwinder->recent);
	free(unwinder);
}

void unwinder_summarize(struct unwinder *unwinder)
{
	images_summarize(unwinder->images);
	summary_print(&unwinder->summary);
}

/* False if the limit cut it short. */
static inline bool add_chain(struct unwinder *unwinder, struct inline_chain chain)
{
	size_t count = MIN(chain.count, unwinder->limit - unwinder->frames.count);

	vector_reserve(&unwinder->frames, unwinder->frames.count + count);
	for (size_t i = 0; i < count; i++)
		unwinder->frames.items[unwinder->frames.count++] = chain.frames[i];
	return count == chain.count;
}

static bool is_after_call(const struct arch *arch, const struct code_site *code, bool mode_bit)
{
	struct bytes before =
		code->located ? image_bytes_at(code->image, code->address + 1 - LONGEST_CALL)
			      : (struct bytes){0};

	return !arch->follows_call || before.size < LONGEST_CALL ||
	       arch->follows_call(before.data + LONGEST_CALL, mode_bit);
}

static void fill_site(struct unwinder *unwinder, const struct arch *arch, struct site *site)
{
	const struct record *record = unwinder->record;
	bool mode_bit = arch && arch->has_mode_bit && (site->address & 1);
	uint64_t address = site->address - mode_bit;
	bool is_return = !site->interrupted;
	struct code_site code =
		images_site(unwinder->images, record->target, record->space, address - is_return);

	site->mapped = code.mapping != NULL;
	site->image = code.image;
	if (arch && code.mapping && (code.located || !code.image))
		site->rule = rule_store_find(&unwinder->rules, arch, code.image,
					     code.address + is_return, site->interrupted);
	if (arch && code.located && site->interrupted)
		site->sigreturn_before = (uint8_t)sigreturn_before(arch, code.image, code.address);
	/* Nothing called a trampoline: the kernel made it the handler's return address. */
	if (site->rule && site->rule->kind == RULE_SIGNAL)
		is_return = false;
	site->after_call =
		code.mapping && (!is_return || !arch || is_after_call(arch, &code, mode_bit));
	site->chain = images_user_chain(unwinder->images, record->target, record->space, address,
					is_return);
	const struct stack_frame *frame = site->chain.frames[0];

	/* Generated code has no frame yet at its start: the frame pointer skips its caller. */
	if (site->rule && !code.image && !is_return && frame->function && !frame->function_offset)
		site->rule = rule_store_entry(&unwinder->rules, arch);
}

/* Valid until the next call. Without `arch` it has no rule. */
static inline const struct site *site_at(struct unwinder *unwinder, const struct arch *arch,
					 uint64_t address, bool interrupted)
{
	const struct address_space *space = unwinder->record->space;
	uint64_t generation = space ? space->generation : 0;
	struct site *site = &unwinder->recent[hash_mix(address ^ generation << 48) % RECENT_SITES];

	if (site->address != address || site->generation != generation ||
	    site->interrupted != interrupted || !site->filled) {
		*site = (struct site){address, generation, .filled = true,
				      .interrupted = interrupted};
		fill_site(unwinder, arch, site);
	}
	return site;
}

/* The loader and the vDSO lie near the top of the address space, so they tell its width. */
static uint64_t address_mask(const struct arch *arch, const struct address_space *space)
{
	if (!arch || !arch->signs_pointers || !space || !space->mappings.count)
		return UINT64_MAX;
	return UINT64_MAX >> __builtin_clzll((vector_last(&space->mappings).end - 1) | 1);
}

static enum stack_end blame(struct unwinder *unwinder, struct image *image, enum stack_end end)
{
	summary_blame(&unwinder->summary, image, end);
	return end;
}

static enum stack_end ran_out_of_dump(struct unwinder *unwinder)
{
	const struct raw_stack *raw = unwinder->record->stack;

	if (raw->memory_full)
		unwinder->summary.dump_size = MAX(unwinder->summary.dump_size, raw->memory.size);
	else
		unwinder->summary.unreadable++;
	return STACK_DUMP_TOO_SMALL;
}

/* musl's start-up code has zero for a return address, but so does many a misread frame. */
static bool may_be_first(const struct site *site)
{
	const char *function = site->chain.frames[site->chain.count - 1]->function;

	return function && strstr(function, "start");
}

static enum stack_end unwind(struct unwinder *unwinder, struct machine *machine)
{
	const struct arch *arch = machine->arch;
	const uint64_t mask = address_mask(arch, unwinder->record->space);
	const struct site *site =
		site_at(unwinder, arch, machine->registers[arch->pc_column], true);

	/* What follows that system call belongs to another function. */
	if (site->sigreturn_before && unwinder->record->in_kernel)
		site = site_at(unwinder, arch, site->address - site->sigreturn_before, true);
	for (;;) {
		const struct rule *rule = site->rule;
		struct image *image = site->image;

		if (!add_chain(unwinder, site->chain))
			return STACK_MAX_STACK;
		if (!rule || (rule->kind == RULE_NONE && image && !image->files.binary))
			return blame(unwinder, image, STACK_NO_IMAGE);
		if (rule->kind == RULE_OUTERMOST)
			return STACK_COMPLETE;
		if (rule->kind == RULE_NONE)
			return blame(unwinder, image, STACK_NO_UNWIND_INFO);

		enum step_result result = machine_step(machine, rule, site->interrupted);
		uint64_t address = machine->registers[arch->pc_column] & mask;

		if (result == STEP_BEYOND_DUMP &&
		    (!rule->guessed || unwinder->record->stack->memory_full))
			return ran_out_of_dump(unwinder);
		if (result == STEP_DONE && !address && may_be_first(site))
			return STACK_COMPLETE;
		if (result == STEP_DONE)
			site = site_at(unwinder, arch, address, rule->kind == RULE_SIGNAL);
		if (rule->guessed && (result != STEP_DONE || !site->after_call))
			return rule->else_outermost ? STACK_COMPLETE
						    : blame(unwinder, image, STACK_NO_UNWIND_INFO);
		if (result != STEP_DONE || !site->mapped)
			return blame(unwinder, image, STACK_BAD_UNWIND_INFO);
	}
}

static void load_registers(struct machine *machine, const struct record *record)
{
	const struct raw_stack *raw = record->stack;
	const struct arch *arch = machine->arch;
	struct cursor values = cursor_over(raw->registers, machine->big_endian);

	for (uint64_t left = raw->register_mask; left && cursor_left(&values); left &= left - 1) {
		size_t index = (size_t)__builtin_ctzll(left);
		uint64_t value = machine_word(machine, cursor_u64(&values));

		if (index < arch->perf_order.count && arch->perf_order.list[index] != NO_COLUMN) {
			machine->registers[arch->perf_order.list[index]] = value;
			machine->known |= UINT64_C(1) << arch->perf_order.list[index];
		}
	}
	if (!record->in_kernel)
		machine->known &= ~arch->stale_columns;
	machine->memory_start = machine->registers[arch->sp_column];
}

static struct inline_chain chain_at_sample(struct unwinder *unwinder)
{
	const struct record *record = unwinder->record;

	if (record->in_kernel)
		return images_kernel_chain(unwinder->images, record->target, record->address,
					   false);
	return images_user_chain(unwinder->images, record->target, record->space, record->address,
				 false);
}

/* In exec and exit, the saved registers outlive the memory that they point into. */
static bool has_no_user_side(struct unwinder *unwinder, uint64_t pc)
{
	const struct record *record = unwinder->record;
	bool mapped = record->space && address_space_find(record->space, pc);

	if (!pc || (!mapped && !record->stack->memory.size))
		return true;
	if (mapped && record->stack->memory.size)
		return false;
	vector_for_each(frame, &unwinder->frames) {
		const char *name = (*frame)->function ?: "";

		if (strcmp(name, "do_exit") == 0 || strstr(name, "execve"))
			return true;
	}
	return false;
}

static enum stack_end add_dumped_frames(struct unwinder *unwinder)
{
	const struct record *record = unwinder->record;
	const struct raw_stack *raw = record->stack;
	struct machine machine = {
		.arch = arch_find(record->target->arch,
				  raw->register_abi == PERF_SAMPLE_REGS_ABI_32),
		.memory = raw->memory,
		.big_endian = record->target->about.big_endian,
	};

	if (machine.arch)
		load_registers(&machine, record);
	if (machine.arch && (machine.known >> machine.arch->pc_column & 1)) {
		if (record->in_kernel &&
		    has_no_user_side(unwinder, machine.registers[machine.arch->pc_column]))
			return STACK_COMPLETE;
		return unwind(unwinder, &machine);
	}
	unwinder->summary.unsupported_arch = record->target->arch;
	if (!record->in_kernel)
		add_chain(unwinder, chain_at_sample(unwinder));
	return STACK_NO_UNWIND_INFO;
}

/* What the kernel's own walk found, in one of its contexts. */
static struct cursor next_context(struct cursor *chain, unsigned size, uint64_t *context)
{
	const uint64_t lowest_marker = (uint64_t)PERF_CONTEXT_MAX;
	struct cursor addresses = *chain;

	*context = (uint64_t)PERF_CONTEXT_KERNEL;
	if (load_uint(chain->at, size, chain->big_endian) >= lowest_marker) {
		*context = cursor_uint(chain, size);
		addresses.at = chain->at;
	}
	while (cursor_left(chain) >= size &&
	       load_uint(chain->at, size, chain->big_endian) < lowest_marker)
		cursor_skip(chain, size);
	addresses.end = chain->at;
	return addresses;
}

static bool add_kernel_frames(struct unwinder *unwinder, struct cursor addresses, unsigned size)
{
	const struct record *record = unwinder->record;

	/* An ftrace stack starts at a call too. */
	for (bool is_return = record->buffer != NULL; cursor_left(&addresses); is_return = true) {
		uint64_t address = cursor_uint(&addresses, size);

		if (!address || address == UINT32_MAX)
			break;
		if (address != FTRACE_TRAMPOLINE_MARKER &&
		    !add_chain(unwinder, images_kernel_chain(unwinder->images, record->target,
							     address, is_return)))
			return false;
	}
	return true;
}

static enum stack_end add_walked_frames(struct unwinder *unwinder, struct cursor addresses,
					unsigned size)
{
	const struct record *record = unwinder->record;
	const struct address_space *space = record->space;
	bool has_maps = space && space->mappings.count;
	const struct arch *arch =
		arch_find(record->target->arch,
			  has_maps && vector_last(&space->mappings).start <= UINT32_MAX);
	uint64_t mask = address_mask(arch, space);

	for (bool first = true; cursor_left(&addresses); first = false) {
		uint64_t address = cursor_uint(&addresses, size) & mask;
		const struct site *site = site_at(unwinder, arch, address, first);

		/* Code without frame pointers leaves any value in that register. */
		if (!address || (!first && has_maps && !site->mapped))
			break;
		if (!add_chain(unwinder, site->chain))
			return STACK_MAX_STACK;
		if (site->rule && site->rule->kind == RULE_OUTERMOST)
			return STACK_COMPLETE;
	}
	return STACK_NO_UNWIND_INFO;
}

static enum stack_end add_recorded_frames(struct unwinder *unwinder)
{
	const struct record *record = unwinder->record;
	const struct raw_stack *raw = record->stack;
	const tw_PerfAttr *attr = record->event ? record->event->attr : NULL;
	struct cursor chain = cursor_over(raw->callchain, record->target->about.big_endian);
	bool dumped = raw->register_abi != PERF_SAMPLE_REGS_ABI_NONE && raw->registers.size &&
		      (!attr || (attr->sample_type & PERF_SAMPLE_STACK_USER));
	unsigned size = raw->address_size;
	enum stack_end end = STACK_COMPLETE;
	uint64_t context, walked = 0;

	while (size && cursor_left(&chain) >= size) {
		struct cursor addresses = next_context(&chain, size, &context);

		walked += cursor_left(&addresses) / size;
		if (context == (uint64_t)PERF_CONTEXT_KERNEL &&
		    !add_kernel_frames(unwinder, addresses, size))
			return STACK_MAX_STACK;
		if (context == (uint64_t)PERF_CONTEXT_USER && !dumped && cursor_left(&addresses))
			end = add_walked_frames(unwinder, addresses, size);
	}
	if (!unwinder->frames.count && record->address && (record->in_kernel || !dumped)) {
		add_chain(unwinder, chain_at_sample(unwinder));
		end = STACK_MAX_STACK;
	}
	if (dumped)
		return add_dumped_frames(unwinder);
	if (attr && attr->sample_max_stack && walked >= attr->sample_max_stack)
		return STACK_MAX_STACK;
	unwinder->summary.frame_pointers += end == STACK_NO_UNWIND_INFO;
	return end;
}

static enum stack_end add_resolved_frames(struct unwinder *unwinder)
{
	const struct resolved_stack *stack = unwinder->record->stack->resolved;

	for (size_t i = 0; i < stack->count; i++) {
		const struct resolved_frame *given = stack->frames[i];
		const struct stack_frame *frame = map_get(&unwinder->resolved, (uintptr_t)given);

		if (!frame) {
			frame = frame_table_add(&unwinder->images->frames,
						(struct stack_frame){
							.address = given->address,
							.function_offset = given->function_offset,
							.function = given->function,
							.module = given->module,
							.file = given->file,
							.line = given->line,
							.inlined = given->inlined,
							.kernel = given->kernel,
						});
			map_put(&unwinder->resolved, (uintptr_t)given, (void *)frame);
		}
		if (!add_chain(unwinder, (struct inline_chain){&frame, 1}))
			return STACK_MAX_STACK;
	}
	return stack->end < STACK_END_COUNT ? stack->end : STACK_BAD_UNWIND_INFO;
}

struct stack unwinder_stack(struct unwinder *unwinder, const struct record *record)
{
	unsigned recorded = record->event ? record->event->max_stack : 0;
	unsigned asked = unwinder->max_stack;
	struct stack_summary *summary = &unwinder->summary;
	enum stack_end end = STACK_MAX_STACK;

	unwinder->record = record;
	unwinder->frames.count = 0;
	unwinder->limit = recorded && asked ? MIN(recorded, asked)
					    : recorded ?: asked ?: DEFAULT_MAX_STACK;
	if (record->stack) {
		end = record->stack->resolved ? add_resolved_frames(unwinder)
					      : add_recorded_frames(unwinder);
		summary->total++;
		/* A depth that the user chose is no news. */
		if (end != STACK_MAX_STACK ||
		    (!recorded && !asked && unwinder->frames.count == DEFAULT_MAX_STACK))
			summary->ends[end]++;
	} else if (record->type == RECORD_SAMPLE) {
		add_chain(unwinder, chain_at_sample(unwinder));
	}
	return (struct stack){unwinder->frames.items, unwinder->frames.count, end};
}

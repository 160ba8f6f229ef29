#include "host/unwind/stack.h"

#include <linux/perf_event.h>

#include "host/images/catalog.h"
#include "host/unwind/kernel_chain.h"
#include "host/unwind/machine.h"
#include "host/unwind/rules.h"
#include "host/unwind/summary.h"

enum {
	RECENT_SITES = 1 << 14,
	LONGEST_CALL = 8,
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
	struct kernel_chain kernel;
	struct site *recent; /* direct-mapped */
	struct map resolved; /* frames, by the address of the recording's own */
	struct stack_summary summary;

	/* Of the stack at hand. */
	const struct record *record;
	VECTOR(const struct stack_frame *) frames;
	size_t limit;
	enum omission omission; /* the outermost */
	size_t omitted_at;	/* how many frames precede it */
};

struct unwinder *unwinder_new(struct images *images, unsigned max_stack)
{
	struct unwinder *unwinder = NEW(struct unwinder);

	unwinder->images = unwinder->kernel.images = images;
	unwinder->max_stack = max_stack;
	unwinder->recent = allocate(RECENT_SITES, sizeof(struct site));
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	rule_store_free(&unwinder->rules);
	kernel_chain_free(&unwinder->kernel);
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

static void omit(struct unwinder *unwinder, enum omission omission)
{
	unwinder->omission = omission;
	unwinder->omitted_at = unwinder->frames.count;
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

/* Only the stack pointer and the program counter, which arm64 has twice. */
static bool has_few_registers(const struct raw_stack *raw)
{
	return __builtin_popcountll(raw->register_mask) <= 4;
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

		if (result == STEP_IMPOSSIBLE && has_few_registers(unwinder->record->stack) &&
		    (site->interrupted || !rule->else_outermost)) {
			unwinder->summary.few_registers++;
			return STACK_NO_UNWIND_INFO;
		}
		if (result == STEP_BEYOND_DUMP &&
		    (!rule->guessed || unwinder->record->stack->memory_full))
			return ran_out_of_dump(unwinder);
		if (result == STEP_DONE && !address &&
		    is_jumped_to_at_start(real_frame(site->chain)->function))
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
	return images_user_chain(unwinder->images, record->target,
				 record->in_guest ? NULL : record->space, record->address, false);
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

		/* An exec keeps its callers until it loads the new program. */
		if (strcmp(name, "do_exit") == 0 || strstr(name, mapped ? "load_elf_" : "execve"))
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

/* False if a limit cut it short. */
static bool add_kernel_frames(struct unwinder *unwinder, struct cursor addresses)
{
	const struct record *record = unwinder->record;
	const tw_PerfAttr *attr = record->event ? record->event->attr : NULL;
	size_t walked = cursor_left(&addresses) / record->stack->address_size;
	enum kernel_walk walk = kernel_chain_read(&unwinder->kernel, record, addresses);

	vector_for_each(place, &unwinder->kernel.places) {
		if (!add_chain(unwinder, *place))
			return false;
		if (walk == KERNEL_WALK_SKIPS_CALLER && place == unwinder->kernel.places.items)
			omit(unwinder, OMITTED_BY_KERNEL);
	}
	if (walk == KERNEL_WALK_STOPS_SHORT && walked)
		omit(unwinder, OMITTED_BY_KERNEL);
	return !attr || walked != (attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH);
}

/* All that precedes the user frames. False if a limit cut it short. */
static bool add_inner_contexts(struct unwinder *unwinder, struct cursor chain)
{
	const struct record *record = unwinder->record;
	unsigned size = record->stack->address_size;
	/* The interrupt for a precise sample of user code may arrive in the kernel. */
	bool wants_kernel = record->in_kernel || record->type != RECORD_SAMPLE;
	uint64_t context;

	while (size && cursor_left(&chain) >= size) {
		struct cursor addresses = next_context(&chain, size, &context);

		if (context == (uint64_t)PERF_CONTEXT_KERNEL) {
			if (wants_kernel && !add_kernel_frames(unwinder, addresses))
				return false;
		} else if (context != (uint64_t)PERF_CONTEXT_USER && cursor_left(&addresses)) {
			omit(unwinder, OMITTED_CONTEXT);
		}
	}
	if (unwinder->frames.count || !record->in_kernel || !record->address)
		return true;
	bool fits = add_chain(unwinder, chain_at_sample(unwinder));

	omit(unwinder, unwinder->omission ?: OMITTED_BY_KERNEL);
	return fits;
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

/* A kernel thread has no user context. An empty one is a walk that found nothing. */
static enum stack_end add_user_contexts(struct unwinder *unwinder, struct cursor chain)
{
	const struct record *record = unwinder->record;
	const tw_PerfAttr *attr = record->event ? record->event->attr : NULL;
	unsigned size = record->stack->address_size;
	enum stack_end end = STACK_COMPLETE;
	uint64_t context, walked = 0;

	while (size && cursor_left(&chain) >= size) {
		struct cursor addresses = next_context(&chain, size, &context);

		walked += cursor_left(&addresses) / size;
		if (context == (uint64_t)PERF_CONTEXT_USER)
			end = add_walked_frames(unwinder, addresses, size);
	}
	if (attr && attr->sample_max_stack && walked >= attr->sample_max_stack)
		return STACK_MAX_STACK;
	if (!unwinder->frames.count && record->address) {
		add_chain(unwinder, chain_at_sample(unwinder));
		if (unwinder->omission)
			omit(unwinder, OMITTED_CONTEXT);
		else if (end == STACK_COMPLETE)
			return STACK_MAX_STACK;
	}
	unwinder->summary.frame_pointers += end == STACK_NO_UNWIND_INFO;
	return end;
}

/* The index after the real frame that the one at `index` is, or is inlined into. */
static size_t after_real_frame(const struct unwinder *unwinder, size_t index)
{
	while (index < unwinder->frames.count && unwinder->frames.items[index++]->inlined)
		continue;
	return index;
}

static bool ends_with_function(const struct unwinder *unwinder, size_t count,
			       const struct stack_frame *frame)
{
	return count && frame->function &&
	       unwinder->frames.items[count - 1]->function_id == frame->function_id;
}

/* False if the limit cut the stack short. */
static bool replace_innermost(struct unwinder *unwinder, size_t count, struct inline_chain chain)
{
	size_t kept = unwinder->frames.count - count, total = chain.count + kept;

	vector_reserve(&unwinder->frames, total);
	memmove(unwinder->frames.items + chain.count, unwinder->frames.items + count,
		kept * sizeof(void *));
	memcpy(unwinder->frames.items, chain.frames, chain.count * sizeof(void *));
	unwinder->frames.count = MIN(total, unwinder->limit);
	return total <= unwinder->limit;
}

/*
 * A precise sample has the exact address, but its stack is taken some instructions later. The
 * callers are right if the thread was still in that function, or had just made a call from it.
 * False if the limit cut the stack short.
 */
static bool start_at_sample(struct unwinder *unwinder)
{
	const struct record *record = unwinder->record;

	if (record->type != RECORD_SAMPLE || !record->address || !unwinder->frames.count ||
	    unwinder->frames.items[0]->address == record->address)
		return true;
	struct inline_chain sampled = chain_at_sample(unwinder);
	size_t first = after_real_frame(unwinder, 0), second = after_real_frame(unwinder, first);

	if (ends_with_function(unwinder, first, real_frame(sampled)))
		return replace_innermost(unwinder, first, sampled);
	if (ends_with_function(unwinder, second, real_frame(sampled)))
		return replace_innermost(unwinder, second, sampled);
	unwinder->omission = unwinder->omission
				     ?: record->in_guest ? OMITTED_CONTEXT
							 : OMITTED_BY_SKID;
	return replace_innermost(unwinder, record->in_guest ? 0 : first, sampled);
}

static enum stack_end add_recorded_frames(struct unwinder *unwinder)
{
	const struct record *record = unwinder->record;
	const struct raw_stack *raw = record->stack;
	const tw_PerfAttr *attr = record->event ? record->event->attr : NULL;
	struct cursor chain = cursor_over(raw->callchain, record->target->about.big_endian);
	bool dumped = raw->register_abi != PERF_SAMPLE_REGS_ABI_NONE && raw->registers.size &&
		      (!attr || (attr->sample_type & PERF_SAMPLE_STACK_USER));
	enum stack_end end = STACK_MAX_STACK;

	unwinder->omission = OMITTED_NOTHING;
	if (add_inner_contexts(unwinder, chain))
		end = dumped ? add_dumped_frames(unwinder) : add_user_contexts(unwinder, chain);
	bool lacks_outermost = unwinder->omission && unwinder->omitted_at == unwinder->frames.count;

	if (!start_at_sample(unwinder))
		return STACK_MAX_STACK;
	if (end != STACK_COMPLETE || !unwinder->omission)
		return end;
	end = lacks_outermost ? STACK_NO_UNWIND_INFO : STACK_GAP;
	unwinder->summary.omissions[unwinder->omission][end]++;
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
							.definition = given->definition,
						});
			map_put(&unwinder->resolved, (uintptr_t)given, (void *)frame);
		}
		if (!add_chain(unwinder, (struct inline_chain){&frame, 1}))
			return STACK_MAX_STACK;
	}
	return stack->end < STACK_END_COUNT ? stack->end : STACK_BAD_UNWIND_INFO;
}

static void count_end(struct unwinder *unwinder, enum stack_end end, bool chose_limit)
{
	const struct resolved_stack *resolved = unwinder->record->stack->resolved;
	struct stack_summary *summary = &unwinder->summary;
	bool is_stored = resolved && resolved->count == unwinder->frames.count;

	summary->total++;
	/* A depth that the user chose is no news. */
	if (end != STACK_MAX_STACK || (!chose_limit && unwinder->frames.count == DEFAULT_MAX_STACK))
		(is_stored ? summary->resolved_ends : summary->ends)[end]++;
}

struct stack unwinder_stack(struct unwinder *unwinder, const struct record *record)
{
	unsigned recorded = record->event ? record->event->max_stack : 0;
	unsigned asked = unwinder->max_stack;
	enum stack_end end = STACK_MAX_STACK;

	unwinder->record = record;
	unwinder->frames.count = 0;
	unwinder->limit = recorded && asked ? MIN(recorded, asked)
					    : recorded ?: asked ?: DEFAULT_MAX_STACK;
	if (record->stack) {
		end = record->stack->resolved ? add_resolved_frames(unwinder)
					      : add_recorded_frames(unwinder);
		if (!record->place)
			count_end(unwinder, end, recorded || asked);
	} else if (record->type == RECORD_SAMPLE) {
		add_chain(unwinder, chain_at_sample(unwinder));
	}
	return (struct stack){unwinder->frames.items, unwinder->frames.count, end};
}

#include "host/unwind/kernel_chain.h"

#include <linux/perf_event.h>

enum {
	FTRACE_TRAMPOLINE_MARKER = INT32_MAX,
	/* An address this far past a symbol is in data that kallsyms does not list. */
	LARGEST_FUNCTION = 64 << 10,
};

enum walk_start {
	START_UNKNOWN,
	START_AT_INSTRUCTION, /* of an interrupt, a fault or a probe */
	START_AT_RETURN,      /* of a return probe */
	START_AT_HOOK,	      /* the return address of the kernel's call into perf */
};

static enum walk_start find_start(const struct event *event)
{
	const tw_PerfAttr *attr = event->attr;

	if (event->format && format_field(event->format, "__probe_ret_ip"))
		return START_AT_RETURN;
	if (event->format)
		return format_field(event->format, "__probe_ip") ? START_AT_INSTRUCTION
								 : START_AT_HOOK;
	if (attr && attr->type == PERF_TYPE_SOFTWARE &&
	    (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
	     attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
	     attr->config == PERF_COUNT_SW_CGROUP_SWITCHES))
		return START_AT_HOOK;
	return START_AT_INSTRUCTION;
}

static enum walk_start start_of(struct kernel_chain *chain, const struct record *record)
{
	if (record->stack->ftrace_records[0].size)
		return START_AT_RETURN;
	if (!record->event)
		return START_AT_INSTRUCTION;
	uint8_t *start = vector_slot(&chain->starts, record->event->index);

	if (*start == START_UNKNOWN)
		*start = find_start(record->event);
	return *start;
}

/* Returns whether it left out a second copy of the first address, which ARM's walks give. */
static bool name_addresses(struct kernel_chain *chain, const struct record *record,
			   struct cursor addresses, enum walk_start start)
{
	uint64_t previous = 0;
	bool repeated = false;

	chain->places.count = 0;
	while (cursor_left(&addresses)) {
		uint64_t address = cursor_uint(&addresses, record->stack->address_size);
		bool is_return = chain->places.count || start != START_AT_INSTRUCTION;

		if (!address || address == UINT32_MAX)
			break;
		if (start == START_AT_HOOK && chain->places.count == 1 && address == previous &&
		    !repeated)
			repeated = true;
		else if (address != FTRACE_TRAMPOLINE_MARKER)
			vector_push(&chain->places,
				    images_kernel_chain(chain->images, record->target, address,
							is_return));
		previous = address;
	}
	return repeated;
}

static const struct stack_frame *frame_at(const struct kernel_chain *chain, size_t index)
{
	return real_frame(chain->places.items[index]);
}

static const struct stack_frame *last_frame(const struct kernel_chain *chain)
{
	return frame_at(chain, chain->places.count - 1);
}

static bool is_in(const struct stack_frame *frame, const char *const *prefixes)
{
	for (; frame->function && *prefixes; prefixes++)
		if (starts_with(frame->function, *prefixes))
			return true;
	return false;
}

/* ARM's unwinder reports the word at which it gave up, which need not be a return address. */
static void drop_stray_word(struct kernel_chain *chain)
{
	const struct stack_frame *last = last_frame(chain);

	if (chain->places.count > 1 &&
	    (!last->function || last->function_offset > LARGEST_FUNCTION))
		chain->places.count--;
}

/* A call that never returns may end its function, so that the address after it starts another. */
static void rename_after_last_calls(struct kernel_chain *chain, struct target *target)
{
	for (size_t i = 1; i < chain->places.count; i++) {
		const struct stack_frame *frame = frame_at(chain, i);
		const char *callee = frame_at(chain, i - 1)->function;

		/* Exception entries, such as __irq_svc, have the interrupted place above them. */
		if (frame->function && !frame->function_offset &&
		    !is_in(frame, target->architecture->kernel_entries) && callee &&
		    !strstr(callee, "_svc"))
			chain->places.items[i] = images_kernel_chain(chain->images, target,
								     frame->address - 1, false);
	}
}

static bool is_whole_on_arm(struct kernel_chain *chain, struct target *target, bool misled)
{
	/* Without symbols, only a misled walk that ends at once is known to be short. */
	if (!frame_at(chain, 0)->function && (!misled || chain->places.count > 2))
		return true;
	drop_stray_word(chain);
	bool whole = is_in(last_frame(chain), target->architecture->kernel_entries);

	if (!whole && misled)
		chain->places.count = 1;
	rename_after_last_calls(chain, target);
	return whole;
}

/* An ARM kernel follows either frame pointers or unwind tables, which need this routine. */
static bool arm_follows_frame_pointers(struct kernel_chain *chain, struct target *target)
{
	struct kernel_symbol symbol;

	if (chain->searched != target->kallsyms) {
		chain->searched = target->kallsyms;
		chain->lacks_arm_tables =
			!kallsyms_named(target->kallsyms, "__aeabi_unwind_cpp_pr0", &symbol);
	}
	return target->kallsyms && chain->lacks_arm_tables;
}

enum kernel_walk kernel_chain_read(struct kernel_chain *chain, const struct record *record,
				   struct cursor addresses)
{
	const struct architecture *architecture = record->target->architecture;
	bool is_arm = architecture->id == ARCH_ARM;
	enum walk_start start = start_of(chain, record);
	bool repeated = name_addresses(chain, record, addresses, start);

	if (!chain->places.count)
		return KERNEL_WALK_STOPS_SHORT;
	const struct stack_frame *first = frame_at(chain, 0);

	/*
	 * At a hook, ARM unwinds the hook's frame by its caller's table. Where that happens to
	 * work, it finds the first address again.
	 */
	if (is_arm && !is_whole_on_arm(chain, record->target, start == START_AT_HOOK && !repeated))
		return KERNEL_WALK_STOPS_SHORT;
	if (!is_arm && architecture->kernel_entries && first->function &&
	    !is_in(last_frame(chain), architecture->kernel_entries))
		return KERNEL_WALK_STOPS_SHORT;
	if (start == START_AT_INSTRUCTION && first->function &&
	    first->function_offset < architecture->frameless_entry_size &&
	    chain->places.count > 1 &&
	    (!is_arm || arm_follows_frame_pointers(chain, record->target)))
		return KERNEL_WALK_SKIPS_CALLER;
	return KERNEL_WALK_WHOLE;
}

void kernel_chain_free(struct kernel_chain *chain)
{
	vector_free(&chain->places);
	vector_free(&chain->starts);
}

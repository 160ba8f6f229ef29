#include "host/unwind/summary.h"

#include <inttypes.h>

#include "host/base/text.h"

enum {
	/* A perf record has a 16-bit size and is made of 8-byte words. */
	LARGEST_RECORD = UINT16_MAX & ~7,
	REST_OF_SAMPLE = 2048, /* at most this much of a sample is not its dump */
	MAX_BLAMED = 5,
};

void summary_blame(struct stack_summary *summary, struct image *image, enum stack_end end)
{
	vector_for_each(blame, &summary->blamed) {
		if (blame->image == image && blame->end == end) {
			blame->count++;
			return;
		}
	}
	vector_push(&summary->blamed, (struct blame){image, end, 1});
}

void summary_note_full_dump(struct stack_summary *summary, size_t size, uint64_t needed)
{
	if (MAX(size, needed) >= LARGEST_RECORD - REST_OF_SAMPLE) {
		summary->out_of_reach++;
		return;
	}
	/* More callers lie above the one that is known to be missing. */
	size_t advised = MAX(4 * size, (size_t)ALIGN_UP(2 * needed, KIB));

	summary->dump_size = MAX(summary->dump_size, size);
	summary->advised_size = MIN(MAX(summary->advised_size, advised), LARGEST_RECORD);
}

static void tell(const struct stack_summary *summary, uint64_t count, enum stack_end end,
		 const char *advice)
{
	if (count)
		warn_user("%" PRIu64 " of %" PRIu64 " stacks ended %s%s", count, summary->total,
			  stack_end_name(end), advice);
}

static char *advice_for(const struct blame *blame)
{
	const struct image *image = blame->image;

	if (!image)
		return duplicate_text(
			blame->end == STACK_NO_IMAGE
				? " at an address that no recorded mapping covers"
				: " in JIT code; have the runtime keep frame pointers, as java does with -XX:+PreserveFramePointer");
	if (blame->end == STACK_NO_IMAGE && image->files.debug)
		return format_text(
			" in %s: only its debug file was found; put the file itself under --sysroot",
			image->path);
	if (blame->end == STACK_NO_IMAGE)
		return format_text(" in %s%s%s; name the target's files with --sysroot",
				   image->path, image->build_id.text[0] ? ", build-id " : "",
				   image->build_id.text);
	if (blame->end == STACK_BAD_UNWIND_INFO)
		return format_text(" in %s, whose unwind tables do not fit its stack there",
				   image->path);
	if (image->files.debug && image->files.debug->has_dwarf)
		return format_text(" in %s; build all of it with -fasynchronous-unwind-tables",
				   image->path);
	if (!image->build_id.text[0])
		return format_text(
			" in %s; put its debug file or an unstripped copy under --debug-dir",
			image->path);
	return format_text(" in %s; put its debug file (.build-id/%.2s/%s.debug) under --debug-dir",
			   image->path, image->build_id.text, image->build_id.text + 2);
}

static int most_first(const void *left, const void *right)
{
	const struct blame *a = left, *b = right;

	return COMPARE(b->count, a->count);
}

static void tell_blamed(struct stack_summary *summary)
{
	uint64_t others[STACK_END_COUNT] = {0};

	vector_sort(&summary->blamed, most_first);
	vector_for_each(blame, &summary->blamed) {
		AUTO_FREE char *advice = advice_for(blame);

		if (blame - summary->blamed.items < MAX_BLAMED)
			tell(summary, blame->count, blame->end, advice);
		else
			others[blame->end] += blame->count;
	}
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		tell(summary, others[end], end, " in other images");
}

static void tell_limits(const struct stack_summary *summary)
{
	AUTO_FREE char *depth =
		format_text(" at %zu frames; raise --max-stack", summary->frame_limit);
	AUTO_FREE char *size = format_text(" after %zu bytes; record with --call-graph dwarf,%zu",
					   summary->dump_size, summary->advised_size);

	tell(summary, summary->ends[STACK_MAX_STACK], STACK_MAX_STACK, depth);
	tell(summary,
	     summary->ends[STACK_DUMP_TOO_SMALL] - summary->unreadable - summary->out_of_reach,
	     STACK_DUMP_TOO_SMALL, size);
	tell(summary, summary->out_of_reach, STACK_DUMP_TOO_SMALL,
	     " with callers beyond the largest dump that the kernel takes; if the program keeps frame pointers, record with --call-graph fp");
	tell(summary, summary->unreadable, STACK_DUMP_TOO_SMALL,
	     " where the kernel stopped copying, which no option changes: at a page that the thread had not touched, at the end of a signal stack, or on s390x just after a context switch");
}

static void tell_omissions(const struct stack_summary *summary)
{
	static const char *const causes[OMISSION_COUNT] = {
		[OMITTED_BY_KERNEL] = " because the kernel did not find all of its own callers",
		[OMITTED_BY_SKID] =
			" because the thread had left the sampled function when its callers were taken",
		[OMITTED_CONTEXT] =
			" because frames of a guest, a hypervisor or another context were left out",
		[OMITTED_BY_JIT] =
			" because generated code may have had no frame pointer of its own; java needs -XX:+PreserveFramePointer",
	};

	for (enum stack_end end = STACK_COMPLETE + 1; end < STACK_END_COUNT; end++) {
		for (enum omission cause = OMITTED_NOTHING + 1; cause < OMISSION_COUNT; cause++)
			tell(summary, summary->omissions[cause][end], end, causes[cause]);
		tell(summary, summary->go_switches[end], end,
		     " where Go switched stacks and no frame pointer led to all callers; a recording as root, on Linux 5.17 or later with BTF and without a dump size, copies both");
		tell(summary, summary->resolved_ends[end], end,
		     " when this copy was resolved; `report` on the original gives the remedy");
	}
}

void summary_print(struct stack_summary *summary)
{
	tell_limits(summary);
	tell_omissions(summary);
	tell(summary, summary->frame_pointers, STACK_NO_UNWIND_INFO,
	     " where the frame pointers did; record with --call-graph dwarf");
	tell_blamed(summary);
	tell(summary, summary->few_registers, STACK_NO_UNWIND_INFO,
	     " for lack of a register, as the kernel gives only two of a thread that was already asleep");
	if (summary->unsupported_arch)
		warn_user(
			"some processes on this %s target cannot be unwound; record with --call-graph fp",
			summary->unsupported_arch);
}

/* trace.dat version 6, which every release of trace-cmd and KernelShark reads. */
#include "host/exports/export.h"

#include "host/base/text.h"
#include "host/exports/trace_dat/header.h"

#include <ctype.h>
#include <inttypes.h>

struct export_state {
	struct map by_target;
	VECTOR(struct collection *) collections;
	struct spool spool;
	uint64_t samples, reads, stacks; /* left out */
};

static struct collection *collection_of(struct export_state *state, const struct target *target,
					uint64_t time)
{
	struct collection *collection = map_get(&state->by_target, target->index);

	if (!collection) {
		collection = collection_new(target, time);
		map_put(&state->by_target, target->index, collection);
		vector_push(&state->collections, collection);
	}
	return collection;
}

static bool collect(struct export_state *state, struct analysis *analysis, struct error *error)
{
	analysis->accepts_ticks = true;
	for (const struct record *record; (record = analysis_next(analysis));) {
		const struct raw_stack *stack = record->stack;

		if (record->type == RECORD_SAMPLE || record->type == RECORD_COUNTERS) {
			++*(record->type == RECORD_SAMPLE ? &state->samples : &state->reads);
			continue;
		}
		state->stacks +=
			stack && !stack->ftrace_records[0].size && !stack->ftrace_records[1].size;
		if (!collection_add(collection_of(state, record->target, record->time), record,
				    &state->spool, error))
			return false;
	}
	return true;
}

static bool copy_pages(const struct cpu_pages *pages, const struct spool *spool,
		       struct output *output, struct error *error)
{
	vector_for_each(part, &pages->spooled) {
		char *to = buffer_room(&output->buffer, part->size);

		if (pread(spool->fd, to, part->size, (off_t)part->offset) != (ssize_t)part->size)
			return fail_errno(error, "cannot read back a temporary file");
		output->buffer.size += part->size;
		if (!output_flush(output))
			return true; /* closing the output tells why */
	}
	buffer_add(&output->buffer, pages->builder.pages.data, pages->builder.pages.size);
	output_pace(output);
	return true;
}

static bool write_file(struct export_state *state, const struct collection *collection,
		       struct output *output, struct error *error)
{
	write_header(collection, state->collections.items, state->collections.count,
		     &output->buffer);
	vector_for_each(instance, &collection->instances) {
		for (int cpu = 0; cpu < collection->cpu_count; cpu++) {
			const struct cpu_pages *pages = map_get(&instance->by_cpu, (uint64_t)cpu);

			if (pages && !copy_pages(pages, &state->spool, output, error))
				return false;
		}
	}
	if (collection->oversized)
		warn_user("%" PRIu64
			  " events of %s fit no page of a trace.dat, and are marked as lost",
			  collection->oversized, collection->target->name);
	return true;
}

/* "out.dat" becomes "out-NAME.dat". A name with odd characters gets its number, to stay unique. */
static char *path_for(const char *path, const struct target *target)
{
	const char *dot = strrchr(basename(path), '.') ?: path + strlen(path);
	struct buffer name = {0};
	bool changed = false;

	buffer_printf(&name, "%.*s-", (int)(dot - path), path);
	for (const char *at = target->name; *at; at++) {
		bool plain = isalnum((unsigned char)*at) || strchr("-_.", *at);

		buffer_add(&name, plain ? at : "_", 1);
		changed |= !plain;
	}
	if (changed)
		buffer_printf(&name, "+%u", target->index);
	buffer_add_text(&name, dot);
	return buffer_text(&name);
}

static bool write_beside(struct export_state *state, const struct collection *collection,
			 const char *first_path, struct error *error)
{
	AUTO_FREE char *path = path_for(first_path, collection->target);
	struct output output = {0};
	struct error ignored;

	if (!output_open(&output, path, error))
		return false;
	bool written = write_file(state, collection, &output, error);

	if (!output_close(&output, written ? error : &ignored) || !written)
		return false;
	warn_user("target %s is in %s", collection->target->name, path);
	return true;
}

static int compare_collections(const void *left, const void *right)
{
	const struct collection *a = *(struct collection *const *)left;
	const struct collection *b = *(struct collection *const *)right;

	return COMPARE(a->target->index, b->target->index);
}

static bool write_files(struct export_state *state, struct analysis *analysis, struct error *error)
{
	size_t target_count;
	struct target *const *targets = timeline_targets(analysis->timeline, &target_count);
	const char *path = analysis->output->path;

	if (!state->collections.count && target_count)
		collection_of(state, targets[0], 0);
	if (!state->collections.count)
		return fail(error, "%s describes no target to export", analysis->input_name);
	if (state->collections.count > 1 && !path)
		return fail_usage(
			error,
			"a trace.dat holds one target; name a file with -o, or choose one with --target");
	vector_sort(&state->collections, compare_collections);
	vector_for_each(collection, &state->collections)
		collection_finish(*collection);
	if (state->collections.count > 1)
		warn_user("target %s is in %s", state->collections.items[0]->target->name, path);
	bool good = write_file(state, state->collections.items[0], analysis->output, error);

	for (size_t i = 1; good && i < state->collections.count; i++)
		good = write_beside(state, state->collections.items[i], path, error);
	return good;
}

static void warn_left_out(uint64_t count, const char *what)
{
	if (count)
		warn_user("a trace.dat cannot carry %s: %" PRIu64 " left out; perfetto and twr can",
			  what, count);
}

static bool write_trace_dat(struct analysis *analysis, const struct export_options *options,
			    struct error *error)
{
	struct export_state state = {.spool.fd = -1};
	bool good = collect(&state, analysis, error) && write_files(&state, analysis, error);

	(void)options;
	warn_left_out(state.samples, "samples");
	warn_left_out(state.reads, "counter reads");
	warn_left_out(state.stacks, "sampled stacks");
	vector_for_each(collection, &state.collections)
		collection_free(*collection);
	vector_free(&state.collections);
	map_free(&state.by_target, NULL);
	close_at(&state.spool.fd);
	return good;
}

const struct exporter export_trace_dat = {
	.kind = "trace.dat",
	.summary = "events, for KernelShark and trace-cmd",
	.write = write_trace_dat,
};

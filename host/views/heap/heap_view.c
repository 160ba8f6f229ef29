#include "host/views/heap/heap_view.h"

#include <inttypes.h>

#include "host/base/json.h"
#include "host/base/strings.h"
#include "host/base/terminal.h"
#include "host/views/cells.h"
#include "host/views/heap/growth.h"
#include "host/views/heap/sites.h"

enum {
	DEFAULT_TOP = 10
};

static const char *const question_keys[] = {"leaks", "peak", "allocated"};

static void add_amount(struct buffer *out, struct heap_amount amount, const char *thing)
{
	text_add_grouped(out, amount.bytes);
	buffer_add_text(out, amount.bytes == 1 ? " byte in " : " bytes in ");
	text_add_grouped(out, amount.count);
	buffer_printf(out, " %s%s", thing, amount.count == 1 ? "" : "s");
}

static void print_totals(const struct analysis *analysis, const struct heap_view *view,
			 const struct heap_summary *summary, bool names_target)
{
	static const char *const titles[] = {"Never freed: ", "At the peak: ", "Allocated:   "};
	struct output *output = analysis->output;
	struct buffer *out = &output->buffer;

	if (names_target) {
		text_add_printable_string(out, summary->target->name);
		buffer_add_char(out, '\n');
	}
	for (enum heap_question question = 0; question < HEAP_QUESTION_COUNT; question++) {
		style_add(out, output->colour, question == view->question ? STYLE_BOLD : STYLE_DIM);
		buffer_add_text(out, titles[question]);
		buffer_add_text(out, summary->distance ? "about " : "");
		add_amount(out, summary->totals[question], "block");
		if (question == HEAP_PEAK && summary->peak_time) {
			buffer_add_text(out, ", at ");
			cell_time(out, summary->peak_time);
		}
		style_add(out, output->colour, STYLE_PLAIN);
		buffer_add_char(out, '\n');
	}
}

static void add_amount_json(struct buffer *out, const char *key, struct heap_amount amount)
{
	json_key(out, key);
	json_open_object(out, NULL);
	json_unsigned(out, "bytes", amount.bytes);
	json_unsigned(out, "count", amount.count);
	json_close_object(out);
}

static void print_totals_json(struct buffer *out, const struct heap_summary *summary)
{
	json_open_line(out, "heap");
	json_string(out, "target", summary->target->name);
	for (enum heap_question question = 0; question < HEAP_QUESTION_COUNT; question++)
		add_amount_json(out, question_keys[question], summary->totals[question]);
	if (summary->peak_time)
		json_unsigned(out, "peak_time", summary->peak_time);
	if (summary->doubtful.count)
		add_amount_json(out, "doubtful", summary->doubtful);
	if (summary->distance)
		json_unsigned(out, "distance", summary->distance);
	json_close_line(out);
}

static void warn_of_gaps(const struct analysis *analysis, const struct heap_summary *summary)
{
	AUTO(buffer_free) struct buffer doubtful = {0};

	add_amount(&doubtful, summary->doubtful, "block");
	if (summary->doubtful.count)
		warn_user("%s: %s may have been freed in what was lost, and are not shown as leaks",
			  analysis->input_name, buffer_text(&doubtful));
	if (summary->unseen_count)
		warn_user(
			"%s: the allocations of %s%s are missing: a static or set-user-id program, "
			"or one started without $LD_PRELOAD, has to be the command itself or -p",
			analysis->input_name, summary->first_unseen,
			summary->unseen_count > 1 ? " and others" : "");
	if (summary->unfollowed)
		warn_user("%s: %" PRIu64
			  " blocks from posix_memalign are missing, as probes cannot "
			  "tell their addresses",
			  analysis->input_name, summary->unfollowed);
}

static const struct heap_summary *next_summary(struct analysis *analysis,
					       const struct heap_view *view, size_t *index)
{
	size_t count;
	struct target *const *targets = timeline_targets(analysis->timeline, &count);

	while (*index < count) {
		const struct target *target = targets[(*index)++];
		const struct heap_summary *summary = heap_summary(view->heap, target->index);

		if (summary &&
		    timeline_selects_target(analysis->timeline, analysis->selection, target))
			return summary;
	}
	return NULL;
}

static void warn_of_all_gaps(struct analysis *analysis, const struct heap_view *view)
{
	const struct heap_summary *summary;

	output_flush(analysis->output);
	for (size_t index = 0; (summary = next_summary(analysis, view, &index));)
		warn_of_gaps(analysis, summary);
}

static void print_target(struct analysis *analysis, const struct heap_view *view,
			 struct heap_sites *sites, const struct heap_summary *summary)
{
	struct output *output = analysis->output;
	size_t target_count;

	timeline_targets(analysis->timeline, &target_count);
	if (view->jsonl)
		print_totals_json(&output->buffer, summary);
	else
		print_totals(analysis, view, summary, target_count > 1);
	if (view->growth && view->jsonl)
		growth_print_jsonl(output, summary);
	else if (view->growth)
		growth_print_text(output, summary);
	else if (view->jsonl)
		heap_sites_print_jsonl(output, sites, summary->target, view->top ?: SIZE_MAX);
	else
		heap_sites_print_text(output, sites, summary->target, view->top ?: DEFAULT_TOP);
}

static void show_own_forms(struct analysis *analysis, struct heap_view *view)
{
	AUTO(heap_sites_free) struct heap_sites sites = {0};
	const struct heap_summary *summary;
	bool first = true;

	if (!view->growth)
		heap_listen(view->heap, view->question, heap_sites_add, &sites);
	analysis_run(analysis);
	heap_sites_sort(&sites);
	for (size_t index = 0; (summary = next_summary(analysis, view, &index)); first = false) {
		buffer_fill(&analysis->output->buffer, '\n', !first && !view->jsonl);
		print_target(analysis, view, &sites, summary);
	}
}

static struct weigher *attach_weigher(struct profile *profile, struct analysis *analysis,
				      weight_sink *sink, void *context)
{
	const struct heap_view *view = (const struct heap_view *)profile;

	return weigher_attach_heap(analysis, view->heap, view->question, sink, context);
}

static bool attach(struct analysis *analysis, struct heap_view *view, struct error *error)
{
	if (!heap_is_recorded(analysis))
		return fail(error, "%s has no allocations; record with --heap",
			    analysis->input_name);
	view->heap = heap_attach(analysis, view->max_stack);
	view->profile.attach = attach_weigher;
	return true;
}

bool heap_view_read_old(struct analysis *analysis, void *view, struct error *error)
{
	if (!attach(analysis, view, error) || !profile_read_old(analysis, view, error))
		return false;
	warn_of_all_gaps(analysis, view);
	return true;
}

bool heap_view_show(struct analysis *analysis, void *settings, struct error *error)
{
	struct heap_view *view = settings;

	if (!attach(analysis, view, error))
		return false;
	if (!view->as_profile)
		show_own_forms(analysis, view);
	else if (!profile_view(analysis, &view->profile, error))
		return false;
	else if (!view->profile.sections.count)
		warn_user("%s has no such blocks", analysis->input_name);
	warn_of_all_gaps(analysis, view);
	return true;
}

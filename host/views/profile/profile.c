#include "host/views/profile/profile.h"

#include "host/analyses/profile/short_names.h"
#include "host/base/suggest.h"
#include "host/base/text.h"
#include "host/views/cells.h"

struct reading {
	struct profile *profile;
	enum side side;
	VECTOR(struct profile_section *) by_measure;
};

/* The new recording's measure joins the old one's of the same name. */
static struct profile_section *section_for(const struct reading *reading,
					   const struct measure *measure)
{
	struct profile *profile = reading->profile;

	for (size_t i = 0; reading->side == SIDE_NEW && i < profile->sections.count; i++) {
		struct profile_section *section = profile->sections.items[i];
		const struct measure *old = &section->measures[SIDE_OLD];

		if (old->samples && !section->measures[SIDE_NEW].samples &&
		    section->target_index == measure->target->index &&
		    strcmp(section->name, measure->name) == 0) {
			section->measures[SIDE_NEW] = *measure;
			return section;
		}
	}
	struct profile_section *section = NEW(struct profile_section);

	section->name = duplicate_text(measure->name);
	section->target = duplicate_text(measure->target->name);
	section->target_index = measure->target->index;
	vector_push(&profile->sections, section);
	return section;
}

static void add_stack(void *context, const struct weighted_stack *weighted)
{
	struct reading *reading = context;
	struct profile_section **section =
		vector_slot(&reading->by_measure, weighted->measure->index);
	struct weight weight = weight_of_stack(weighted, reading->side);

	if (!*section)
		*section = section_for(reading, weighted->measure);
	(*section)->variance += weight.variance;
	stack_tree_add(&(*section)->tree, labels_path(&reading->profile->labels, weighted), weight);
}

bool profile_explain_empty(const struct analysis *analysis, const struct weigher *weigher,
			   struct error *error)
{
	if (selection_narrows(analysis->selection)) {
		warn_user("no sample in %s matches the selectors", analysis->input_name);
		return true;
	}
	if (weigher_counts_off_cpu(weigher))
		return fail(error, "%s does not tell where threads waited; record with --off-cpu",
			    analysis->input_name);
	return fail(error,
		    "%s has no samples and no stacks; record with -e cpu-clock -g, or name "
		    "events to count with -e",
		    analysis->input_name);
}

static bool read_side(struct analysis *analysis, struct profile *profile, enum side side,
		      struct error *error)
{
	struct reading reading = {.profile = profile, .side = side};
	struct weigher *weigher =
		profile->attach
			? profile->attach(profile, analysis, add_stack, &reading)
			: weigher_attach(analysis, profile->options.off_cpu, add_stack, &reading);
	size_t count, target_count;

	profile->labels.key = profile->options.key;
	profile->labels.fold_kernel = profile->options.fold_kernel;
	profile->labels.comparable = profile->options.old_file;
	analysis_run(analysis);
	struct measure *const *measures = weigher_measures(weigher, &count);

	for (size_t i = 0; i < count; i++)
		reading.by_measure.items[i]->measures[side] = *measures[i];
	bool found = count || profile->attach || profile_explain_empty(analysis, weigher, error);

	timeline_targets(analysis->timeline, &target_count);
	profile->several_targets = target_count > 1;
	labels_forget_recording(&profile->labels);
	vector_free(&reading.by_measure);
	return found;
}

bool profile_read_old(struct analysis *analysis, void *profile, struct error *error)
{
	return read_side(analysis, profile, SIDE_OLD, error);
}

static enum profile_format format_of(const struct profile_options *options,
				     const struct profile_section *section)
{
	const struct reshaping *reshaping = &options->reshaping;

	if (options->format != PROFILE_AUTOMATIC)
		return options->format;
	/* A flat table would show only that threads slept, and not where. */
	if (section->measures[SIDE_NEW].is_wall_clock && !options->old_file)
		return PROFILE_TREE;
	return reshaping->callers_of || reshaping->callees_of || reshaping->invert ? PROFILE_TREE
										   : PROFILE_FLAT;
}

/* False if the function asked for is in none of its stacks. */
static bool print_section(struct output *output, struct profile *profile,
			  struct profile_section *section, bool first)
{
	enum profile_format format = format_of(&profile->options, section);
	struct reshaping reshaping = profile->options.reshaping;
	struct stack_tree reshaped = {0}, *tree = &reshaped;

	if (pruning_is_wanted(&profile->options.rows.pruning)) {
		AUTO(stack_tree_free) struct stack_tree whole = section->tree;

		section->tree =
			stack_tree_prune(&whole, &profile->labels, &profile->options.rows.pruning);
	}
	reshaping.invert = format != PROFILE_FLAT && format != PROFILE_JSONL &&
			   (reshaping.invert || (reshaping.callers_of && format == PROFILE_TREE));
	if (reshaping.invert || reshaping.callers_of || reshaping.callees_of)
		reshaped = stack_tree_reshape(&section->tree, &profile->labels, reshaping);
	else
		stack_tree_finish(tree = &section->tree);
	bool found = tree->nodes.count > 1;

	if (found && format == PROFILE_FOLDED) {
		profile_print_folded(output, profile, section, tree);
	} else if (found && format == PROFILE_JSONL) {
		profile_print_jsonl(output, profile, section, tree);
	} else if (found) {
		buffer_fill(&output->buffer, '\n', !first);
		profile_print(output, profile, section, tree, format);
	}
	stack_tree_free(&reshaped);
	return found;
}

static bool fail_unknown_function(const struct analysis *analysis, const struct profile *profile,
				  const char *typed, struct error *error)
{
	struct suggestion suggestion = {.typed = typed};

	vector_for_each(label, &profile->labels.all) {
		if ((*label)->kind == LABEL_CODE)
			suggestion_offer(&suggestion, (*label)->short_name);
	}
	if (suggestion.best)
		return fail(error, "no stack in %s goes through '%s'; did you mean '%s'?",
			    analysis->input_name, suggestion.typed, suggestion.best);
	return fail(error,
		    "no stack in %s goes through '%s'; `tracewire profile` lists the functions",
		    analysis->input_name, suggestion.typed);
}

static bool can_show(const struct profile *profile, const struct profile_section *section)
{
	bool in_new = section->measures[SIDE_NEW].samples;

	if (!profile->options.old_file || profile->attach ||
	    (in_new && section->measures[SIDE_OLD].samples))
		return true;
	warn_user("%s is only in the %s recording", section->name, in_new ? "new" : "old");
	return false;
}

static void judge_rule(struct profile *profile, const struct profile_section *section,
		       struct gate_rule *rule, const char *where)
{
	bool is_time = section->measures[SIDE_NEW].is_time;

	if (gate_rule_is_total(rule))
		return gate_judge(&profile->gate, rule, where, profile_section_change(section),
				  is_time);
	AUTO(stack_tree_free)
	struct stack_tree within =
		stack_tree_reshape(&section->tree, &profile->labels,
				   (struct reshaping){.callees_of = rule->what, .depth = 1});

	if (within.nodes.count > 1)
		return gate_judge(&profile->gate, rule, where,
				  weight_change(within.nodes.items[0].total), is_time);
	vector_for_each(label, &profile->labels.all) {
		if ((*label)->kind == LABEL_CODE)
			gate_rule_offer(rule, (*label)->name);
	}
}

static void judge_section(struct profile *profile, const struct profile_section *section)
{
	AUTO_FREE char *where = profile->several_targets
					? format_text("%s: %s", section->target, section->name)
					: duplicate_text(section->name);

	vector_for_each(rule, &profile->gate.rules)
		judge_rule(profile, section, rule, where);
}

static void settle_labels(struct profile *profile)
{
	if (!profile->options.old_file)
		return labels_tell_apart(&profile->labels);
	AUTO_FREE const struct label **matches = labels_match_recordings(&profile->labels);

	vector_for_each(section, &profile->sections)
		stack_tree_relabel(&(*section)->tree, matches);
}

/* A list of what to hide may serve many recordings, so one that is not in this is no error. */
static bool check_patterns(const struct analysis *analysis, const struct profile *profile,
			   struct error *error)
{
	const struct pruning *pruning = &profile->options.rows.pruning;
	const char *unmatched = frame_patterns_unmatched(&pruning->hide, &profile->labels);

	if (unmatched)
		warn_user("--hide: no stack in %s goes through '%s'", analysis->input_name,
			  unmatched);
	unmatched = frame_patterns_unmatched(&pruning->focus, &profile->labels);
	return !unmatched || fail_unknown_function(analysis, profile, unmatched, error);
}

static bool fail_nothing_left(const struct analysis *analysis, const struct profile *profile,
			      struct error *error)
{
	const struct profile_options *options = &profile->options;
	const char *function = options->reshaping.callers_of ?: options->reshaping.callees_of;

	if (function && !pruning_is_wanted(&options->rows.pruning))
		return fail_unknown_function(analysis, profile, function, error);
	return fail(error, "no stack in %s meets all of the options; leave some out",
		    analysis->input_name);
}

bool profile_view(struct analysis *analysis, void *settings, struct error *error)
{
	struct profile *profile = settings;
	size_t candidates = 0, shown = 0;

	if (!read_side(analysis, profile, SIDE_NEW, error))
		return false;
	if (!profile->sections.count)
		return true;
	settle_labels(profile);
	if (!profile->options.rows.full_names)
		labels_shorten(&profile->labels,
			       profile_name_width(analysis->output, &profile->options));
	if (!check_patterns(analysis, profile, error))
		return false;
	vector_for_each(section, &profile->sections) {
		if (can_show(profile, *section)) {
			candidates++;
			judge_section(profile, *section);
			shown += print_section(analysis->output, profile, *section, !shown);
		}
	}
	if (!candidates)
		return fail(error,
			    "%s and %s have no event in common; record both with the same -e",
			    profile->options.old_file, analysis->input_name);
	return shown || fail_nothing_left(analysis, profile, error);
}

void profile_free(struct profile *profile)
{
	vector_for_each(section, &profile->sections) {
		stack_tree_free(&(*section)->tree);
		free((*section)->name);
		free((*section)->target);
		free(*section);
	}
	vector_free(&profile->sections);
	labels_free(&profile->labels);
	pruning_free(&profile->options.rows.pruning);
	gate_free(&profile->gate);
}

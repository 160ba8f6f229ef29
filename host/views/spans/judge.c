#include "host/views/spans/judge.h"

#include "host/base/strings.h"

struct subject {
	const char *glob; /* NULL: every span */
	enum span_figure figure;
};

static struct subject parse_subject(char *what)
{
	char *space = strrchr(what, ' '), *last_word = space ? space + 1 : what;

	for (enum span_figure figure = 0; figure < FIGURE_END; figure++) {
		if (strcasecmp(last_word, span_figure_names[figure]) == 0) {
			*last_word = '\0';
			return (struct subject){space ? trim_text(what) : NULL, figure};
		}
	}
	return (struct subject){what, FIGURE_MEAN};
}

/* NULL if --by leaves it out. */
static const char *name_of(const struct spans_settings *settings,
			   const struct compared_group *group)
{
	for (size_t i = 0; i < settings->key_count; i++) {
		if (group_key_named(settings->keys[i]) == KEY_NAME)
			return group->values[i].text;
	}
	return NULL;
}

/* Adds up the groups of the sum's target and kind that the glob names. */
static void gather(const struct spans_settings *settings, struct gate_rule *rule, const char *glob,
		   struct compared_group *sum)
{
	vector_for_each(group, &settings->comparison.groups) {
		const char *name = name_of(settings, group);

		if (group->target != sum->target || group->kind != sum->kind)
			continue;
		if (!glob || (name && span_name_matches(glob, name)))
			compared_group_merge(sum, group);
		else if (name)
			gate_rule_offer(rule, name);
	}
}

static void judge_rule(struct spans_settings *settings, struct gate_rule *rule,
		       const struct target *target, bool names_target)
{
	AUTO_FREE char *what = duplicate_text(rule->what);
	struct subject subject = parse_subject(what);
	struct change change;

	for (enum span_kind kind = 0; kind < SPAN_KIND_COUNT; kind++) {
		AUTO(compared_group_free)
		struct compared_group sum = {.target = target->index, .kind = kind};

		gather(settings, rule, subject.glob, &sum);
		if (!sum.old.lengths.count || !sum.new.lengths.count ||
		    !compared_group_change(&sum, subject.figure, &change))
			continue;
		AUTO_FREE char *where =
			names_target ? format_text("%s: %s", target->name, span_kind_names[kind])
				     : duplicate_text(span_kind_names[kind]);

		gate_judge(&settings->gate, rule, where, change, subject.figure != FIGURE_COUNT);
	}
}

void spans_judge(struct spans_settings *settings, const struct timeline *timeline)
{
	size_t count;
	struct target *const *targets = timeline_targets(timeline, &count);

	vector_for_each(rule, &settings->gate.rules) {
		for (size_t i = 0; i < count; i++)
			judge_rule(settings, rule, targets[i], count > 1);
	}
}

#include "host/views/compare/gate.h"

#include "host/base/strings.h"
#include "host/views/compare/changes.h"

#define SPACES " \t\r\n"

static bool parse_limit(const char *text, double *percent)
{
	text += strspn(text, SPACES);
	text += *text == '+';
	text += strspn(text, SPACES);
	const char *after = text + strspn(text, "0123456789.");
	char *end;

	*percent = strtod(text, &end);
	if (end == text || end != after)
		return false;
	after += strspn(after, SPACES);
	return *after == '%' && !after[1 + strspn(after + 1, SPACES)];
}

bool gate_add_rule(void *setting, const char *text, struct error *error)
{
	struct gate *gate = setting;
	struct gate_rule rule = {0};
	AUTO_FREE char *copy = duplicate_text(text);
	char *sign = strrchr(copy, '>'); /* a C++ name may hold others */

	if (sign)
		*sign = '\0';
	const char *what = trim_text(copy);

	if (!sign || !*what || !parse_limit(sign + 1, &rule.percent))
		return fail_usage(error, "'%s' is not a rule such as 'total > +10%%', in quotes",
				  text);
	rule.nearest.typed = rule.what = duplicate_text(what);
	vector_push(&gate->rules, rule);
	return true;
}

bool gate_rule_is_total(const struct gate_rule *rule)
{
	return strcasecmp(rule->what, "total") == 0;
}

void gate_rule_offer(struct gate_rule *rule, const char *name)
{
	const char *before = rule->nearest.best;

	suggestion_offer(&rule->nearest, name);
	if (rule->nearest.best == before)
		return;
	rule->nearest.best = duplicate_text(name);
	free((char *)before);
}

bool gate_rule_fail_unmatched(const struct gate_rule *rule, const char *things, struct error *error)
{
	if (rule->nearest.best)
		return fail(error, "--fail-if: '%s' is no %s; did you mean '%s'?", rule->what,
			    things, rule->nearest.best);
	return fail(error,
		    "--fail-if: '%s' is no %s, so it cannot be judged; check the name, and "
		    "that both runs measure it",
		    rule->what, things);
}

void gate_judge(struct gate *gate, struct gate_rule *rule, const char *where, struct change change,
		bool is_time)
{
	struct buffer *out = &gate->verdicts;
	bool exceeds = change_percent(change) > rule->percent;
	bool fires = exceeds && !change_is_noise(change);

	rule->judged = true;
	gate->fired |= fires;
	buffer_add_text(out, fires ? "FAILED: " : exceeds ? "too noisy to tell: " : "passed: ");
	buffer_printf(out, "'%s > +%g%%'", rule->what, rule->percent);
	if (where) {
		ADD_LITERAL(out, " for ");
		text_add_printable_string(out, where);
	}
	ADD_LITERAL(out, ": ");
	change_describe(out, change, is_time);
	if (exceeds && !fires)
		ADD_LITERAL(out, "; measure for longer");
	buffer_add_char(out, '\0');
}

bool gate_report(const struct gate *gate, const char *things, struct error *error)
{
	names_for_each(verdict, &gate->verdicts)
		warn_user("%s", verdict);
	vector_for_each(rule, &gate->rules) {
		if (!rule->judged)
			return gate_rule_fail_unmatched(rule, things, error);
	}
	return true;
}

void gate_free(struct gate *gate)
{
	vector_for_each(rule, &gate->rules) {
		free(rule->what);
		free((char *)rule->nearest.best);
	}
	vector_free(&gate->rules);
	buffer_free(&gate->verdicts);
}

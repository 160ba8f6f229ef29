/* The rules of --fail-if, such as "total > +10%", and their verdicts. */
#pragma once

#include "host/analyses/compare/change.h"
#include "host/base/buffer.h"
#include "host/base/suggest.h"

struct gate_rule {
	char *what;
	double percent;
	bool judged;
	struct suggestion nearest; /* owns its `best` */
};

/* All zero has no rules. */
struct gate {
	VECTOR(struct gate_rule) rules;
	struct buffer verdicts; /* lines, each ending in a NUL */
	bool fired;
};

/* An option's applier. The setting is a struct gate. */
bool gate_add_rule(void *gate, const char *text, struct error *error);
bool gate_rule_is_total(const struct gate_rule *rule);
/* A name that the rule may have meant, in case it matches nothing. */
void gate_rule_offer(struct gate_rule *rule, const char *name);
/* Always false. `things` says what it should have matched, as in "function". */
bool gate_rule_fail_unmatched(const struct gate_rule *rule, const char *things,
			      struct error *error);

/* A rule is judged once for each event, target or the like, which `where` names if it is set. */
void gate_judge(struct gate *gate, struct gate_rule *rule, const char *where, struct change change,
		bool is_time);
/* Prints the verdicts on stderr. Fails if a rule has none, so that a typo never passes. */
bool gate_report(const struct gate *gate, const char *things, struct error *error);
void gate_free(struct gate *gate);

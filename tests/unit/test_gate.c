#include <math.h>

#include "host/views/compare/gate.h"
#include "tests/unit/unit.h"

TEST(the_margin_of_a_mean_follows_students_table)
{
	static const struct {
		unsigned count;
		double quantile;
	} table[] = {{2, 12.706}, {5, 2.776}, {6, 2.571}, {11, 2.228}, {31, 2.042}, {1001, 1.962}};

	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		CU_ASSERT_DOUBLE_EQUAL(
			estimate_of_mean(0, sqrt(table[i].count), table[i].count).above,
			table[i].quantile, 0.003 * table[i].quantile);
	CU_ASSERT_EQUAL(estimate_of_mean(5, 1, 1).above, 0);
}

/* Each text has a block of its own size, so that ASan sees any read beyond it. */
TEST(any_text_is_refused_or_is_a_rule_that_reads_back_the_same)
{
	static const char *const parts[] = {"a", "<b>", " ", ">", ">", "+", "-",
					    "1", "25",	".", "%", "%", "e", "\r\n"};
	unsigned seed = 1, accepted = 0;

	for (unsigned round = 0; round < 200000; round++) {
		AUTO(gate_free) struct gate gate = {0};
		AUTO(buffer_free) struct buffer text = {0};
		struct error error = {0};

		for (int left = 1 + rand_r(&seed) % 7; left; left--)
			buffer_add_text(&text, parts[(size_t)rand_r(&seed) % ARRAY_SIZE(parts)]);
		AUTO_FREE char *typed = duplicate_text(buffer_text(&text));

		if (!gate_add_rule(&gate, typed, &error)) {
			CU_ASSERT_FATAL(error.usage && !gate.rules.count);
			continue;
		}
		struct gate_rule rule = gate.rules.items[0];
		AUTO_FREE char *again = format_text("%s > +%.12f%%", rule.what, rule.percent);

		accepted++;
		CU_ASSERT_FATAL(*rule.what && rule.percent >= 0);
		CU_ASSERT_FATAL(gate_add_rule(&gate, again, &error));
		CU_ASSERT_STRING_EQUAL(gate.rules.items[1].what, rule.what);
		CU_ASSERT_DOUBLE_EQUAL(gate.rules.items[1].percent, rule.percent, 1e-9);
	}
	CU_ASSERT(accepted > 100);
}

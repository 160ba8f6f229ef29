#include "host/views/stat/baseline.h"

#include <math.h>
#include <sqlite3.h>

#include "host/base/files.h"
#include "host/base/strings.h"
#include "host/views/cells.h"

#define MAX_BYTES (64 * MIB)
#define ADVICE "make one with `tracewire stat -r 10 --format jsonl -o FILE`"

/* SQLite is the JSON reader that the host has. A line that is no JSON fails the step. */
static const char query[] =
	"SELECT json_extract(?1, '$.target'), json_extract(?1, '$.event'), "
	"ifnull(json_extract(?1, '$.cpu'), -1), json_extract(?1, '$.value'), "
	"json_extract(?1, '$.stddev'), json_extract(?1, '$.runs'), "
	"json_extract(?1, '$.cluster'), json_extract(?1, '$.unit') NOT IN ('ns', 'count') "
	"WHERE json_extract(?1, '$.type') = 'total'";

enum column_index {
	TARGET,
	EVENT,
	CPU,
	VALUE,
	DEVIATION,
	RUNS,
	CLUSTER,
	HAS_OWN_UNIT
};

/* Changes are shown in whole numbers, which would be too coarse for Joules. */
static double steps_per_unit(bool has_own_unit)
{
	return has_own_unit ? 1000 : 1;
}

static const char *text_at(struct baseline *baseline, sqlite3_stmt *row, int column)
{
	return intern_text(&baseline->texts, (const char *)sqlite3_column_text(row, column) ?: "");
}

static bool add_total(struct baseline *baseline, sqlite3_stmt *row)
{
	int type = sqlite3_column_type(row, VALUE);
	const char *target = text_at(baseline, row, TARGET);
	double steps = steps_per_unit(sqlite3_column_int(row, HAS_OWN_UNIT));
	double value = sqlite3_column_double(row, VALUE) * steps;
	double deviation = sqlite3_column_double(row, DEVIATION) * steps;
	int64_t runs = sqlite3_column_int64(row, RUNS);

	if (!baseline->targets.count || vector_last(&baseline->targets) != target)
		vector_push(&baseline->targets, target);
	if (type == SQLITE_NULL)
		return true;
	vector_push(&baseline->totals,
		    {target, text_at(baseline, row, EVENT), text_at(baseline, row, CLUSTER),
		     sqlite3_column_int(row, CPU),
		     estimate_of_mean(value, deviation, (uint64_t)runs)});
	return type != SQLITE_TEXT && value >= 0 && deviation >= 0 && runs >= 0 &&
	       isfinite(value + deviation);
}

static bool read_lines(struct baseline *baseline, sqlite3_stmt *parser, char *text,
		       const char *path, struct error *error)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";

	text += starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
	for (size_t number = 1; text; number++) {
		const char *line = trim_text(strsep(&text, "\n"));

		if (!*line)
			continue;
		sqlite3_reset(parser);
		sqlite3_bind_text(parser, 1, line, -1, SQLITE_STATIC);
		int result = sqlite3_step(parser);

		if (result == SQLITE_ROW ? !add_total(baseline, parser) : result != SQLITE_DONE)
			return fail(error,
				    "line %zu of the baseline %s is not stat's JSON; " ADVICE,
				    number, path);
	}
	return baseline->totals.count ||
	       fail(error, "the baseline %s has no totals; " ADVICE, path);
}

bool baseline_read(struct baseline *baseline, const char *path, struct error *error)
{
	AUTO(buffer_free) struct buffer text = {0};
	sqlite3 *database = NULL;
	sqlite3_stmt *parser = NULL;
	bool good = read_file_within(path, MAX_BYTES, &text, error);

	if (good && (sqlite3_open(":memory:", &database) != SQLITE_OK ||
		     sqlite3_prepare_v2(database, query, -1, &parser, NULL) != SQLITE_OK))
		good = fail(error, "cannot parse %s: %s", path, sqlite3_errmsg(database));
	buffer_add_char(&text, '\0');
	good = good && read_lines(baseline, parser, text.data, path, error);
	sqlite3_finalize(parser);
	sqlite3_close(database);
	return good;
}

static bool rule_names(const struct gate_rule *rule, const char *event)
{
	return strcasecmp(gate_rule_is_total(rule) ? "elapsed" : rule->what, event) == 0;
}

bool baseline_check_rules(const struct baseline *baseline, struct gate *gate, struct error *error)
{
	vector_for_each(rule, &gate->rules) {
		bool found = false;

		vector_for_each(total, &baseline->totals)
			found |= rule_names(rule, total->event);
		if (found)
			continue;
		vector_for_each(total, &baseline->totals)
			gate_rule_offer(rule, total->event);
		return gate_rule_fail_unmatched(rule, "counter of the baseline", error);
	}
	return true;
}

/* By its name or, since a board's address may change, by its place. */
static const char *match_target(const struct baseline *baseline, const char *name, size_t place)
{
	vector_for_each(target, &baseline->targets) {
		if (strcmp(*target, name) == 0)
			return *target;
	}
	return place < baseline->targets.count ? baseline->targets.items[place] : NULL;
}

static void judge(struct gate *gate, const struct counter_line *line, bool names_targets)
{
	AUTO(buffer_free) struct buffer where = {0};

	if (names_targets)
		buffer_add_text(&where, line->target);
	if (line->cpu >= 0)
		buffer_printf(&where, "%sCPU%d", where.size ? " " : "", line->cpu);
	if (line->cluster)
		buffer_printf(&where, "%s%s", where.size ? " " : "", line->cluster);
	vector_for_each(rule, &gate->rules) {
		if (rule_names(rule, line->event))
			gate_judge(gate, rule, where.size ? buffer_text(&where) : NULL,
				   line->change, line->is_time);
	}
}

void baseline_compare(const struct baseline *baseline, struct gate *gate, size_t target,
		      bool names_targets, struct counter_line *line)
{
	const char *old_target = match_target(baseline, line->target, target);
	double steps = steps_per_unit(line->unit);
	/* Rounded as the baseline's was. */
	double value = line->unit ? line->value * steps : (double)rounded(line->value);
	struct estimate count = estimate_of_mean(value, line->deviation * steps, line->runs);

	vector_for_each(total, &baseline->totals) {
		if (line->counted && total->target == old_target && total->cpu == line->cpu &&
		    strcmp(total->cluster, line->cluster ?: "") == 0 &&
		    strcmp(total->event, line->event) == 0) {
			line->compared = true;
			line->change = change_between(total->count, count);
			return judge(gate, line, names_targets);
		}
	}
}

void baseline_free(struct baseline *baseline)
{
	vector_free(&baseline->totals);
	vector_free(&baseline->targets);
	interner_free(&baseline->texts);
}

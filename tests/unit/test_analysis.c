#include "host/analyses/analysis.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

enum {
	HITS = 10,
	SELECTED_TID = 5
};

struct tally {
	unsigned records, selected, finished, freed;
	unsigned enough; /* 0: it takes all */
};

static bool count(void *context, const struct record *record, bool selected)
{
	struct tally *tally = context;

	CU_ASSERT_FALSE(tally->finished);
	CU_ASSERT_EQUAL(selected, record->tid == SELECTED_TID);
	tally->selected += selected;
	return ++tally->records != tally->enough;
}

static void count_finish(void *context)
{
	((struct tally *)context)->finished++;
}

static void count_free(void *context)
{
	((struct tally *)context)->freed++;
}

static bool no_event(const struct event *event)
{
	(void)event;
	return false;
}

/* Every second record is selected. */
static void start(struct analysis *analysis)
{
	static const struct selection selection = {.pids = "5"};
	static struct output output;
	struct script *script = script_new(false, "0");

	for (unsigned i = 0; i < HITS; i++)
		script_hit(script, 0, 100 + i, SELECTED_TID + (int)i % 2, i);
	*analysis = (struct analysis){.timeline = script_open(script, &selection),
				      .selection = &selection,
				      .output = &output};
	analysis_start(analysis, 0);
}

static void attach(struct analysis *analysis, struct tally *tally, enum wanted_records wants,
		   bool (*wants_event)(const struct event *event))
{
	analysis_attach(analysis, (struct consumer){.context = tally,
						    .wants = wants,
						    .wants_event = wants_event,
						    .add = count,
						    .finish = count_finish,
						    .free = count_free});
}

static void stop(struct analysis *analysis)
{
	analysis_finish(analysis);
	timeline_close(analysis->timeline);
}

TEST(each_consumer_gets_what_it_wants_whatever_the_others_want)
{
	struct tally brief = {.enough = 3}, selected = {0}, all = {0}, none = {0};
	struct analysis analysis;

	start(&analysis);
	attach(&analysis, &brief, WANTS_ALL, NULL);
	attach(&analysis, &selected, WANTS_SELECTED, NULL);
	attach(&analysis, &none, WANTS_ALL, no_event);
	attach(&analysis, &all, WANTS_ALL, NULL);
	analysis_run(&analysis);
	stop(&analysis);
	CU_ASSERT_EQUAL(brief.records, 3);
	CU_ASSERT_EQUAL(selected.records, HITS / 2);
	CU_ASSERT_EQUAL(none.records, 0);
	CU_ASSERT_EQUAL(all.records, HITS);
	CU_ASSERT_EQUAL(all.selected, HITS / 2);
	CU_ASSERT(brief.finished == 1 && all.finished == 1 && brief.freed == 1 && all.freed == 1);
}

TEST(a_view_gets_the_selected_records_after_the_consumers_have)
{
	struct tally all = {0};
	struct analysis analysis;
	unsigned seen = 0;

	start(&analysis);
	attach(&analysis, &all, WANTS_ALL, NULL);
	for (const struct record *record; (record = analysis_next(&analysis)); seen++) {
		CU_ASSERT_EQUAL(record->tid, SELECTED_TID);
		CU_ASSERT_EQUAL(all.records, script_hit_number(record) + 1);
	}
	CU_ASSERT_PTR_NULL(analysis_next(&analysis));
	CU_ASSERT_EQUAL(seen, HITS / 2);
	CU_ASSERT_EQUAL(all.finished, 1);
	stop(&analysis);
}

TEST(the_pass_ends_when_no_consumer_needs_more)
{
	struct tally brief = {.enough = 3};
	struct analysis analysis;

	start(&analysis);
	attach(&analysis, &brief, WANTS_ALL, NULL);
	analysis_run(&analysis);
	CU_ASSERT_EQUAL(script_hit_number(script_next(analysis.timeline)), 3);
	CU_ASSERT_EQUAL(brief.finished, 1);
	stop(&analysis);
}

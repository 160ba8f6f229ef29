#include "host/analyses/call_feed.h"

#include "host/base/text.h"

#define LIVE_PATIENCE (500 * MILLISECOND)

/* Stacks need every record, and trees only the selected ones. Either may be NULL. */
struct call_feed {
	struct calls *stacks, *trees;
	unsigned frames, max_stack;
	bool sums; /* the trees get the records of all times, and count the selected time only */
	uint64_t from; /* of that time */
	VECTOR(const struct stack_frame *) joined;
	uint64_t latest;	       /* record's time */
	uint64_t tick, latest_at_tick; /* by this machine's clock, and by the records' */
};

static struct call_feed *feed_of(struct analysis *analysis)
{
	if (!analysis->call_feed) {
		analysis->call_feed = NEW(struct call_feed);
		timeline_give_call_sites(analysis->timeline);
	}
	return analysis->call_feed;
}

struct calls *analysis_watch_calls(struct analysis *analysis, call_tree_sink *sink, void *context)
{
	struct call_feed *feed = feed_of(analysis);

	if (!feed->trees)
		feed->trees = calls_new(analysis->images);
	calls_set_sink(feed->trees, sink, context);
	return feed->trees;
}

static bool may_have_graph(const struct analysis *analysis, struct calls *calls)
{
	size_t count;
	struct target *const *targets = timeline_targets(analysis->timeline, &count);

	for (size_t i = 0; i < count; i++) {
		vector_for_each(event, &targets[i]->events) {
			if (calls_is_graph_event(calls, *event))
				return true;
		}
	}
	return false;
}

struct calls *analysis_sum_calls(struct analysis *analysis, call_tree_sink *sink, void *context)
{
	struct calls *calls = analysis_watch_calls(analysis, sink, context);
	struct call_feed *feed = analysis->call_feed;
	uint64_t to;

	/* A call that spans an end of the range has its entry or its exit outside. */
	feed->sums = analysis->selection->time && may_have_graph(analysis, calls);
	if (feed->sums) {
		timeline_time_range(analysis->timeline, analysis->selection, &feed->from, &to);
		calls_count_only(calls, feed->from, to);
		analysis_read_everything(analysis);
	}
	return calls;
}

unsigned call_feed_raise_max_stack(unsigned max_stack, unsigned frames)
{
	if (frames <= (max_stack ?: DEFAULT_MAX_STACK))
		return max_stack;
	if (max_stack)
		warn_user("--max-stack is raised from %u to %u, for --synth-callchain", max_stack,
			  frames);
	return frames;
}

void call_feed_synthesize(struct analysis *analysis, unsigned frames, unsigned max_stack)
{
	struct call_feed *feed = feed_of(analysis);

	feed->stacks = calls_new(analysis->images);
	feed->frames = frames;
	feed->max_stack = max_stack ?: DEFAULT_MAX_STACK;
	timeline_read_everything(analysis->timeline);
}

/* The event selectors choose among the events that are shown, never among a graph's records. */
static bool selects_place_and_task(struct analysis *analysis, const struct record *record)
{
	struct record bare = *record;

	bare.event = NULL;
	if (analysis->call_feed->sums)
		bare.time = analysis->call_feed->from;
	return timeline_selects(analysis->timeline, analysis->selection, &bare);
}

bool call_feed_add(struct analysis *analysis, const struct record *record)
{
	struct call_feed *feed = analysis->call_feed;
	bool unselected = feed->stacks || analysis->reads_everything;

	feed->latest = record->time;
	if (feed->stacks)
		calls_add(feed->stacks, record);
	if (feed->trees && (!unselected || selects_place_and_task(analysis, record)))
		calls_add(feed->trees, record);
	if (record->buffer && record->buffer->role == tw_Buffer_Role_CALL_SITES)
		return false;
	return !feed->stacks || analysis->reads_everything ||
	       timeline_selects(analysis->timeline, analysis->selection, record);
}

void call_feed_tick(struct analysis *analysis)
{
	struct call_feed *feed = analysis->call_feed;
	uint64_t now = clock_read(CLOCK_MONOTONIC_COARSE);

	if (!feed->trees || now - feed->tick < LIVE_PATIENCE)
		return;
	calls_flush(feed->trees, feed->latest_at_tick + 1);
	feed->tick = now;
	feed->latest_at_tick = feed->latest;
}

void call_feed_end(struct analysis *analysis)
{
	struct call_feed *feed = analysis->call_feed;

	if (feed->trees)
		calls_finish(feed->trees);
	if (feed->stacks && !calls_have_graph(feed->stacks))
		warn_user("%s has no function graph for --synth-callchain; record with --graph",
			  analysis->input_name);
}

struct stack call_feed_stack(struct analysis *analysis, const struct record *record,
			     struct stack recorded)
{
	struct call_feed *feed = analysis->call_feed;

	if (!feed->stacks || record->type != RECORD_EVENT ||
	    calls_is_graph_event(feed->stacks, record->event))
		return recorded;
	struct stack stack = calls_stack_of_record(feed->stacks, record, feed->frames);
	size_t user = 0;

	while (user < recorded.count && recorded.frames[user]->kernel)
		user++;
	if (!stack.count || user == recorded.count || stack.end == STACK_MAX_STACK)
		return stack.count ? stack : recorded;
	feed->joined.count = 0;
	for (size_t i = 0; i < stack.count; i++)
		vector_push(&feed->joined, stack.frames[i]);
	while (user < recorded.count && feed->joined.count < feed->max_stack)
		vector_push(&feed->joined, recorded.frames[user++]);
	enum stack_end end = user < recorded.count ? STACK_MAX_STACK : recorded.end;

	/* The graph's frames have replaced the kernel's, and any gap among them. */
	if (stack_reaches_outermost(end))
		end = stack.end == STACK_COMPLETE ? STACK_COMPLETE : STACK_GAP;
	return (struct stack){feed->joined.items, feed->joined.count, end};
}

void call_feed_free(struct call_feed *feed)
{
	if (!feed)
		return;
	calls_free(feed->stacks);
	calls_free(feed->trees);
	vector_free(&feed->joined);
	free(feed);
}

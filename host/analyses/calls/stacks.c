/* The kernel stacks that a graph implies. */
#include "host/analyses/calls/state.h"

static void add_function(struct calls *calls, const struct call *call)
{
	vector_push(&calls->frames, sites_function_frame(&calls->pool, call->function));
}

/* False if the graph does not say for sure who made the call. */
static bool add_caller(struct calls *calls, const struct call *call, const struct call *caller)
{
	if (!caller || caller->depth + 1 != call->depth || caller->in_doubt)
		return false;
	/* A stack cannot mark a frame as a guess, so it goes without those. */
	struct inline_chain chain = call->site && !call->site_guessed ? sites_chain(call->site)
								      : (struct inline_chain){0};

	for (size_t i = 0; i < chain.count; i++)
		vector_push(&calls->frames, chain.frames[i]);
	if (!chain.count)
		add_function(calls, caller);
	return true;
}

static struct stack stack_out_to(const struct calls *calls, const struct call *outermost,
				 unsigned max_frames)
{
	struct stack stack = {calls->frames.items, MIN(calls->frames.count, max_frames),
			      outermost->depth ? STACK_NO_UNWIND_INFO : STACK_COMPLETE};

	if (calls->frames.count > max_frames)
		stack.end = STACK_MAX_STACK;
	return stack;
}

struct stack calls_stack_of_call(struct calls *calls, const struct call_tree *tree,
				 const struct call *call, unsigned max_frames)
{
	calls->frames.count = 0;
	add_function(calls, call);
	while (calls->frames.count <= max_frames && call->parent != CALL_NO_PARENT &&
	       add_caller(calls, call, &tree->calls.items[call->parent]))
		call = &tree->calls.items[call->parent];
	return stack_out_to(calls, call, max_frames);
}

struct stack calls_stack_of_record(struct calls *calls, const struct record *record,
				   unsigned max_frames)
{
	const struct nest *nest = calls_nest_of(calls, record);

	if (!nest || !nest->open.count)
		return (struct stack){0};
	const struct call *items = nest->tree.calls.items;
	size_t at = nest->open.count - 1;
	const struct call *call = &items[nest->open.items[at]];

	if (call->in_doubt || call->depth + 1U != nest->level)
		return (struct stack){0};
	calls->frames.count = 0;
	add_function(calls, call);
	while (calls->frames.count <= max_frames && at &&
	       add_caller(calls, call, &items[nest->open.items[at - 1]]))
		call = &items[nest->open.items[--at]];
	return stack_out_to(calls, call, max_frames);
}

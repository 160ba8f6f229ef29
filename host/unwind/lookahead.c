#include "host/unwind/lookahead.h"

#include "host/unwind/explorer.h"
#include "host/unwind/fetch.h"

enum {
	FIRST_SWEEP = 512, /* bytes before the address in which to look for a prologue */
	LAST_SWEEP = 32 << 10,
	SWEEP_GROWTH = 8,
	/* A sweep starts this much earlier, to fall into step and to learn where literals lie. */
	SWEEP_LEAD_IN = 4096,
	SWEEP_ALIGNMENT = 16,
	LONGEST_RUN = 4, /* only so many of its instructions are tried as the start */
	MAX_PROLOGUES = 32,
	LONGEST_THREAD_EXIT = 32,
	CALL_ALIGNMENT = 16, /* of the stack pointer on x86 */
};

/* An instruction that lowers the stack pointer. */
struct prologue {
	uint64_t address;
	bool is_first; /* of those that run one after another */
};

typedef VECTOR(struct prologue) prologues;

/* The code that needs a rule. */
struct query {
	const struct arch *arch;
	const struct code *code;
	unsigned mode_bit;
	uint64_t address; /* with that bit */
	bool needs_every_path;
};

static struct query query_for(const struct arch *arch, const struct code *code)
{
	const struct instruction_set *set = arch->instructions;
	unsigned mode_bit = set->guess_mode_bit && set->guess_mode_bit(code);

	return (struct query){arch, code, mode_bit, code->address | mode_bit, false};
}

/* The function whose call ends at a return address, or 0 if the call does not name it. */
static uint64_t callee_before(const struct query *query)
{
	unsigned size = query->arch->instructions->direct_call_size;
	struct path path;

	path_begin(&path, query->arch, query->address - size);

	struct instruction call = decode_at(&path, query->code->image);

	if (query->code->interrupted || call.flow != FLOW_CALL || call.size != size ||
	    !call.distance)
		return 0;
	return path.address + (uint64_t)call.distance;
}

/* Compilers may leave the stack unaligned for a function of the same file. */
static bool calls_own_function(const struct query *query)
{
	uint64_t callee = callee_before(query);
	const struct symbol *symbol = symbols_at(image_symbols(query->code->image), callee);

	return callee && !(symbol && symbol->stub);
}

/* On x86 any word will do for a return, so only this tells a frame that was misread. */
static bool is_misaligned(const struct query *query, const struct rule *rule)
{
	return query->arch->link_slot == NO_SLOT && !query->code->interrupted &&
	       rule->cfa_slot == query->arch->sp_slot && rule->cfa_offset % CALL_ALIGNMENT;
}

/* A path that saves the link register in a new frame began before the prologue. */
static bool has_saved_link(const struct path *path)
{
	for (size_t i = 0; i < path->store_count; i++) {
		struct value place = path->stores[i].place, contents = path->stores[i].contents;

		if (place.kind == VALUE_SUM && place.base == path->arch->sp_slot &&
		    place.offset < 0 && contents.kind == VALUE_SUM && !contents.offset &&
		    contents.base == path->arch->link_slot)
			return true;
	}
	return false;
}

/*
 * An x86 function that realigns its stack returns with a stack pointer that it kept somewhere. Its
 * frame pointer still leads to a copy of the return address.
 */
static bool rule_of_realigned_frame(const struct path *path, struct rule *rule)
{
	const struct arch *arch = path->arch;

	if (arch->link_slot != NO_SLOT || path->registers[arch->sp_slot].kind != VALUE_UNKNOWN)
		return false;

	struct value saved = path->registers[arch->frame_slot];

	if (saved.kind != VALUE_STORED_AT || saved.base != arch->frame_slot || saved.offset)
		return false;
	rule_by_stack_pointer(arch, 1, rule);
	rule_saved_at(rule, saved.base, -rule->cfa_offset);
	rule->cfa_slot = saved.base;
	rule->loses_sp = true;
	/* GCC pops the caller's stack pointer into a scratch register. */
	for (unsigned slot = 0; slot < arch->pc_slot && rule->loses_sp; slot++) {
		struct value popped = path->registers[slot];

		if (!(arch->instructions->preserved >> slot & 1) &&
		    popped.kind == VALUE_STORED_AT && popped.base == saved.base &&
		    popped.offset < 0) {
			rule_saved_at(rule, arch->sp_slot, popped.offset - rule->cfa_offset);
			rule->loses_sp = false;
		}
	}
	return true;
}

enum certainty {
	NOT_FOUND,
	LIKELY, /* if the calls on the way return */
	CERTAIN,
};

static enum certainty follow_to_return(const struct query *query, struct rule *rule)
{
	const struct arch *arch = query->arch;
	const struct code *code = query->code;
	uint32_t preserved = arch->instructions->preserved;
	struct explorer explorer;
	enum certainty found = NOT_FOUND;
	bool before_prologue = false;

	if (!may_return(arch, code, callee_before(query), 0))
		return NOT_FOUND;
	explorer_begin(&explorer, arch, code, query->address);
	if (!code->interrupted)
		path_after_call(&explorer.path, preserved);
	for (enum sight sight; !found && (sight = explorer_next(&explorer));) {
		if (sight == SIGHT_RETURN &&
		    path_rule_at_beginning(&explorer.path, preserved, rule))
			found = explorer.path.has_called ? LIKELY : CERTAIN;
		else if (sight == SIGHT_RETURN && rule_of_realigned_frame(&explorer.path, rule))
			found = CERTAIN;
		if (sight == SIGHT_CALL && !explorer.path.has_called)
			before_prologue |= has_saved_link(&explorer.path);
	}
	explorer_free(&explorer);
	if (found || !before_prologue)
		return found;
	rule_start(rule, arch->sp_slot, arch->cfa_above_sp, (unsigned)arch->link_slot);
	return LIKELY;
}

/* What following a function from its supposed start has shown. */
struct survey {
	struct path at_goal;
	bool reached, sp_varies;
	bool returns;	 /* with the stack as it found it */
	bool misreturns; /* with another, before any such return: that was not its start */
	bool gets_lost;
};

static void judge_return(struct survey *survey, const struct path *path)
{
	const struct arch *arch = path->arch;
	unsigned link_slot = path_link_slot(path);
	struct value sp = path->registers[arch->sp_slot], link = path->registers[link_slot];
	bool pops = arch->link_slot == NO_SLOT;

	if (sp.kind == VALUE_UNKNOWN || link.kind == VALUE_UNKNOWN)
		survey->gets_lost = true;
	else if (sp.kind == VALUE_SUM && sp.base == arch->sp_slot &&
		 sp.offset == (pops ? (int32_t)arch->word_size : 0) &&
		 (pops || path_holds(path, link_slot, link_slot)))
		survey->returns = true;
	else if (!survey->returns)
		survey->misreturns = true;
}

static void survey_function(const struct query *query, uint64_t start, struct survey *survey)
{
	struct explorer explorer;

	*survey = (struct survey){0};
	explorer_begin(&explorer, query->arch, query->code, start);
	explorer.goal = query->address;
	explorer.goal_is_return = !query->code->interrupted;
	explorer.from_start = true;
	for (enum sight sight; !survey->misreturns && (sight = explorer_next(&explorer));) {
		survey->sp_varies |= explorer.path.sp_varies && !explorer.path.has_tail_called;
		survey->gets_lost |= sight == SIGHT_LOST;
		if (sight == SIGHT_RETURN)
			judge_return(survey, &explorer.path);
		if (sight == SIGHT_GOAL && !survey->reached) {
			survey->reached = true;
			survey->at_goal = explorer.path;
		}
	}
	explorer_free(&explorer);
}

static bool follow_from(const struct query *query, struct prologue start, struct rule *rule)
{
	const struct instruction_set *set = query->arch->instructions;
	struct survey survey;
	struct path *path = &survey.at_goal;

	survey_function(query, start.address, &survey);
	if (!survey.reached || survey.misreturns || !(survey.returns || start.is_first) ||
	    (survey.gets_lost && query->needs_every_path))
		return false;
	if (!query->code->interrupted)
		path_after_call(path, set->preserved);
	/* Another way here may have moved the stack pointer further, as alloca does. */
	if (!(survey.sp_varies &&
	      path_rule_at_end(path, set->frame_slots[query->mode_bit], set->preserved, rule)) &&
	    !path_rule_at_end(path, query->arch->sp_slot, set->preserved, rule))
		return false;
	rule->may_be_first = set->starts_by_jump && !survey.returns && !survey.gets_lost;
	return survey.returns || !is_misaligned(query, rule);
}

/* Whether an instruction moves the stack pointer by a number of its own, not one set before it. */
static bool stands_alone(const struct path *at, const struct code *code)
{
	struct path path;

	path_begin(&path, at->arch, at->address);
	decode_at(&path, code->image);
	return !path.sp_varies;
}

/* Decodes all from `from` up to the code's address, whatever the flow. */
static void sweep(const struct query *query, uint64_t from, prologues *found)
{
	unsigned sp_slot = query->arch->sp_slot;
	struct path path;
	struct value *sp = &path.registers[sp_slot];
	struct map literals = {0};
	uint64_t block = from;
	bool in_run = false;

	path_begin(&path, query->arch, from | query->mode_bit);
	/* By distance, since the last instruction may reach past the end of the address space. */
	while (path.address - from < query->address + query->code->interrupted - from) {
		struct instruction next = {FLOW_TRAP, LITERAL_WORD, 0};

		*sp = (struct value){VALUE_SUM, (uint8_t)sp_slot, 0};
		path.sp_varies = false;
		if (!map_get(&literals, path.address - query->mode_bit))
			next = decode_at(&path, query->code->image);
		path_mark_literal(&path, &literals);
		if (sp->kind == VALUE_SUM && sp->offset < 0 && !path.sp_varies) {
			vector_push(found, {stands_alone(&path, query->code) ? path.address : block,
					    !in_run});
			in_run = true;
		} else if (next.flow != FLOW_ON || sp->offset > 0) {
			in_run = false;
		}
		path.address += next.size ?: SWEEP_ALIGNMENT;
		if (next.flow != FLOW_ON)
			block = path.address;
	}
	map_free(&literals, NULL);
}

/* Tries the runs that begin from `low` to below `high`: nearest first, and each from its start. */
static bool follow_from_between(const struct query *query, uint64_t low, uint64_t high,
				unsigned *tries_left, struct rule *rule)
{
	prologues all = {0};
	bool found = false;

	sweep(query, (low - MIN(low, SWEEP_LEAD_IN)) / SWEEP_ALIGNMENT * SWEEP_ALIGNMENT, &all);
	for (size_t end = all.count, first = end; first-- && !found && *tries_left;) {
		uint64_t address = all.items[first].address;

		if (!all.items[first].is_first)
			continue;
		if (address >= low && address < high) {
			for (size_t i = first; i < MIN(end, first + LONGEST_RUN) && !found; i++)
				found = follow_from(query, all.items[i], rule);
			--*tries_left;
		}
		end = first;
	}
	vector_free(&all);
	return found;
}

static bool follow_from_prologue(const struct query *query, struct rule *rule)
{
	uint64_t high = UINT64_MAX;
	unsigned tries_left = MAX_PROLOGUES;

	for (uint64_t size = FIRST_SWEEP; size <= LAST_SWEEP && tries_left; size *= SWEEP_GROWTH) {
		uint64_t low = query->address - MIN(size, query->address);

		if (follow_from_between(query, low, high, &tries_left, rule))
			return true;
		high = low;
	}
	return false;
}

static bool follow_from_start(const struct query *query, struct rule *rule)
{
	if (query->code->function)
		return follow_from(
			query,
			(struct prologue){query->code->function->address | query->mode_bit, true},
			rule);
	return query->arch->instructions->is_thorough && follow_from_prologue(query, rule);
}

bool lookahead_rule(const struct arch *arch, const struct code *code, struct rule *rule)
{
	struct rule ahead;

	if (!code->image)
		return false;

	struct query query = query_for(arch, code);
	enum certainty found = follow_to_return(&query, &ahead);

	if (found != CERTAIN && (!found || arch->instructions->is_thorough) &&
	    follow_from_start(&query, rule))
		return true;
	if (!found || (is_misaligned(&query, &ahead) && !calls_own_function(&query)))
		return false;
	*rule = ahead;
	/* Nothing can have overwritten a return address that is still in its register. */
	rule->may_be_first = arch->instructions->starts_by_jump && found == CERTAIN && !rule->count;
	return true;
}

void lookahead_spare_frame_pointer(const struct arch *arch, const struct code *code,
				   struct rule *rule)
{
	struct rule followed;

	if (rule->kind != RULE_CALLED || rule->expressions ||
	    !(arch->unsaved_by_system_calls >> rule->cfa_slot & 1))
		return;

	struct query query = query_for(arch, code);

	query.needs_every_path = true;
	if (follow_from_start(&query, &followed) && followed.cfa_slot == arch->sp_slot &&
	    followed.cfa_offset == rule->cfa_offset)
		rule->cfa_slot = followed.cfa_slot;
}

bool lookahead_rules_out(const struct arch *arch, const struct code *code, uint64_t start)
{
	struct explorer explorer;
	enum sight sight;

	if (!arch->instructions || !arch->instructions->is_thorough || !code->image->files.binary)
		return false;

	uint64_t goal = query_for(arch, code).address;

	explorer_begin(&explorer, arch, code, start);
	explorer.goal = goal;
	explorer.goal_is_return = !code->interrupted;
	do
		sight = explorer_next(&explorer);
	while (sight != SIGHT_NOTHING_MORE && sight != SIGHT_GOAL);
	/* musl's entry code runs on into the function that it has called. */
	vector_for_each(call, &explorer.calls) {
		if (call->callee > start && call->callee < goal + code->interrupted)
			sight = SIGHT_NOTHING_MORE;
	}
	explorer_free(&explorer);
	return sight != SIGHT_GOAL;
}

bool lookahead_ends_thread(const struct arch *arch, const struct code *code)
{
	uint8_t ahead[LONGEST_THREAD_EXIT];

	if (code->interrupted || !arch->instructions)
		return false;

	size_t size = fetch_code(arch, code->image, code->address, ahead, sizeof(ahead));

	for (const struct bytes *each = arch->instructions->thread_exits; each && each->size;
	     each++)
		if (size >= each->size && memcmp(ahead, each->data, each->size) == 0)
			return true;
	return false;
}

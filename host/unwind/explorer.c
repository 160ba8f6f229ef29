#include "host/unwind/explorer.h"

#include "host/unwind/fetch.h"

enum {
	MAX_INSTRUCTIONS = 30000,
	MAX_WAITING = 4096,
	MAX_CASES = 1024,
	MAX_DEPTH = 12,
};

void explorer_begin(struct explorer *explorer, const struct arch *arch, const struct code *code,
		    uint64_t address)
{
	*explorer = (struct explorer){.code = code, .on_path = true};
	path_begin(&explorer->path, arch, address);
}

void explorer_free(struct explorer *explorer)
{
	map_free(&explorer->visited, NULL);
	vector_free(&explorer->forks);
	vector_free(&explorer->calls);
	vector_free(&explorer->labels);
}

static uint64_t without_mode(const struct arch *arch, uint64_t address)
{
	return arch->instructions->guess_mode_bit ? address & ~UINT64_C(1) : address;
}

static bool fetch(const struct path *path, const struct image *image, uint8_t *padded)
{
	return fetch_code(path->arch, image, without_mode(path->arch, path->address), padded,
			  LONGEST_INSTRUCTION);
}

struct instruction decode_at(struct path *path, const struct image *image)
{
	uint8_t code[LONGEST_INSTRUCTION];

	if (!fetch(path, image, code))
		return (struct instruction){FLOW_LOST, 0, 0};
	return path->arch->instructions->decode(path, code);
}

static bool never_returns_by_name(const char *name)
{
	static const char *const names[] = {"abort",
					    "exit",
					    "_exit",
					    "_Exit",
					    "__stack_chk_fail",
					    "__assert_fail",
					    "longjmp",
					    "_longjmp",
					    "siglongjmp",
					    "__longjmp_chk",
					    "pthread_exit",
					    "__libc_start_main",
					    "__cxa_throw",
					    "__cxa_rethrow",
					    "_Unwind_Resume",
					    "__cxa_end_cleanup"};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

/* longjmp ends in a return or a jump too, but with a stack and an address from nowhere. */
static bool is_way_out(enum sight sight, const struct path *path)
{
	return sight != SIGHT_CALL &&
	       (path->registers[path->arch->sp_slot].kind != VALUE_UNKNOWN ||
		(sight == SIGHT_RETURN &&
		 path->registers[path_link_slot(path)].kind != VALUE_UNKNOWN));
}

static bool finds_way_out(const struct arch *arch, const struct code *code, uint64_t callee,
			  unsigned depth)
{
	struct explorer explorer;
	enum sight sight;

	explorer_begin(&explorer, arch, code, callee);
	explorer.depth = depth;
	do
		sight = explorer_next(&explorer);
	while (sight != SIGHT_NOTHING_MORE && !is_way_out(sight, &explorer.path));
	explorer_free(&explorer);
	return sight != SIGHT_NOTHING_MORE;
}

bool may_return(const struct arch *arch, const struct code *code, uint64_t callee, unsigned depth)
{
	static char yes, no;
	const char *known = map_get(code->callees, callee);

	if (known || !callee || depth == MAX_DEPTH || !arch->instructions->is_thorough)
		return known != &no;

	const struct symbol *symbol =
		symbols_at(image_symbols(code->image), without_mode(arch, callee));

	map_put(code->callees, callee, &yes); /* for now, should it call itself */
	if (symbol && symbol->stub ? !never_returns_by_name(symbol->name)
				   : finds_way_out(arch, code, callee, depth + 1))
		return true;
	map_put(code->callees, callee, &no);
	return false;
}

static void fork_at(struct explorer *explorer, const struct path *path, uint64_t address)
{
	if (explorer->forks.count == MAX_WAITING ||
	    map_get(&explorer->visited, without_mode(path->arch, address)))
		return;
	vector_push(&explorer->forks, *path);
	vector_last(&explorer->forks).address = address;
}

/* Without the comparison that bounds it, only the first entry is sure to be one. */
static void fork_at_cases(struct explorer *explorer, struct jump_table table)
{
	const struct path *path = &explorer->path;
	const struct image *image = explorer->code->image;
	struct cursor entries =
		cursor_over(image_bytes_at(image, table.address), image->files.binary->big_endian);
	uint64_t last = path->compared_for && path->compared < MAX_CASES ? path->compared : 0;
	uint64_t end = UINT64_MAX; /* a table among the code ends before its first case */

	for (uint64_t i = 0; i <= last && table.address + i * table.entry_size < end; i++) {
		uint64_t entry = table.entry_size ? cursor_uint(&entries, table.entry_size) : i;

		if (entries.overrun)
			return;
		if (table.is_signed && table.entry_size)
			entry = (uint64_t)((int64_t)(entry << (64 - 8 * table.entry_size)) >>
					   (64 - 8 * table.entry_size));

		uint64_t target = table.base + entry * table.scale;
		uint64_t place = without_mode(path->arch, target);

		if (table.entry_size && place == table.address)
			return; /* padding */
		if (table.entry_size && place > table.address)
			end = MIN(end, place);
		fork_at(explorer, path, target);
	}
}

/* A conditional instruction that leaves is one way on, and skipping it is the other. */
static struct instruction decode_conditional(struct explorer *explorer, const uint8_t *code)
{
	struct path *path = &explorer->path, skipped = *path;
	unsigned sp = path->arch->sp_slot;
	struct instruction next = path->arch->instructions->decode(path, code);
	bool moves_sp = path->registers[sp].kind != skipped.registers[sp].kind ||
			path->registers[sp].offset != skipped.registers[sp].offset;

	skipped.conditional_count = path->conditional_count;
	if (next.flow == FLOW_ON ? moves_sp : skipped.skips_exit) {
		*path = skipped;
		path->skips_exit = true;
		return (struct instruction){FLOW_ON, next.size, 0};
	}
	if (next.flow != FLOW_ON)
		fork_at(explorer, &skipped, skipped.address + next.size);
	return next;
}

static struct instruction decode_next(struct explorer *explorer)
{
	struct path *path = &explorer->path;
	const struct instruction_set *set = path->arch->instructions;
	uint8_t code[LONGEST_INSTRUCTION];

	path->compared_for -= path->compared_for > 0;
	if (!fetch(path, explorer->code->image, code))
		return (struct instruction){FLOW_LOST, 0, 0};
	if (set->is_conditional && set->is_conditional(path, code))
		return decode_conditional(explorer, code);
	path->skips_exit = false;
	return set->decode(path, code);
}

/* Whether the path has just taken its frame down, so that a jump is a tail call. */
static bool has_left_frame(const struct path *path)
{
	unsigned link = path_link_slot(path);

	return path->releasing &&
	       (path->arch->link_slot == NO_SLOT || path->registers[link].kind == VALUE_STORED_AT ||
		(path_holds(path, link, link) &&
		 path_holds(path, path->arch->sp_slot, path->arch->sp_slot)));
}

static enum sight take_return(struct path *path)
{
	const struct arch *arch = path->arch;

	if (arch->link_slot == NO_SLOT) {
		path_load(path, arch->pc_slot, arch->sp_slot, 0);
		path_add(path, arch->sp_slot, arch->sp_slot, arch->word_size);
	}
	return SIGHT_RETURN;
}

static enum sight take_call(struct explorer *explorer, struct instruction call)
{
	const struct path *path = &explorer->path;
	uint64_t end = path->address + call.size;

	if (explorer->calls.count < MAX_WAITING) {
		vector_push(&explorer->calls,
			    {*path, call.distance ? path->address + (uint64_t)call.distance : 0});
		vector_last(&explorer->calls).path.address = end;
	}
	return explorer->goal_is_return && end == explorer->goal ? SIGHT_GOAL : SIGHT_CALL;
}

/* A jump that keeps the frame stays in the function, and a computed goto may lead past it. */
static void note_label_after(struct explorer *explorer, struct instruction jump, bool is_computed)
{
	const struct path *path = &explorer->path;
	unsigned sp = path->arch->sp_slot;

	if (!explorer->from_start || path_holds(path, sp, sp) || path->releasing ||
	    path->has_tail_called || explorer->labels.count == MAX_WAITING)
		return;
	explorer->has_computed_goto |= is_computed;
	vector_push(&explorer->labels, *path);
	vector_last(&explorer->labels).address += jump.size;
}

/* SIGHT_NOTHING_MORE means that there is nothing to tell of this instruction. */
static enum sight step(struct explorer *explorer)
{
	struct path *path = &explorer->path;
	struct instruction next = decode_next(explorer);
	struct jump_table table = path->table;
	unsigned sp = path->arch->sp_slot;

	path_mark_literal(path, &explorer->visited); /* so that no path runs into it */
	if (next.flow != FLOW_ON)
		path->table.scale = 0;
	path->has_tail_called |=
		next.flow == FLOW_JUMP && has_left_frame(path) && path_holds(path, sp, sp);
	explorer->on_path =
		next.flow == FLOW_ON || next.flow == FLOW_JUMP || next.flow == FLOW_BRANCH;
	if (next.flow == FLOW_JUMP || (next.flow == FLOW_INDIRECT && !table.scale))
		note_label_after(explorer, next, next.flow == FLOW_INDIRECT);
	switch (next.flow) {
	case FLOW_CALL:
		return take_call(explorer, next);
	case FLOW_RETURN:
		return take_return(path);
	case FLOW_INDIRECT:
		if (!table.scale)
			return has_left_frame(path) ? take_return(path) : SIGHT_LOST;
		fork_at_cases(explorer, table);
		return path->compared_for ? SIGHT_NOTHING_MORE : SIGHT_LOST;
	case FLOW_LOST:
		return SIGHT_LOST;
	case FLOW_BRANCH:
		fork_at(explorer, path, path->address + (uint64_t)next.distance);
		break;
	default:
		break;
	}
	path->address += next.flow == FLOW_JUMP ? (uint64_t)next.distance : next.size;
	return SIGHT_NOTHING_MORE;
}

static bool take_next_path(struct explorer *explorer)
{
	const struct arch *arch = explorer->path.arch;

	if (explorer->forks.count) {
		explorer->path = explorer->forks.items[--explorer->forks.count];
		return true;
	}
	while (explorer->calls_done < explorer->calls.count) {
		const struct waiting_call *call = &explorer->calls.items[explorer->calls_done++];

		if (may_return(arch, explorer->code, call->callee, explorer->depth)) {
			explorer->path = call->path;
			path_after_call(&explorer->path, arch->instructions->preserved);
			return true;
		}
	}
	if (!explorer->labels.count || !explorer->has_computed_goto)
		return false;
	explorer->path = explorer->labels.items[--explorer->labels.count];
	return true;
}

/* Into another function with its own frame still up, as after a call that never returns. */
static bool has_strayed(const struct explorer *explorer)
{
	const struct path *path = &explorer->path;
	const struct instruction_set *set = path->arch->instructions;
	unsigned sp = path->arch->sp_slot;
	uint8_t code[LONGEST_INSTRUCTION];

	return set->starts_function &&
	       (explorer->from_start ? !path_holds(path, sp, sp)
				     : path->has_called && !path->releasing) &&
	       fetch(path, explorer->code->image, code) && set->starts_function(code);
}

enum sight explorer_next(struct explorer *explorer)
{
	struct path *path = &explorer->path;
	enum sight sight = SIGHT_NOTHING_MORE;

	while (sight == SIGHT_NOTHING_MORE && (explorer->on_path || take_next_path(explorer))) {
		explorer->on_path = !has_strayed(explorer);
		if (!explorer->on_path)
			continue;
		if (explorer->goal && !explorer->goal_is_return &&
		    path->address == explorer->goal) {
			explorer->goal = 0;
			return SIGHT_GOAL;
		}
		if (explorer->visited.count >= MAX_INSTRUCTIONS) {
			explorer->forks.count = explorer->calls.count = explorer->labels.count = 0;
			explorer->on_path = false;
			return SIGHT_LOST;
		}
		if (map_put(&explorer->visited, without_mode(path->arch, path->address), explorer))
			explorer->on_path = false;
		else
			sight = step(explorer);
	}
	return sight;
}

#include "host/unwind/path.h"

enum {
	COMPARISON_LIFETIME = 10 /* instructions */
};

void path_begin(struct path *path, const struct arch *arch, uint64_t address)
{
	*path = (struct path){.arch = arch, .address = address};
	for (unsigned slot = 0; slot < PC_SLOT; slot++)
		path->registers[slot] = (struct value){VALUE_SUM, (uint8_t)slot, 0};
}

void path_mark_literal(struct path *path, struct map *marks)
{
	for (unsigned at = 0; at < path->literal.size; at += LITERAL_WORD)
		map_put(marks, path->literal.address + at, marks);
	path->literal.size = 0;
}

static struct value plus(struct value value, int64_t amount)
{
	if (value.kind != VALUE_SUM && value.kind != VALUE_CONSTANT && amount)
		return (struct value){.kind = VALUE_UNKNOWN};
	value.offset = (int32_t)(value.offset + amount);
	return value;
}

void path_add(struct path *path, unsigned to, unsigned from, int64_t amount)
{
	path->registers[to] = plus(path->registers[from], amount);
	if (to == path->arch->sp_slot) {
		path->sp_varies |= from != to;
		path->releasing = from == to && amount > 0;
	}
}

void path_add_register(struct path *path, unsigned to, unsigned from, int sign, unsigned other)
{
	if (path->registers[other].kind == VALUE_CONSTANT)
		path_add(path, to, from, sign * (int64_t)path->registers[other].offset);
	else
		path_forget(path, to);
}

void path_set(struct path *path, unsigned slot, int64_t constant)
{
	path_forget(path, slot);
	if (constant == (int32_t)constant)
		path->registers[slot] = (struct value){VALUE_CONSTANT, 0, (int32_t)constant};
}

void path_forget(struct path *path, unsigned slot)
{
	path->registers[slot].kind = VALUE_UNKNOWN;
	path->sp_varies |= slot == path->arch->sp_slot;
}

void path_store(struct path *path, unsigned slot, unsigned base, int64_t offset)
{
	/* The stores that matter come first, in the prologue. */
	if (path->store_count == MAX_STORES)
		return;
	path->stores[path->store_count].place = plus(path->registers[base], offset);
	path->stores[path->store_count++].contents = path->registers[slot];
}

static bool is_sum(struct value value, unsigned base, int32_t offset)
{
	return value.kind == VALUE_SUM && value.base == base && value.offset == offset;
}

void path_load(struct path *path, unsigned slot, unsigned base, int64_t offset)
{
	struct value place = plus(path->registers[base], offset), contents = place;

	contents.kind = place.kind == VALUE_SUM ? VALUE_STORED_AT : VALUE_UNKNOWN;
	for (size_t i = 0; place.kind == VALUE_SUM && i < path->store_count; i++)
		if (is_sum(path->stores[i].place, place.base, place.offset))
			contents = path->stores[i].contents;
	/* A number in memory may since have changed in ways that no decoder follows. */
	if (contents.kind == VALUE_CONSTANT)
		contents.kind = VALUE_UNKNOWN;
	path->registers[slot] = contents;
}

void path_compare(struct path *path, uint32_t number)
{
	path->compared = number;
	path->compared_for = COMPARISON_LIFETIME;
}

bool path_index_table(struct path *path, unsigned slot, unsigned entry_size)
{
	uint64_t address = (uint32_t)path->registers[slot].offset;

	if (path->registers[slot].kind != VALUE_CONSTANT)
		return false;
	path->table = (struct jump_table){address, address, (uint8_t)entry_size, 1, true};
	return true;
}

void path_after_call(struct path *path, uint32_t preserved)
{
	for (unsigned slot = 0; slot < PC_SLOT; slot++)
		if (!(preserved >> slot & 1) && slot != path->arch->sp_slot)
			path_forget(path, slot);
	path->has_called = true;
	path->releasing = false;
	path->compared_for = 0;
}

bool path_holds(const struct path *path, unsigned slot, unsigned original)
{
	return is_sum(path->registers[slot], original, 0);
}

unsigned path_link_slot(const struct path *path)
{
	const struct arch *arch = path->arch;

	return arch->link_slot == NO_SLOT ? arch->pc_slot : (unsigned)arch->link_slot;
}

static void rule_copied_to(struct rule *rule, unsigned slot, unsigned copy)
{
	rule->recoveries[rule->count++] =
		(struct recovery){(uint8_t)slot, COPIED_TO_SLOT, (int32_t)copy};
	rule->reorders = true;
}

bool path_rule_at_beginning(const struct path *path, uint32_t preserved, struct rule *rule)
{
	const struct arch *arch = path->arch;
	unsigned link_slot = path_link_slot(path);
	struct value sp = path->registers[arch->sp_slot], link = path->registers[link_slot];
	int64_t cfa = (int64_t)sp.offset + arch->cfa_above_sp;
	bool link_in_frame = link.kind == VALUE_STORED_AT && link.base == sp.base;

	if (sp.kind != VALUE_SUM || (sp.base == arch->sp_slot && sp.offset < 0) ||
	    !(link_in_frame || path_holds(path, link_slot, link_slot)))
		return false;
	rule_start(rule, sp.base, cfa, link_slot);
	for (unsigned slot = 0; slot < PC_SLOT; slot++) {
		struct value value = path->registers[slot];

		if (!(preserved >> slot & 1) && slot != link_slot)
			continue;
		if (value.kind == VALUE_STORED_AT && value.base == sp.base)
			rule_saved_at(rule, slot, value.offset - cfa);
		else if (value.kind == VALUE_SUM && !value.offset && value.base != slot)
			rule_copied_to(rule, slot, value.base);
	}
	return true;
}

/* Adds the registers that the path has saved and not yet popped, and returns a bit for each. */
static uint32_t add_saved(const struct path *path, uint32_t wanted, int64_t cfa, struct rule *rule)
{
	unsigned sp_slot = path->arch->sp_slot;
	struct value sp = path->registers[sp_slot];
	uint32_t saved = 0;

	for (size_t i = 0; i < path->store_count; i++) {
		struct value place = path->stores[i].place, contents = path->stores[i].contents;

		if (place.kind == VALUE_SUM && place.base == sp_slot &&
		    (sp.kind != VALUE_SUM || place.offset >= sp.offset) &&
		    contents.kind == VALUE_SUM && !contents.offset &&
		    ((wanted & ~saved) >> contents.base & 1)) {
			rule_saved_at(rule, contents.base, place.offset - cfa);
			saved |= UINT32_C(1) << contents.base;
		}
	}
	return saved;
}

bool path_rule_at_end(const struct path *path, unsigned base, uint32_t preserved, struct rule *rule)
{
	const struct arch *arch = path->arch;
	struct value frame = path->registers[base];
	unsigned link_slot = path_link_slot(path);
	/* Where the stack pointer was at the beginning, a call may have pushed its address. */
	int64_t cfa = arch->link_slot == NO_SLOT ? arch->word_size : arch->cfa_above_sp;

	if (frame.kind != VALUE_SUM || frame.base != arch->sp_slot)
		return false;
	rule_start(rule, base, cfa - frame.offset, link_slot);
	if (arch->link_slot == NO_SLOT) {
		add_saved(path, preserved, cfa, rule);
		rule_saved_at(rule, link_slot, -cfa);
		return true;
	}
	return (add_saved(path, preserved | UINT32_C(1) << link_slot, cfa, rule) >> link_slot &
		1) ||
	       path_holds(path, link_slot, link_slot);
}

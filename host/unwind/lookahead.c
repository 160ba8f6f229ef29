#include "host/unwind/lookahead.h"

enum {
	MAX_INSTRUCTIONS = 4000,
	MAX_FORKS = 64,
	MAX_STORES = 32,
	LONGEST_INSTRUCTION = 6,
};

/* In terms of the registers at the start. */
struct value {
	enum __attribute__((packed)) {
		UNKNOWN,
		SUM,	   /* a register plus an offset */
		STORED_AT, /* what was in memory there */
	} kind;
	uint8_t base;
	int32_t offset;
};

struct path {
	const struct arch *arch;
	uint64_t address;
	struct value registers[PC_SLOT];
	struct {
		struct value place, contents;
	} stores[MAX_STORES];
	size_t store_count;
};

struct lookahead {
	instruction_decoder *decode;
	struct image *image;
	uint64_t goal; /* 0: a return */
	VECTOR(struct path) forks;
	struct map visited;
};

static struct value plus(struct value value, int64_t amount)
{
	if (value.kind != SUM && amount)
		return (struct value){.kind = UNKNOWN};
	value.offset = (int32_t)(value.offset + amount);
	return value;
}

void path_add(struct path *path, unsigned to, unsigned from, int64_t amount)
{
	path->registers[to] = plus(path->registers[from], amount);
}

void path_forget(struct path *path, unsigned slot)
{
	path->registers[slot].kind = UNKNOWN;
}

void path_store(struct path *path, unsigned slot, unsigned base, int64_t offset)
{
	/* The stores that matter come first, in the prologue. */
	if (path->store_count == MAX_STORES)
		return;
	path->stores[path->store_count].place = plus(path->registers[base], offset);
	path->stores[path->store_count++].contents = path->registers[slot];
}

void path_load(struct path *path, unsigned slot, unsigned base, int64_t offset)
{
	struct value place = plus(path->registers[base], offset), contents = place;

	contents.kind = place.kind == SUM ? STORED_AT : UNKNOWN;
	for (size_t i = 0; place.kind == SUM && i < path->store_count; i++)
		if (path->stores[i].place.kind == SUM && path->stores[i].place.base == place.base &&
		    path->stores[i].place.offset == place.offset)
			contents = path->stores[i].contents;
	path->registers[slot] = contents;
}

static bool rule_at_return(const struct path *path, struct rule *rule)
{
	const struct arch *arch = path->arch;
	struct value sp = path->registers[arch->sp_slot], link = path->registers[arch->link_slot];
	bool link_unchanged = link.kind == SUM && link.base == arch->link_slot && !link.offset;

	if (sp.kind != SUM || !(link_unchanged || (link.kind == STORED_AT && link.base == sp.base)))
		return false;
	int64_t cfa = (int64_t)sp.offset + arch->cfa_above_sp;

	rule_start(rule, sp.base, cfa, (unsigned)arch->link_slot);
	for (unsigned slot = 0; slot < PC_SLOT; slot++) {
		struct value value = path->registers[slot];

		if (value.kind == STORED_AT && value.base == sp.base)
			rule_saved_at(rule, slot, value.offset - cfa);
	}
	return true;
}

/* The path began at the function's start, so its stores tell where the caller's registers are. */
static bool rule_at_goal(const struct path *path, struct rule *rule)
{
	const struct arch *arch = path->arch;
	struct value sp = path->registers[arch->sp_slot];
	uint32_t saved = 0;

	if (sp.kind != SUM || sp.base != arch->sp_slot)
		return false;
	rule_start(rule, arch->sp_slot, (int64_t)arch->cfa_above_sp - sp.offset,
		   (unsigned)arch->link_slot);
	for (size_t i = 0; i < path->store_count; i++) {
		struct value place = path->stores[i].place, contents = path->stores[i].contents;

		if (place.kind == SUM && place.base == arch->sp_slot && contents.kind == SUM &&
		    !contents.offset && contents.base != arch->sp_slot &&
		    !(saved >> contents.base & 1)) {
			rule_saved_at(rule, contents.base,
				      (int64_t)place.offset - arch->cfa_above_sp);
			saved |= UINT32_C(1) << contents.base;
		}
	}
	return true;
}

static bool follow(struct lookahead *ahead, struct path *path, struct rule *rule)
{
	while (ahead->visited.count < MAX_INSTRUCTIONS &&
	       !map_put(&ahead->visited, path->address, ahead)) {
		struct bytes code = image_bytes_at(ahead->image, path->address);
		uint8_t padded[LONGEST_INSTRUCTION] = {0};

		if (!code.size)
			return false;
		if (path->address == ahead->goal)
			return rule_at_goal(path, rule);
		memcpy(padded, code.data, MIN(code.size, sizeof(padded)));

		struct instruction next = ahead->decode(path, padded);

		if (next.flow == FLOW_RETURN || next.flow == FLOW_LOST)
			return next.flow == FLOW_RETURN && !ahead->goal &&
			       rule_at_return(path, rule);
		if (next.flow == FLOW_CALL)
			path_forget(path, (unsigned)path->arch->link_slot);
		if (next.flow == FLOW_BRANCH && ahead->forks.count < MAX_FORKS) {
			vector_push(&ahead->forks, *path);
			vector_last(&ahead->forks).address += (uint64_t)next.distance;
		}
		path->address += next.flow == FLOW_JUMP ? (uint64_t)next.distance : next.size;
	}
	return false;
}

static bool explore(struct lookahead ahead, struct path path, struct rule *rule)
{
	bool found = false;

	vector_push(&ahead.forks, path);
	while (ahead.forks.count && !found) {
		path = ahead.forks.items[--ahead.forks.count];
		found = follow(&ahead, &path, rule);
	}
	vector_free(&ahead.forks);
	map_free(&ahead.visited, NULL);
	return found;
}

bool lookahead_rule(const struct arch *arch, instruction_decoder *decode, const struct code *code,
		    struct rule *rule)
{
	struct lookahead ahead = {.decode = decode, .image = code->image};
	struct path from_start = {.arch = arch};

	if (!code->image)
		return false;
	for (unsigned slot = 0; slot < PC_SLOT; slot++)
		from_start.registers[slot] = (struct value){SUM, (uint8_t)slot, 0};

	struct path from_here = from_start;

	from_here.address = code->address;
	if (!code->interrupted)
		path_forget(&from_here, (unsigned)arch->link_slot);
	if (explore(ahead, from_here, rule))
		return true;
	if (!code->function)
		return false;
	from_start.address = code->function->address;
	ahead.goal = code->address;
	return explore(ahead, from_start, rule);
}

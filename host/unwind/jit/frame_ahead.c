#include "host/unwind/jit/frame_ahead.h"

#include "host/unwind/arch/x86_decode.h"

enum {
	WORD = 8,
	MAX_INSTRUCTIONS = 48,
	LONGEST_PROLOGUE = 8, /* in instructions */
	RETURN_AND_POP = 0xc2,
};

/* The rule for a frame record, the saved frame pointer and then the return address, at `place`. */
static enum frame_ahead record_at(const struct arch *arch, struct value place, bool is_saved,
				  struct rule *rule)
{
	if (place.kind == VALUE_UNKNOWN || place.kind == VALUE_CONSTANT ||
	    (place.base == arch->sp_slot ? place.offset < -WORD : place.base != arch->frame_slot))
		return AHEAD_FRAMELESS;
	rule_start(rule, place.base, (int64_t)place.offset + 2 * WORD, arch->pc_slot);
	rule_saved_at(rule, arch->pc_slot, -WORD);
	if (is_saved)
		rule_saved_at(rule, (unsigned)arch->frame_slot, -2 * WORD);
	return AHEAD_FOUND_RULE;
}

/* The path leaves the function, and has not touched the frame pointer. */
static enum frame_ahead leave_frameless(struct path *path, struct rule *rule)
{
	const struct arch *arch = path->arch;

	path_load(path, arch->pc_slot, arch->sp_slot, 0);

	struct value place = path->registers[arch->pc_slot];

	if (place.kind != VALUE_STORED_AT || place.base != arch->sp_slot)
		return AHEAD_FRAMELESS;
	place.offset -= WORD;
	return record_at(arch, place, false, rule);
}

/* `jmp *N(%reg)` ends a stub that picks a method. A switch would use an index or a register. */
static bool is_method_jump(const uint8_t *code)
{
	const uint8_t modrm = code[code[0] >> 4 == 4 ? 2 : 1];

	return modrm >> 6 != 3 && (modrm & 7) != 4;
}

static bool adds_to_frame_pointer(const uint8_t *code)
{
	return code[0] == 0x48 && (code[1] | 2) == 0x83 && code[2] == 0xc5;
}

/* The path has just written the frame pointer. `next` is the instruction after that. */
static enum frame_ahead judge_frame_pointer(struct path *path, const uint8_t *next,
					    struct rule *rule)
{
	const struct arch *arch = path->arch;
	const struct value *fp = &path->registers[arch->frame_slot];

	if (fp->kind == VALUE_STORED_AT) /* an epilogue */
		return record_at(arch, *fp, true, rule);
	/* HotSpot may reserve the frame first, and then needs two steps to point at its top. */
	if (adds_to_frame_pointer(next))
		x86_64_decode(path, next);
	return record_at(arch, *fp, fp->base == arch->frame_slot, rule);
}

/* The path got into the body without setting the frame pointer. A prologue would have saved it. */
static enum frame_ahead judge_body(const struct path *path)
{
	for (size_t i = 0; i < path->store_count; i++) {
		struct value place = path->stores[i].place, contents = path->stores[i].contents;

		if (place.kind == VALUE_SUM && place.base == path->arch->sp_slot &&
		    contents.kind == VALUE_SUM && contents.base == path->arch->frame_slot &&
		    !contents.offset)
			return AHEAD_FRAMELESS;
	}
	return AHEAD_FRAMED;
}

static size_t fetch(const struct jit_view *view, uint64_t address, uint8_t *code)
{
	memset(code, 0, LONGEST_INSTRUCTION);
	return jit_read_code(view, address, code, LONGEST_INSTRUCTION);
}

enum frame_ahead frame_ahead(const struct jit_view *view, const struct arch *arch, uint64_t address,
			     struct rule *rule)
{
	uint8_t code[LONGEST_INSTRUCTION];
	size_t size = arch == &arch_x86_64 ? fetch(view, address, code) : 0;
	struct path path;

	if (!size)
		return AHEAD_NO_CODE;
	path_begin(&path, arch, address);
	/* Branches are not taken: those of prologues and epilogues lead to slow paths. */
	for (unsigned count = 0; count < MAX_INSTRUCTIONS; count++) {
		struct instruction next = x86_64_decode(&path, code);

		if (next.size > size)
			return count < LONGEST_PROLOGUE ? AHEAD_UNCLEAR : judge_body(&path);
		if (next.flow == FLOW_CALL)
			return judge_body(&path);
		if (next.flow == FLOW_RETURN || code[0] == RETURN_AND_POP ||
		    (next.flow == FLOW_INDIRECT && is_method_jump(code) &&
		     path_holds(&path, arch->sp_slot, arch->sp_slot)))
			return leave_frameless(&path, rule);
		if (next.flow != FLOW_ON && next.flow != FLOW_JUMP && next.flow != FLOW_BRANCH)
			return AHEAD_UNCLEAR;
		path.address += next.flow == FLOW_JUMP ? (uint64_t)next.distance : next.size;
		size = fetch(view, path.address, code);
		if (!path_holds(&path, (unsigned)arch->frame_slot, (unsigned)arch->frame_slot))
			return judge_frame_pointer(&path, code, rule);
	}
	return judge_body(&path);
}

#include "host/unwind/jit/step.h"

#include "host/images/catalog.h"
#include "host/unwind/jit/frame_ahead.h"
#include "host/unwind/jit/tables.h"
#include "host/unwind/jit/trampolines.h"
#include "host/unwind/rules.h"

enum {
	LONGEST_PROLOGUE = 64,
	LARGEST_LOCALS = 4096, /* in bytes, of an interpreted method */
	HALF_MADE_WORDS = 16,  /* of a frame that is reserved before the frame pointer is set */
};

/* Not the JVM's interpreter or a stub, whose names have no class and no parameters. */
static bool is_method(const char *name)
{
	return name && strchr(name, '.') && strchr(name, '(');
}

static enum frame_doubt doubt_after(const struct jit_view *view, const char *name,
				    enum frame_ahead ahead, bool is_early)
{
	enum jit_framing framing = jit_framing(view);

	if (ahead == AHEAD_FRAMELESS || (framing == FRAMING_OMITTED && is_method(name)))
		return DOUBT_CERTAIN;
	if (ahead == AHEAD_FRAMED)
		return framing == FRAMING_KEPT ? DOUBT_NONE : DOUBT_RUNTIME;
	return ahead == AHEAD_NO_CODE && is_early ? DOUBT_PROLOGUE : DOUBT_EPILOGUE;
}

enum frame_doubt jit_step_at(struct jit_rules *rules, struct jit_view view, const struct arch *arch,
			     uint64_t address, bool interrupted, const struct rule **chosen)
{
	struct jit_function function = jit_function_at(&view, address - !interrupted);
	uint64_t offset = address - function.start;
	enum frame_ahead ahead = AHEAD_FRAMED;
	struct rule rule;
	bool found = python_trampoline_rule(arch, &function, offset, &rule);

	/* The instructions come before the tables, since V8's are not right at every one. */
	if (!found && interrupted)
		ahead = frame_ahead(&view, arch, address, &rule);
	found = found || ahead == AHEAD_FOUND_RULE ||
		jit_table_rule(view.target, arch, &function, offset - !interrupted, &rules->arena,
			       &rule);
	if (!found && (!function.name || offset))
		return doubt_after(&view, function.name, ahead,
				   !function.name || offset < LONGEST_PROLOGUE);
	if (!found)
		just_called_rule(arch, &rule);
	rule.guessed = true; /* code may have been replaced unnoticed */
	*chosen = intern(&rules->distinct, &rule,
			 offsetof(struct rule, recoveries) + rule.count * sizeof(struct recovery));
	return DOUBT_NONE;
}

static bool is_code(const struct jit_view *view, uint64_t word)
{
	return word && address_space_find(view->space, word & address_space_mask(view->space));
}

/*
 * While a function has its frame, the link register is the one that it saved, or is left from a
 * call of its own. Any other address of code in it is the return address of a function without one.
 */
static bool has_unsaved_link(const struct jit_view *view, const struct frame_state *state,
			     uint64_t fp)
{
	const struct arch *arch = state->arch;
	uint64_t mask = address_space_mask(view->space), link, saved = 0;
	uint64_t pc = state->registers[arch->pc_slot] & mask;

	if (frame_register(state, (uint64_t)arch->link_slot, &link) != STEP_DONE ||
	    !is_code(view, link))
		return false;
	for (int side = -1; side <= 1; side += 2) /* RISC-V saves it below, and arm64 above */
		if (frame_load(state, fp + (uint64_t)side * arch->word_size, arch->word_size,
			       &saved) &&
		    !((saved ^ link) & mask))
			return false;
	struct jit_function function = jit_function_at(view, pc);

	return !function.name || (link & mask) - 1 - function.start >= function.size;
}

/* Whether one of the first `count` words of the stack, below `fp`, could be a return address. */
static bool has_return_on_top(const struct jit_view *view, const struct frame_state *state,
			      uint64_t fp, unsigned count)
{
	unsigned size = state->arch->word_size;
	uint64_t word;

	for (uint64_t at = state->registers[state->arch->sp_slot]; count-- && at < fp; at += size)
		if (frame_load(state, at, size, &word) && is_code(view, word))
			return true;
	return false;
}

/*
 * HotSpot saves the frame pointer under a return address even where it does not set a new one. Its
 * adapters leave a second copy of the frame's own address.
 */
static bool has_record_below(const struct jit_view *view, const struct frame_state *state,
			     uint64_t fp)
{
	unsigned size = state->arch->word_size;
	uint64_t word, below = 0;

	for (uint64_t at = state->registers[state->arch->sp_slot];
	     at < fp && frame_load(state, at, size, &word); at += size, below = word)
		if (below == fp && word != state->registers[state->arch->pc_slot] &&
		    is_code(view, word))
			return true;
	return false;
}

static bool returns_to_file(const struct jit_view *view, const struct frame_state *state,
			    uint64_t fp)
{
	unsigned size = state->arch->word_size;
	uint64_t address;

	return frame_load(state, fp + size, size, &address) &&
	       images_site(view->images, view->target, view->space,
			   address & address_space_mask(view->space))
		       .image;
}

/* HotSpot's interpreter keeps its caller's stack pointer just under the frame pointer. */
static bool is_interpreter_frame(const struct frame_state *state, uint64_t fp)
{
	unsigned size = state->arch->word_size;
	uint64_t caller_sp;

	return frame_load(state, fp - size, size, &caller_sp) &&
	       caller_sp - (fp + 2 * (uint64_t)size) < LARGEST_LOCALS;
}

/*
 * Frames have unused slots in which old return addresses linger, so one below the frame pointer
 * proves little. But a stale frame pointer belongs to the last code that did set it: an
 * interpreter, or the code through which the runtime was entered.
 */
bool jit_step_skips_callers(struct jit_view view, const struct frame_state *state,
			    enum frame_doubt doubt)
{
	const struct arch *arch = state->arch;
	uint64_t fp;

	if (doubt == DOUBT_CERTAIN)
		return true;
	if (frame_register(state, (uint64_t)arch->frame_slot, &fp) != STEP_DONE)
		return false;
	if (doubt != DOUBT_RUNTIME &&
	    (arch->link_slot != NO_SLOT
		     ? has_unsaved_link(&view, state, fp)
		     : has_return_on_top(&view, state, fp,
					 doubt == DOUBT_PROLOGUE ? HALF_MADE_WORDS : 1)))
		return true;
	if (is_interpreter_frame(state, fp))
		return has_record_below(&view, state, fp);
	return returns_to_file(&view, state, fp) &&
	       (has_record_below(&view, state, fp) ||
		(arch->link_slot == NO_SLOT && has_return_on_top(&view, state, fp, 2)));
}

void jit_rules_free(struct jit_rules *rules)
{
	interner_free(&rules->distinct);
	arena_free(&rules->arena);
}

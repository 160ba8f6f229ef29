#include "host/images/probe/expressions.h"

#include <ctype.h>

#include "host/images/probe/arguments.h"
#include "host/images/probe/calls.h"
#include "host/images/probe/copies.h"
#include "host/images/probe/usdt.h"

enum {
	MAX_NAMES_SHOWN = 400 /* characters */
};

struct walk {
	const struct subject *subject;
	const struct site *site;
	const char *start, *at; /* what lies between has been followed */
	struct object *object;
	struct error *error;
};

#define SO_FAR(walk) (int)((walk)->at - (walk)->start), (walk)->start

const struct piece *object_piece(const struct object *object, uint64_t *bit_offset,
				 struct error *error)
{
	const struct piece *piece = object->storage.pieces, *end = piece + object->storage.count;
	uint64_t bits = object->bit_size ?: 8 * object->type.size;

	for (*bit_offset = object->bit_offset;
	     piece < end && piece->size && *bit_offset >= 8 * piece->size; piece++)
		*bit_offset -= 8 * piece->size;
	if (piece == end || piece->kind == PIECE_OPTIMISED_OUT)
		fail(error, "is optimised out here");
	else if (piece->kind == PIECE_UNREACHABLE)
		fail(error, "%s", piece->reason);
	else if (piece->size && *bit_offset + bits > 8 * piece->size)
		fail(error, "is spread over several places");
	else
		return piece;
	return NULL;
}

bool object_follow(const struct subject *subject, const struct site *site, struct object *object,
		   struct error *error)
{
	uint64_t bit_offset;
	const struct piece *found = object_piece(object, &bit_offset, error);

	if (!found)
		return false;

	struct piece piece = *found;

	object->bit_offset = object->bit_size = 0;
	if (piece.kind == PIECE_POINTER) {
		object->storage = storage_of_variable(subject, site, &piece.target);
		object->variable_size = type_of(subject, &piece.target).size;
		object->bit_offset = 8 * piece.operand.addend;
		return true;
	}
	piece.operand.addend += bit_offset / 8;
	if (piece.kind == PIECE_MEMORY)
		piece.operand = operand_load(subject, piece.operand, subject->abi->word_size);
	if (piece.operand.valid_size || (piece.kind == PIECE_VALUE && bit_offset))
		return fail(error,
			    "is a pointer that this kernel cannot follow, as it is no whole word");
	object->storage = storage_of_piece(PIECE_MEMORY, piece.operand);
	return true;
}

static bool is_in_memory(const struct storage *storage)
{
	for (size_t i = 0; i < storage->count; i++)
		if (storage->pieces[i].kind == PIECE_MEMORY || storage->pieces[i].operand.is_loaded)
			return true;
	return false;
}

/* GCC renames a function whose calls it changes. clang does not, but spares those that others call.
 */
static bool follows_convention(const struct walk *walk, const variable_list *parameters,
			       unsigned position)
{
	Dwarf_Die function = walk->site->function;
	bool is_external = dwarf_hasattr_integrate(&function, DW_AT_external);

	if (walk->site->is_clone || site_is_go(walk->subject, walk->site) ||
	    (!is_external && walk->subject->architecture == ARCH_I386 && !walk->subject->is_kernel))
		return false;
	if (is_external || is_compiled_by_gcc(&function))
		return true;
	for (unsigned i = 0; i < MIN(position, parameters->count); i++)
		if (parameters->items[i].position &&
		    !dwarf_hasattr(&parameters->items[i].die, DW_AT_location))
			return false;
	return true;
}

/* clang's callers pass anything for an unused parameter, which looks like one that DWARF lost. */
static bool may_not_be_passed(struct variable *parameter)
{
	return !is_compiled_by_gcc(&parameter->die) &&
	       !dwarf_hasattr(&parameter->die, DW_AT_location);
}

static bool is_whole(const struct storage *storage)
{
	for (size_t i = 0; i < storage->count; i++)
		if (storage->pieces[i].kind <= PIECE_UNREACHABLE)
			return false;
	return storage->count;
}

/*
 * At a function's start the calling convention may know better than DWARF, which can leave parts
 * out, or tell where the prologue is yet to put a parameter.
 */
static struct storage storage_of_parameter(const struct walk *walk, struct variable *parameter)
{
	const struct site *site = walk->site;
	struct storage described = storage_of_variable(walk->subject, site, &parameter->die);
	bool is_early = is_in_memory(&described) &&
			(described.is_fixed || !is_compiled_by_gcc(&parameter->die));
	AUTO(variable_list_free) variable_list all = {0};

	if (!site->is_entry || (!is_early && (site->line || is_whole(&described))))
		return described;
	variables_list(site, &all);
	if (!follows_convention(walk, &all, parameter->position))
		return is_early ? storage_unreachable(
					  "is not yet stored; probe a line of the function's body")
				: described;
	if (may_not_be_passed(parameter) && !argument_position(walk->start))
		return storage_unreachable(arena_printf(
			walk->subject->arena,
			"may be optimised out here; $arg%u records whatever the caller passed for it",
			parameter->position));

	struct storage passed = call_argument(walk->subject, site, &all, parameter->position);

	return is_early || is_whole(&passed) || !described.count ? passed : described;
}

static bool take_variable(struct walk *walk, struct variable *variable)
{
	walk->object->type = type_of(walk->subject, &variable->die);
	walk->object->storage =
		variable->position ? storage_of_parameter(walk, variable)
				   : storage_of_variable(walk->subject, walk->site, &variable->die);
	return true;
}

static bool fail_after_return(const struct walk *walk)
{
	return fail(walk->error, "%.*s is gone by the return; record it with a probe of the entry",
		    SO_FAR(walk));
}

static bool locate_named(struct walk *walk, const char *name)
{
	struct variable variable;

	if (!variables_find(walk->subject, walk->site, name, &variable))
		return walk->site->is_described
			       ? fail(walk->error, "there is no variable %s here", name)
			       : fail(walk->error, "%s needs the function's debug information; %s",
				      name, subject_debug_advice(walk->subject));
	return walk->site->on_return && variable.position ? fail_after_return(walk)
							  : take_variable(walk, &variable);
}

/* Without a prototype, as with -g1, DWARF may just not tell of parameters and results. */
static bool has_prototype(const struct site *site)
{
	Dwarf_Die function = site->scope;

	return site->is_described && dwarf_hasattr_integrate(&function, DW_AT_prototyped);
}

static bool is_variadic(const struct site *site)
{
	Dwarf_Die origin = die_origin(site->scope);

	children_for_each(child, &origin)
		if (dwarf_tag(child) == DW_TAG_unspecified_parameters)
			return true;
	return false;
}

static struct type word_type(const struct subject *subject)
{
	return (struct type){.kind = TYPE_WORD,
			     .size = subject->abi->word_size ?: subject->target->long_size};
}

static bool locate_argument(struct walk *walk, unsigned position)
{
	const struct subject *subject = walk->subject;
	const struct site *site = walk->site;
	bool is_described = site->is_described && !(site->is_clone && site->as_compiled);
	AUTO(variable_list_free) variable_list all = {0};

	if (site->operands) {
		walk->object->storage = usdt_operand(subject, site, position, &walk->object->type);
		return true;
	}
	if (site->on_return)
		return fail_after_return(walk);
	if (is_described)
		variables_list(site, &all);
	if (position <= all.count && all.items[position - 1].position)
		return take_variable(walk, &all.items[position - 1]);
	if (is_described && has_prototype(site) && !is_variadic(site))
		return fail(walk->error, "%.*s is past the function's last parameter",
			    SO_FAR(walk));
	if (!site->is_entry || site_is_go(subject, site))
		return fail(walk->error, "%.*s is not known here without debug information; %s",
			    SO_FAR(walk), subject_debug_advice(subject));
	if (site->is_clone && !site->as_compiled)
		return fail(
			walk->error,
			"the compiler may have changed the parameters of %s; probe that name for the arguments as they are passed, or %s",
			site->symbol->name, subject_debug_advice(subject));
	walk->object->type = word_type(subject);
	walk->object->storage = call_argument(subject, site, is_described ? &all : NULL, position);
	return true;
}

static bool locate_result(struct walk *walk)
{
	const struct site *site = walk->site;
	struct type *type = &walk->object->type;
	Dwarf_Die function = site->scope;

	if (!site->on_return)
		return fail_usage(walk->error, "$retval belongs to a kretprobe or a uretprobe");
	if (site->is_described && dwarf_hasattr_integrate(&function, DW_AT_type))
		*type = type_of(walk->subject, &function);
	else if (has_prototype(site))
		return fail(walk->error, "there is no $retval, since the function returns nothing");
	else
		*type = word_type(walk->subject);
	walk->object->storage = call_result(walk->subject, type);
	return true;
}

static bool fail_syntax(const struct walk *walk)
{
	return fail_usage(
		walk->error,
		"cannot read '%s' from '%s' on; a value is a name, $argN or $retval, with any ->MEMBER, .MEMBER and [NUMBER]",
		walk->start, walk->at);
}

static bool locate_root(struct walk *walk)
{
	const char *start = walk->at;
	bool is_special = *start == '$';
	unsigned position = argument_position(start);

	walk->at += is_special + identifier_length(start + is_special);

	AUTO_FREE char *name = duplicate(start, (size_t)(walk->at - start));

	if (position && !name[strlen("$arg") + strspn(name + strlen("$arg"), "0123456789")])
		return locate_argument(walk, position);
	if (strcmp(name, "$retval") == 0)
		return locate_result(walk);
	if (*name && !is_special)
		return locate_named(walk, name);
	walk->at = start;
	return fail_syntax(walk);
}

static bool follow_pointer(struct walk *walk)
{
	struct object *object = walk->object;
	struct error cause;

	if (object->type.kind == TYPE_WORD)
		return fail(walk->error, "%.*s has no known type; %s", SO_FAR(walk),
			    subject_debug_advice(walk->subject));
	if (object->type.kind < TYPE_POINTER || object->type.kind > TYPE_ARRAY)
		return fail(walk->error, "%.*s is no pointer or array", SO_FAR(walk));
	if (object->type.kind != TYPE_ARRAY &&
	    !object_follow(walk->subject, walk->site, object, &cause))
		return fail(walk->error, "%.*s %s", SO_FAR(walk), cause.text);
	object->type = type_element(walk->subject, &object->type);
	return true;
}

/* Either of . and -> will do for both a structure and a pointer to one. */
static bool take_member(struct walk *walk, const char *text)
{
	struct object *object = walk->object;
	AUTO_FREE char *name = duplicate(text, identifier_length(text));
	AUTO(buffer_free) struct buffer names = {0};
	struct member member;

	if (!*name)
		return fail_syntax(walk);
	if ((object->type.kind == TYPE_POINTER || object->type.kind == TYPE_WORD) &&
	    !follow_pointer(walk))
		return false;
	if (object->type.kind != TYPE_RECORD)
		return fail(walk->error, "%.*s has no members", SO_FAR(walk));
	if (!type_find_member(walk->subject, &object->type, name, &member)) {
		type_add_member_names(walk->subject, &object->type, MAX_NAMES_SHOWN, &names);
		return fail(walk->error, "%.*s has no member %s; it has %s", SO_FAR(walk), name,
			    names.size ? buffer_text(&names) : "none that is described");
	}
	object->type = type_of(walk->subject, &member.die);
	object->bit_offset += member.bit_offset;
	object->bit_size = member.bit_size;
	walk->at = text + strlen(name);
	return true;
}

static bool take_element(struct walk *walk)
{
	struct object *object = walk->object;
	char *end;
	uint64_t index = strtoull(walk->at + 1, &end, 0);
	uint64_t size = object->type.kind == TYPE_ARRAY ? object->type.size : 0;

	if (!isdigit((unsigned char)walk->at[1]) || *end != ']' || index > UINT32_MAX)
		return fail_syntax(walk);
	if (!follow_pointer(walk))
		return false;
	if (!object->type.size)
		return fail(walk->error, "the elements of %.*s have no known size", SO_FAR(walk));
	/* An array of one element often stands for any number. */
	if (size > object->type.size && index >= size / object->type.size)
		return fail(walk->error, "%.*s has only %zu elements", SO_FAR(walk),
			    (size_t)(size / object->type.size));
	object->bit_offset += 8 * index * object->type.size;
	walk->at = end + 1;
	return true;
}

static bool take_step(struct walk *walk)
{
	if (*walk->at == '[')
		return take_element(walk);
	if (*walk->at == '.' || starts_with(walk->at, "->"))
		return take_member(walk, walk->at + 1 + (*walk->at == '-'));
	return fail_syntax(walk);
}

bool expression_locate(const struct subject *subject, const struct site *site, const char *text,
		       struct object *object, struct error *error)
{
	size_t stars = strspn(text, "*");
	struct walk walk = {subject, site, text + stars, text + stars, object, error};

	*object = (struct object){0};
	if (!locate_root(&walk))
		return false;
	object->variable_size = object->type.size;
	for (bool good = true; good;) {
		if (object->type.kind == TYPE_REFERENCE && !follow_pointer(&walk))
			return false;
		if (*walk.at)
			good = take_step(&walk);
		else if (stars--)
			good = follow_pointer(&walk);
		else
			return true;
	}
	return false;
}

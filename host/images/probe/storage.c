#include "host/images/probe/storage.h"

#include <inttypes.h>

#include "host/images/elf/dies.h"

#define COMPUTED "is not kept anywhere, but computed in a way that a probe cannot follow"

enum {
	MAX_DEPTH = 8
};

/* Runs a DWARF expression on operands instead of numbers. */
struct machine {
	const struct subject *subject;
	const struct site *site;
	Dwarf_Attribute *attribute; /* that the expression came from */
	struct operand stack[MAX_DEPTH];
	size_t depth;
	struct piece piece; /* the one in the making */
	bool is_settled;    /* its kind is known */
	bool in_frame_base;
};

const char *operand_memory_text(const struct subject *subject, struct operand address)
{
	int64_t offset = (int64_t)address.addend;

	if (!address.base)
		return arena_printf(subject->arena, "@%#" PRIx64, address.addend);
	if (address.is_symbol)
		return arena_printf(subject->arena, "@%s%+" PRId64, address.base, offset);
	return arena_printf(subject->arena, "%+" PRId64 "(%s)", offset, address.base);
}

/* The kernel reads one of its own words, whatever is wanted. */
struct operand operand_load(const struct subject *subject, struct operand address, unsigned size)
{
	unsigned spare = subject->target->long_size - MIN(size, subject->target->long_size);

	address.addend -= subject->target->big_endian ? spare : 0;
	return (struct operand){.base = operand_memory_text(subject, address),
				.valid_size = spare ? size : 0,
				.is_loaded = true};
}

struct storage storage_unreachable(const char *reason)
{
	return (struct storage){.pieces = {{.kind = PIECE_UNREACHABLE, .reason = reason}},
				.count = 1};
}

static struct storage storage_in_kernel(const struct subject *subject, uint64_t address)
{
	const struct symbol *anchor = symbols_named(subject->symbols, "_stext");
	GElf_Shdr copied;

	if (subject->module || !anchor)
		return storage_unreachable("is among a module's data; write @SYMBOL for it");
	if (elf_section(subject->image->files.debug->elf, ".data..percpu", &copied) &&
	    address - copied.sh_addr < copied.sh_size)
		return storage_unreachable("has a copy for each CPU, which a probe cannot find");
	return storage_of_piece(PIECE_MEMORY, (struct operand){.base = anchor->name,
							       .addend = address - anchor->address,
							       .is_symbol = true});
}

/* Not by the kernel's @+OFFSET, since many kernels add that offset twice. */
struct storage storage_at_address(const struct subject *subject, const struct site *site,
				  uint64_t address)
{
	if (subject->is_kernel)
		return storage_in_kernel(subject, address);
	if (subject->image->files.binary->header.e_type == ET_EXEC)
		return storage_of_piece(PIECE_MEMORY, (struct operand){.addend = address});
	if (!subject->abi->program_counter || site->on_return)
		return storage_unreachable(
			"is static data, which this probe can find only in a program linked with -no-pie");
	return storage_of_piece(PIECE_MEMORY,
				(struct operand){.base = subject->abi->program_counter,
						 .addend = address - site->address});
}

static void give_up(struct machine *machine, const char *reason)
{
	if (!machine->is_settled || machine->piece.kind > PIECE_UNREACHABLE)
		machine->piece = (struct piece){
			.kind = reason ? PIECE_UNREACHABLE : PIECE_OPTIMISED_OUT, .reason = reason};
	machine->is_settled = true;
}

static void push(struct machine *machine, struct operand operand)
{
	if (machine->depth < MAX_DEPTH)
		machine->stack[machine->depth++] = operand;
	else
		give_up(machine, COMPUTED);
}

static struct operand pop(struct machine *machine)
{
	if (machine->depth)
		return machine->stack[--machine->depth];
	give_up(machine, COMPUTED);
	return (struct operand){0};
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	const char *name = abi_register(machine->subject->abi, number);

	if (!name)
		give_up(machine,
			"is in a floating-point or vector register, which a probe cannot read");
	push(machine, (struct operand){.base = name, .addend = offset});
}

static void push_piece(struct machine *machine, const struct piece *piece, uint64_t offset)
{
	struct operand operand = piece->operand;

	if (piece->kind != PIECE_VALUE && piece->kind != PIECE_MEMORY)
		give_up(machine, piece->reason);
	operand.addend += offset;
	push(machine, operand);
}

static void push_address(struct machine *machine, uint64_t address)
{
	push_piece(machine, storage_at_address(machine->subject, machine->site, address).pieces, 0);
}

static void push_indexed(struct machine *machine, Dwarf_Op *op)
{
	Dwarf_Attribute entry;
	Dwarf_Addr address;

	if (dwarf_getlocation_attr(machine->attribute, op, &entry) == 0 &&
	    dwarf_formaddr(&entry, &address) == 0)
		push_address(machine, address);
	else
		give_up(machine, COMPUTED);
}

/* The canonical frame address: a register and an offset, as far as `end`. */
struct frame_rule {
	uint64_t number, offset, end;
};

static bool frame_rule_at(const struct subject *subject, uint64_t address, struct frame_rule *rule)
{
	Dwarf_CFI *tables[] = {image_eh_frame(subject->image), image_debug_frame(subject->image)};
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *ops;
	size_t count;

	for (size_t i = 0; i < ARRAY_SIZE(tables) && !frame; i++)
		if (tables[i] && dwarf_cfi_addrframe(tables[i], address, &frame) != 0)
			frame = NULL;
	if (!frame || dwarf_frame_cfa(frame, &ops, &count) != 0 || count != 1 ||
	    ops->atom != DW_OP_bregx)
		return false;
	*rule = (struct frame_rule){ops->number, ops->number2, 0};
	dwarf_frame_info(frame, NULL, &rule->end, NULL);
	return rule->end > address;
}

static void push_frame_address(struct machine *machine, uint64_t offset)
{
	struct frame_rule rule;

	if (frame_rule_at(machine->subject, machine->site->address, &rule))
		push_register(machine, rule.number, rule.offset + offset);
	else
		give_up(machine, "is on the stack, but no unwind table says where the frame is");
}

/* The longest-lived rule after the first, which is the one of the finished frame. */
static bool finished_frame_rule(const struct machine *machine, struct frame_rule *finished)
{
	Dwarf_Die function = machine->site->function;
	struct frame_rule first, rule;
	Dwarf_Addr base, at, end;
	uint64_t longest = 0;

	if (dwarf_ranges(&function, 0, &base, &at, &end) <= 0 ||
	    !frame_rule_at(machine->subject, at, &first))
		return false;
	for (*finished = first; at < end && frame_rule_at(machine->subject, at, &rule);
	     at = rule.end) {
		if ((rule.number != first.number || rule.offset != first.offset) &&
		    rule.end - at > longest) {
			longest = rule.end - at;
			*finished = rule;
		}
	}
	return true;
}

/* clang names a register, which is the frame's base only between prologue and epilogue. */
static void push_frame_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	struct frame_rule finished;

	if (finished_frame_rule(machine, &finished) && finished.number == number)
		push_frame_address(machine, offset - finished.offset);
	else
		push_register(machine, number, offset);
}

static struct storage run_list(struct machine *machine, struct cursor views);

static void push_frame_base(struct machine *machine, uint64_t offset)
{
	Dwarf_Die function = machine->site->function;
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	if (machine->in_frame_base || !machine->site->is_described ||
	    !dwarf_attr(&function, DW_AT_frame_base, &attribute))
		return give_up(machine, COMPUTED);
	if (dwarf_getlocation(&attribute, &ops, &count) == 0 && count == 1 &&
	    ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31)
		return push_frame_register(machine, ops->atom - DW_OP_reg0, offset);

	struct storage base = run_list(&(struct machine){.subject = machine->subject,
							 .site = machine->site,
							 .attribute = &attribute,
							 .in_frame_base = true},
				       cursor_over(NO_BYTES, false));

	push_piece(machine, base.pieces, offset);
}

static void narrow(struct operand *operand, unsigned size)
{
	if (size < sizeof(uint64_t))
		operand->valid_size = MIN(operand->valid_size ?: size, size);
}

static void operate(struct machine *machine, unsigned atom)
{
	struct operand right = pop(machine), left = pop(machine);
	uint64_t mask = right.addend;
	bool is_constant = !right.base && !right.valid_size;

	if (atom == DW_OP_plus && !left.base && !left.valid_size) {
		right.addend += left.addend;
		left = right;
	} else if (is_constant && atom != DW_OP_and) {
		left.addend += atom == DW_OP_plus ? right.addend : -right.addend;
	} else if (is_constant && !left.base) {
		left.addend &= mask;
	} else if (is_constant && (mask == UINT8_MAX || mask == UINT16_MAX || mask == UINT32_MAX)) {
		narrow(&left, (unsigned)__builtin_popcountll(mask) / 8);
	} else {
		give_up(machine, COMPUTED);
	}
	push(machine, left);
}

static void convert(struct machine *machine, Dwarf_Op *op)
{
	struct operand operand = pop(machine);
	Dwarf_Die type;

	if (op->number && (dwarf_getlocation_die(machine->attribute, op, &type) != 0 ||
			   die_number(&type, DW_AT_encoding, 0) == DW_ATE_float))
		give_up(machine, COMPUTED);
	else if (op->number)
		narrow(&operand, (unsigned)MAX(dwarf_bytesize(&type), 1));
	push(machine, operand);
}

static void load(struct machine *machine, unsigned size)
{
	struct operand address = pop(machine);

	if (address.valid_size || !size)
		give_up(machine, COMPUTED);
	push(machine, operand_load(machine->subject, address, size));
}

static void settle(struct machine *machine, enum piece_kind kind, struct operand operand)
{
	if (!machine->is_settled)
		machine->piece = (struct piece){.kind = kind, .operand = operand};
	machine->is_settled = true;
}

static struct piece piece_of_block(const struct subject *subject, const Dwarf_Block *block)
{
	size_t size = block->length;

	if (size != 1 && size != 2 && size != 4 && size != 8)
		return storage_unreachable("is a constant that the compiler kept nowhere")
			.pieces[0];
	return (struct piece){.kind = PIECE_VALUE,
			      .operand.addend =
				      load_uint(block->data, size, subject->target->big_endian)};
}

/* The operations that say what kind of piece this is. False for any other. */
static bool run_final(struct machine *machine, Dwarf_Op *op)
{
	Dwarf_Block block;

	switch (op->atom) {
	case DW_OP_reg0 ... DW_OP_reg31:
	case DW_OP_regx:
		push_register(machine,
			      op->atom == DW_OP_regx ? op->number : op->atom - (unsigned)DW_OP_reg0,
			      0);
		/* fall through */
	case DW_OP_stack_value:
		settle(machine, PIECE_VALUE, pop(machine));
		return true;
	case DW_OP_implicit_value:
		give_up(machine, COMPUTED);
		if (dwarf_getlocation_implicit_value(machine->attribute, op, &block) == 0)
			machine->piece = piece_of_block(machine->subject, &block);
		return true;
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
		settle(machine, PIECE_POINTER, (struct operand){.addend = op->number2});
		if (dwarf_getlocation_die(machine->attribute, op, &machine->piece.target) != 0)
			give_up(machine, NULL);
		return true;
	/* The caller's registers would tell, but they are gone. */
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
	case DW_OP_GNU_parameter_ref:
	case DW_OP_GNU_uninit:
		give_up(machine, NULL);
		return true;
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		give_up(machine, "is thread-local, which a probe cannot find");
		return true;
	default:
		return false;
	}
}

static void run_operation(struct machine *machine, Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, (struct operand){.addend = op->atom - (unsigned)DW_OP_lit0});
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, (struct operand){.addend = op->number});
	case DW_OP_addr:
		return push_address(machine, op->number);
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return push_indexed(machine, op);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, op->atom - (unsigned)DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(machine, op->number, op->number2);
	case DW_OP_fbreg:
		return push_frame_base(machine, op->number);
	case DW_OP_call_frame_cfa:
		return push_frame_address(machine, 0);
	case DW_OP_plus_uconst:
		push(machine, (struct operand){.addend = op->number});
		return operate(machine, DW_OP_plus);
	case DW_OP_plus:
	case DW_OP_minus:
	case DW_OP_and:
		return operate(machine, op->atom);
	case DW_OP_deref:
		return load(machine, machine->subject->abi->word_size);
	case DW_OP_deref_size:
		return load(machine, (unsigned)op->number);
	case DW_OP_convert:
	case DW_OP_GNU_convert:
		return convert(machine, op);
	default:
		if (!run_final(machine, op))
			give_up(machine, COMPUTED);
	}
}

static void end_piece(struct machine *machine, uint64_t size, struct storage *storage)
{
	if (machine->depth)
		settle(machine, PIECE_MEMORY, pop(machine));
	machine->piece.size = size;
	if (storage->count < MAX_PIECES)
		storage->pieces[storage->count++] = machine->piece;
	machine->piece = (struct piece){0};
	machine->is_settled = false;
	machine->depth = 0;
}

static struct storage run_expression(struct machine *machine, Dwarf_Op *ops, size_t count)
{
	struct storage storage = {0};

	for (Dwarf_Op *op = ops; op && op < ops + count; op++) {
		if (op->atom == DW_OP_bit_piece && (op->number % 8 || op->number2))
			return storage_unreachable(COMPUTED);
		if (op->atom == DW_OP_piece || op->atom == DW_OP_bit_piece)
			end_piece(machine, op->number / (op->atom == DW_OP_piece ? 1 : 8),
				  &storage);
		else
			run_operation(machine, op);
	}
	if (!storage.count)
		end_piece(machine, 0, &storage);
	return storage;
}

/* GCC numbers the rows at each address, and says at which of them a list's entries start and end.
 */
static struct cursor views_of(Dwarf_Die *variable)
{
	uint64_t offset = die_number(variable, DW_AT_GNU_locviews, UINT64_MAX);
	Dwarf_Half version;
	uint8_t type;

	if (offset == UINT64_MAX ||
	    dwarf_cu_info(variable->cu, &version, &type, NULL, NULL, NULL, NULL, NULL) != 0 ||
	    type == DW_UT_split_compile)
		return cursor_over(NO_BYTES, false);

	struct cursor views =
		cursor_over(elf_section_bytes(dwarf_getelf(dwarf_cu_getdwarf(variable->cu)),
					      version >= 5 ? ".debug_loclists" : ".debug_loc"),
			    false);

	cursor_skip(&views, offset);
	return views;
}

static struct storage run_list(struct machine *machine, struct cursor views)
{
	const struct site *site = machine->site;
	/* At a function's start, parameters may be given their places some rows later. */
	bool takes_later = !site->line;
	Dwarf_Addr base, start, end;
	Dwarf_Op *ops;
	size_t count;

	for (ptrdiff_t at = 0; (at = dwarf_getlocations(machine->attribute, at, &base, &start, &end,
							&ops, &count)) > 0;) {
		uint64_t start_view = cursor_varint(&views), end_view = cursor_varint(&views);
		bool started = start < site->address || (start == site->address &&
							 (start_view <= site->view || takes_later));

		if (!started || end < site->address ||
		    (end == site->address && end_view <= site->view))
			continue;

		struct storage storage = run_expression(machine, ops, count);

		storage.is_fixed = !start && end == UINT64_MAX;
		return storage;
	}
	return (struct storage){0};
}

static struct storage storage_of_constant(const struct subject *subject, Dwarf_Attribute *constant)
{
	struct storage storage = storage_of_piece(PIECE_VALUE, (struct operand){0});
	uint64_t *value = &storage.pieces[0].operand.addend;
	unsigned form = dwarf_whatform(constant);
	Dwarf_Block block;

	if (form == DW_FORM_sdata || form == DW_FORM_implicit_const
		    ? dwarf_formsdata(constant, (Dwarf_Sword *)value) == 0
		    : dwarf_formudata(constant, value) == 0)
		return storage;
	if (dwarf_formblock(constant, &block) != 0)
		block.length = 0;
	storage.pieces[0] = piece_of_block(subject, &block);
	return storage;
}

struct storage storage_of_variable(const struct subject *subject, const struct site *site,
				   Dwarf_Die *variable)
{
	Dwarf_Attribute attribute;

	if (dwarf_attr_integrate(variable, DW_AT_location, &attribute))
		return run_list(&(struct machine){.subject = subject,
						  .site = site,
						  .attribute = &attribute},
				views_of(variable));
	if (dwarf_attr_integrate(variable, DW_AT_const_value, &attribute))
		return storage_of_constant(subject, &attribute);
	return (struct storage){0};
}

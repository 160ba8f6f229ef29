#include "host/images/probe/sites.h"

#include <inttypes.h>

#include "host/base/text.h"
#include "host/images/probe/copies.h"
#include "host/images/probe/functions.h"
#include "host/images/probe/statements.h"
#include "host/images/probe/usdt.h"

static bool find_numbered(const struct subject *subject, const struct place *place,
			  site_list *sites, struct error *error)
{
	struct site site = {.name = place->text, .address = place->number, .as_compiled = true};

	if (!subject->is_kernel &&
	    !elf_file_code_address(subject->image->files.binary, place->number, &site.address))
		return fail(error, "%s is not the file offset of any code in %s", place->text,
			    subject->name);
	site_set_symbol(&site, symbols_at(subject->symbols, site.address));
	site_describe_by_address(subject, &site);
	site.view = site.is_entry ? 0 : LAST_VIEW;
	/* With no symbol to say otherwise, the user's word stands. */
	site.is_entry |= !site.symbol && !site.is_described;
	site.verbatim = subject->is_kernel ? place->text : NULL;
	vector_push(sites, site);
	return true;
}

/* The kernel waits for a module that is not loaded, and knows the symbols that it hides. */
static bool is_unseen(const struct subject *subject, const struct place *place)
{
	if (!subject->is_kernel || subject->image || place->file || place->is_glob)
		return false;
	vector_for_each(symbol, &subject->running->all)
		if (!subject->module || strcmp(symbol->file ?: "", subject->module) == 0)
			return false;
	return true;
}

static bool find_placed(const struct subject *subject, const struct place *place, site_list *sites,
			struct error *error)
{
	if (place->function && is_unseen(subject, place)) {
		vector_push(sites, (struct site){.name = place->function,
						 .is_entry = !place->number,
						 .verbatim = place->text});
		return true;
	}
	if (place->function)
		return functions_find(subject, place, sites, error);
	return place->file ? statements_find(subject, place, sites, error)
			   : find_numbered(subject, place, sites, error);
}

/* The kernel takes the place for an ARM instruction, and overwrites Thumb code with garbage. */
static bool check_arm(const struct subject *subject, const struct site *site, struct error *error)
{
	const struct symbol *function = symbols_at(subject->symbols, site->address);

	if (subject->target->long_size == 8)
		return fail(
			error,
			"%s is 32-bit ARM code, which an arm64 kernel cannot probe; use a 64-bit build, or sample it with -e cpu-clock",
			subject->name);
	/* A static probe is a no-op, which tells the mode by itself. */
	if (site->operands && site->address % 4 == 0 &&
	    (image_has_code(subject->image, site->address, "\x00\xf0\x20\xe3", 4) ||
	     image_has_code(subject->image, site->address, "\x00\x00\xa0\xe1", 4)))
		return true;
	if (!site->operands && (!function || function->label))
		return fail(
			error,
			"%s in %s may be Thumb code, which a probe would corrupt; name its debug file's directory with --debug-dir, to tell",
			site->name, subject->name);
	if (site->operands || function->thumb)
		return fail(
			error,
			"%s in %s is Thumb code, which the kernel cannot probe without corrupting it; build it with -marm, or probe a system call",
			site->name, subject->name);
	return true;
}

/* The kernel finds this out when a process maps the file, and then tells nobody. */
static bool check_x86(const struct subject *subject, const struct site *site, struct error *error)
{
	static const uint8_t segment_or_lock[] = {0x26, 0x2e, 0x36, 0x3e, 0xf0};
	struct bytes code = image_bytes_at(subject->image, site->address);
	size_t at = 0;

	while (at < code.size && code.data[at] == 0x66)
		at++;
	return at == code.size ||
	       !memchr(segment_or_lock, code.data[at], sizeof(segment_or_lock)) ||
	       fail(error,
		    "%s in %s starts with a lock or segment prefix, which the kernel cannot probe; choose another line",
		    site->name, subject->name);
}

static bool is_mips_branch(uint32_t instruction)
{
	unsigned opcode = instruction >> 26, source = instruction >> 21 & 31;

	switch (opcode) {
	case 0: /* jr and jalr */
		return (instruction & 0x3e) == 8;
	case 1: /* all but the traps */
		return !(instruction >> 16 & 0xc);
	case 0x11: /* on a floating-point condition */
		return source == 8;
	default:
		return opcode <= 7 || (opcode >= 0x14 && opcode <= 0x17);
	}
}

/* The kernel would go on after the slot, wherever the branch leads. */
static bool check_mips(const struct subject *subject, const struct site *site, struct error *error)
{
	struct cursor before = cursor_over(image_bytes_at(subject->image, site->address - 4),
					   subject->target->big_endian);

	return site->is_entry || !is_mips_branch(cursor_u32(&before)) ||
	       fail(error,
		    "%s in %s is in a branch's delay slot, which the kernel cannot probe; choose another line",
		    site->name, subject->name);
}

/* A return probe replaces the return address. */
static bool check_return(const struct subject *subject, const struct site *site,
			 struct error *error)
{
	if (site->is_inlined)
		return fail(error,
			    "%s is inlined, and has no return there; probe a line of it instead",
			    site->name);
	if (!site->is_entry)
		return fail_usage(error,
				  "a return probe goes at a function's start; name the function");
	if (!subject->is_kernel && site->address == subject->image->files.binary->header.e_entry)
		return fail(error, "%s is where the program starts, and has no return", site->name);
	if (site_is_go(subject, site))
		return fail(
			error,
			"%s is Go code, which a return probe would crash; probe the lines that return",
			site->name);
	return true;
}

static bool check_site(const struct subject *subject, const struct site *site, bool needs_return,
		       struct error *error)
{
	uint64_t offset;

	if (needs_return && !check_return(subject, site, error))
		return false;
	if (subject->is_kernel)
		return true;
	if (site->symbol && site->symbol->indirect && site->is_entry && !site->line)
		return fail(
			error,
			"%s in %s only picks one of several implementations at start-up; probe that one, which a profile will name",
			site->name, subject->name);

	const struct elf_file *file = subject->image->files.binary;

	if (!elf_file_code_offset(file, site->address, &offset))
		return fail(error, "%s is not among the code of %s", site->name, subject->name);
	if (file->header.e_machine == EM_X86_64 || file->header.e_machine == EM_386)
		return check_x86(subject, site, error);
	if (file->header.e_machine == EM_MIPS)
		return check_mips(subject, site, error);
	return file->header.e_machine != EM_ARM || check_arm(subject, site, error);
}

static bool keep_usable(const struct subject *subject, const struct probe_request *request,
			bool warns, site_list *sites, struct error *error)
{
	size_t all = sites->count;
	struct error cause;

	sites->count = 0;
	for (size_t i = 0; i < all; i++) {
		struct site site = sites->items[i];

		site.on_return = request->on_return;
		/* The first refusal stands for all. */
		if (check_site(subject, &site, request->on_return || request->has_return,
			       sites->count == i ? error : &cause))
			sites->items[sites->count++] = site;
	}
	if (!sites->count)
		return false;
	if (sites->count < all && warns && !(request->on_return && request->has_return))
		warn_user("%s: leaving out %zu of %zu places: %s", request->place,
			  all - sites->count, all, error->text);
	*error = (struct error){0};
	return true;
}

bool sites_find(struct prober *prober, const struct probe_request *request, bool needs_source,
		bool for_list, struct subject *subject, site_list *sites, struct error *error)
{
	struct place place = {0};

	if (!image_options_check(prober->target.images, error))
		return false;
	if (!request->is_static &&
	    !place_parse(&place, request->place, !request->object, &prober->arena, error))
		return false;
	if (place.file && !place.line && !place.function && !for_list)
		return fail_usage(
			error,
			"add :LINE or :FUNCTION to the file; `tracewire list` shows its lines");
	if (!(request->object ? prober_open_file(prober, request->object, subject, error)
			      : prober_open_kernel(prober, &place, needs_source, subject, error)))
		return false;
	if (!request->ignores_source)
		prober_read_source(prober, subject);
	if (!(request->is_static ? usdt_find(subject, request->place, sites, error)
				 : find_placed(subject, &place, sites, error)))
		return false;
	vector_for_each(site, sites)
		if (request->is_static)
			site_describe_by_address(subject, site);
		else if (place.function && !place.is_glob)
			site->name = place.file ? strchr(place.text, ':') + 1 : place.text;
	return keep_usable(subject, request, !for_list, sites, error);
}

static bool is_unique(const struct subject *subject, const struct symbol *symbol,
		      const char *module)
{
	const struct symbols *all =
		subject->running->all.count ? subject->running : subject->symbols;
	unsigned count = 0;

	vector_for_each(other, &all->all)
		count += strcmp(other->name, symbol->name) == 0 &&
			 (!module || all != subject->running ||
			  strcmp(other->file ?: "", module) == 0);
	return count == 1;
}

/* From the nearest symbol that has no namesake, which holds wherever the kernel was loaded. */
static const char *kernel_site_text(const struct subject *subject, const struct site *site,
				    struct error *error)
{
	const struct symbol *own = site->symbol ?: symbols_at(subject->symbols, site->address);
	const char *module = subject->image || !own ? subject->module : own->file;

	for (const struct symbol *anchor = own; anchor && anchor->section_end == own->section_end;
	     anchor = symbols_before(subject->symbols, anchor->address - 1)) {
		if (!is_unique(subject, anchor, module))
			continue;

		const char *name = arena_printf(subject->arena, "%s%s%s", module ?: "",
						module ? ":" : "", anchor->name);

		return anchor->address == site->address
			       ? name
			       : arena_printf(subject->arena, "%s+%" PRIu64, name,
					      site->address - anchor->address);
	}
	fail(error, "%s has no symbol from which to reach %s", subject->name, site->name);
	return NULL;
}

static bool file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	struct bytes bytes = elf_file_bytes_at(file, address);

	*offset = bytes.size ? (uint64_t)(bytes.data - file->contents.data) : 0;
	return bytes.size;
}

const char *site_text(const struct subject *subject, const struct site *site, struct error *error)
{
	uint64_t offset, semaphore;

	if (subject->is_kernel)
		return site->verbatim ?: kernel_site_text(subject, site, error);

	const struct elf_file *file = subject->image->files.binary;

	file_offset_of(file, site->address, &offset);
	if (strpbrk(subject->name, " \t\n"))
		fail(error, "the kernel cannot probe '%s', since its path has a space; rename it",
		     subject->name);
	else if (!site->semaphore)
		return arena_printf(subject->arena, "%s:%#" PRIx64, subject->name, offset);
	else if (file_offset_of(file, site->semaphore, &semaphore))
		return arena_printf(subject->arena, "%s:%#" PRIx64 "(%#" PRIx64 ")", subject->name,
				    offset, semaphore);
	else
		fail(error,
		     "the semaphore of %s is not in the file, where the kernel needs it; put it in the section .probes",
		     site->name);
	return NULL;
}

size_t sites_of_one_name(const site_list *sites, size_t first)
{
	size_t end = first + 1;

	while (end < sites->count && strcmp(sites->items[end].name, sites->items[first].name) == 0)
		end++;
	return end - first;
}

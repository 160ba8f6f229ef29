#include "host/images/probe/usdt.h"

#include <ctype.h>
#include <fnmatch.h>

#include "host/base/strings.h"
#include "host/base/suggest.h"

#define UNSUPPORTED "is at an address that a probe cannot work out"

enum {
	NOTE_TYPE_STAPSDT = 3,
	MAX_NAMES_SHOWN = 400, /* characters */
};

static bool read_note(const struct subject *subject, struct bytes note, struct site *site)
{
	const struct elf_file *file = subject->image->files.binary;
	struct cursor cursor = cursor_over(note, file->big_endian);
	size_t word = gelf_getclass(file->elf) == ELFCLASS32 ? 4 : 8;
	uint64_t address = cursor_uint(&cursor, word), noted_base = cursor_uint(&cursor, word);
	uint64_t semaphore = cursor_uint(&cursor, word);
	const char *provider = cursor_string(&cursor), *name = cursor_string(&cursor);
	GElf_Shdr base;
	/* Prelinking moves the sections and leaves the notes. */
	uint64_t moved =
		elf_section(file->elf, ".stapsdt.base", &base) ? base.sh_addr - noted_base : 0;

	*site = (struct site){.name = arena_printf(subject->arena, "%s:%s", provider, name),
			      .address = address + moved,
			      .view = LAST_VIEW,
			      .semaphore = semaphore ? semaphore + moved : 0,
			      .operands = cursor_string(&cursor)};
	return !cursor.overrun && !is_discarded_address(address);
}

static void read_notes(const struct subject *subject, site_list *sites)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(
		elf_section(subject->image->files.binary->elf, ".note.stapsdt", &header), NULL);
	GElf_Nhdr note;
	size_t name, contents;
	struct site site;

	for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &contents));)
		if (note.n_type == NOTE_TYPE_STAPSDT &&
		    read_note(subject,
			      (struct bytes){(uint8_t *)data->d_buf + contents, note.n_descsz},
			      &site))
			vector_push(sites, site);
}

static int compare_sites(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return strcmp(a->name, b->name) ?: COMPARE(a->address, b->address);
}

static bool fail_unknown(const struct subject *subject, const char *pattern, const site_list *all,
			 struct error *error)
{
	AUTO(buffer_free) struct buffer names = {0};
	struct suggestion suggestion = {.typed = pattern};

	if (!all->count)
		return fail(error, "%s has no static probes; it must be built with sys/sdt.h",
			    subject->name);
	vector_for_each(site, all) {
		suggestion_offer(&suggestion, site->name);
		if (names.size < MAX_NAMES_SHOWN &&
		    (site == all->items || strcmp(site->name, site[-1].name) != 0))
			buffer_printf(&names, "%s%s", names.size ? ", " : "", site->name);
	}
	if (suggestion.best)
		return fail(error, "%s has no static probe %s; did you mean %s?", subject->name,
			    pattern, suggestion.best);
	return fail(error, "%s has no static probe %s; it has %s%s", subject->name, pattern,
		    buffer_text(&names), names.size < MAX_NAMES_SHOWN ? "" : ", ...");
}

bool usdt_find(const struct subject *subject, const char *pattern, site_list *sites,
	       struct error *error)
{
	AUTO(site_list_free) site_list all = {0};

	read_notes(subject, &all);
	vector_sort(&all, compare_sites);
	vector_for_each(site, &all)
		if (fnmatch(pattern,
			    strchr(pattern, ':') ? site->name : strchr(site->name, ':') + 1,
			    0) == 0 &&
		    (site == all.items || compare_sites(site, site - 1)))
			vector_push(sites, *site);
	return sites->count || fail_unknown(subject, pattern, &all, error);
}

/* Spaces part the operands, except within ARM's brackets. NULL past the last. */
static const char *find_operand(const char *text, unsigned position, size_t *length)
{
	for (;; text += *length) {
		text += strspn(text, " ");
		*length = strcspn(text, " [");
		if (text[*length] == '[')
			*length += strcspn(text + *length, "]");
		*length += strcspn(text + *length, " ");
		if (!*length || !--position)
			return *length ? text : NULL;
	}
}

unsigned usdt_operand_count(const struct site *site)
{
	unsigned count = 0;
	size_t length;

	for (const char *at = site->operands; (at = find_operand(at, 1, &length)); at += length)
		count++;
	return count;
}

static bool parse_constant(const char *text, uint64_t *value)
{
	char *end;

	text += *text == '$' || *text == '#';
	*value = strtoull(text, &end, 0);
	return !*end;
}

static bool find_data(const struct elf_file *file, const char *name, uint64_t *address)
{
	GElf_Shdr header;
	Elf_Data *table =
		file ? elf_getdata(elf_section(file->elf, ".symtab", &header), NULL) : NULL;
	GElf_Sym symbol;
	bool found = false;

	for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
		if (strcmp(elf_strptr(file->elf, header.sh_link, symbol.st_name) ?: "", name) != 0)
			continue;
		if (found && symbol.st_value != *address)
			return false;
		*address = symbol.st_value;
		found = true;
	}
	return found;
}

/* As in counter+4(%rip) or 8+totals(%rip). */
static struct storage storage_of_symbol(const struct subject *subject, const struct site *site,
					char *sum)
{
	const struct found_files *files = &subject->image->files;
	uint64_t address = 0, value = 0;

	for (const char *term; (term = strsep(&sum, "+")); address += value)
		if (!parse_constant(term, &value) && !find_data(files->debug, term, &value) &&
		    !find_data(files->binary, term, &value))
			return storage_unreachable(arena_printf(
				subject->arena, "is at %s, which no single symbol is named; %s",
				term, subject_debug_advice(subject)));
	return storage_at_address(subject, site, address);
}

static struct storage storage_in_memory(const struct subject *subject, const struct site *site,
					const char *base, char *offset)
{
	struct operand address = {.base = abi_register_named(subject->architecture, base)};

	if (strcmp(base, "%rip") == 0)
		return storage_of_symbol(subject, site, offset);
	if (!address.base || !parse_constant(offset, &address.addend))
		return storage_unreachable(UNSUPPORTED);
	return storage_of_piece(PIECE_MEMORY, address);
}

static struct storage storage_in_register(const struct subject *subject, const char *name,
					  uint64_t size)
{
	const struct abi *abi = subject->abi;
	struct storage storage = storage_of_piece(PIECE_VALUE, (struct operand){.base = name});
	bool has_pairs = subject->architecture == ARCH_ARM || subject->architecture == ARCH_MIPS;

	if (size <= abi->word_size)
		return storage;
	/* On ARM and MIPS the second word is in the next register. Elsewhere it could be in any. */
	for (unsigned i = 0; has_pairs && abi->registers[i + 1]; i++) {
		if (abi->registers[i] == name) {
			storage.pieces[0].size = abi->word_size;
			storage.pieces[storage.count++] = storage.pieces[0];
			storage.pieces[1].operand.base = abi->registers[i + 1];
			return storage;
		}
	}
	return storage_unreachable("is in two registers, of which the note names one");
}

/* The operand is in the syntax of the architecture's assembler. */
static struct storage storage_of_operand(const struct subject *subject, const struct site *site,
					 char *text, uint64_t size)
{
	const char *name = abi_register_named(subject->architecture, text);
	char *last = text + strlen(text) - !!*text, none[] = "";
	struct operand constant = {0};

	if (*text == '[' && *last == ']') {
		*last = '\0';
		const char *base = strsep(&text, ",") + 1;

		return storage_in_memory(subject, site, base, text ? trim_text(text) : none);
	}
	if (*last == ')' && strchr(text, '(')) {
		*last = '\0';
		char *offset = strsep(&text, "(");

		return strchr(text, ',') ? storage_unreachable(UNSUPPORTED)
					 : storage_in_memory(subject, site, text, offset);
	}
	if (name)
		return storage_in_register(subject, name, size);
	if (*text && parse_constant(text, &constant.addend))
		return storage_of_piece(PIECE_VALUE, constant);
	return storage_unreachable(
		arena_printf(subject->arena, "is %s, which a probe cannot read", text));
}

struct storage usdt_operand(const struct subject *subject, const struct site *site,
			    unsigned position, struct type *type)
{
	size_t length;
	const char *found = find_operand(site->operands, position, &length);
	AUTO_FREE char *copy = duplicate(found, found ? length : 0);
	char *text = copy;

	/* SIZE@, where the size is negative if it has a sign and ends in f if it is a float. */
	*type = (struct type){.kind = TYPE_WORD, .size = subject->abi->word_size};
	if (strchr(text, '@')) {
		const char *size = strsep(&text, "@");

		type->kind = strchr(size, 'f') ? TYPE_FLOAT
			     : *size == '-'    ? TYPE_SIGNED
					       : TYPE_UNSIGNED;
		type->size = strtoul(size + (*size == '-'), NULL, 10);
	}
	return found ? storage_of_operand(subject, site, text, type->size)
		     : storage_unreachable("is past the probe's last argument");
}

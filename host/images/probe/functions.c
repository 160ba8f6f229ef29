#include "host/images/probe/functions.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "host/base/suggest.h"
#include "host/images/probe/copies.h"

enum {
	MAX_CANDIDATES = 6
};

struct search {
	const struct subject *subject;
	const struct place *place;
	site_list *sites;
	struct map names; /* by a function's origin: its name if it matches, else "" */
};

static bool is_mangled(const char *name)
{
	return starts_with(name, "_Z") || starts_with(name, "_R");
}

static bool same_but_for_spaces(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, " ");
		b += strspn(b, " ");
		if (*a != *b || !*a)
			return *a == *b;
	}
}

/* Without the version, and what a compiler adds to a function's copies and parts. */
static size_t stem_length(const char *name)
{
	static const char *const suffixes[] = {".isra.", ".constprop.", ".part.",   ".cold",
					       ".llvm.", ".lto_priv.",	".__uniq.", ".localalias"};
	size_t length = strcspn(name, "@");

	for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
			if (starts_with(dot, suffixes[i]))
				return MIN(length, (size_t)(dot - name));
	return length;
}

static bool is_spelled(const char *name, size_t length, const char *typed)
{
	return strncmp(name, typed, length) == 0 && !typed[length];
}

static bool name_matches(const char *name, const struct place *place)
{
	const char *typed = place->function;
	size_t length = stem_length(name);

	if (is_spelled(name, length, typed))
		return true;
	if (!place->is_glob && !is_mangled(name))
		return false;

	AUTO_FREE char *stem = duplicate(name, length);
	AUTO_FREE char *readable =
		is_mangled(name) ? readable_name(stem, strchr(typed, '(')) : NULL;
	const char *shown = readable ?: stem;

	return place->is_glob ? fnmatch(typed, shown, 0) == 0 : same_but_for_spaces(shown, typed);
}

/* Code that runs after another symbol's start was passed, or before it, in one call. */
static bool is_further_part(const char *name)
{
	return strstr(name, ".cold") || strstr(name, ".part.") || starts_with(name, "__pfx_") ||
	       starts_with(name, "__cfi_") ||
	       (is_mangled(name) && (strstr(name, "D0Ev") || starts_with(name, "_ZT")));
}

static bool is_named_exactly(const struct symbol *symbol, const struct place *place)
{
	return is_spelled(symbol->name, strcspn(symbol->name, "@"), place->function) ||
	       strcmp(symbol->name, place->function) == 0;
}

bool symbol_answers_to(const struct symbol *symbol, const struct place *place)
{
	if (symbol->stub || (place->is_glob && (symbol->label || symbol->old_version)))
		return false;
	return is_named_exactly(symbol, place) ||
	       (name_matches(symbol->name, place) && !is_further_part(symbol->name));
}

void site_set_symbol(struct site *site, const struct symbol *symbol)
{
	const char *name = symbol ? symbol->name : "";

	site->symbol = symbol;
	site->is_entry = symbol && symbol->address == site->address && !strstr(name, ".cold");
	site->is_clone =
		strstr(name, ".isra.") || strstr(name, ".constprop.") || strstr(name, ".part.");
}

static const char *shown_name(const struct subject *subject, const char *name)
{
	AUTO_FREE char *stem = duplicate(name, stem_length(name));
	AUTO_FREE char *readable = readable_name(stem, true);

	return arena_printf(subject->arena, "%s", readable);
}

static bool is_in_file(const struct search *search, struct site *site)
{
	const struct subject *subject = search->subject;
	const char *file = search->place->file;

	if (!file)
		return true;
	if (site->is_described)
		return path_ends_in(debug_info_declared_file(subject->source, &site->scope), file);
	return subject->image && path_ends_in(site->symbol->file, basename(file));
}

static void add_symbols(struct search *search)
{
	const struct subject *subject = search->subject;
	const struct place *place = search->place;

	/* The first look-up sorts the symbols, which must not move from here on. */
	symbols_at(subject->symbols, 0);
	vector_for_each(symbol, &subject->symbols->all) {
		if (!symbol_answers_to(symbol, place) ||
		    (!subject->image && place->module &&
		     strcmp(symbol->file ?: "vmlinux", place->module) != 0))
			continue;

		struct site site = {.name = shown_name(subject, symbol->name),
				    .address = symbol->address,
				    .as_compiled = is_named_exactly(symbol, place)};

		site_set_symbol(&site, symbol);
		site_describe_by_address(subject, &site);
		if (is_in_file(search, &site))
			vector_push(search->sites, site);
	}
}

/* GCC gives a C++ function no linkage name unless other files can call it. */
static char *qualified_name(Dwarf_Die *function, const char *name)
{
	AUTO(buffer_free) struct buffer qualified = {0};
	AUTO_FREE Dwarf_Die *scopes = NULL;
	Dwarf_Die declaration = *function;

	die_follow(function, DW_AT_specification, &declaration);
	for (int outer = dwarf_getscopes_die(&declaration, &scopes) - 2; outer > 0; outer--)
		buffer_printf(&qualified,
			      "%s::", dwarf_diename(&scopes[outer]) ?: "(anonymous namespace)");
	return format_text("%s%s", buffer_text(&qualified), name);
}

/* Empty if the function is not wanted. */
static const char *name_if_wanted(const struct search *search, Dwarf_Die *origin)
{
	const struct place *place = search->place;
	const char *name = debug_info_function_name(origin), *plain = dwarf_diename(origin);

	if (!name || (!place->is_glob && plain && !strstr(place->function, plain) &&
		      strcmp(place->function, name) != 0))
		return "";
	if (is_mangled(name) || is_written_in_c(origin))
		return name_matches(name, place) ? shown_name(search->subject, name) : "";

	AUTO_FREE char *qualified = qualified_name(origin, name);
	struct place unspecific = *place;
	AUTO_FREE char *without_parameters =
		duplicate(place->function, 1 + strcspn(place->function + 1, "("));

	/* With parameters, drop_namesakes keeps only the copies of the symbol that has them. */
	if (search->sites->count && search->sites->items[0].symbol)
		unspecific.function = without_parameters;
	return name_matches(qualified, place) || name_matches(qualified, &unspecific)
		       ? arena_printf(search->subject->arena, "%s", qualified)
		       : "";
}

static void consider_copy(struct search *search, Dwarf_Die *copy, Dwarf_Die *real_function)
{
	Dwarf_Die origin = die_origin(*copy);
	struct site site = {.name = map_get(&search->names, (uintptr_t)origin.addr)};

	if (!site.name) {
		site.name = name_if_wanted(search, &origin);
		map_put(&search->names, (uintptr_t)origin.addr, (void *)site.name);
	}
	if (!*site.name || !copy_entry(copy, &site.address, &site.view) ||
	    copy_is_second_part(copy))
		return;
	site.address = copy_body_start(copy, site.address);
	site_describe(search->subject, &site, copy, real_function);
	if (is_in_file(search, &site))
		vector_push(search->sites, site);
}

static void keep_copy(void *copies, Dwarf_Die *copy, Dwarf_Die *real_function)
{
	vector_push((copy_list *)copies, (struct inlined_copy){*copy, *real_function});
}

static void add_inlined_copies(struct search *search)
{
	const struct subject *subject = search->subject;
	Dwarf_Die unit;

	if (!subject->copies->count)
		for (Dwarf_Off at = 0; debug_info_next_unit(subject->source, &at, &unit);)
			copies_walk(&unit, keep_copy, subject->copies);
	vector_for_each(each, subject->copies)
		consider_copy(search, &each->copy, &each->real_function);
	map_free(&search->names, NULL);
}

/* Whether both are copies of what the programmer sees as one function. */
static bool are_one_function(const struct subject *subject, const struct site *a,
			     const struct site *b)
{
	if (a->source && b->source)
		return strcmp(basename(a->source), basename(b->source)) == 0;
	if (!a->symbol || !b->symbol)
		return strcmp(a->name, b->name) == 0;
	if (a->address == b->address)
		return true;
	if (strcmp(a->name, b->name) != 0 || strcmp(a->symbol->name, b->symbol->name) == 0)
		return false;
	/* A clone is local even if its function is not. */
	return (subject->image && (a->symbol->global || b->symbol->global)) ||
	       strcmp(a->symbol->file ?: "", b->symbol->file ?: "") == 0;
}

/* In a program, a C name means the function that all its files see, in its newest version. */
static unsigned rank_of(const struct search *search, const struct site *site)
{
	if (!site->symbol)
		return !strchr(search->place->function, '(');
	if (site->symbol->old_version)
		return 0;
	return 1 + (site->symbol->global && !search->subject->is_kernel &&
		    !is_mangled(site->symbol->name));
}

static const char *candidate_text(const struct subject *subject, const struct site *site)
{
	uint64_t offset = 0;

	if (site->source)
		return arena_printf(subject->arena, "%s in %s", site->name, site->source);
	if (!subject->is_kernel) {
		elf_file_code_offset(subject->image->files.binary, site->address, &offset);
		return arena_printf(subject->arena, "%s at %#" PRIx64, site->name, offset);
	}

	const struct symbol *before = symbols_before(subject->symbols, site->address - 1);

	while (before && is_further_part(before->name))
		before = symbols_before(subject->symbols, before->address - 1);
	return arena_printf(subject->arena, "%#" PRIx64 " (in %s, after %s)", site->address,
			    site->symbol && site->symbol->file ? site->symbol->file : "vmlinux",
			    before ? before->name : "its start");
}

static bool fail_ambiguous(const struct search *search, unsigned rank, struct error *error)
{
	const struct subject *subject = search->subject;
	AUTO(buffer_free) struct buffer text = {0};
	VECTOR(const struct site *) distinct = {0};

	vector_for_each(site, search->sites) {
		bool skipped = rank_of(search, site) != rank;

		vector_for_each(earlier, &distinct)
			skipped |= are_one_function(subject, *earlier, site);
		if (skipped)
			continue;
		if (distinct.count < MAX_CANDIDATES)
			buffer_printf(&text, "%s%s", text.size ? ", " : "",
				      candidate_text(subject, site));
		vector_push(&distinct, site);
	}
	fail(error, "%s has %zu functions named %s: %s%s; %s, or take all with '[%c]%s'",
	     subject->name, distinct.count, search->place->function, buffer_text(&text),
	     distinct.count > MAX_CANDIDATES ? " and more" : "",
	     !subject->is_kernel ? "give the full name, FILE:FUNCTION or the offset"
	     : subject->source
		     ? "give FILE:FUNCTION"
		     : "give the address, MODULE:FUNCTION, or --vmlinux and FILE:FUNCTION",
	     search->place->function[0], search->place->function + 1);
	vector_free(&distinct);
	return false;
}

static bool drop_namesakes(struct search *search, struct error *error)
{
	site_list *sites = search->sites;
	struct site best = sites->items[0];
	size_t kept = 0;

	vector_for_each(site, sites)
		if (rank_of(search, site) > rank_of(search, &best))
			best = *site;

	unsigned rank = rank_of(search, &best);

	vector_for_each(site, sites)
		if (rank_of(search, site) == rank &&
		    !are_one_function(search->subject, &best, site))
			return fail_ambiguous(search, rank, error);
	vector_for_each(site, sites) {
		if (are_one_function(search->subject, &best, site) &&
		    (!rank || !site->symbol || !site->symbol->old_version)) {
			site->name = best.name;
			sites->items[kept++] = *site;
		}
	}
	sites->count = kept;
	return true;
}

static int compare_by_name(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return strcmp(a->name, b->name)		?:
	       COMPARE(a->address, b->address)	?:
	       COMPARE(!a->symbol, !b->symbol)	?:
						  COMPARE(a->view, b->view);
}

/* A glob takes a function that has aliases once, and the kernel takes an address once. */
static void drop_repeats(site_list *sites)
{
	struct map entries = {0};
	size_t kept = 0;

	vector_for_each(site, sites) /* the better alias comes first */
		if (!site->symbol || !map_put(&entries, site->address, sites))
			sites->items[kept++] = *site;
	map_free(&entries, NULL);
	sites->count = kept;
	vector_sort(sites, compare_by_name);
	kept = 0;
	vector_for_each(site, sites) {
		const struct site *last = kept ? &sites->items[kept - 1] : NULL;

		if (!last || last->address != site->address || strcmp(last->name, site->name) != 0)
			sites->items[kept++] = *site;
	}
	sites->count = kept;
}

static bool fail_unknown(const struct subject *subject, const struct place *place,
			 struct error *error)
{
	const char *name = place->function;
	struct suggestion suggestion = {.typed = name};

	if (place->is_glob || place->file)
		return fail(error, "no function of %s matches %s; %s", subject->name, place->text,
			    subject->source ? "`tracewire list` shows them"
					    : subject_debug_advice(subject));
	vector_for_each(symbol, &subject->symbols->all) {
		if (starts_with(symbol->name, name) && symbol->name[strlen(name)] == '.')
			return fail(
				error,
				"%s has no function %s, but the compiler made %s from it; probe that, or %s",
				subject->name, name, symbol->name, subject_debug_advice(subject));
		if (!symbol->stub)
			suggestion_offer(&suggestion, symbol->name);
	}

	const char *guess = suggestion.best ? arena_printf(subject->arena, " (did you mean %s?)",
							   suggestion.best)
					    : "";

	if (subject->source)
		return fail(error, "%s has no function %s%s; `tracewire list` shows those it has",
			    subject->name, name, guess);
	return fail(error, "%s has no symbol %s%s; if it is %s, %s", subject->name, name, guess,
		    subject->is_kernel ? "in a module, load that; if it is inlined"
				       : "inlined or the file is stripped",
		    subject_debug_advice(subject));
}

/* An offset counts from one symbol, which must then be named in full if it has clones. */
static bool apply_offset(const struct search *search, struct error *error)
{
	const struct place *place = search->place;
	struct site *site = search->sites->items;

	vector_for_each(other, search->sites)
		if (other->as_compiled)
			site = other;
	if (search->sites->count > 1 && !site->as_compiled)
		return fail(error,
			    "the compiler made several functions from %s; name one, such as %s",
			    place->function, site->symbol->name);
	if (site->symbol->size && place->number >= site->symbol->size)
		return fail(error, "%s lies past the end of %s, which has %" PRIu64 " bytes",
			    place->text, place->function, site->symbol->size);
	site->address += place->number;
	site->view = place->number ? LAST_VIEW : 0;
	site_set_symbol(site, site->symbol);
	search->sites->items[0] = *site;
	search->sites->count = 1;
	return true;
}

bool functions_find(const struct subject *subject, const struct place *place, site_list *sites,
		    struct error *error)
{
	struct search search = {.subject = subject, .place = place, .sites = sites};

	add_symbols(&search);
	if (subject->source && !place->has_offset)
		add_inlined_copies(&search);
	if (!sites->count)
		return fail_unknown(subject, place, error);
	if (!place->is_glob && !drop_namesakes(&search, error))
		return false;
	drop_repeats(sites);
	return !place->has_offset || apply_offset(&search, error);
}

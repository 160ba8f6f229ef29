#include "host/images/probe/probe.h"

#include <ctype.h>
#include <inttypes.h>

#include "host/images/image.h"
#include "host/images/probe/loader.h"

/* How well a symbol answers to a name; more is better. */
enum match {
	MATCH_NONE,
	MATCH_OLD_VERSION,
	MATCH_LOCAL,
	MATCH_GLOBAL,
};

static bool same_but_for_spaces(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, " ");
		b += strspn(b, " ");
		if (*a != *b || !*a)
			return *a == *b;
	}
}

static enum match match(const struct symbol *symbol, const char *name)
{
	size_t size = strlen(name);
	bool same = strncmp(symbol->name, name, size) == 0 &&
		    (!symbol->name[size] || symbol->name[size] == '@');
	bool mangled = starts_with(symbol->name, "_Z") || starts_with(symbol->name, "_R");

	/* A suffix marks a part that the compiler split off or specialised. */
	if (!same && mangled && !strstr(symbol->name, ".cold") && !strstr(symbol->name, ".part.")) {
		AUTO_FREE char *readable = readable_name(symbol->name, strchr(name, '(') != NULL);

		same = same_but_for_spaces(readable, name);
	}
	if (!same || symbol->stub)
		return MATCH_NONE;
	return symbol->old_version ? MATCH_OLD_VERSION
	       : symbol->global	   ? MATCH_GLOBAL
				   : MATCH_LOCAL;
}

static bool fail_unknown(struct image *image, const char *name, struct error *error)
{
	size_t size = strlen(name);

	vector_for_each(symbol, &image_symbols(image)->all)
		if (starts_with(symbol->name, name) && symbol->name[size] == '.')
			return fail(error,
				    "%s has no function %s, but the compiler made %s from it",
				    image->path, name, symbol->name);
	if (image->files.debug)
		return fail(
			error,
			"%s has no function %s; check the name, and that it is not always inlined",
			image->path, name);
	return fail(
		error,
		"%s is stripped and does not export %s; name its debug file's directory with --debug-dir or --sysroot%s%s",
		image->path, name, image->files.mismatch ? "; " : "", image->files.mismatch ?: "");
}

static bool fail_ambiguous(const struct image *image, const char *name, const struct symbol *first,
			   const struct symbol *second, struct error *error)
{
	AUTO_FREE char *first_name = readable_name(first->name, true);
	AUTO_FREE char *second_name = readable_name(second->name, true);
	uint64_t first_offset = 0, second_offset = 0;

	elf_file_code_offset(image->files.binary, first->address, &first_offset);
	elf_file_code_offset(image->files.binary, second->address, &second_offset);
	return fail(error,
		    "%s has several functions named %s, such as %s at %#" PRIx64
		    " and %s at %#" PRIx64 "; give the full name or the offset",
		    image->path, name, first_name, first_offset, second_name, second_offset);
}

static const struct symbol *find_function(struct image *image, const char *name,
					  struct error *error)
{
	const struct symbol *best = NULL, *rival = NULL;
	enum match best_match = MATCH_NONE;

	vector_for_each(symbol, &image_symbols(image)->all) {
		enum match quality = match(symbol, name);

		if (quality > best_match) {
			best = symbol;
			best_match = quality;
			rival = NULL;
		} else if (best && quality == best_match && symbol->address != best->address) {
			rival = symbol;
		}
	}
	if (!best)
		fail_unknown(image, name, error);
	else if (rival)
		fail_ambiguous(image, name, best, rival, error);
	else if (best->indirect)
		fail(error,
		     "%s in %s only picks one of several implementations at start-up; probe that one, which a profile will name",
		     name, image->path);
	else
		return best;
	return NULL;
}

/* Splits NAME+OFFSET, but not operator+. The caller frees the name. */
static char *split_offset(const char *text, uint64_t *offset)
{
	const char *plus = strrchr(text, '+');
	char *end = NULL;

	*offset = plus && isdigit((unsigned char)plus[1]) ? strtoull(plus + 1, &end, 0) : 0;
	return duplicate(text, end && !*end ? (size_t)(plus - text) : strlen(text));
}

static bool find_address(struct image *image, const char *text, uint64_t *address,
			 struct error *error)
{
	uint64_t offset;
	char *end;

	if (isdigit((unsigned char)text[0])) {
		offset = strtoull(text, &end, 0);
		return (!*end && elf_file_code_address(image->files.binary, offset, address)) ||
		       fail(error, "%s is not the file offset of any code in %s", text,
			    image->path);
	}

	AUTO_FREE char *name = split_offset(text, &offset);
	const struct symbol *function = find_function(image, name, error);

	if (!function)
		return false;
	if (function->size && offset >= function->size)
		return fail(error, "%s lies past the end of %s, which has %" PRIu64 " bytes", text,
			    name, function->size);
	*address = function->address + offset;
	return true;
}

/* The kernel takes the place for an ARM instruction, and overwrites Thumb code with garbage. */
static bool check_arm(const struct probe_request *request, struct image *image, uint64_t address,
		      struct error *error)
{
	const struct symbol *function = symbols_at(image_symbols(image), address);

	if (request->target->long_size == 8)
		return fail(
			error,
			"%s is 32-bit ARM code, which an arm64 kernel cannot probe; use a 64-bit build, or sample it with -e cpu-clock",
			image->path);
	if (!function || function->label)
		return fail(
			error,
			"%s in %s may be Thumb code, which a probe would corrupt; name its debug file's directory with --debug-dir, to tell",
			request->symbol, image->path);
	if (function->thumb)
		return fail(
			error,
			"%s in %s is Thumb code, which the kernel cannot probe without corrupting it; build it with -marm, or probe a system call",
			request->symbol, image->path);
	return true;
}

static bool find_offset(const struct probe_request *request, struct image *image, uint64_t *offset,
			struct error *error)
{
	uint64_t address = 0;

	if (!find_address(image, request->symbol, &address, error) ||
	    (image->files.binary->header.e_machine == EM_ARM &&
	     !check_arm(request, image, address, error)))
		return false;
	return elf_file_code_offset(image->files.binary, address, offset) ||
	       fail(error, "%s is not among the code of %s", request->symbol, image->path);
}

bool probe_resolve(const struct probe_request *request, struct probe_site *site,
		   struct error *error)
{
	AUTO(target_file_free) struct target_file file = {0};
	AUTO(finder_free) struct finder finder = {.options = request->images};

	if (!loader_find(request, &file, error))
		return false;

	struct wanted_image wanted = {request->target, file.path, .identity = file.copy->identity};
	struct image *image = image_new(&finder, &wanted);

	found_files_offer(&image->files, &wanted, TAKE(file.copy));
	finder_search(&finder, &wanted, &image->files);

	bool found =
		image->files.binary
			? find_offset(request, image, &site->offset, error)
			: fail(error, "%s is a debug file; probe the program itself", file.path);

	image_free(image);
	site->path = found ? TAKE(file.path) : NULL;
	return found;
}

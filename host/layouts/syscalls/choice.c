#include "host/layouts/syscalls/choice.h"

#include <ctype.h>
#include <fnmatch.h>

#include "common/wire.pb.h"
#include "host/base/suggest.h"
#include "host/layouts/syscalls/signatures.h"

enum {
	MAX_CHOICE = sizeof(((tw_EventOptions *)NULL)->alias) - sizeof(SYSCALL_CHOICE_ALIAS)
};

static bool check_name(const char *glob, struct error *error)
{
	struct suggestion suggestion = {.typed = glob};

	for (unsigned id = 0; id < ARCH_COUNT; id++) {
		struct constants calls = constants_of(&architectures[id], "call");

		for (size_t i = 0; i < calls.count; i++) {
			if (fnmatch(glob, calls.items[i].name, 0) == 0)
				return true;
			suggestion_offer(&suggestion, calls.items[i].name);
		}
	}
	if (suggestion.best)
		return fail_usage(error, "no system call is named '%s'; did you mean '%s'?", glob,
				  suggestion.best);
	return fail_usage(error, "no system call is named '%s'; syscalls(2) lists them", glob);
}

bool syscall_choice_add(struct buffer *choice, const char *typed, struct error *error)
{
	AUTO_FREE char *copy = duplicate_text(typed);
	size_t before = choice->size;

	for (char *letter = copy; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	for (char *rest = copy; rest;) {
		const char *glob = strsep(&rest, ", \t\r\n");

		if (!*glob)
			continue;
		buffer_printf(choice, "%s%s", choice->size ? "," : "", glob);
		if (choice->size > MAX_CHOICE)
			return fail_usage(error,
					  "the names are longer than %d characters; use globs, "
					  "such as 'open*'",
					  MAX_CHOICE);
		if (!check_name(glob, error))
			return false;
	}
	return choice->size > before || fail_usage(error, "no system call is named");
}

bool syscall_is_chosen(const char *choice, const char *name)
{
	if (!choice || !*choice)
		return true;
	AUTO_FREE char *copy = duplicate_text(choice);

	for (char *rest = copy; rest;) {
		if (fnmatch(strsep(&rest, ","), name, 0) == 0)
			return true;
	}
	return false;
}

#include "host/analyses/profile/clones.h"

#include <ctype.h>

static size_t word_length(const char *at)
{
	static const char *const words[] = {"cold",	"part",	      "isra", "constprop",
					    "lto_priv", "localalias", "llvm", "__uniq"};
	size_t length = strcspn(at, ".");

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strlen(words[i]) == length && starts_with(at, words[i]))
			return length;
	}
	return 0;
}

/* Whether the name goes on with such words and their numbers alone. */
static bool is_suffix(const char *at)
{
	if (!word_length(at + 1))
		return false;
	while (*at == '.')
		at += 1 + (word_length(at + 1) ?: strspn(at + 1, "0123456789"));
	return !*at;
}

size_t clone_origin_length(const struct stack_frame *frame)
{
	const char *name = frame->function, *demangled = strstr(name, " [clone .");
	size_t length = strlen(name);

	if (demangled)
		return (size_t)(demangled - name);
	/* A clone is local or numbered. Go's main.cold is neither. */
	if (!length || (!frame->definition.address && !isdigit((unsigned char)name[length - 1])))
		return length;
	for (const char *dot = name; (dot = strchr(dot + 1, '.'));) {
		if (is_suffix(dot))
			return (size_t)(dot - name);
	}
	return length;
}

bool clone_is_split_off(const struct stack_frame *frame)
{
	return frame->function && strstr(frame->function + clone_origin_length(frame), ".part.");
}

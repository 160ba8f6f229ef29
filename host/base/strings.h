/* Small jobs on strings: trimming, lists of names, shell quoting and readable numbers. */
#pragma once

#include "host/base/buffer.h"

/* Cuts the white space off both ends, in place. */
char *trim_text(char *text);

/* The next of a run of names that each end in NUL; NULL at the end. */
static inline const char *next_name(struct cursor *names)
{
	const char *name = cursor_string(names);

	return names->overrun ? NULL : name;
}

#define names_for_each(name, names)                                                                \
	for (struct cursor name##_rest = cursor_over(buffer_bytes(names), false);                  \
	     !name##_rest.overrun;)                                                                \
		for (const char *(name); ((name) = next_name(&name##_rest));)

/* One word for a POSIX shell, quoted only if it must be. */
void text_add_shell_word(struct buffer *out, const char *word);
/* Such as "512 B" or "1.5 MiB". */
void text_add_size(struct buffer *out, uint64_t bytes);
/* Such as "1,234,567". */
void text_add_grouped(struct buffer *out, uint64_t value);

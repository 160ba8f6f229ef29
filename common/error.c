#include "common/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void describe(struct error *error, const char *cause, const char *format, va_list arguments)
{
	/* The cause or an argument may be the error's own text. */
	char text[sizeof(error->text)];
	size_t length = (size_t)vsnprintf(text, sizeof(text), format, arguments);

	if (cause[0] && length < sizeof(text) &&
	    snprintf(text + length, sizeof(text) - length, ": %s", cause) < 0)
		text[length] = '\0';
	memcpy(error->text, text, sizeof(text));
}

#define DESCRIBE(error, cause, format)                                                             \
	do {                                                                                       \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		describe(error, cause, format, arguments);                                         \
		va_end(arguments);                                                                 \
	} while (0)

bool fail(struct error *error, const char *format, ...)
{
	error->code = 0;
	error->usage = false;
	DESCRIBE(error, "", format);
	return false;
}

bool fail_usage(struct error *error, const char *format, ...)
{
	error->code = 0;
	error->usage = true;
	DESCRIBE(error, "", format);
	return false;
}

bool fail_errno(struct error *error, const char *format, ...)
{
	error->code = errno;
	error->usage = false;
	DESCRIBE(error, strerror(error->code), format);
	return false;
}

bool fail_within(struct error *error, const char *format, ...)
{
	DESCRIBE(error, error->text, format);
	return false;
}

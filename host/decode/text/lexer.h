/* Splits print formats and field types into C's tokens. */
#pragma once

#include "host/base/buffer.h"

enum token_kind {
	TOKEN_END,
	TOKEN_NAME,
	TOKEN_NUMBER,
	TOKEN_CHARACTER,
	TOKEN_STRING,
	TOKEN_PUNCTUATION,
};

/* Copy it to look ahead. The text must end in NUL. */
struct lexer {
	enum token_kind kind;
	const char *text; /* of the current token, with any quotes */
	size_t length;
};

struct lexer lexer_over(const char *text);
void lexer_advance(struct lexer *lexer);

static inline bool lexer_is(const struct lexer *lexer, const char *token)
{
	return lexer->text[0] == token[0] && strncmp(lexer->text, token, lexer->length) == 0 &&
	       !token[lexer->length];
}

/* Advances if the current token is this one. */
bool lexer_accept(struct lexer *lexer, const char *token);
/* Adds the value of the current string or character token. */
void lexer_unquote(const struct lexer *lexer, struct buffer *out);
/* Advances to the next of these characters outside brackets, or to an unmatched closing one. */
void lexer_skip_to(struct lexer *lexer, const char *stops);

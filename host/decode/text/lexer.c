#include "host/decode/text/lexer.h"

#include <ctype.h>

static bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* 0 if the closing quote is missing. */
static size_t quoted_length(const char *text)
{
	size_t length = 1;

	for (; text[length] != text[0]; length++) {
		if (text[length] == '\\')
			length++;
		if (!text[length])
			return 0;
	}
	return length + 1;
}

static size_t punctuation_length(const char *text)
{
	bool doubled = text[1] == text[0] && strchr("<>&|", text[0]);
	bool comparison = text[1] == '=' && strchr("<>=!", text[0]);

	return doubled || comparison || (text[0] == '-' && text[1] == '>') ? 2 : 1;
}

void lexer_advance(struct lexer *lexer)
{
	const char *at = lexer->text + lexer->length;
	size_t length = 0;

	while (isspace((unsigned char)*at))
		at++;
	if (!*at) {
		lexer->kind = TOKEN_END;
	} else if (is_word_character(*at)) {
		lexer->kind = isdigit((unsigned char)*at) ? TOKEN_NUMBER : TOKEN_NAME;
		while (is_word_character(at[length]))
			length++;
	} else if (*at == '"' || *at == '\'') {
		lexer->kind = *at == '"' ? TOKEN_STRING : TOKEN_CHARACTER;
		length = quoted_length(at);
		if (!length) {
			lexer->kind = TOKEN_PUNCTUATION;
			length = strlen(at);
		}
	} else {
		lexer->kind = TOKEN_PUNCTUATION;
		length = punctuation_length(at);
	}
	lexer->text = at;
	lexer->length = length;
}

struct lexer lexer_over(const char *text)
{
	struct lexer lexer = {.text = text};

	lexer_advance(&lexer);
	return lexer;
}

bool lexer_accept(struct lexer *lexer, const char *token)
{
	if (!lexer_is(lexer, token))
		return false;
	lexer_advance(lexer);
	return true;
}

/* `at` follows a backslash. Returns the end of the escape. */
static const char *add_escape(const char *at, struct buffer *out)
{
	static const char letters[] = "ntrabfve", values[] = "\n\t\r\a\b\f\v\033";
	const char *letter = strchr(letters, *at);
	bool hex = *at == 'x';
	size_t count = hex ? MIN(strspn(at + 1, "0123456789abcdefABCDEF"), 2)
			   : MIN(strspn(at, "01234567"), 3);
	char digits[4] = {0};

	if (!count) {
		buffer_add(out, letter ? &values[letter - letters] : at, 1);
		return at + 1;
	}
	memcpy(digits, at + hex, count);
	buffer_add_char(out, (char)strtoul(digits, NULL, hex ? 16 : 8));
	return at + hex + count;
}

void lexer_unquote(const struct lexer *lexer, struct buffer *out)
{
	const char *end = lexer->text + lexer->length - 1;

	for (const char *at = lexer->text + 1; at < end;) {
		if (*at == '\\')
			at = add_escape(at + 1, out);
		else
			buffer_add_char(out, *at++);
	}
}

void lexer_skip_to(struct lexer *lexer, const char *stops)
{
	for (size_t depth = 0; lexer->kind != TOKEN_END; lexer_advance(lexer)) {
		char c = lexer->text[0];

		if (lexer->kind != TOKEN_PUNCTUATION)
			continue;
		if (!depth && (strchr(stops, c) || strchr(")]}", c)))
			return;
		if (strchr("([{", c))
			depth++;
		else if (strchr(")]}", c))
			depth--;
	}
}

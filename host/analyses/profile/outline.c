#include "host/analyses/profile/outline.h"

#define ANONYMOUS_SCOPE "(anonymous namespace)::"
#define ELLIPSIS ".."

struct scan {
	struct buffer *out;
	const char *name, *at, *end;
	enum outline_detail detail;
	bool unqualified;      /* leaves out scopes, as within a list */
	size_t start;	       /* of this text in `out` */
	size_t word, own_name; /* there too: the latest word, and what follows a return type */
	int nesting;	       /* in brackets that are no list, as Rust's <T as Trait> */
	bool in_operator, after_arguments;
};

static size_t length_of_first(const char *at, const char *const *choices)
{
	while (*choices && !starts_with(at, *choices))
		choices++;
	return *choices ? strlen(*choices) : 0;
}

/* Of the word, with a symbol that could be taken for a bracket. 0 if this is no operator. */
static size_t operator_length(const char *name, const char *at)
{
	static const char *const symbols[] = {"()", "<=>", "<<=", ">>=", "<< ", "<<", ">>",
					      "<=", ">=",  "->",  "< ",	 "<",	">",  NULL};
	size_t length = strlen("operator");

	if (*at != 'o' || !starts_with(at, "operator") || is_name_character(at[length]) ||
	    (at > name && is_name_character(at[-1])))
		return 0;
	return length + length_of_first(at + length, symbols);
}

/* After the bracket that closes the one at `at`. NULL if none does. */
static const char *list_end(const char *name, const char *at)
{
	static const char *const no_brackets[] = {"->", ")<<", ")<", ")>=(", ")>>(", NULL};
	size_t round = 0, angled = 0;

	do {
		size_t skipped = operator_length(name, at) ?: length_of_first(at, no_brackets);

		if (!*at || (*at == ')' && !round--))
			return NULL;
		round += *at == '(' || (*at == ')' && skipped && at[skipped - 1] == '(');
		if (!round)
			angled += (size_t)((*at == '<') - (*at == '>'));
		at += skipped ?: 1;
	} while (round || angled);
	return at;
}

static void scan_text(struct scan scan);

static void add_list(const struct scan *scan, const char *end)
{
	buffer_add_char(scan->out, *scan->at);
	scan_text((struct scan){scan->out, scan->name, scan->at + 1, end - 1, .unqualified = true});
	scan->out->size -= scan->out->data[scan->out->size - 1] == ' ';
	buffer_add_char(scan->out, end[-1]);
}

static void take_arguments(struct scan *scan, const char *end)
{
	if (scan->detail == OUTLINE_ARGUMENTS)
		add_list(scan, end);
	else
		buffer_add_text(scan->out, "<>");
	scan->at = end;
	scan->after_arguments = true;
}

static void take_parameters(struct scan *scan, const char *end)
{
	static const char *const qualifiers[] = {" const", " volatile", " &&", " &", NULL};
	struct buffer *out = scan->out;
	const char *after = end;

	/* Only a template's name begins with a return type. */
	if (scan->after_arguments && !scan->nesting && scan->own_name > scan->start) {
		memmove(out->data + scan->start, out->data + scan->own_name,
			out->size - scan->own_name);
		out->size -= scan->own_name - scan->start;
		scan->own_name = scan->word = scan->start;
	}
	for (size_t length; (length = length_of_first(after, qualifiers));)
		after += length;
	if (scan->detail == OUTLINE_PARAMETERS) {
		add_list(scan, end);
		buffer_add(out, end, (size_t)(after - end));
	}
	scan->at = after;
	scan->in_operator = scan->after_arguments = false;
}

static void take_character(struct scan *scan)
{
	char character = *scan->at++;

	scan->after_arguments = false;
	if (scan->unqualified && character == ':' && *scan->at == ':') {
		scan->out->size = scan->word;
		scan->at++;
		return;
	}
	buffer_add_char(scan->out, character);
	if (character != '>' || scan->at - 1 == scan->name || scan->at[-2] != '-')
		scan->nesting += !!strchr("<({", character) - !!strchr(">)}", character);
	if (!is_name_character(character))
		scan->word = scan->out->size;
	if (character == ' ' && !scan->nesting && !scan->in_operator)
		scan->own_name = scan->out->size;
}

/* A list follows a name. Other brackets are part of one, as in Go's main.(*T).Run. */
static bool opens_list(const struct scan *scan)
{
	const char *at = scan->at;

	return (*at == '<' || *at == '(') && at > scan->name &&
	       (scan->in_operator || !strchr(" .:,<(&*", at[-1]));
}

static void take_list(struct scan *scan)
{
	const char *end = list_end(scan->name, scan->at);

	/* The second is a JVM's signature, as in "hash(I)V". */
	if (!end || end > scan->end || (*scan->at == '(' && is_name_character(*end))) {
		buffer_add(scan->out, scan->at, (size_t)(scan->end - scan->at));
		scan->at = scan->end;
	} else if (*scan->at == '<') {
		take_arguments(scan, end);
	} else {
		take_parameters(scan, end);
	}
}

static void scan_text(struct scan scan)
{
	scan.start = scan.word = scan.own_name = scan.out->size;
	while (scan.at < scan.end) {
		size_t length = operator_length(scan.name, scan.at);

		if (length) {
			buffer_add(scan.out, scan.at, length);
			scan.at += length;
			scan.in_operator = true;
		} else if (starts_with(scan.at, ANONYMOUS_SCOPE)) {
			scan.at += strlen(ANONYMOUS_SCOPE);
		} else if (starts_with(scan.at, "[abi:")) {
			scan.at += strcspn(scan.at, "]");
			scan.at += *scan.at == ']';
		} else if (opens_list(&scan)) {
			take_list(&scan);
		} else {
			take_character(&scan);
		}
	}
}

void outline_add(struct buffer *out, const char *name, enum outline_detail detail)
{
	scan_text((struct scan){out, name, name, name + strlen(name), .detail = detail});
}

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* Outer scopes go first, since they say least. */
void outline_add_clipped(struct buffer *out, const char *name, size_t room)
{
	size_t length = strlen(name);

	if (length <= room)
		return buffer_add_text(out, name);
	room -= strlen(ELLIPSIS);
	const char *scope = strstr(name + length - room - strlen("::"), "::");
	const char *head_end = name + room / 2, *tail = name + length - (room - room / 2);

	if (scope && strlen(scope) > room * 2 / 3) {
		head_end = name;
		tail = scope + strlen("::");
	}
	while (head_end > name && continues_character(*head_end))
		head_end--;
	while (continues_character(*tail))
		tail++;
	buffer_printf(out, "%.*s" ELLIPSIS "%s", (int)(head_end - name), name, tail);
}

/* Parses the values that the user wants a probe to record, and names their fields. */
#pragma once

#include "host/base/memory.h"

/* [NAME=]EXPRESSION[:TYPE] */
struct argument {
	const char *name; /* of its field; NULL if the kernel makes several */
	const char *expression;
	const char *type; /* NULL: its own */
	bool is_raw;	  /* the expression is in the kernel's own syntax */
};

typedef VECTOR(struct argument) argument_list;

static inline void argument_list_free(argument_list *arguments)
{
	vector_free(arguments);
}

bool arguments_parse(argument_list *arguments, const char *text, struct arena *arena,
		     struct error *error);
/* Whether any names a variable or a member. */
bool arguments_need_source(const argument_list *arguments);

/* Of the C name that the text starts with; 0 if there is none. */
size_t identifier_length(const char *text);
/* N if the text starts with $argN, else 0. */
unsigned argument_position(const char *text);

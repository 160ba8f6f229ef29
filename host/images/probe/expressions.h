/* Follows an expression such as request->items[2].size to where its value is at a site. */
#pragma once

#include "host/images/probe/storage.h"
#include "host/images/probe/types.h"

/* A variable, or a part of one. */
struct object {
	struct storage storage;
	struct type type;
	uint64_t variable_size; /* of all that the storage holds */
	uint64_t bit_offset;	/* within the storage, in the order of memory */
	unsigned bit_size;	/* 0 unless it is a bit-field */
};

/* A mistake in the expression itself is a usage error. */
bool expression_locate(const struct subject *subject, const struct site *site, const char *text,
		       struct object *object, struct error *error);
/* The piece that holds all of an object, and where in it. The error begins with "is". */
const struct piece *object_piece(const struct object *object, uint64_t *bit_offset,
				 struct error *error);
/* Makes the object that a pointer leads to, but leaves the type. The same for the error. */
bool object_follow(const struct subject *subject, const struct site *site, struct object *object,
		   struct error *error);

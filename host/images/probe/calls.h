/* Where the calling convention puts a function's arguments at its start, and its result. */
#pragma once

#include "host/images/probe/storage.h"
#include "host/images/probe/types.h"
#include "host/images/probe/variables.h"

/* Counts from 1. Arguments past the known parameters are taken for words. */
struct storage call_argument(const struct subject *subject, const struct site *site,
			     const variable_list *parameters, unsigned position);
struct storage call_result(const struct subject *subject, const struct type *type);

/* Writes the report as one file: the page, its style, its scripts and the payload. */
#pragma once

#include "host/base/output.h"
#include "host/exports/html/payload.h"

/* Writes the page with its style, its scripts and the payload inside it. */
bool page_write(struct output *output, const struct payload *payload, struct error *error);

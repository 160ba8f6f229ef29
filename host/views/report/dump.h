/* For `report --dump`: the registers and the stack memory that a record holds. */
#pragma once

#include "host/base/buffer.h"
#include "host/model/record.h"

/* Each needs a record with user registers. */
void report_dump_text(struct buffer *out, const struct record *record);
void report_dump_json(struct buffer *out, const struct record *record);

/* Writes the BPF program that takes second dumps (common/second_dump.h) on a target. */
#pragma once

#include "common/wire.pb.h"
#include "host/base/buffer.h"

/* Appends nothing unless the event, as requested, and the target's architecture can use it. */
void second_dump_program(const tw_Target *target, const tw_PerfAttr *attr, struct buffer *out);

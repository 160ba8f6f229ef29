/* Writes samples, their stacks and counter reads into the new recording. */
#pragma once

#include "host/exports/twr/copy.h"

void copy_sample(struct target_copy *copy, const struct record *record, struct stack stack);
void copy_counters(struct target_copy *copy, const struct record *record);
void copy_flush_samples(struct target_copy *copy);

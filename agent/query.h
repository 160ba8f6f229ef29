#pragma once

/* Answers a host's questions about files, folders and counters. */

#include "common/frame.h"

/* Fills the answer and returns its data, which lasts until the next call. */
struct bytes query_answer(const tw_Query *query, struct bytes data, tw_Answer *answer);

/* How the agent sends what it finds of generated code. */
#pragma once

#include "common/wire.pb.h"

enum {
	JIT_PIECE_SIZE = 256 /* the code around a sample travels in aligned pieces */
};

static inline bool is_about_generated_code(tw_KernelFile_Kind kind)
{
	return kind == tw_KernelFile_Kind_JIT_MAP || kind == tw_KernelFile_Kind_JIT_DUMP ||
	       kind == tw_KernelFile_Kind_JIT_CODE;
}

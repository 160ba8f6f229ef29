#pragma once

#include "host/base/memory.h"

/* The address of an item of a vector that is indexed by a dense number. New items are zero. */
#define vector_slot(vector, index)                                                                 \
	({                                                                                         \
		size_t index_ = (index);                                                           \
		if (index_ >= (vector)->count) {                                                   \
			vector_reserve(vector, index_ + 1);                                        \
			memset((vector)->items + (vector)->count, 0,                               \
			       (index_ + 1 - (vector)->count) *                                    \
				       sizeof(__typeof__(*(vector)->items)));                      \
			(vector)->count = index_ + 1;                                              \
		}                                                                                  \
		&(vector)->items[index_];                                                          \
	})

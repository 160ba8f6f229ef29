#include "host/layouts/heap_probes.h"

const struct heap_probe heap_probes[] = {
	{"malloc", "size=$arg1", HEAP_MALLOC, true},
	{"free", "address=$arg1", HEAP_FREE, false},
	{"calloc", "count=$arg1 size=$arg2", HEAP_CALLOC, true},
	{"realloc", "address=$arg1 size=$arg2", HEAP_REALLOC, true},
	{"memalign", "size=$arg2", HEAP_MEMALIGN, true},
	{"aligned_alloc", "size=$arg2", HEAP_MEMALIGN, true},
	{"valloc", "size=$arg1", HEAP_MEMALIGN, true},
	/* It returns its block through memory. The calls that it makes may tell. */
	{"posix_memalign", "size=$arg3", HEAP_MEMALIGN, false},
	{"mmap", "size=$arg2 protection=$arg3 flags=$arg4", HEAP_MMAP, true},
	{"mmap64", "size=$arg2 protection=$arg3 flags=$arg4", HEAP_MMAP, true},
	{"mremap", "address=$arg1 old_size=$arg2 size=$arg3", HEAP_MREMAP, true},
	{"munmap", "address=$arg1 old_size=$arg2", HEAP_MUNMAP, false},
	{0},
};

/* Gives the library what its thread-local variables need on the oldest ARM processors. */
#include "agent/arch/thread_pointer.h"

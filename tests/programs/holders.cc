/* Leaks through each form of `new`. */
#include <new>

#include "keep.h"

struct alignas(128) Aligned {
	char bytes[256];
};

static void *volatile kept;

extern "C" KEEP void leak_new()
{
	delete[] static_cast<char *>(kept = new char[5000]);
	kept = new int;
	kept = new char[20];
	kept = new (std::nothrow) char[300];
	kept = new Aligned;
}

int main()
{
	leak_new();
	return 0;
}

/* The C side of cgo.go. */
#include <stdlib.h>

void calledBack(void);
void c_compute(void), c_sort(void), c_call_back(void);

static volatile unsigned sink;

static __attribute__((noinline)) void c_leaf(void)
{
	for (unsigned i = 0; i < 100000; i++)
		sink += i;
}

void c_compute(void)
{
	c_leaf();
	sink++;
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* The C library uses the frame pointer's register for data. */
void c_sort(void)
{
	int numbers[1000];

	for (int i = 0; i < 1000; i++)
		numbers[i] = i * 7919 % 1009;
	qsort(numbers, 1000, sizeof(*numbers), compare);
	sink += (unsigned)numbers[0];
}

void c_call_back(void)
{
	calledBack();
	sink++;
}

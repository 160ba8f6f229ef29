/* The C side of cgo.go. */
#include <pthread.h>
#include <stdlib.h>

void calledBack(void), calledBackForMore(void);
void c_compute(void), c_sort(void), c_call_back(void), c_nest(void), c_start_thread(void);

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

/* alloca makes its frame depend on a register that only Go's glue has saved. */
void c_nest(void)
{
	volatile char *room = __builtin_alloca(sink % 64 + 1);

	*room = 0;
	calledBackForMore();
	sink += (unsigned)*room;
}

static void *c_thread(void *unused)
{
	for (int i = 0; i < 100; i++)
		c_call_back();
	return unused;
}

void c_start_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, c_thread, NULL) == 0)
		pthread_join(thread, NULL);
}

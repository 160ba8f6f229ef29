// Templates, lambdas, clones and recursion. Prints each weight with its call chain.
#include <cstdio>
#include <execinfo.h>
#include <map>
#include <string>

#define REAL __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))

static volatile int returns; // counted after each call, so that none becomes a jump
static volatile bool is_rare = true;

extern "C" REAL void work(int weight)
{
	void *chain[32];

	std::printf("%d", weight);
	for (int i = 0, count = backtrace(chain, 32); i < count; i++)
		std::printf(" %p", chain[i]);
	std::puts("");
}

#define WORK(weight) (work(weight), returns = returns + 1)

namespace shop
{
template <class Item> struct Shelf {
	template <class Key> REAL Item *find(const Key &, int weight) const
	{
		WORK(weight);
		return nullptr;
	}
};

template <class Item> REAL void count(const Item &)
{
	WORK(3);
}

namespace
{
struct Till {
	INLINED void operator()()
	{
		WORK(5);
	}
};

INLINED void both_ways()
{
	WORK(6);
}
} // namespace

REAL void pay(int)
{
	WORK(7);
}
REAL void pay(const std::string &)
{
	WORK(8);
}
} // namespace shop

extern "C" {
__attribute__((cold)) REAL void complain()
{
	WORK(10);
}

REAL void split()
{
	WORK(20);
	if (is_rare) {
		complain();
		WORK(30);
	}
}

static REAL void specialised(int weight, int *unused)
{
	(void)unused;
	WORK(weight);
}

REAL void odd(int depth);

REAL void even(int depth)
{
	depth ? odd(depth - 1) : work(50);
	returns = returns + 1;
}

REAL void odd(int depth)
{
	even(depth - 1);
	returns = returns + 1;
}
}

int main(int argc, char **)
{
	static void (*volatile pointer)() = shop::both_ways;
	auto lambda = []() __attribute__((always_inline))
	{
		WORK(9);
	};

	shop::Shelf<int>().find(argc, argc);
	shop::Shelf<std::string>().find(argc, 2 * argc);
	shop::count(std::map<std::string, std::string>());
	shop::Till()();
	shop::both_ways();
	pointer();
	shop::pay(argc);
	shop::pay("");
	lambda();
	split();
	specialised(40, nullptr);
	even(6 * argc);
}

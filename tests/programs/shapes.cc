// C++ names: a namespace, a template, overloads, a lambda and an inlined method.
#include <cstdio>
#include <ctime>

namespace shapes
{
volatile unsigned long sink;

template <typename T> struct Grid {
	__attribute__((always_inline)) void touch(T step)
	{
		for (int i = 0; i < 50000; i++)
			sink += step;
	}
	__attribute__((noipa)) void fill(T step)
	{
		touch(step);
	}
};

__attribute__((noipa)) void draw(int step)
{
	auto paint = [](int each) __attribute__((noipa))
	{
		Grid<int>().fill(each);
		sink++;
	};

	paint(step);
	sink++;
}

__attribute__((noipa)) void draw(const char *text)
{
	draw(*text);
	sink++;
}
} // namespace shapes

int main()
{
	while (std::clock() < CLOCKS_PER_SEC / 5)
		shapes::draw("x");
	return 0;
}

// With g++ -O2, the hot function is a clone: its symbol ends in .constprop.0 or .isra.0.
#include <ctime>

namespace outer {
volatile unsigned long sink;

template <typename T> static __attribute__((noinline)) void crunch(T rounds, T step)
{
	for (T i = 0; i < rounds; i++)
		sink = sink + step;
}
}

int main()
{
	while (clock() < CLOCKS_PER_SEC / 15)
		outer::crunch<long>(2000000, 3);
}

// Templates, overloads, lambdas and an anonymous namespace, some of them inlined.
#include <algorithm>
#include <vector>

namespace shapes {
namespace {
inline __attribute__((always_inline)) int hidden(volatile int *n)
{
	return *n * 7;
}
} // namespace

template <typename T> struct Box {
	__attribute__((noinline)) T area(T side)
	{
		volatile int n = 3;
		return side * hidden(&n);
	}
};
} // namespace shapes

int main(int argc, char **)
{
	std::vector<int> all(argc * 100, argc);
	std::sort(all.begin(), all.end(), [](int a, int b) { return a % 7 < b % 7; });
	return shapes::Box<int>().area(all[0]) + int(shapes::Box<double>().area(argc));
}

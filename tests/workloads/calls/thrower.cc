/* Throws through a function 1,000 times, and fails unless it catches each. */
#include <stdexcept>

#include "../workload.h"

namespace shop
{
struct Cart {
	FRAME static void fail(int i)
	{
		throw std::out_of_range(std::to_string(i));
	}

	FRAME static void add(int i)
	{
		fail(i);
		abort();
	}
};
} // namespace shop

int main()
{
	wait_for_go();
	int n_caught = 0;
	for (int i = 0; i < 1000; i++)
		try {
			shop::Cart::add(i);
		} catch (const std::out_of_range &) {
			n_caught++;
		}
	return n_caught != 1000;
}

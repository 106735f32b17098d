// Something for a C++ compiler to parse, instantiate and optimise.
#include <map>
#include <regex>
#include <string>

std::map<std::string, int> count_words(const std::string &text)
{
	std::map<std::string, int> counts;
	std::regex word("\\w+");
	for (std::sregex_iterator i(text.begin(), text.end(), word), end; i != end; ++i)
		counts[i->str()]++;
	return counts;
}

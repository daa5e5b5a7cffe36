// Takes a compiler seconds, much of it deep in templates.
#include <algorithm>
#include <functional>
#include <future>
#include <iostream>
#include <map>
#include <regex>

int main(int argc, char **argv)
{
	std::map<std::string, std::function<bool(const std::string &)>> tests;

	for (int i = 1; i < argc; i++)
		tests[argv[i]] = [pattern = std::regex(argv[i])](auto &line) { return regex_search(line, pattern); };
	for (std::string line; getline(std::cin, line);)
		for (auto &test : tests)
			std::cout << std::async(test.second, line).get();
}

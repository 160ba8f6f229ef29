// Counts the lines that match a pattern. Its templates make a compiler recurse deeply.
#include <iostream>
#include <map>
#include <regex>

int main(int, char **words)
{
	std::regex pattern(words[1]);
	std::map<std::string, int> counts;

	for (std::string line; std::getline(std::cin, line);)
		counts[line] += std::regex_search(line, pattern);
	for (const auto &[line, count] : counts)
		std::cout << count << ' ' << line << '\n';
}

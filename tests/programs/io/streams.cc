// Reads data/in and standard input to their ends, and writes a file and standard output.
#include <fstream>
#include <iostream>

int main()
{
    std::ifstream in("data/in");
    std::ofstream out("data/text");
    for (int number = 0; in >> number;)
        out << 2 * number << '\n';
    for (int number = 0; std::cin >> number;)
        std::cout << 3 * number << '\n';
}

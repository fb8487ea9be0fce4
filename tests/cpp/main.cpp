#include <exception>
#include <iostream>

#include "check.hpp"

int main() {
  std::size_t failed = 0;
  for (const auto& [name, body] : check::cases()) {
    try {
      body();
    } catch (const std::exception& error) {
      std::cout << "FAILED " << name << ": " << error.what() << '\n';
      ++failed;
    }
  }
  std::cout << check::cases().size() - failed << " passed, " << failed << " failed\n";
  return failed > 0 || check::cases().empty() ? 1 : 0;
}

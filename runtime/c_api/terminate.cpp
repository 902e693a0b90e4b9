// The library has its own copy of the C++ runtime, and no exception leaves it. GCC's handler for
// one that does would bring 47 kB with it, to print the name of its type.
#include <cstdlib>
#include <exception>

#if defined(__GLIBCXX__)
void __gnu_cxx::__verbose_terminate_handler() {
    std::abort();
}
#endif

// Classes, templates and exceptions: tests refer to these names.
#include <cstdio>
#include <stdexcept>

namespace trees {
struct Counted {
    static int made;
    short id = 0;
    virtual ~Counted() {}
};
int Counted::made;

template <typename T> struct Node : Counted {
    T value{};
    Node *left = nullptr, *right = nullptr;
    __attribute__((noinline)) int count() const { return 1 + (left ? left->count() : 0) + (right ? right->count() : 0); }
};

__attribute__((noinline)) int scale(int number) { return number * 3; }
__attribute__((noinline)) double scale(double number) { return number * 3; }
} // namespace trees

__attribute__((noinline)) void check(int count) {
    if (count > 3) throw std::length_error("too many");
}

trees::Node<long> root;

__attribute__((noinline)) int guarded(int extra) {
    try {
        check(root.count() + extra);
    } catch (const std::length_error &error) {
        return std::puts(error.what());
    }
    return 0;
}

int main(int argc, char **) { return guarded(argc) + trees::scale(argc) - int(trees::scale(1.0)); }

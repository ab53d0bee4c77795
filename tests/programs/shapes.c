/* One small program with something of everything: tests refer to its names and line numbers. */
#include <stdio.h>
#include <stdlib.h>

enum colour { RED, GREEN = 5, BLUE = -1 };

struct shape {
    char tag;
    double area;
    unsigned sides : 5;
    int depth : 7;
    enum colour colour;
    struct shape *next;
    union {
        int radius;
        short corners[3];
    };
    int (*measure)(const struct shape *);
    char last;
};

typedef struct {
    int x, y;
} point;

static int perimeter(const struct shape *shape) { return shape->radius * 6; }

struct shape unit = {'u', 1.5, 4, -3, GREEN, &unit, {7}, perimeter, 0};
const char *greeting = "hello, \"world\"\n";
point corners[2] = {{1, 2}, {3, -4}};
int counter;
_Thread_local int per_thread = 9;

static inline __attribute__((always_inline)) int bump(int by) {
    counter += by;
    return counter;
}

__attribute__((noinline, noreturn)) void fail(const char *why) {
    fputs(why, stderr);
    exit(1);
}

__attribute__((noinline)) int classify(int code, int weight) {
    switch (code) {
    case 10: return puts("ten");
    case 11: return bump(weight);
    case 12:
    case 13: return weight * counter;
    case 14: return putchar(weight) + 1;
    case 16: fail("sixteen");
    case 17: return weight / counter;
    default: return -1;
    }
}

__attribute__((noinline)) long total(const point *points, int count) {
    long sum = 0;
    for (int index = 0; index < count; index++)
        sum += classify(points[index].x, points[index].y);
    return sum;
}

int main(int argc, char **argv) {
    (void)argv;
    printf("%s %ld\n", greeting, total(corners, argc) + per_thread);
    return unit.measure(&unit) != 42;
}

/* A collector that moves every root at every allocation, and unmaps what it moved them from.
   It knows one function's statepoints, and objects that are one number on a page of their own. */
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

struct location { uint8_t kind, unused; uint16_t size, base, padding; int32_t offset; };
struct record { uint64_t id; uint32_t offset; uint16_t unused, count; struct location locations[]; };
struct table { uint32_t version, functions, constants, records; char *function; uint64_t frame, count; };

extern struct table __LLVM_StackMaps;
long pair(long *head);

static long *object(long value) {
    long *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = value;
    return page;
}

static long *heap[16];
static int heap_size;

long *allocate(long value) {
    char *caller_stack = (char *)__builtin_frame_address(0) + 16;
    struct record *record = (struct record *)(&__LLVM_StackMaps + 1);
    while (__LLVM_StackMaps.function + record->offset != __builtin_return_address(0))
        record = (struct record *)((char *)record + (16 + 12 * record->count + 7) / 8 * 8 + 8);

    int old_size = heap_size;
    /* After three constants come pairs of a base and a pointer, which here are the same slot. */
    for (int index = 3; index < record->count; index += 2) {
        long **root = (long **)(caller_stack + record->locations[index].offset);
        *root = heap[heap_size++] = object(**root);
    }
    for (int index = 0; index < old_size; index++)
        mprotect(heap[index], 4096, PROT_NONE);
    return heap[heap_size++] = object(value);
}

int main(void) {
    printf("%ld\n", pair(heap[heap_size++] = object(40)));
}

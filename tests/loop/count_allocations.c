// Preloaded into a test's Python: counts the allocator calls of one thread.
#define _GNU_SOURCE
#include <stddef.h>
#include <unistd.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t), __libc_free(void *);

int watched_thread, n_calls;

static void count(void) { n_calls += watched_thread && gettid() == watched_thread; }

void *malloc(size_t size) { return count(), __libc_malloc(size); }
void *calloc(size_t n, size_t size) { return count(), __libc_calloc(n, size); }
void *realloc(void *old, size_t size) { return count(), __libc_realloc(old, size); }
void *aligned_alloc(size_t alignment, size_t size) { return count(), __libc_memalign(alignment, size); }
int posix_memalign(void **out, size_t alignment, size_t size) { return !(*out = aligned_alloc(alignment, size)); }
void free(void *old) { count(), __libc_free(old); }

void *PyObject_Call(void *function, void *arguments, void *keywords);

// Watches this thread for one call of a Python function, without the allocations of the script around it.
void *call_watched(void *function, void *arguments) {
    watched_thread = gettid();
    void *result = PyObject_Call(function, arguments, NULL);
    watched_thread = 0;
    return result;
}

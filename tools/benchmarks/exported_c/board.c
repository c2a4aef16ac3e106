/* Runs an exported model called `exported` on each row of rows.bin, and writes results.bin, by semihosting.
   That holds each row's outputs, and then doubles: the ticks of a known loop, the ticks of the longest call, and the
   bytes of stack and state. Define STEP or DOUBLES to call those functions in place of exported_predict. */

#include <stdint.h>

#include "exported.h"

#ifdef DOUBLES
typedef double Value;
#else
typedef float Value;
#endif

#define TIMER ((volatile uint32_t *)0x40000000) /* Control, the value, which counts down, and its reload. */
#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xE000ED88)
#define WATCHED_WORDS 100000
#define UNTOUCHED 0xA5C3E187u

enum { OPEN = 0x01, WRITE = 0x05, READ = 0x06, EXIT = 0x18, READ_BINARY = 1, WRITE_BINARY = 5 };
enum { FINISHED = 0x20026, FAILED = 0x20023 };

static int host(int operation, uintptr_t argument) {
    register int r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static int host_3(int operation, uintptr_t a, uintptr_t b, uintptr_t c) {
    const uintptr_t block[3] = {a, b, c};
    return host(operation, (uintptr_t)block);
}

#ifdef STEP
static exported_state state;
static Value row[1 + EXPORTED_N_INPUTS]; /* The elapsed time comes first. */
#define CALL() \
    exported_step(&state, row[0], row + 1, row + 1 + EXPORTED_N_JOINTS, row + 1 + 2 * EXPORTED_N_JOINTS, outputs)
#else
static char state[1];
static Value row[EXPORTED_N_INPUTS];
#ifdef DOUBLES
#define CALL() exported_predict_double(row, outputs)
#else
#define CALL() exported_predict(row, outputs)
#endif
#endif
static Value outputs[EXPORTED_N_OUTPUTS];

static __attribute__((noinline)) void run(void) {
    const int rows = host_3(OPEN, (uintptr_t)"rows.bin", READ_BINARY, 8);
    const int results = host_3(OPEN, (uintptr_t)"results.bin", WRITE_BINARY, 11);
    volatile uint32_t *stack, *word;
    uint32_t turns = KNOWN_INSTRUCTIONS / 2, longest = 0, began;
    __asm__ volatile("mov %0, sp" : "=r"(stack));
    for (word = stack - WATCHED_WORDS; word < stack; word++) *word = UNTOUCHED;

    TIMER[2] = UINT32_MAX;
    TIMER[0] = 1;
    began = TIMER[1];
    __asm__ volatile("1: subs %0, #1\n bne 1b" : "+r"(turns) : : "cc");
    const uint32_t known = began - TIMER[1];
    while (host_3(READ, rows, (uintptr_t)row, sizeof row) == 0) {
        began = TIMER[1];
        CALL();
        const uint32_t ticks = began - TIMER[1];
        if (ticks > longest) longest = ticks;
        host_3(WRITE, results, (uintptr_t)outputs, sizeof outputs);
    }
    for (word = stack - WATCHED_WORDS; *word == UNTOUCHED;) word++;
    const double counts[3] = {known, longest, 4 * (stack - word) + sizeof state};
    host_3(WRITE, results, (uintptr_t)counts, sizeof counts);
}

static void reset(void) {
    COPROCESSOR_ACCESS |= 0xF << 20;
    __asm__ volatile("dsb\n isb");
    run();
    host(EXIT, FINISHED);
}

static void fault(void) {
    host(EXIT, FAILED);
}

extern char stack_top[];
__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};

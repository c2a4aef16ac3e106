/* The loop posts three cycles, while a script either reads one or detaches a device.
   POST and TRY_READ are the accesses of those methods in exchange.pyx, and the orders are those of atomics.pxd. */

#include "memory.pml"

#define VERSION 0
#define FIRST 1
#define SECOND 2
#define FLAG SECOND /* The two scenarios never run together. */

#define on_release version++; store(VERSION, version, ORDER_release);
#define on_store_double store(FIRST, cycle, ORDER_store_double); \
    if :: !is_detaching -> store(SECOND, cycle, ORDER_store_double) :: else fi;
#define on_acquire before = after; load(VERSION, after, ORDER_acquire);
#define on_load_double load(FIRST, first, ORDER_load_double); \
    if :: !is_detaching -> load(SECOND, second, ORDER_load_double) :: else fi;
#define on_fence fence(ORDER_fence);
#define IS_WHOLE (before % 2 == 0 && after == before)

bool is_detaching, is_chosen;
byte last_using_device;

active proctype loop() {
    byte age, cycle, version, is_detached;
    atomic { if :: is_detaching = true; has_total_order = true :: skip fi; is_chosen = true }
    for (cycle : 1 .. 3) {
        load(FLAG, is_detached, ORDER_acquire);
        if :: !is_detached -> last_using_device = cycle :: else fi;
        POST
    }
}

active proctype script() {
    byte age, before, after, first, second;
    is_chosen;
    if :: is_detaching -> store(FLAG, 1, ORDER_release) :: else fi;
    TRY_READ
    if
    :: is_detaching && IS_WHOLE ->
        /* Session.reset closes the link after two more cycles, so only the one under way may still have used it. */
        timeout; /* The loop has ended. */
        assert(last_using_device <= before / 2 + 1)
    :: !is_detaching && IS_WHOLE -> assert(first == before / 2 && second == first)
    :: else
    fi
}

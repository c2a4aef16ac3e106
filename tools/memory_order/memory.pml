/* C11 atomics for two threads, where each place has one writer.
   A place keeps every value that was stored in it. A view says, for each place, the oldest of them that may still be
   read, and a load may return any from there on. Releases pass views to the acquires that read from them. */

#define RELAXED 0
#define ACQUIRE 1
#define RELEASE 2
#define ACQ_REL 3
#define SEQ_CST 7

#define N_PLACES 3
#define MOST_STORES 7

typedef View { byte oldest[N_PLACES] }
typedef Place { byte latest, latest_seq_cst; byte values[MOST_STORES]; View views[MOST_STORES] }

Place places[N_PLACES];
View current[2];  /* Of each thread. */
View pending[2];  /* What its next acquire fence brings. */
View released[2]; /* What it had at its last release fence. */
byte p;
/* Whether SEQ_CST accesses also fall in one order, that of the interleaving. That promises too much of a result
   which relaxed accesses bear on. Without it they only acquire and release. */
bool has_total_order;

inline join(into, from) {
    for (p : 0 .. N_PLACES - 1) {
        into.oldest[p] = (from.oldest[p] > into.oldest[p] -> from.oldest[p] : into.oldest[p])
    }
    p = 0
}

inline store(place, value, order) {
    d_step {
        places[place].latest++;
        age = places[place].latest;
        places[place].values[age] = value;
        current[_pid].oldest[place] = age;
        join(places[place].views[age], released[_pid]);
        if :: order & RELEASE -> join(places[place].views[age], current[_pid]) :: else fi;
        if :: order == SEQ_CST -> places[place].latest_seq_cst = age :: else fi;
        age = 0
    }
}

inline load(place, result, order) {
    atomic {
        age = current[_pid].oldest[place];
        if
        :: has_total_order && order == SEQ_CST && places[place].latest_seq_cst > age ->
            age = places[place].latest_seq_cst
        :: else
        fi;
        do :: age < places[place].latest -> age++ :: break od;
        result = places[place].values[age];
        current[_pid].oldest[place] = age;
        join(pending[_pid], places[place].views[age]);
        if :: order & ACQUIRE -> join(current[_pid], places[place].views[age]) :: else fi;
        age = 0
    }
}

inline fence(order) {
    d_step {
        if :: order & ACQUIRE -> join(current[_pid], pending[_pid]) :: else fi;
        if :: order & RELEASE -> join(released[_pid], current[_pid]) :: else fi
    }
}

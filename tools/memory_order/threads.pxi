# Appended to a copy of exchange.pyx. The two sides share no lock, so only the atomics order their accesses.

from posix.unistd cimport usleep

import threading

cdef enum:
    WIDTH = 64
    N_ROWS = 2000
    CAPACITY = 4


def loop_side(Ring mailbox, Ring records, SeqLock latest):
    cdef const double* row
    cdef int _
    with nogil:
        for _ in range(N_ROWS):
            while (row := mailbox.peek()) == NULL:
                usleep(10)
            while not records.add(row):
                usleep(10)
            latest.post(row)
            mailbox.drop()


def pass_rows():
    mailbox, records, latest = Ring(CAPACITY, WIDTH), Ring(CAPACITY, WIDTH), SeqLock(np.zeros(WIDTH + 1))
    sent, received, n_put = np.repeat(np.arange(<double>N_ROWS), WIDTH).reshape(-1, WIDTH), [], 0
    thread = threading.Thread(target=loop_side, args=(mailbox, records, latest))
    thread.start()
    while len(received) < N_ROWS:
        n_put += n_put < N_ROWS and mailbox.put(sent[n_put:n_put + 1])
        received.extend(records.take())
        assert np.ptp(latest.read()) == 0
        time.sleep(0)
    thread.join()
    assert np.array_equal(received, sent)

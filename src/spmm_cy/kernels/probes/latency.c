/* A pointer chase that measures load latency, and the traffic that other threads add meanwhile. */
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

/* Each load's address is the previous load's result, so none overlap. Returns where it stopped. */
EXPORTED size_t probe_chase(const uint32_t *next, size_t at, size_t steps) {
    while (steps--) at = next[at];
    return at;
}

/* Reads a byte of each line and idles `pause` turns, round and round until `stop` is set. Returns
 * the lines read. */
EXPORTED size_t probe_traffic(const volatile char *data, size_t bytes, size_t line, size_t pause,
                              const volatile int *stop) {
    size_t lines = 0;
    for (size_t at = 0; !*stop; lines++) {
        (void)data[at];
        at = at + line < bytes ? at + line : 0;
        for (size_t turn = 0; turn < pause; turn++) __asm__ volatile("");
    }
    return lines;
}

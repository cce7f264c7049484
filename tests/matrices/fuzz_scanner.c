/* A libFuzzer target for the scanner. Beyond crashes and hangs, it looks for numbers that differ
 * from the C library's. test_fuzz.py builds and runs it. */
#include <assert.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scanner.h"

/* Text and cells are heap blocks of the exact size, so that any step outside them is seen. */
static scan_result scan_copy(const void *data, size_t size, scan_layout layout, uint64_t *first) {
    size_t numbers = 0;
    for (const char *kind = layout.kinds; *kind; kind++) numbers += *kind != '-';
    size_t capacity = (size + 1) / (2 * numbers) + 1;
    char *text = malloc(size + 1);
    uint64_t *cells = malloc((1 + numbers) * capacity * sizeof *cells);
    memcpy(text, data, size);
    text[size] = size % 2 ? '\n' : '\r';
    scan_result result = scan_lines(text, size + 1, layout, cells, capacity);
    assert(result.fault != SCAN_MISUSE && result.records <= result.lines);
    assert(result.offset <= size + !result.fault);
    if (result.records) *first = cells[capacity];
    free(cells);
    free(text);
    return result;
}

static void compare_with_libc(const char *number) {
    size_t size = strlen(number);
    if (size == 0 || strspn(number, "0123456789+-.eE") < size) return;
    char *end;
    uint64_t cell;
    double real = strtod(number, &end);
    scan_result result = scan_copy(number, size, (scan_layout){"f", ' ', '.'}, &cell);
    assert((result.fault == SCAN_OK) == (*end == 0 && !isinf(real)));
    assert(result.fault || memcmp(&cell, &real, sizeof real) == 0);

    result = scan_copy(number, size, (scan_layout){"i", ' ', '.'}, &cell);
    assert(result.fault || (double)(int64_t)cell == real);
    errno = 0;
    long long integer = strtoll(number, &end, 10);
    if (*end == 0) assert(errno ? result.fault : !result.fault && (int64_t)cell == integer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *kinds[] = {"f", "i", "ii", "iif", "iiu", "iiff", "-iif", "i-i-"};
    if (size == 0) return 0;
    scan_layout layout = {kinds[data[0] & 7], " ,;\t"[data[0] >> 3 & 3], ".,"[data[0] >> 5 & 1]};
    uint64_t cell;
    scan_copy(data + 1, size - 1, layout, &cell);

    char *number = strndup((const char *)data + 1, size - 1);
    compare_with_libc(number);
    free(number);

    /* Random text hardly ever lies near a tie between two doubles, so make some that does. */
    double low;
    if (size > sizeof low) {
        memcpy(&low, data + 1, sizeof low);
        char tie[900];
        int digits = data[0] == 255 ? 800 : 15 + data[0] % 32;
        snprintf(tie, sizeof tie, "%.*Le", digits, ((long double)low + nextafter(low, 0)) / 2);
        compare_with_libc(tie);
    }
    return 0;
}

/* Register tiles. Up to GROUP adjacent rows form a group, and each column that they use is stored
 * once, so that one load of x serves them all. A column's *pattern* has a bit for each row that
 * uses it. A group's columns are sorted into runs of one pattern, and so no zero is stored. */
#pragma once

#include "operands.h"

enum {
    GROUP = 3,
    PATTERNS = 1 << GROUP,
    MAX_BAND_ROWS = 1024,
    LOOKAHEAD = 128, /* columns and values that the kernel reads past the last */
};

/* Its length << GROUP | its pattern. Pattern 0 ends a group, and has its number of rows. */
typedef uint32_t Run;
enum { MAX_RUN = (1 << (32 - GROUP)) - 1 };

/* Where a band starts in each array of RegisterTiles. One more marks the end. */
typedef struct {
    int64_t row, run, column, value;
} Band;

typedef struct {
    Band *bands;
    Run *runs;
    int32_t *columns;
    void *values; /* a column's are side by side */
    int value_size;

    /* The kernel reads neither of these. They lead from CSR's order to this one, and back. */
    uint8_t *heights;  /* at each group's first row */
    uint8_t *patterns; /* from each group's first entry on, in the order of merging its rows */
} RegisterTiles;

/* Groups at most MAX_BAND_ROWS rows of CSR with 32-bit indices, and returns their sizes in each
 * array. `heights` and `patterns` point to the places of the first row. */
Band group_rows(const Csr *A, Span rows, uint8_t *heights, uint8_t *patterns);

typedef enum { FILL, REFILL /* only the values */, RESTORE /* back to CSR */ } Copy;
void copy_band(const Csr *A, const RegisterTiles *T, int64_t band, Copy copy);

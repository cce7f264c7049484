/* Row-band COO. The entries of a band of consecutive rows are sorted by their columns, and so fall
 * into tiles of 1 << TILE_BITS columns. */
#pragma once

#include <stdint.h>

enum { TILE_BITS = 16 };

typedef struct {
    const int32_t *edges;  /* each band's first row, and the end */
    int32_t *starts;       /* for each band, its tiles' first entries, and the end */
    uint32_t *coordinates; /* column in the tile << TILE_BITS | row in the band */
    void *values;
    int64_t tiles;
} RowBandCoo;

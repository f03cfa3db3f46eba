/*
 * A sorted list of fingerprints in the Elias-Fano code (Elias 1974; Vigna, "Quasi-succinct
 * indices", 2013). n fingerprints of w bits take about w - log2(n) + 2 bits each.
 */
#ifndef BITKIT_FILTER_TABLE_PARTS_PRINTS_H
#define BITKIT_FILTER_TABLE_PARTS_PRINTS_H

/* Any field can then be read with one unaligned load. */
#define BK_MOST_PRINT_BITS 56

/* The prints are sorted. The result is in the current memory context. */
extern uint8 *bk_prints_write(const uint64 *prints, int count, int width, bool overflows,
							  Size *size);

/* False if the bytes do not have the length that they state. The other functions need that. */
extern bool bk_prints_check(const uint8 *data, Size size, int width, int *count, bool *overflows);

extern bool bk_prints_have(const uint8 *data, int width, uint64 print);

/* Returns how many it wrote, which is at most the count. */
extern int bk_prints_read(const uint8 *data, int width, uint64 *prints);

#endif

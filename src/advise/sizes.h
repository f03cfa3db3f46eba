/*
 * The bytes that each structure takes, as pg_column_size() counts them, for `n` keys spread evenly
 * over the integers 0 to universe - 1.
 */
#ifndef BITKIT_ADVISE_SIZES_H
#define BITKIT_ADVISE_SIZES_H

/* Keys that are not integers are taken to be this long. */
#define BK_ASSUMED_KEY_BYTES 32

/* Values are taken to be spread evenly over this many bits. */
#define BK_ASSUMED_VALUE_BITS 20

extern double bk_predict_bitset(double universe);
extern double bk_predict_roaring(double n, double universe, bool wide);
extern double bk_predict_bsi(double n, double universe, int value_bits);
extern double bk_predict_bloom(double n, double error);
extern double bk_predict_hll(double n, int log2m);

/* A table of the keys, alone or with a bigint each, and a primary key added after loading it. */
extern double bk_predict_table(double n, bool integers, bool has_values);

#endif

/* Redis's HyperLogLog: its hash and its "HYLL" strings. */
#ifndef BITKIT_HLL_REDIS_H
#define BITKIT_HLL_REDIS_H

#include "hll/sketch.h"

extern BkHllShape bk_hll_redis_shape(void);

/* The hash that PFADD gives a text key. */
extern uint64 bk_hll_redis_hash(Datum key);

/* Both raise 22000: for a malformed string, and for a sketch that Redis would misread. */
extern BkHll bk_hll_read_redis(const char *data, Size size);
extern bytea *bk_hll_write_redis(const BkHll *sketch);

#endif

/* Order and hash for a type whose equal values have equal bytes. Call them in BK_IN_SCRATCH(). */
#ifndef BITKIT_COMMON_BYTEWISE_H
#define BITKIT_COMMON_BYTEWISE_H

/* By size and then by bytes, so that values of different sizes are told apart unread. */
extern int bk_compare_bytewise(Datum left, Datum right);

extern uint64 bk_hash_bytewise(Datum value, uint64 seed);

#endif

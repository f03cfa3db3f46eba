/*
 * Other programs keep ids up to 2^32 in a 32-bit bitmap, where SQL shows those from 2^31 as
 * negative members. Asked about 3000000000, a bitmap that holds its bits cannot tell which number
 * they stand for, so it raises an error rather than answer.
 */
#ifndef BITKIT_ROARING_CORE_UNSIGNED_IDS_H
#define BITKIT_ROARING_CORE_UNSIGNED_IDS_H

#include "roaring/core/set.h"

/* Whether the number fits the width only if it is read as unsigned. */
static inline bool
bk_fits_only_unsigned(int64 number, BkWidth width)
{
	return width == BK_WIDTH_32 && number > PG_INT32_MAX && number <= PG_UINT32_MAX;
}

/* Whether any number could raise that error. */
static inline bool
bk_may_hold_unsigned_ids(const BkSet *set, BkWidth width)
{
	return width == BK_WIDTH_32 && set->length > 0 &&
		   set->chunks[set->length - 1].key > PG_INT32_MAX >> 16;
}

extern void bk_refuse_unsigned_id(int64 number) __attribute__((noreturn));

#endif

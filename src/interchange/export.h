/* The pieces that other systems' formats are written from. Containers keep their stored forms. */
#ifndef BITKIT_INTERCHANGE_EXPORT_H
#define BITKIT_INTERCHANGE_EXPORT_H

#include "lib/stringinfo.h"

#include "roaring/core/set.h"

extern void bk_export_little_endian(StringInfo out, uint64 number, int bytes);
extern void bk_export_varint(StringInfo out, uint64 number);

/* The portable format of that width, which the members must fit. */
extern void bk_export_portable(StringInfo out, const BkSet *set, BkWidth width);

/* Each bucket's key and 32-bit bitmap, without the count that comes before them. */
extern void bk_export_buckets(StringInfo out, const BkSet *set, bool big_endian_keys);

extern uint32 bk_count_buckets(const BkSet *set);

/* 0 for the empty set. */
static inline uint64
bk_greatest_member(const BkSet *set)
{
	return set->length == 0 ? 0 : bk_chunk_extreme(&set->chunks[set->length - 1], true);
}

#endif

/* A short list of ids with their counts and sums, which is smaller and quicker than a bitmap. */
#ifndef BITKIT_ROLLUP_MEASURE_LOOSE_H
#define BITKIT_ROLLUP_MEASURE_LOOSE_H

typedef struct BkLooseId
{
	uint64 id; /* the bits of the bigint, whatever the width */
	int64 count;
	int64 sum;
} BkLooseId;

/* Zeros are an empty list. An id may occur more than once. */
typedef struct BkLooseIds
{
	BkLooseId *items;
	uint32 count;
	uint32 capacity;
} BkLooseIds;

extern void bk_loose_add(BkLooseIds *list, BkLooseId item);

/* Sorts the list, adds up each id's entries as far as their sum fits, and drops those that cancel.
 */
extern void bk_loose_settle(BkLooseIds *list);

/* The list must be settled. NULL if it is empty. */
extern NullableDatum bk_loose_write(const BkLooseIds *list, bool has_sums);

/* Appends what bk_loose_write() made. Raises XX001 for bytes that it cannot have. */
extern void bk_loose_read(BkLooseIds *list, Datum stored, bool has_sums);

#endif

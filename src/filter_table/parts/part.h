/* One part of a filter table, as a writer finds it and rewrites it. */
#ifndef BITKIT_FILTER_TABLE_PARTS_PART_H
#define BITKIT_FILTER_TABLE_PARTS_PART_H

#include "filter_table/parts/cursor.h"
#include "filter_table/parts/rows.h"

typedef struct BkPartRow
{
	BkRow contents;
	ItemPointerData place;
} BkPartRow;

typedef struct BkOpenPart
{
	BkRowWriter *writer;
	const BkLevel *level;
	int32 number;
	List *rows; /* committed or this transaction's, and not damaged */
	Size bytes;
	int count;      /* of hashes or fingerprints */
	bool overflows; /* new keys belong in the next level */
	bool has_rival; /* another transaction is writing to it */
	bool is_recent; /* another transaction wrote to it, and some snapshot may be older than that */
} BkOpenPart;

typedef struct BkHashes
{
	uint64 *items;
	Size count;
} BkHashes;

/* Both store as many of the keys as the part has room for, and return those that go to the next
 * level. */
extern BkHashes bk_rewrite_bits(BkOpenPart *part, BkHashes keys);
extern BkHashes bk_rewrite_prints(BkOpenPart *part, BkHashes keys);

/* The caller answers for the room. */
extern void bk_unite_bits(BkOpenPart *part, const uint8 *bits);

#endif

/*
 * Filter tables: a Bloom filter spread over the rows of an ordinary table.
 *
 * The blocks are grouped into parts of three. A part is the union of all visible rows that have its
 * number, so it is zeros without any, and a writer that cannot have a row adds one of its own.
 */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_TABLE_H
#define BITKIT_MAINTAIN_FILTER_TABLE_TABLE_H

#include "access/genam.h"
#include "utils/acl.h"
#include "utils/snapshot.h"

#include "bloom/cells.h"

/* Three blocks stay under the TOAST threshold, and five such rows fill a page. */
#define BK_PART_BLOCKS 3
#define BK_PART_BYTES ((Size) BK_PART_BLOCKS * BK_BLOOM_BLOCK_BYTES)

/* The part whose rows hold a BkBloomShape. */
#define BK_HEADER_PART (-1)

#define BK_TABLE_WRITE_RIGHTS (ACL_SELECT | ACL_INSERT | ACL_UPDATE)

typedef enum BkTableColumn
{
	BK_COLUMN_PART = 1,
	BK_COLUMN_TAG,  /* tells apart the rows of a part */
	BK_COLUMN_DATA, /* the part's bits, or if it is shorter, the hashes of keys */
	BK_COLUMN_COUNT = BK_COLUMN_DATA
} BkTableColumn;

typedef struct BkFilterTable
{
	Relation relation;
	Relation index;
	SnapshotData snapshot; /* the caller's, and all that this transaction has written since */
	BkBloomShape shape;    /* once a header has been read */
} BkFilterTable;

static inline int32
bk_part_of(const BkBloomShape *shape, uint64 hash)
{
	return (int32) (bk_bloom_block_of(shape, hash) / BK_PART_BLOCKS);
}

static inline int32
bk_part_count(const BkBloomShape *shape)
{
	return bk_part_of(shape, PG_UINT64_MAX) + 1;
}

/* How many hashes at the start of a sorted array lie in the same part as the first. */
extern Size bk_part_run(const BkBloomShape *shape, const uint64 *hashes, Size count);

/* The shape of an empty filter table. Checks both numbers. */
extern BkBloomShape bk_filter_table_shape(double capacity, double error);

/* Creates the table, without any row. */
extern Oid bk_filter_table_define(text *name);

/* Checks that the caller has all of `rights`, and that this is a filter table. Keeps the lock. */
extern void bk_filter_table_open(BkFilterTable *table, Oid id, LOCKMODE lock, AclMode rights);
extern void bk_filter_table_close(BkFilterTable *table);

/* Moves on to the snapshot that is now active. */
extern void bk_filter_table_use_snapshot(BkFilterTable *table);

/* Sets `shape` to the one that the caller's snapshot sees. */
extern void bk_filter_table_read_header(BkFilterTable *table);

/*
 * Sets `shape` to the one in force, which a writer's lock holds steady. False if the caller's
 * snapshot is from before that shape.
 */
extern bool bk_filter_table_read_latest_header(BkFilterTable *table);

extern void bk_refuse_old_snapshot(BkFilterTable *table);

/* The rows of one part. The caller ends it with systable_endscan_ordered(). */
extern SysScanDesc bk_part_scan(BkFilterTable *table, Snapshot snapshot, int32 part);

/*
 * The next row of a scan under SnapshotSelf that the caller's snapshot sees too. Such a scan takes
 * no predicate locks.
 */
extern HeapTuple bk_next_current_row(BkFilterTable *table, SysScanDesc scan);

/* A row's data, checked to be bits or hashes. */
extern const bytea *bk_part_row_data(BkFilterTable *table, HeapTuple row);

/* Unites a row's data into the bits of its part. */
extern void bk_part_absorb(const BkBloomShape *shape, int32 part, uint8 *bits, const bytea *data);

extern void bk_part_read(BkFilterTable *table, int32 part, uint8 *bits);
extern bool bk_part_has(const BkBloomShape *shape, const uint8 *bits, uint64 hash);

typedef void (*BkPartVisitor)(void *argument, uint64 first_block, const uint8 *bits, uint64 blocks);

/* Visits in order each part that has a row or one of the `extra` hashes, which are sorted. */
extern void bk_filter_table_visit(BkFilterTable *table, const uint64 *extra, Size extra_count,
								  BkPartVisitor visit, void *argument);

#endif

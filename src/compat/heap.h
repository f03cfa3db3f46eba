/* Reading and writing heap rows beneath the executor. */
#ifndef BITKIT_COMPAT_HEAP_H
#define BITKIT_COMPAT_HEAP_H

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_publication.h"
#include "utils/snapmgr.h"

/* False if another transaction has deleted the row, or is doing so and `wait` is false. */
static inline bool
bk_delete_row(Relation table, ItemPointer row, bool wait)
{
	TM_FailureData failure;

	return table_tuple_delete(table, row, GetCurrentCommandId(true), SnapshotAny, InvalidSnapshot,
							  wait, &failure, false) == TM_Ok;
}

/*
 * Makes a row that another running transaction has inserted visible to all, for good, whatever
 * becomes of that transaction. Its index entries must be complete. Returns false if the inserter
 * has ended, or has changed the row since.
 */
extern bool bk_freeze_uncommitted_row(Relation table, ItemPointer row);

static inline bool
bk_publishes_inserts(Relation table)
{
#if PG_VERSION_NUM >= 150000
	PublicationDesc publication;

	RelationBuildPublicationDesc(table, &publication);
	return publication.pubactions.pubinsert;
#else
	return GetRelationPublicationActions(table)->pubinsert;
#endif
}

/* Shows logical decoding an insertion of this row, but leaves no row behind. */
extern void bk_announce_row(Relation table, HeapTuple row);

#endif

/*
 * A key is inserted as INSERT ... ON CONFLICT DO NOTHING does it, by speculative insertion. That
 * statement itself would cost several times as much, and above READ COMMITTED it fails with 40001
 * when the conflicting row is newer than the snapshot. Here the newer row simply gives the number:
 * numbers never change, so no snapshot can know another.
 */
#include "prelude.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "commands/sequence.h"
#include "executor/spi.h"
#include "storage/lmgr.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat/index_scan.h"
#include "maintain/dictionary/keys.h"
#include "maintain/sql.h"

/* An attempt fails only if a rival's key has vanished again, or if a user's trigger drops it. */
#define MAX_ATTEMPTS 1000

bool
bk_dictionary_find(const BkDictionary *dictionary, Relation table, Datum key, Snapshot snapshot,
				   int32 *id)
{
	Relation index = index_open(dictionary->key_index, NoLock);
	IndexScanDesc scan = bk_index_beginscan(table, index, snapshot, 1);
	ScanKeyData condition = dictionary->key_condition;
	bool found = false;

	condition.sk_argument = key;
	condition.sk_func.fn_mcxt = CurrentMemoryContext;
	index_rescan(scan, &condition, 1, NULL, 0);
	while (!found && index_getnext_tid(scan, ForwardScanDirection) != NULL)
	{
		TupleTableSlot *row = table_slot_create(table, NULL);
		bool is_null;

		found = index_fetch_heap(scan, row);
		if (found)
			*id = DatumGetInt32(slot_getattr(row, dictionary->id_column, &is_null));
		ExecDropSingleTupleTableSlot(row);
	}
	index_endscan(scan);
	index_close(index, NoLock);
	return found;
}

/* Waits for the transaction, if there is one, that has inserted the key and not yet ended. */
static void
wait_for_rival(const BkDictionary *dictionary, Relation table, Datum key)
{
	SnapshotData dirty = {.snapshot_type = SNAPSHOT_DIRTY};
	int32 id;

	while (bk_dictionary_find(dictionary, table, key, &dirty, &id) &&
		   TransactionIdIsValid(dirty.xmin))
	{
		if (dirty.speculativeToken != 0)
			SpeculativeInsertionWait(dirty.xmin, dirty.speculativeToken);
		else
			XactLockTableWait(dirty.xmin, table, NULL, XLTW_None);
	}
}

/* Returns false if a unique index already has the key, or may have it. */
static bool
insert_index_entries(const BkDictionary *dictionary, Relation table, Datum *values, ItemPointer row)
{
	bool is_null = false;
	bool is_new = true;

	for (int i = 0; i < dictionary->index_count && is_new; i++)
	{
		Relation index = index_open(dictionary->indexes[i], NoLock);
		AttrNumber column = index->rd_index->indkey.values[0];
		IndexUniqueCheck check = !index->rd_index->indisunique      ? UNIQUE_CHECK_NO
								 : column == dictionary->key_column ? UNIQUE_CHECK_PARTIAL
																	: UNIQUE_CHECK_YES;

		/* A btree needs no IndexInfo. */
		is_new =
			index_insert(index, &values[column - 1], &is_null, row, table, check, false, NULL) ||
			check != UNIQUE_CHECK_PARTIAL;
		index_close(index, NoLock);
	}
	return is_new;
}

static bool
insert_speculatively(const BkDictionary *dictionary, Relation table, Datum key, int32 id)
{
	TransactionId transaction = GetCurrentTransactionId();
	bool nulls[] = {false, false};
	Datum values[2];

	values[dictionary->id_column - 1] = Int32GetDatum(id);
	values[dictionary->key_column - 1] = key;

	HeapTuple row = heap_form_tuple(RelationGetDescr(table), values, nulls);
	uint32 token = SpeculativeInsertionLockAcquire(transaction);

	HeapTupleHeaderSetSpeculativeToken(row->t_data, token);
	heap_insert(table, row, GetCurrentCommandId(true), HEAP_INSERT_SPECULATIVE, NULL);

	bool is_new = insert_index_entries(dictionary, table, values, &row->t_self);

	if (is_new)
		heap_finish_speculative(table, &row->t_self);
	else
		heap_abort_speculative(table, &row->t_self);
	SpeculativeInsertionLockRelease(transaction);
	heap_freetuple(row);
	return is_new;
}

/* For a table to which its owner has added columns, constraints, triggers or other indexes. */
static void
insert_by_sql(const BkDictionary *dictionary, Datum key)
{
	Oid type = dictionary->key_type;
	const char *statement =
		psprintf("INSERT INTO %s (key) VALUES ($1) ON CONFLICT (key) DO NOTHING",
				 bk_relation_sql(dictionary->id));

	SPI_connect();
	if (SPI_execute_with_args(statement, 1, &type, &key, NULL, false, 0) < 0)
		elog(ERROR, "could not run \"%s\"", statement);
	SPI_finish();
}

int32
bk_dictionary_insert(const BkDictionary *dictionary, Relation table, Datum key)
{
	int32 id = dictionary->is_plain ? (int32) nextval_internal(dictionary->sequence, false) : 0;

	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++)
	{
		CHECK_FOR_INTERRUPTS();
		if (dictionary->is_plain && insert_speculatively(dictionary, table, key, id))
			return id;
		wait_for_rival(dictionary, table, key);
		if (bk_dictionary_find(dictionary, table, key, SnapshotSelf, &id))
			return id;
		if (!dictionary->is_plain)
			insert_by_sql(dictionary, key);
	}
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("could not add a key to dictionary \"%s\"", RelationGetRelationName(table)),
			errhint("Remove any trigger, rule or index that keeps the key out of the table."));
}

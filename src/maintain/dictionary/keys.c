/*
 * A key is inserted as INSERT ... ON CONFLICT DO NOTHING does it, by speculative insertion. That
 * statement itself would cost several times as much, and above READ COMMITTED it fails with 40001
 * when the conflicting row is newer than the snapshot. Here the newer row simply gives the number:
 * numbers never change, so no snapshot can know another.
 */
#include "prelude.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "commands/sequence.h"
#include "executor/spi.h"
#include "storage/lmgr.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "maintain/dictionary/keys.h"
#include "maintain/sql.h"

/* An attempt fails only if a rival's key has vanished again, or if a user's trigger drops it. */
#define MAX_ATTEMPTS 1000

bool
bk_dictionary_find(const BkDictionary *dictionary, Relation table, Datum key, Snapshot snapshot,
				   int32 *id)
{
	ScanKeyData condition;
	bool is_null;

	ScanKeyEntryInitialize(&condition, 0, dictionary->key_column, BTEqualStrategyNumber, InvalidOid,
						   dictionary->key_collation, dictionary->key_equality, key);

	SysScanDesc scan =
		systable_beginscan(table, dictionary->key_index, true, snapshot, 1, &condition);
	HeapTuple row = systable_getnext(scan);

	if (row != NULL)
		*id = DatumGetInt32(
			heap_getattr(row, dictionary->id_column, RelationGetDescr(table), &is_null));
	systable_endscan(scan);
	return row != NULL;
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
insert_index_entries(const BkDictionary *dictionary, Relation table, TupleTableSlot *row)
{
	bool is_new = true;

	for (int i = 0; i < dictionary->index_count && is_new; i++)
	{
		Relation index = index_open(dictionary->indexes[i], RowExclusiveLock);
		AttrNumber column = index->rd_index->indkey.values[0];
		IndexUniqueCheck check = !index->rd_index->indisunique      ? UNIQUE_CHECK_NO
								 : column == dictionary->key_column ? UNIQUE_CHECK_PARTIAL
																	: UNIQUE_CHECK_YES;

		/* A btree needs no IndexInfo. */
		is_new = index_insert(index, &row->tts_values[column - 1], &row->tts_isnull[column - 1],
							  &row->tts_tid, table, check, false, NULL) ||
				 check != UNIQUE_CHECK_PARTIAL;
		index_close(index, NoLock);
	}
	return is_new;
}

static bool
insert_speculatively(const BkDictionary *dictionary, Relation table, Datum key, int32 id)
{
	TupleTableSlot *row = table_slot_create(table, NULL);
	TransactionId transaction = GetCurrentTransactionId();

	row->tts_values[dictionary->id_column - 1] = Int32GetDatum(id);
	row->tts_values[dictionary->key_column - 1] = key;
	row->tts_isnull[0] = row->tts_isnull[1] = false;
	ExecStoreVirtualTuple(row);

	uint32 token = SpeculativeInsertionLockAcquire(transaction);

	table_tuple_insert_speculative(table, row, GetCurrentCommandId(true), 0, NULL, token);
	slot_getallattrs(row);

	bool is_new = insert_index_entries(dictionary, table, row);

	table_tuple_complete_speculative(table, row, token, is_new);
	SpeculativeInsertionLockRelease(transaction);
	ExecDropSingleTupleTableSlot(row);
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

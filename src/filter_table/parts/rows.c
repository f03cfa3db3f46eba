/* Changing the rows of a filter table without ever waiting for another writer. */
#include "prelude.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "rewrite/rewriteHandler.h"
#include "utils/snapmgr.h"

#include "compat/heap.h"
#include "filter_table/parts/layout.h"
#include "filter_table/parts/rows.h"

void
bk_rows_begin(BkRowWriter *writer, BkFilterTable *table)
{
	EState *executor = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(executor->es_query_cxt);

	CommandCounterIncrement();
	executor->es_snapshot = SnapshotSelf;
	*writer = (BkRowWriter){.table = table,
							.role = bk_enter_role(table->relation->rd_rel->relowner),
							.executor = executor};
	InitResultRelInfo(&writer->target, table->relation, 0, NULL, 0);
	writer->target.ri_TrigDesc = NULL;
	ExecOpenIndices(&writer->target, false);
	writer->locked = table_slot_create(table->relation, &executor->es_tupleTable);
	writer->new_row = table_slot_create(table->relation, &executor->es_tupleTable);
	for (int column = BK_COLUMN_COUNT; column < RelationGetNumberOfAttributes(table->relation);
		 column++)
	{
		Form_pg_attribute added = TupleDescAttr(RelationGetDescr(table->relation), column);
		Node *value = added->attisdropped || added->attgenerated
						  ? NULL
						  : build_column_default(table->relation, column + 1);

		writer->defaults = lappend(
			writer->defaults, value != NULL ? ExecPrepareExpr((Expr *) value, executor) : NULL);
	}
	MemoryContextSwitchTo(caller);
}

void
bk_rows_end(BkRowWriter *writer)
{
	CommandCounterIncrement();
	ExecCloseIndices(&writer->target);
	ExecResetTupleTable(writer->executor->es_tupleTable, false);
	FreeExecutorState(writer->executor);
	bk_leave_role(writer->role);
}

bool
bk_rows_lock(BkRowWriter *writer, ItemPointer place)
{
	TM_FailureData failure;

	return table_tuple_lock(writer->table->relation, place, SnapshotSelf, writer->locked,
							GetCurrentCommandId(true), LockTupleExclusive, LockWaitSkip, 0,
							&failure) == TM_Ok;
}

bool
bk_rows_delete(BkRowWriter *writer, ItemPointer place)
{
	return bk_delete_row(writer->table->relation, place, false);
}

/* Equal ids would make one insert wait for another. They must also differ from restored ones. */
static int64
new_row_id(void)
{
	static uint64 id;

	if (id == 0 && !pg_strong_random(&id, sizeof(id)))
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR),
				errmsg("could not generate a random number"));
	return (int64) id++;
}

void
bk_rows_store(BkRowWriter *writer, bool replace, int32 part, const void *data, Size size)
{
	TupleTableSlot *row = ExecClearTuple(writer->new_row);
	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(writer->executor));
	bytea *value = palloc(VARHDRSZ + size);
	bool is_null;

	SET_VARSIZE(value, VARHDRSZ + size);
	memcpy(VARDATA(value), data, size);
	row->tts_values[BK_COLUMN_PART - 1] = Int32GetDatum(part);
	row->tts_values[BK_COLUMN_ROW_ID - 1] =
		replace ? slot_getattr(writer->locked, BK_COLUMN_ROW_ID, &is_null)
				: Int64GetDatum(new_row_id());
	row->tts_values[BK_COLUMN_DATA - 1] = PointerGetDatum(value);
	memset(row->tts_isnull, 0, BK_COLUMN_COUNT * sizeof(bool));
	for (int i = 0; i < list_length(writer->defaults); i++)
		if (!(row->tts_isnull[BK_COLUMN_COUNT + i] = list_nth(writer->defaults, i) == NULL))
			row->tts_values[BK_COLUMN_COUNT + i] = ExecEvalExpr(
				list_nth(writer->defaults, i), GetPerTupleExprContext(writer->executor),
				&row->tts_isnull[BK_COLUMN_COUNT + i]);
	ExecStoreVirtualTuple(row);

	/* The executor caches things here that must last as long as it does. */
	MemoryContextSwitchTo(writer->executor->es_query_cxt);
	if (replace)
		ExecSimpleRelationUpdate(&writer->target, writer->executor, NULL, writer->locked, row);
	else
		ExecSimpleRelationInsert(&writer->target, writer->executor, row);
	ResetPerTupleExprContext(writer->executor);
	MemoryContextSwitchTo(caller);
}

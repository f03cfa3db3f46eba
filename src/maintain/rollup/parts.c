/* The table of parts, read and written beneath SQL. */
#include "prelude.h"

#include "access/detoast.h"
#include "access/nbtree.h"
#include "access/relscan.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat/index_scan.h"
#include "compat/rollup.h"
#include "maintain/rollup/parts.h"

/* A part's share of the work that does not depend on its values. */
#define PART_OVERHEAD 100

/* The owner matters: anybody can write a view that names another's table as its parts. */
static void
check_table(const BkParts *parts)
{
	TupleDesc actual = RelationGetDescr(parts->table), expected = parts->query->part_layout;
	bool matches = actual->natts == expected->natts &&
				   parts->table->rd_rel->relkind == RELKIND_RELATION &&
				   parts->table->rd_rel->relowner == parts->rollup->owner;

	for (int i = 0; matches && i < actual->natts; i++)
		matches = TupleDescAttr(actual, i)->atttypid == TupleDescAttr(expected, i)->atttypid;
	if (!matches)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" does not have the columns and owner that rollup \"%s\" needs",
					   RelationGetRelationName(parts->table), get_rel_name(parts->rollup->view)),
				errhint("Drop the rollup with bitkit_rollup_drop(), and create it again."));
}

static bool
is_index_of_groups(const BkParts *parts, Relation index, const IndexInfo *info)
{
	int count = bk_partition_column(parts->query) + 1;
	Bitmapset *columns = NULL;

	if (index->rd_rel->relam != BTREE_AM_OID || !index->rd_index->indisvalid ||
		info->ii_Predicate != NIL || info->ii_NumIndexKeyAttrs != count)
		return false;
	for (int i = 0; i < count; i++)
		if (info->ii_IndexAttrNumbers[i] > 0 && info->ii_IndexAttrNumbers[i] <= count)
			columns = bms_add_member(columns, info->ii_IndexAttrNumbers[i]);
	return bms_num_members(columns) == count;
}

static void
open_indexes(BkParts *parts)
{
	ResultRelInfo *target = parts->target = makeNode(ResultRelInfo);

	InitResultRelInfo(target, parts->table, 0, NULL, 0);
	ExecOpenIndices(target, false);
	for (int i = 0; i < target->ri_NumIndices && parts->index == NULL; i++)
		if (is_index_of_groups(parts, target->ri_IndexRelationDescs[i],
							   target->ri_IndexRelationInfo[i]))
			parts->index = target->ri_IndexRelationDescs[i];
}

void
bk_parts_open(BkParts *parts, Oid view)
{
	BkRollup *rollup;

	do
	{
		rollup = bk_rollup(view);
		LockRelationOid(rollup->parts, RowExclusiveLock);
	} while (!rollup->is_current);

	*parts = (BkParts){.rollup = rollup, .estate = CreateExecutorState()};
	parts->caller = MemoryContextSwitchTo(parts->estate->es_query_cxt);
	parts->role = bk_enter_role(rollup->owner);
	PushActiveSnapshot(ActiveSnapshotSet() ? GetActiveSnapshot() : GetTransactionSnapshot());
	parts->query = bk_query_of(rollup);
	parts->table = table_open(rollup->parts, NoLock);
	check_table(parts);
	parts->written = MakeSingleTupleTableSlot(RelationGetDescr(parts->table), &TTSOpsVirtual);
	open_indexes(parts);
}

void
bk_parts_close(BkParts *parts)
{
	ExecDropSingleTupleTableSlot(parts->written);
	ExecCloseIndices(parts->target);
	table_close(parts->table, NoLock);
	PopActiveSnapshot();
	bk_leave_role(parts->role);
	MemoryContextSwitchTo(parts->caller);
	FreeExecutorState(parts->estate);
	CommandCounterIncrement();
}

void
bk_parts_insert(BkParts *parts, const Datum *values, const bool *nulls)
{
	TupleTableSlot *slot = ExecClearTuple(parts->written);
	Size count = slot->tts_tupleDescriptor->natts;

	memcpy(slot->tts_values, values, count * sizeof(Datum));
	memcpy(slot->tts_isnull, nulls, count * sizeof(bool));
	ExecStoreVirtualTuple(slot);
	table_tuple_insert(parts->table, slot, GetCurrentCommandId(true), TABLE_INSERT_NO_LOGICAL,
					   NULL);
	bk_index_row(parts->target, slot, parts->estate);
	ResetPerTupleExprContext(parts->estate);
}

Size
bk_part_size(const BkParts *parts, const Datum *values, const bool *nulls)
{
	TupleDesc layout = parts->query->part_layout;
	Size size = PART_OVERHEAD;

	for (int i = bk_rows_column(parts->query); i < layout->natts; i++)
		if (!nulls[i] && TupleDescAttr(layout, i)->attlen == -1)
			size += toast_raw_datum_size(values[i]);
	return size;
}

/* Returns whether any column has a value. */
static bool
store_measure(const BkMeasure *measure, const TupleTableSlot *row, int first_total, bool negate,
			  Datum *values, bool *nulls)
{
	NullableDatum totals[BK_MEASURE_TOTALS] = {0}, columns[BK_MEASURE_COLUMNS];
	bool has_value = false;

	for (int i = 0; i < measure->total_count; i++)
		totals[i] =
			(NullableDatum){row->tts_values[first_total + i], row->tts_isnull[first_total + i]};
	for (int i = 0; i < BK_MEASURE_COLUMNS; i++)
		columns[i] = (NullableDatum){.isnull = true};
	Assert(measure->kind->store != NULL || !negate);
	if (measure->kind->store != NULL)
		measure->kind->store(totals, negate, columns);
	else
		columns[0] = totals[0];
	for (int i = 0; i < measure->column_count; i++)
	{
		values[measure->first_column + i] = columns[i].value;
		nulls[measure->first_column + i] = columns[i].isnull;
		has_value |= !columns[i].isnull;
	}
	return has_value;
}

Size
bk_parts_add(BkParts *parts, const Datum *keys, const bool *key_nulls, Oid partition,
			 const TupleTableSlot *totals, bool negate)
{
	const BkRollupQuery *query = parts->query;
	Datum *values = palloc(query->part_layout->natts * sizeof(Datum));
	bool *nulls = palloc0(query->part_layout->natts * sizeof(bool));
	int next_total = query->key_count;
	int64 rows = DatumGetInt64(totals->tts_values[next_total++]);
	bool adds_something = rows != 0;
	ListCell *item;

	memcpy(values, keys, query->key_count * sizeof(Datum));
	memcpy(nulls, key_nulls, query->key_count * sizeof(bool));
	values[bk_partition_column(query)] = ObjectIdGetDatum(partition);
	values[bk_rows_column(query)] = Int64GetDatum(negate ? -rows : rows);
	foreach (item, query->measures)
	{
		const BkMeasure *measure = lfirst(item);

		adds_something |= store_measure(measure, totals, next_total, negate, values, nulls);
		next_total += measure->total_count;
	}
	if (!adds_something)
		return 0;
	bk_parts_insert(parts, values, nulls);
	return bk_part_size(parts, values, nulls);
}

bool
bk_delete_row(Relation table, ItemPointer row, bool wait)
{
	TM_FailureData failure;

	return table_tuple_delete(table, row, GetCurrentCommandId(true), SnapshotAny, InvalidSnapshot,
							  wait, &failure, false) == TM_Ok;
}

static Relation
index_of(const BkParts *parts)
{
	if (parts->index == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" has lost the index that rollup \"%s\" needs",
					   RelationGetRelationName(parts->table), get_rel_name(parts->rollup->view)),
				errhint("Create a btree on its key columns and \"partition\"."));
	return parts->index;
}

static int
make_scan_keys(const BkParts *parts, BkPartFilter filter, ScanKey scan_keys)
{
	Relation index = index_of(parts);
	int count = 0;

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
	{
		int column = index->rd_index->indkey.values[i] - 1;
		bool is_partition = column == bk_partition_column(parts->query);
		Oid type = index->rd_opcintype[i];

		if (is_partition ? !filter.by_partition : filter.keys == NULL)
			continue;
		if (!is_partition && filter.key_nulls[column])
			ScanKeyEntryInitialize(&scan_keys[count++], SK_ISNULL | SK_SEARCHNULL,
								   (AttrNumber) (i + 1), InvalidStrategy, InvalidOid, InvalidOid,
								   InvalidOid, 0);
		else
			ScanKeyEntryInitialize(&scan_keys[count++], 0, (AttrNumber) (i + 1),
								   BTEqualStrategyNumber, InvalidOid, index->rd_indcollation[i],
								   get_opcode(get_opfamily_member(index->rd_opfamily[i], type, type,
																  BTEqualStrategyNumber)),
								   is_partition ? ObjectIdGetDatum(filter.partition)
												: filter.keys[column]);
	}
	return count;
}

int64
bk_parts_scan(BkParts *parts, BkPartFilter filter, Snapshot snapshot, BkPartVisitor visit,
			  void *argument)
{
	ScanKeyData keys[INDEX_MAX_KEYS];
	int key_count = make_scan_keys(parts, filter, keys);
	IndexScanDesc scan = bk_index_beginscan(parts->table, parts->index, snapshot, key_count);
	TupleTableSlot *part = table_slot_create(parts->table, NULL);
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit rollup scan", ALLOCSET_DEFAULT_SIZES);
	int64 passed = 0;

	index_rescan(scan, keys, key_count, NULL, 0);
	while (index_getnext_tid(scan, ForwardScanDirection) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		if (!index_fetch_heap(scan, part))
		{
			passed += !scan->kill_prior_tuple;
			continue;
		}
		slot_getallattrs(part);

		MemoryContext caller = MemoryContextSwitchTo(memory);

		visit(parts, part, argument);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(memory);
	}
	MemoryContextDelete(memory);
	ExecDropSingleTupleTableSlot(part);
	index_endscan(scan);
	return passed;
}

bool
bk_parts_match(const BkParts *parts, const Datum *a, const bool *a_nulls, const Datum *b,
			   const bool *b_nulls)
{
	Relation index = index_of(parts);

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
	{
		int column = index->rd_index->indkey.values[i] - 1;
		FmgrInfo *compare = index_getprocinfo(index, (AttrNumber) (i + 1), BTORDER_PROC);

		if (a_nulls[column] != b_nulls[column] ||
			(!a_nulls[column] && DatumGetInt32(FunctionCall2Coll(compare, index->rd_indcollation[i],
																 a[column], b[column])) != 0))
			return false;
	}
	return true;
}

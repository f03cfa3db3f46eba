/* The table of parts. */
#include "prelude.h"

#include "access/detoast.h"
#include "access/heapam.h"
#include "access/nbtree.h"
#include "access/xact.h"
#include "replication/logicalworker.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "common/keys.h"
#include "compat/index_scan.h"
#include "rollup/store/parts.h"
#include "server/attempt.h"

/* A part's share of the work that does not depend on its values. */
#define PART_OVERHEAD 100

void
bk_parts_open(BkParts *parts, BkRollup *rollup, LOCKMODE lock)
{
	ListCell *item;

	if (rollup->indexes == NIL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the tables behind rollup \"%s\" have been altered", get_rel_name(rollup->view)),
			errhint("%s", rollup->follower.kind->consequence));
	*parts = (BkParts){rollup, rollup->query, table_open(rollup->parts, lock),
					   .memory = CurrentMemoryContext};
	foreach (item, rollup->indexes)
		parts->indexes = lappend(parts->indexes, index_open(lfirst_oid(item), lock));
	parts->index = linitial(parts->indexes);
}

void
bk_parts_close(BkParts *parts)
{
	ListCell *item;

	foreach (item, parts->indexes)
		index_close(lfirst(item), NoLock);
	table_close(parts->table, NoLock);
}

void
bk_parts_insert(BkParts *parts, BkPart part)
{
	HeapTuple row = heap_form_tuple(RelationGetDescr(parts->table), part.values, part.nulls);
	ListCell *item;

	heap_insert(parts->table, row, GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL, NULL);
	foreach (item, parts->indexes)
	{
		Relation index = lfirst(item);
		Datum values[INDEX_MAX_KEYS];
		bool nulls[INDEX_MAX_KEYS];

		for (int i = 0; i < index->rd_index->indnatts; i++)
		{
			values[i] = part.values[index->rd_index->indkey.values[i] - 1];
			nulls[i] = part.nulls[index->rd_index->indkey.values[i] - 1];
		}

		/* A btree needs no IndexInfo. */
		index_insert(index, values, nulls, &row->t_self, parts->table, UNIQUE_CHECK_NO, false,
					 NULL);
	}
	heap_freetuple(row);
}

void
bk_begin_part_scan(BkPartScan *scan, BkParts *parts, Snapshot snapshot, ScanKey keys, int key_count)
{
	*scan = (BkPartScan){bk_index_beginscan(parts->table, parts->index, snapshot, key_count),
						 .slot = table_slot_create(parts->table, NULL)};
	index_rescan(scan->scan, keys, key_count, NULL, 0);
}

bool
bk_next_part(BkPartScan *scan)
{
	while (index_getnext_tid(scan->scan, ForwardScanDirection) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		if (index_fetch_heap(scan->scan, scan->slot))
		{
			slot_getallattrs(scan->slot);
			return true;
		}
		scan->passed += !scan->scan->kill_prior_tuple;
	}
	return false;
}

void
bk_end_part_scan(BkPartScan *scan)
{
	ExecDropSingleTupleTableSlot(scan->slot);
	index_endscan(scan->scan);
}

static ScanKey
equality_keys(const BkParts *parts)
{
	MemoryContext caller = MemoryContextSwitchTo(parts->memory);
	Relation index = parts->index;
	ScanKey keys = palloc(index->rd_index->indnatts * sizeof(ScanKeyData));

	for (int i = 0; i < index->rd_index->indnatts; i++)
	{
		Oid type = index->rd_opcintype[i];
		Oid equals = get_opfamily_member(index->rd_opfamily[i], type, type, BTEqualStrategyNumber);

		ScanKeyEntryInitialize(&keys[i], 0, (AttrNumber) (i + 1), BTEqualStrategyNumber, InvalidOid,
							   index->rd_indcollation[i], get_opcode(equals), 0);
	}
	MemoryContextSwitchTo(caller);
	return keys;
}

int
bk_keys_of_group(BkParts *parts, BkPart part, bool with_leaf, ScanKey keys)
{
	int count = parts->query->key_count + with_leaf;

	if (parts->group_keys == NULL)
		parts->group_keys = equality_keys(parts);
	for (int i = 0; i < count; i++)
	{
		int column = parts->index->rd_index->indkey.values[i] - 1;

		keys[i] = parts->group_keys[i];
		keys[i].sk_argument = part.values[column];
		if (part.nulls[column])
			keys[i].sk_flags = SK_ISNULL | SK_SEARCHNULL;
	}
	return count;
}

BkPart
bk_empty_part(const BkRollupQuery *query)
{
	int count = query->part_layout->natts;
	Datum *values = palloc0(count * (sizeof(Datum) + sizeof(bool)));

	return (BkPart){values, memset(values + count, true, count)};
}

BkPart
bk_copy_current_part(const BkPartScan *scan)
{
	const TupleTableSlot *slot = scan->slot;
	const HeapTupleData *row = ((const HeapTupleTableSlot *) slot)->tuple;
	TupleDesc layout = slot->tts_tupleDescriptor;
	Size arrays = MAXALIGN(layout->natts * (sizeof(Datum) + sizeof(bool)));
	Datum *values = palloc(arrays + row->t_len);
	char *bytes = memcpy((char *) values + arrays, row->t_data, row->t_len);

	for (int i = 0; i < layout->natts; i++)
		values[i] = slot->tts_isnull[i] || TupleDescAttr(layout, i)->attbyval
						? slot->tts_values[i]
						: PointerGetDatum(bytes + (DatumGetPointer(slot->tts_values[i]) -
												   (char *) row->t_data));
	return (BkPart){values, memcpy(values + layout->natts, slot->tts_isnull, layout->natts)};
}

static bool
has_same_bytes(const BkRollupQuery *query, BkPart a, BkPart b, int key)
{
	Form_pg_attribute column = TupleDescAttr(query->part_layout, key);

	if (a.nulls[key] || b.nulls[key])
		return a.nulls[key] == b.nulls[key];
	return column->attbyval ? bk_sign_extend(a.values[key], column->attlen) ==
								  bk_sign_extend(b.values[key], column->attlen)
							: datum_image_eq(a.values[key], b.values[key], false, column->attlen);
}

bool
bk_same_spelling(const BkRollupQuery *query, BkPart a, BkPart b)
{
	for (int key = query->key_count - 1; key >= 0; key--)
		if (!has_same_bytes(query, a, b, key))
			return false;
	return true;
}

bool
bk_same_group(const BkParts *parts, BkPart a, BkPart b)
{
	Relation index = parts->index;

	for (int i = parts->query->key_count - 1; i >= 0; i--)
	{
		int key = index->rd_index->indkey.values[i] - 1;

		if (!has_same_bytes(parts->query, a, b, key) &&
			(a.nulls[key] || b.nulls[key] ||
			 DatumGetInt32(
				 FunctionCall2Coll(index_getprocinfo(index, (AttrNumber) (i + 1), BTORDER_PROC),
								   index->rd_indcollation[i], a.values[key], b.values[key])) != 0))
			return false;
	}
	return true;
}

static int
end_of_measures(const BkRollupQuery *query)
{
	return query->part_layout->natts - 2 * list_length(query->times);
}

bool
bk_part_adds_nothing(const BkRollupQuery *query, BkPart part)
{
	bool has_history = query->mode != BK_FOLLOWS_ALL;

	for (int i = query->key_count + BK_PART_DELETED; i < end_of_measures(query); i++)
		if (!part.nulls[i] && !(has_history && i == query->key_count + BK_PART_MISSING))
			return false;
	return bk_part_number(query, part, BK_PART_ROWS) == 0 &&
		   bk_part_number(query, part, BK_PART_CHECKSUM) == 0;
}

bool
bk_part_lacks(const BkRollupQuery *query, BkPart part, int measure)
{
	int column = query->key_count + BK_PART_MISSING;

	if (query->mode == BK_FOLLOWS_ALL || part.nulls[column])
		return false;

	const bytea *bits = DatumGetByteaPP(part.values[column]);

	return (Size) measure / 8 < VARSIZE_ANY_EXHDR(bits) &&
		   (VARDATA_ANY(bits)[measure / 8] >> measure % 8 & 1);
}

static void
merge_missing(const BkRollupQuery *query, const BkPart *parts, int count, BkPart into)
{
	int column = query->key_count + BK_PART_MISSING, measures = list_length(query->measures);
	bytea *bits = palloc0(VARHDRSZ + measures / 8 + 1);

	SET_VARSIZE(bits, VARHDRSZ + measures / 8 + 1);
	for (int m = 0; m < measures; m++)
	{
		int lacking = 0;

		for (int i = 0; i < count; i++)
			lacking += bk_part_lacks(query, parts[i], m);
		VARDATA(bits)[m / 8] |= (char) ((lacking == count) << m % 8);
		into.nulls[column] &= lacking < count;
	}
	into.values[column] = PointerGetDatum(bits);
}

BkPart
bk_merge_parts(const BkRollupQuery *query, const BkPart *parts, int count, bool is_last)
{
	BkPart merged = bk_empty_part(query);
	BkPartColumn last = query->mode == BK_FOLLOWS_ALL ? BK_PART_CHECKSUM : BK_PART_DELETED;
	ListCell *item;

	memcpy(merged.values, parts[0].values, (query->key_count + 1) * sizeof(Datum));
	memcpy(merged.nulls, parts[0].nulls, query->key_count + 1);
	for (BkPartColumn column = BK_PART_ROWS; column <= last; column++)
	{
		uint64 total = 0;

		for (int i = 0; i < count; i++)
			total += (uint64) bk_part_number(query, parts[i], column);
		bk_set_part_number(query, merged, column, (int64) total);
	}
	if (query->mode != BK_FOLLOWS_ALL)
		merge_missing(query, parts, count, merged);
	foreach (item, query->measures)
		((BkMeasure *) lfirst(item))->kind->merge(lfirst(item), parts, count, is_last, merged);
	for (int column = end_of_measures(query); column < query->part_layout->natts; column += 2)
	{
		BkTimeBounds bounds = bk_time_bounds(parts, count, column);

		merged.values[column] = Int64GetDatum(bounds.least);
		merged.values[column + 1] = Int64GetDatum(bounds.greatest);
		merged.nulls[column] = merged.nulls[column + 1] = false;
	}
	return merged;
}

Size
bk_part_size(const BkRollupQuery *query, BkPart part)
{
	Size size = PART_OVERHEAD;

	for (int i = query->key_count; i < query->part_layout->natts; i++)
		if (!part.nulls[i] && TupleDescAttr(query->part_layout, i)->attlen == -1)
			size += toast_raw_datum_size(part.values[i]);
	return size;
}

uint64
bk_hash_image(Datum value, int length)
{
	if (length > 0)
		return XXH3_64bits(DatumGetPointer(value), length);

	const struct varlena *bytes = PG_DETOAST_DATUM_PACKED(value);

	return XXH3_64bits(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
}

/* A rollup that keeps deleted rows could never make up for one. Still, it halts no subscription. */
const char *
bk_try_for_writer(const BkRollup *rollup, void (*work)(void *), void *argument)
{
	ErrorData *error = bk_attempt(work, argument);

	if (error == NULL)
		return NULL;
	if (rollup->mode != BK_KEEPS_DELETED || IsLogicalWorker())
		return MemoryContextStrdup(TopTransactionContext,
								   psprintf("A row could not be counted: %s.", error->message));
	error->message =
		psprintf("cannot update rollup \"%s\": %s", get_rel_name(rollup->view), error->message);
	ReThrowError(error);
}

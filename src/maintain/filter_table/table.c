/* Defining, opening and reading filter tables. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/relscan.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/varlena.h"

#include "maintain/filter_table/statement.h"
#include "maintain/filter_table/table.h"

#define NAME(table) RelationGetRelationName((table)->relation)

BkBloomShape
bk_filter_table_shape(double capacity, double error)
{
	BkBloomShape shape = bk_bloom_shape(BK_BLOOM_PLAIN, capacity, error);

	if (shape.blocks > BK_BLOOM_MAX_BLOCKS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("filter table is too large"),
				errdetail("It needs " UINT64_FORMAT " bytes, and the limit is 2 TiB.",
						  bk_bloom_cell_bytes(&shape)));
	return shape;
}

Oid
bk_filter_table_define(text *name)
{
	RangeVar *parsed = makeRangeVarFromNameList(textToQualifiedNameList(name));
	Oid schema = RangeVarGetCreationNamespace(parsed);
	const char *quoted = quote_qualified_identifier(get_namespace_name(schema), parsed->relname);

	bk_run_statement(psprintf("CREATE TABLE %s (part pg_catalog.int4, tag pg_catalog.int8, "
							  "data pg_catalog.bytea NOT NULL, PRIMARY KEY (part, tag)) USING heap",
							  quoted),
					 NULL);
	return get_relname_relid(parsed->relname, schema);
}

static bool
has_filter_columns(Relation relation)
{
	static const Oid types[BK_COLUMN_COUNT] = {INT4OID, INT8OID, BYTEAOID};
	TupleDesc columns = RelationGetDescr(relation);

	if (relation->rd_rel->relkind != RELKIND_RELATION ||
		relation->rd_rel->relam != HEAP_TABLE_AM_OID || columns->natts != BK_COLUMN_COUNT)
		return false;
	for (int i = 0; i < BK_COLUMN_COUNT; i++)
		if (TupleDescAttr(columns, i)->atttypid != types[i])
			return false;
	return true;
}

static Relation
open_filter_key(Relation relation, LOCKMODE lock)
{
	if (!relation->rd_indexvalid)
		list_free(RelationGetIndexList(relation));
	if (!OidIsValid(relation->rd_pkindex))
		return NULL;

	Relation index = index_open(relation->rd_pkindex, Min(lock, RowExclusiveLock));
	const int2vector *key = &index->rd_index->indkey;

	return key->dim1 == 2 && key->values[0] == BK_COLUMN_PART && key->values[1] == BK_COLUMN_TAG
			   ? index
			   : NULL;
}

void
bk_filter_table_open(BkFilterTable *table, Oid id, LOCKMODE lock, AclMode rights)
{
	bool writes = lock != AccessShareLock;

	/* Before the lock, so that a caller without rights cannot hold anybody up. */
	if (rights != ACL_NO_RIGHTS && pg_class_aclmask(id, GetUserId(), rights, ACLMASK_ALL) != rights)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for filter table %s", get_rel_name(id)),
				errdetail("This takes %s.", rights & ACL_DELETE
												? "SELECT, INSERT, UPDATE and DELETE"
											: writes ? "SELECT, INSERT and UPDATE"
													 : "SELECT"));

	Relation relation = table->relation = table_open(id, lock);

	table->index = has_filter_columns(relation) ? open_filter_key(relation, lock) : NULL;
	if (table->index == NULL)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("\"%s\" is not a filter table", NAME(table)),
			errhint("Make one with bloom_table_create(), and leave its columns and key alone."));

	/* Rows are read and written below the executor, where neither would take effect. */
	if ((rights != ACL_NO_RIGHTS && relation->rd_rel->relrowsecurity &&
		 check_enable_rls(id, InvalidOid, true) == RLS_ENABLED) ||
		(writes && relation->trigdesc != NULL))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("filter table \"%s\" must have no row security and no triggers", NAME(table)));

	bk_filter_table_use_snapshot(table);
}

void
bk_filter_table_use_snapshot(BkFilterTable *table)
{
	table->snapshot = *GetActiveSnapshot();
	table->snapshot.curcid = GetCurrentCommandId(false);
}

void
bk_filter_table_close(BkFilterTable *table)
{
	index_close(table->index, NoLock);
	table_close(table->relation, NoLock);
}

static SysScanDesc
scan_parts(BkFilterTable *table, Snapshot snapshot, StrategyNumber strategy, int32 part)
{
	ScanKeyData key;

	ScanKeyInit(&key, BK_COLUMN_PART, strategy,
				strategy == BTEqualStrategyNumber ? F_INT4EQ : F_INT4GT, Int32GetDatum(part));
	return systable_beginscan_ordered(table->relation, table->index, snapshot, 1, &key);
}

SysScanDesc
bk_part_scan(BkFilterTable *table, Snapshot snapshot, int32 part)
{
	return scan_parts(table, snapshot, BTEqualStrategyNumber, part);
}

static HeapTuple
next_row(SysScanDesc scan)
{
	CHECK_FOR_INTERRUPTS();
	return systable_getnext_ordered(scan, ForwardScanDirection);
}

static bool
caller_sees_row(BkFilterTable *table, SysScanDesc scan)
{
	return table_tuple_satisfies_snapshot(table->relation, scan->slot, &table->snapshot);
}

HeapTuple
bk_next_current_row(BkFilterTable *table, SysScanDesc scan)
{
	HeapTuple row;

	while ((row = next_row(scan)) != NULL && !caller_sees_row(table, scan))
		;
	return row;
}

static void
report_damage(BkFilterTable *table, const char *fault)
{
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("filter table \"%s\" is damaged", NAME(table)), errdetail("%s", fault),
			errhint("Create it anew, or if it is attached, call bloom_table_rebuild() with a "
					"capacity and an error rate."));
}

static const bytea *
row_data(BkFilterTable *table, HeapTuple row)
{
	bool is_null;
	Datum data = heap_getattr(row, BK_COLUMN_DATA, RelationGetDescr(table->relation), &is_null);

	if (is_null)
		report_damage(table, "A row has no data.");
	return DatumGetByteaPP(data);
}

typedef enum Header
{
	HEADER_MISSING,
	HEADER_UNSEEN, /* by the caller's snapshot */
	HEADER_SEEN
} Header;

/* Sessions that add the first keys at the same time may each leave a header with the key type. */
static Header
find_header(BkFilterTable *table, Snapshot snapshot, BkBloomShape *shape)
{
	SysScanDesc scan = bk_part_scan(table, snapshot, BK_HEADER_PART);
	Header found = HEADER_MISSING;
	HeapTuple row;

	while ((row = next_row(scan)) != NULL)
	{
		const bytea *data = row_data(table, row);
		BkBloomShape read;

		if (VARSIZE_ANY_EXHDR(data) != sizeof(read))
			report_damage(table, "Its header row has the wrong length.");
		memcpy(&read, VARDATA_ANY(data), sizeof(read));

		const char *fault = bk_bloom_shape_fault(&read, BK_BLOOM_PLAIN);

		if (fault != NULL)
			report_damage(table, fault);
		*shape = found == HEADER_MISSING ? read : bk_bloom_common_shape(shape, &read, "unite");
		if (found != HEADER_SEEN)
			found = snapshot != SnapshotSelf || caller_sees_row(table, scan) ? HEADER_SEEN
																			 : HEADER_UNSEEN;
	}
	systable_endscan_ordered(scan);
	return found;
}

bool
bk_filter_table_read_latest_header(BkFilterTable *table)
{
	/* The scan can miss a header that is being replaced just then. That happens only once. */
	Header found = find_header(table, SnapshotSelf, &table->shape);

	if (found == HEADER_MISSING)
		found = find_header(table, SnapshotSelf, &table->shape);
	if (found == HEADER_MISSING)
		report_damage(table, "It has no header row.");
	return found == HEADER_SEEN;
}

void
bk_refuse_old_snapshot(BkFilterTable *table)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("filter table \"%s\" is newer than this transaction's snapshot", NAME(table)),
			errhint("Retry the transaction."));
}

void
bk_filter_table_read_header(BkFilterTable *table)
{
	BkBloomShape latest;

	if (find_header(table, &table->snapshot, &table->shape) == HEADER_MISSING)
	{
		bk_filter_table_read_latest_header(table);
		bk_refuse_old_snapshot(table);
	}

	/* This transaction may be adding keys of a type that another has recorded since. */
	if (table->shape.key_type == BK_KEY_NONE &&
		find_header(table, SnapshotSelf, &latest) != HEADER_MISSING)
		table->shape.key_type = latest.key_type;
}

const bytea *
bk_part_row_data(BkFilterTable *table, HeapTuple row)
{
	const bytea *data = row_data(table, row);
	Size size = VARSIZE_ANY_EXHDR(data);

	if (size > BK_PART_BYTES || size % sizeof(uint64) != 0)
		report_damage(table, psprintf("A row has %zu bytes of data.", size));
	return data;
}

void
bk_part_absorb(const BkBloomShape *shape, int32 part, uint8 *bits, const bytea *data)
{
	const uint8 *bytes = (const uint8 *) VARDATA_ANY(data);
	Size size = VARSIZE_ANY_EXHDR(data);

	if (size == BK_PART_BYTES)
	{
		bk_bloom_merge(BK_BLOOM_UNITE, bits, bits, bytes, size);
		return;
	}
	for (Size at = 0; at < size; at += sizeof(uint64))
	{
		uint64 hash = bk_load64(bytes + at);

		if (bk_part_of(shape, hash) == part)
			bk_bloom_add_hashes(shape, bits, (uint64) part * BK_PART_BLOCKS, &hash, 1);
	}
}

void
bk_part_read(BkFilterTable *table, int32 part, uint8 *bits)
{
	SysScanDesc scan = bk_part_scan(table, &table->snapshot, part);
	HeapTuple row;

	memset(bits, 0, BK_PART_BYTES);
	while ((row = next_row(scan)) != NULL)
		bk_part_absorb(&table->shape, part, bits, bk_part_row_data(table, row));
	systable_endscan_ordered(scan);
}

bool
bk_part_has(const BkBloomShape *shape, const uint8 *bits, uint64 hash)
{
	Size offset = bk_bloom_block_of(shape, hash) % BK_PART_BLOCKS * BK_BLOOM_BLOCK_BYTES;

	return bk_bloom_block_has(BK_BLOOM_PLAIN, bits + offset, shape->hashes, hash);
}

Size
bk_part_run(const BkBloomShape *shape, const uint64 *hashes, Size count)
{
	Size run = 1;

	while (run < count && bk_part_of(shape, hashes[run]) == bk_part_of(shape, hashes[0]))
		run++;
	return run;
}

/* Past the last row, a number that no part has. */
static int32
part_of_row(BkFilterTable *table, HeapTuple row)
{
	bool is_null;

	if (row == NULL)
		return PG_INT32_MAX;
	return DatumGetInt32(
		heap_getattr(row, BK_COLUMN_PART, RelationGetDescr(table->relation), &is_null));
}

void
bk_filter_table_visit(BkFilterTable *table, const uint64 *extra, Size extra_count,
					  BkPartVisitor visit, void *argument)
{
	const BkBloomShape *shape = &table->shape;
	const uint64 *extra_end = extra + extra_count;
	SysScanDesc scan = scan_parts(table, &table->snapshot, BTGreaterStrategyNumber, BK_HEADER_PART);
	HeapTuple row = next_row(scan);

	for (;;)
	{
		int32 extra_part = extra < extra_end ? bk_part_of(shape, *extra) : PG_INT32_MAX;
		int32 part = Min(part_of_row(table, row), extra_part);
		uint64 first_block = (uint64) part * BK_PART_BLOCKS;
		uint8 bits[BK_PART_BYTES] = {0};

		if (part >= bk_part_count(shape))
			break;
		for (; part_of_row(table, row) == part; row = next_row(scan))
			bk_part_absorb(shape, part, bits, bk_part_row_data(table, row));
		if (part == extra_part)
		{
			Size run = bk_part_run(shape, extra, extra_end - extra);

			bk_bloom_add_hashes(shape, bits, first_block, extra, run);
			extra += run;
		}
		visit(argument, first_block, bits, Min(BK_PART_BLOCKS, shape->blocks - first_block));
	}
	systable_endscan_ordered(scan);
}

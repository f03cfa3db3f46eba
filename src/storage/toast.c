/* Reading values out of TOAST tables. */
#include "prelude.h"

#include "access/detoast.h"
#include "access/genam.h"
#include "access/heaptoast.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/toast_internals.h"
#include "catalog/pg_am.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "storage/toast.h"

/* The columns of a TOAST table. */
enum
{
	CHUNK_ID = 1,
	CHUNK_SEQ,
	CHUNK_DATA
};

#define CACHE_LINE_BYTES 64

typedef struct RowScan
{
	Oid value;
	Relation table;
	Relation *indexes;
	int index_count;
	SnapshotData snapshot;
	SysScanDesc scan;
} RowScan;

/* False if the TOAST table is not a heap: another access method may lay values out in any way. */
static bool
begin_rows(RowScan *rows, const struct varlena *stored)
{
	struct varatt_external pointer;
	ScanKeyData key;

	VARATT_EXTERNAL_GET_POINTER(pointer, stored);
	rows->value = pointer.va_valueid;
	ScanKeyInit(&key, CHUNK_ID, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(rows->value));
	rows->table = table_open(pointer.va_toastrelid, AccessShareLock);
	if (rows->table->rd_rel->relam != HEAP_TABLE_AM_OID)
	{
		table_close(rows->table, AccessShareLock);
		return false;
	}

	int valid =
		toast_open_indexes(rows->table, AccessShareLock, &rows->indexes, &rows->index_count);

	rows->scan = systable_beginscan_ordered(rows->table, rows->indexes[valid],
											bk_toast_snapshot(&rows->snapshot), 1, &key);
	return true;
}

static HeapTuple
next_row(RowScan *rows)
{
	return systable_getnext_ordered(rows->scan, ForwardScanDirection);
}

static void
end_rows(RowScan *rows)
{
	systable_endscan_ordered(rows->scan);
	toast_close_indexes(rows->indexes, rows->index_count, AccessShareLock);
	table_close(rows->table, AccessShareLock);
}

static BkToastIdentity
identity_of(RowScan *rows, HeapTuple first)
{
	return (BkToastIdentity){.is_known = true,
							 .is_shareable = !RelationUsesLocalBuffers(rows->table),
							 .relfilenode = rows->table->rd_rel->relfilenode,
							 .xmin = HeapTupleHeaderGetRawXmin(first->t_data),
							 .first_row = first->t_self};
}

BkToastIdentity
bk_toast_identify(const struct varlena *stored)
{
	BkToastIdentity identity = {0};
	RowScan rows;

	if (!begin_rows(&rows, stored))
		return identity;

	HeapTuple first = next_row(&rows);

	if (first != NULL)
		identity = identity_of(&rows, first);
	end_rows(&rows);
	return identity;
}

bool
bk_toast_same_identity(const BkToastIdentity *a, const BkToastIdentity *b)
{
	return a->is_known && b->is_known && a->relfilenode == b->relfilenode && a->xmin == b->xmin &&
		   memcmp(&a->first_row, &b->first_row, sizeof(ItemPointerData)) == 0;
}

bool
bk_toast_can_slice(const struct varlena *stored)
{
	struct varatt_external pointer;

	if (!VARATT_IS_EXTERNAL_ONDISK(stored))
		return false;
	VARATT_EXTERNAL_GET_POINTER(pointer, stored);
	return !VARATT_EXTERNAL_IS_COMPRESSED(pointer);
}

/* The bytes of a row, which must be the expected one. */
static const char *
row_data(RowScan *rows, HeapTuple row, int32 number, Size size)
{
	TupleDesc columns = RelationGetDescr(rows->table);
	bool is_null;

	if (row != NULL && DatumGetInt32(fastgetattr(row, CHUNK_SEQ, columns, &is_null)) == number)
	{
		const char *data = DatumGetPointer(fastgetattr(row, CHUNK_DATA, columns, &is_null));

		if (!is_null && !VARATT_IS_EXTERNAL(data) && !VARATT_IS_COMPRESSED(data) &&
			VARSIZE_ANY_EXHDR(data) == size)
			return VARDATA_ANY(data);
	}
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("missing or damaged chunk number %d for toast value %u in %s", number,
				   rows->value, RelationGetRelationName(rows->table)));
}

/*
 * Guesses the address of the row that has the same place on the next page. Pages that were read
 * together tend to be neighbours in shared buffers: upwards as the clock sweep hands them out, and
 * downwards from the free list.
 */
static const char *
guess_row_on_next_page(HeapTuple row)
{
	static uintptr_t last_address;
	static BlockNumber last_block;
	static int step = BLCKSZ;
	uintptr_t address = (uintptr_t) row->t_data;
	BlockNumber block = ItemPointerGetBlockNumber(&row->t_self);

	if (block == last_block + 1)
		step = address > last_address ? BLCKSZ : -BLCKSZ;
	last_address = address;
	last_block = block;
	return (const char *) row->t_data + step;
}

/* A burst of prefetches would stall, so there is one for each cache line that is copied. */
static void
copy_and_prefetch(char *out, const char *data, Size length, const char *upcoming)
{
	Size done = 0;

	__builtin_prefetch(upcoming - CACHE_LINE_BYTES);
	for (; done + CACHE_LINE_BYTES <= length; done += CACHE_LINE_BYTES)
	{
		__builtin_prefetch(upcoming + done);
		memcpy(out + done, data + done, CACHE_LINE_BYTES);
	}
	__builtin_prefetch(upcoming + done);
	memcpy(out + done, data + done, length - done);
}

/* Unlike detoast_attr(), this fills the caller's buffer, prefetches, and identifies for free. */
void
bk_toast_read(struct varlena *stored, char *out, Size size, BkToastIdentity *identity)
{
	RowScan rows;

	if (!begin_rows(&rows, stored))
	{
		struct varlena *fetched = detoast_attr(stored);

		memcpy(out, VARDATA(fetched), size);
		pfree(fetched);
		*identity = (BkToastIdentity){0};
		return;
	}
	for (Size done = 0; done < size; done += TOAST_MAX_CHUNK_SIZE)
	{
		Size length = Min(TOAST_MAX_CHUNK_SIZE, size - done);
		HeapTuple row = next_row(&rows);
		const char *data = row_data(&rows, row, (int32) (done / TOAST_MAX_CHUNK_SIZE), length);

		if (done == 0)
			*identity = identity_of(&rows, row);
		copy_and_prefetch(out + done, data, length, guess_row_on_next_page(row));
		CHECK_FOR_INTERRUPTS();
	}
	end_rows(&rows);
}

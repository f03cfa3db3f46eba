/* Reading values out of TOAST tables. */
#include "bitkit.h"

#include "access/detoast.h"
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/toast_internals.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "common/toast.h"

bool
bk_toast_identify(const struct varlena *stored, BkToastIdentity *identity)
{
	struct varatt_external pointer;
	ScanKeyData key;
	SnapshotData snapshot;
	Relation *indexes;
	int index_count;

	VARATT_EXTERNAL_GET_POINTER(pointer, stored);
	ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(pointer.va_valueid));

	Relation table = table_open(pointer.va_toastrelid, AccessShareLock);
	int valid = toast_open_indexes(table, AccessShareLock, &indexes, &index_count);
	SysScanDesc scan =
		systable_beginscan_ordered(table, indexes[valid], bk_toast_snapshot(&snapshot), 1, &key);
	HeapTuple chunk = systable_getnext_ordered(scan, ForwardScanDirection);

	if (chunk != NULL)
		*identity = (BkToastIdentity){table->rd_rel->relfilenode,
									  HeapTupleHeaderGetRawXmin(chunk->t_data), chunk->t_self};
	systable_endscan_ordered(scan);
	toast_close_indexes(indexes, index_count, AccessShareLock);
	table_close(table, AccessShareLock);
	return chunk != NULL;
}

bool
bk_toast_same_identity(BkToastIdentity *a, BkToastIdentity *b)
{
	return a->relfilenode == b->relfilenode && a->xmin == b->xmin &&
		   ItemPointerEquals(&a->first_chunk, &b->first_chunk);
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

const char *
bk_toast_fetch(struct varlena *stored, Size offset, Size length)
{
	return VARDATA(detoast_attr_slice(stored, (int32) offset, (int32) length));
}

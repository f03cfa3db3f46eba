/* Uniting bitmaps as late as possible. */
#include "prelude.h"

#include "utils/datum.h"

#include "audience/segment/union.h"
#include "roaring/sql/datum.h"

static void
unite(BkUnion *rows, Datum bitmap)
{
	if (rows->united == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(rows->memory);

		rows->united = palloc(sizeof(BkAccumulator));
		bk_accumulator_init(rows->united, BK_OR);
		MemoryContextSwitchTo(caller);
	}
	bk_accumulator_add(rows->united, bk_roaring_set(bitmap, rows->width));
}

void
bk_union_add(BkUnion *rows, Datum bitmap)
{
	if (!VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(bitmap)))
	{
		unite(rows, bitmap);
		return;
	}

	MemoryContext caller = MemoryContextSwitchTo(rows->memory);

	rows->unread = lappend(rows->unread, DatumGetPointer(datumCopy(bitmap, false, -1)));
	MemoryContextSwitchTo(caller);
}

BkSet
bk_union_members(BkUnion *rows)
{
	/* A single stored bitmap is used where it lies in the cache. */
	if (rows->united == NULL && list_length(rows->unread) == 1)
		return *bk_roaring_set(PointerGetDatum(linitial(rows->unread)), rows->width);

	MemoryContext value_memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit segment value", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(value_memory);
	ListCell *item;

	foreach (item, rows->unread)
	{
		unite(rows, PointerGetDatum(lfirst(item)));
		MemoryContextReset(value_memory);
	}
	rows->unread = NIL;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(value_memory);
	return rows->united != NULL ? bk_accumulator_view(rows->united) : (BkSet){0};
}

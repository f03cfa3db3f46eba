/* Queues of places in a table. */
#include "prelude.h"

#include "storage/bufmgr.h"

#include "follow/places.h"

bool
bk_places_add(BkPlaces *places, const ItemPointerData *place, MemoryContext memory)
{
	BlockNumber page = ItemPointerGetBlockNumberNoCheck(place);
	OffsetNumber offset = ItemPointerGetOffsetNumberNoCheck(place);
	BkPlaceRun *last = places->run_count > 0 ? &places->runs[places->run_count - 1] : NULL;

	if (last != NULL && last->page == page && last->first + last->count == offset + 1)
		return false;
	if (last != NULL && last->page == page && last->first + last->count == offset)
		last->count++;
	else
	{
		if (places->run_count == places->capacity)
		{
			Size bytes = (2 * places->capacity + 4) * sizeof(BkPlaceRun);

			places->runs = places->runs == NULL ? MemoryContextAlloc(memory, bytes)
												: repalloc_huge(places->runs, bytes);
			places->capacity = bytes / sizeof(BkPlaceRun);
		}
		places->runs[places->run_count++] = (BkPlaceRun){page, offset, 1};
	}
	places->count++;
	return true;
}

/* They are copied, so that no page stays pinned while a follower runs its owner's code. */
static void
copy_rows(Relation table, BkPlaceRun run, HeapTupleHeader *copies)
{
	Buffer buffer = ReadBuffer(table, run.page);
	Page page = BufferGetPage(buffer);
	Size bytes = 0;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	for (int at = run.first; at < run.first + run.count; at++)
	{
		if (at < FirstOffsetNumber || at > (int) PageGetMaxOffsetNumber(page) ||
			!ItemIdIsNormal(PageGetItemId(page, at)))
			elog(ERROR, "a captured row of \"%s\" is gone", RelationGetRelationName(table));
		bytes += MAXALIGN(ItemIdGetLength(PageGetItemId(page, at)));
	}

	char *room = palloc(bytes);

	for (int i = 0; i < run.count; i++)
	{
		ItemId item = PageGetItemId(page, run.first + i);

		copies[i] = memcpy(room, PageGetItem(page, item), ItemIdGetLength(item));
		room += MAXALIGN(ItemIdGetLength(item));
	}
	UnlockReleaseBuffer(buffer);
}

BkBatch
bk_places_read(const BkPlaces *places, BkPlaceCursor *cursor, int count, Relation table,
			   const BkTableLayout *layout)
{
	BkBatch rows = {palloc(count * sizeof(HeapTupleHeader)), .layout = layout};

	while (rows.count < count)
	{
		if (cursor->within == places->runs[cursor->run].count)
			*cursor = (BkPlaceCursor){cursor->run + 1, 0, cursor->done};

		BkPlaceRun run = places->runs[cursor->run];

		run.first += cursor->within;
		run.count = Min(run.count - cursor->within, count - rows.count);
		copy_rows(table, run, rows.tuples + rows.count);
		rows.count += run.count;
		cursor->within += run.count;
		cursor->done += run.count;
	}
	return rows;
}

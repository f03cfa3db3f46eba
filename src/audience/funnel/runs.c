/*
 * Writes and merges runs. PostgreSQL's tuplesort would need a sort and a file for each group, can
 * take no more rows once it has been read (which a window function needs), and is far slower on
 * these small fixed records.
 */
#include "prelude.h"

#include "commands/tablespace.h"
#include "lib/binaryheap.h"
#include "utils/wait_event.h"

#include "audience/funnel/runs.h"

/* How many events are read from a run, or passed on, at a time. */
#define BLOCK_EVENTS 400
#define BLOCK_BYTES (BLOCK_EVENTS * sizeof(BkEvent))

#define MAX_WRITE_BYTES (1024 * 1024)

/* One input of a merge. */
typedef struct Cursor
{
	const BkEvent *next;
	const BkEvent *end;
	BkEvent *block;
	BkRun unread; /* its offset is that of an event */
} Cursor;

/*
 * The file belongs to a resource owner of its own, which knows whether an abort has closed it
 * already. An aggregate's memory can go before or after the transaction's files.
 */
static void
create_file(BkRunFile *file)
{
	ResourceOwner caller = CurrentResourceOwner;

	PrepareTempTablespaces();
	CurrentResourceOwner = file->owner = ResourceOwnerCreate(NULL, "bitkit funnel");
	PG_TRY();
	{
		file->file = OpenTemporaryFile(false);
	}
	PG_FINALLY();
	{
		CurrentResourceOwner = caller;
	}
	PG_END_TRY();
}

void
bk_close_run_file(BkRunFile *file)
{
	if (file->owner == NULL)
		return;
	ResourceOwnerRelease(file->owner, RESOURCE_RELEASE_BEFORE_LOCKS, false, true);
	ResourceOwnerRelease(file->owner, RESOURCE_RELEASE_LOCKS, false, true);
	ResourceOwnerRelease(file->owner, RESOURCE_RELEASE_AFTER_LOCKS, false, true);
	ResourceOwnerDelete(file->owner);
	*file = (BkRunFile){0};
}

void
bk_append_bytes(BkRunFile *file, const void *data, Size size)
{
	if (file->owner == NULL)
		create_file(file);
	for (Size done = 0; done < size; done += MAX_WRITE_BYTES)
	{
		int length = (int) Min(size - done, MAX_WRITE_BYTES);

		CHECK_FOR_INTERRUPTS();
		if (FileWrite(file->file, (char *) data + done, length, file->size,
					  WAIT_EVENT_BUFFILE_WRITE) != length)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not write to file \"%s\": %m", FilePathName(file->file)));
		file->size += length;
	}
}

void
bk_read_bytes(const BkRunFile *file, int64 offset, void *data, Size size)
{
	CHECK_FOR_INTERRUPTS();
	if (FileRead(file->file, data, (int) size, offset, WAIT_EVENT_BUFFILE_READ) != (int) size)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read %zu bytes from file \"%s\": %m", size,
					   FilePathName(file->file)));
}

/* A BkEventConsumer that adds to the run at the end of the file. */
static void
append_events(void *file, const BkEvent *events, Size count)
{
	bk_append_bytes(file, events, count * sizeof(BkEvent));
}

static BkRun
begin_run(BkRunFile *file, BkRun previous)
{
	BkRun run = {.offset = file->size};

	bk_append_bytes(file, &previous, sizeof(previous));
	return run;
}

static BkRun
end_run(const BkRunFile *file, BkRun run)
{
	run.count = (file->size - run.offset - (int64) sizeof(BkRun)) / (int64) sizeof(BkEvent);
	Assert(run.count > 0);
	return run;
}

void
bk_append_run(BkRunFile *file, BkRun *last, const BkEvent *events, Size count)
{
	BkRun run = begin_run(file, *last);

	append_events(file, events, count);
	*last = end_run(file, run);
}

/* Returns false at the end of the run. */
static bool
read_block(const BkRunFile *file, Cursor *cursor)
{
	Size count = Min(cursor->unread.count, BLOCK_EVENTS);

	if (count == 0)
		return false;
	bk_read_bytes(file, cursor->unread.offset, cursor->block, count * sizeof(BkEvent));
	cursor->unread.offset += (int64) (count * sizeof(BkEvent));
	cursor->unread.count -= (int64) count;
	cursor->next = cursor->block;
	cursor->end = cursor->block + count;
	return true;
}

/* Opens up to `limit` runs, from `*last` backwards, and leaves `*last` at the one before them. */
static List *
open_runs(const BkRunFile *file, BkRun *last, int limit)
{
	List *cursors = NIL;

	while (last->count > 0 && list_length(cursors) < limit)
	{
		Cursor *cursor = palloc(sizeof(Cursor));

		cursor->unread = (BkRun){last->offset + (int64) sizeof(BkRun), last->count};
		cursor->block = palloc(Min(last->count, BLOCK_EVENTS) * sizeof(BkEvent));
		bk_read_bytes(file, last->offset, last, sizeof(BkRun));
		read_block(file, cursor);
		cursors = lappend(cursors, cursor);
	}
	return cursors;
}

/* A binaryheap has its greatest element first, so the earlier event counts as the greater. */
static int
compare_cursors(Datum a, Datum b, pg_attribute_unused() void *argument)
{
	const BkEvent *left = ((Cursor *) DatumGetPointer(a))->next;
	const BkEvent *right = ((Cursor *) DatumGetPointer(b))->next;

	return bk_event_precedes(left, right) - bk_event_precedes(right, left);
}

static void
merge(const BkRunFile *file, List *cursors, BkEventConsumer consume, void *argument)
{
	binaryheap *heap = binaryheap_allocate(list_length(cursors), compare_cursors, NULL);
	BkEvent merged[BLOCK_EVENTS];
	Size count = 0;
	ListCell *item;

	foreach (item, cursors)
		binaryheap_add(heap, PointerGetDatum(lfirst(item)));
	while (!binaryheap_empty(heap))
	{
		Cursor *cursor = (Cursor *) DatumGetPointer(binaryheap_first(heap));

		merged[count++] = *cursor->next++;
		if (cursor->next < cursor->end || read_block(file, cursor))
			binaryheap_replace_first(heap, PointerGetDatum(cursor));
		else
			binaryheap_remove_first(heap);
		if (count == BLOCK_EVENTS || binaryheap_empty(heap))
		{
			consume(argument, merged, count);
			count = 0;
		}
	}
}

/* One pass: merges each `limit` runs into one, and returns the last of those. */
static BkRun
merge_into_fewer(BkRunFile *file, BkRun last, int limit)
{
	BkRun merged = {0};

	while (last.count > 0)
	{
		MemoryContextReset(CurrentMemoryContext);

		List *cursors = open_runs(file, &last, limit);
		BkRun run = begin_run(file, merged);

		merge(file, cursors, append_events, file);
		merged = end_run(file, run);
	}
	return merged;
}

void
bk_merge_runs(BkRunFile *file, BkRun *last, const BkEvent *events, Size count,
			  BkEventConsumer consume, void *argument)
{
	int limit = (int) ((Size) work_mem * 1024 / BLOCK_BYTES);
	MemoryContext blocks =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit funnel merge", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(blocks);
	BkRun unopened = *last;
	List *cursors = open_runs(file, &unopened, limit);
	Cursor in_memory = {.next = events, .end = events + count};

	Assert(limit >= 2);
	while (unopened.count > 0)
	{
		unopened = *last = merge_into_fewer(file, *last, limit);
		MemoryContextReset(blocks);
		cursors = open_runs(file, &unopened, limit);
	}
	if (count > 0)
		cursors = lappend(cursors, &in_memory);
	merge(file, cursors, consume, argument);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(blocks);
}

/*
 * Capturing changed rows.
 *
 * The WHEN clause of each row trigger notes where the row is, as PostgreSQL writes it. The clause
 * is true only for a statement's first row, so the trigger fires once, as the statement ends. Then
 * the rows are read a page at a time, and given to every follower of the table.
 */
#include "prelude.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "commands/trigger.h"
#include "lib/ilist.h"
#include "replication/logicalworker.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat/timescale.h"
#include "follow/capture.h"
#include "follow/chunks.h"
#include "follow/leaves.h"
#include "follow/places.h"
#include "follow/records.h"
#include "server/invalidation.h"

/* A large statement's rows are read while their pages are still in memory. */
#define ROWS_BETWEEN_FEEDS 32768
#define LEAST_MEMORY ((Size) 16 << 20)

typedef enum Change
{
	INSERTED,
	UPDATED_TO,
	UPDATED_FROM,
	DELETED,
	CHANGES
} Change;

typedef struct Intake
{
	const BkFollowerKind *kind;
	void *state;
} Intake;

/* How far one follower has looked ahead at a capture's new rows. */
typedef struct Preview
{
	Oid viewer;
	BkPlaceCursor cursors[UPDATED_TO + 1];
	void *kept;
} Preview;

/* The rows that one subtransaction has changed in one table. */
typedef struct Capture
{
	dlist_node link;
	Oid table;
	SubTransactionId subtransaction;
	CommandId command; /* of the first */
	MemoryContext memory;
	BkPlaces places[CHANGES];
	List *previews;
	MemoryContext preview_memory; /* made when it is first needed */
	bool is_busy;                 /* its followers are running, and may change tables themselves */
	MemoryContext intake_memory;
	List *intakes;
	bool has_intakes;
} Capture;

/* A snapshot that was taken between these commands sees rows, and not what was written for them. */
typedef struct Lag
{
	Oid table;
	CommandId after;
	CommandId until;
} Lag;

/* What one trigger remembers during one statement. */
typedef struct Handle
{
	Capture *capture;
	uint64 version;
} Handle;

static dlist_head captures = DLIST_STATIC_INIT(captures);
static List *lags;
static int64 rows_since_feed;

/* Changes whenever a handle may lead to the wrong capture. */
static uint64 version = 1;

static void
open_intakes(Capture *capture, Relation table)
{
	List *followers;
	uint64 changes_before;
	ListCell *item;

	/* A follower may be replaced by another while this waits for it. */
	do
	{
		changes_before = bk_catalog_changes;
		followers = bk_followers_of(capture->table);
		foreach (item, followers)
			(void) bk_lock_follower(lfirst_oid(item), NULL, RowExclusiveLock);
	} while (changes_before != bk_catalog_changes);
	capture->has_intakes = true;
	foreach (item, followers)
	{
		BkFollower *follower = bk_follower(lfirst_oid(item), NULL);
		void *state = follower != NULL ? follower->kind->open_intake(follower, table) : NULL;

		if (state != NULL)
			capture->intakes =
				lappend(capture->intakes, memcpy(palloc(sizeof(Intake)),
												 &(Intake){follower->kind, state}, sizeof(Intake)));
	}
}

static void
close_intakes(Capture *capture)
{
	MemoryContext caller = MemoryContextSwitchTo(capture->intake_memory);
	ListCell *item;

	foreach (item, capture->intakes)
		((Intake *) lfirst(item))->kind->close_intake(((Intake *) lfirst(item))->state);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(capture->intake_memory);
	capture->intakes = NIL;
	capture->has_intakes = false;
}

static Size
memory_limit(void)
{
	return Max((Size) work_mem * 1024, LEAST_MEMORY);
}

static void
feed_rows(Capture *capture, Relation table, const BkPlaces *old, const BkPlaces *new)
{
	int64 total = (new != NULL ? new : old)->count;
	BkPlaceCursor old_cursor = {0}, new_cursor = {0};

	if (total == 0)
		return;

	const BkTableLayout *layout = bk_table_layout(RelationGetDescr(table));
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit captured rows", ALLOCSET_DEFAULT_SIZES);

	for (int64 done = 0; done < total; done += BK_BATCH_ROWS)
	{
		int count = (int) Min(total - done, BK_BATCH_ROWS);
		MemoryContext caller = MemoryContextSwitchTo(capture->intake_memory);
		BkBatch old_rows, new_rows;
		ListCell *item;

		CHECK_FOR_INTERRUPTS();
		if (!capture->has_intakes)
			open_intakes(capture, table);
		MemoryContextSwitchTo(scratch);
		if (old != NULL)
			old_rows = bk_places_read(old, &old_cursor, count, table, layout);
		if (new != NULL)
			new_rows = bk_places_read(new, &new_cursor, count, table, layout);
		foreach (item, capture->intakes)
			((Intake *) lfirst(item))
				->kind->take(((Intake *) lfirst(item))->state, old != NULL ? &old_rows : NULL,
							 new != NULL ? &new_rows : NULL);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
		if (total > 1 && MemoryContextMemAllocated(capture->intake_memory, true) > memory_limit())
			close_intakes(capture);
	}
	MemoryContextDelete(scratch);
}

/* New rows come first, since one statement may insert a row and then change it. */
static void
feed(Capture *capture, bool closes)
{
	BkPlaces *places = capture->places;
	bool needs_snapshot = !ActiveSnapshotSet();
	MemoryContext caller = MemoryContextSwitchTo(capture->memory);
	Relation table = table_open(capture->table, NoLock);

	capture->is_busy = true;
	version++;
	if (needs_snapshot)
		PushActiveSnapshot(GetTransactionSnapshot());
	feed_rows(capture, table, NULL, &places[INSERTED]);
	feed_rows(capture, table, &places[UPDATED_FROM], &places[UPDATED_TO]);
	feed_rows(capture, table, &places[DELETED], NULL);
	for (Change change = 0; change < CHANGES; change++)
		places[change].run_count = places[change].count = 0;
	capture->previews = NIL;
	if (capture->preview_memory != NULL)
		MemoryContextReset(capture->preview_memory);
	if (closes)
		close_intakes(capture);
	if (needs_snapshot)
		PopActiveSnapshot();
	table_close(table, NoLock);
	MemoryContextSwitchTo(caller);
	capture->is_busy = false;
}

/* `table` is InvalidOid for any. An outer subtransaction's rows must wait: this one may roll back.
 */
static Capture *
find_capture(Oid table)
{
	dlist_iter each;

	dlist_foreach (each, &captures)
	{
		Capture *capture = dlist_container(Capture, link, each.cur);

		if (capture->subtransaction == GetCurrentSubTransactionId() && !capture->is_busy &&
			(!OidIsValid(table) || capture->table == table))
			return capture;
	}
	return NULL;
}

static void
forget_capture(Capture *capture)
{
	dlist_delete(&capture->link);
	MemoryContextDelete(capture->memory);
	version++;
}

static void
note_lag(const Capture *capture)
{
	Lag lag = {capture->table, capture->command, GetCurrentCommandId(true)};
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	lags = lappend(lags, memcpy(palloc(sizeof(Lag)), &lag, sizeof(Lag)));
	MemoryContextSwitchTo(caller);
}

void
bk_write_captured_rows(void)
{
	Capture *capture;

	while ((capture = find_capture(InvalidOid)) != NULL)
	{
		bool is_late = GetCurrentCommandId(false) != capture->command;

		feed(capture, true);
		if (is_late)
			note_lag(capture);
		forget_capture(capture);
		CommandCounterIncrement();
	}
	rows_since_feed = 0;
}

/* Many partitions may be written at once, and share the memory. */
static pg_noinline void
feed_all(void)
{
	List *own = NIL;
	Size memory = 0;
	dlist_iter each;
	ListCell *item;

	rows_since_feed = 0;
	dlist_foreach (each, &captures)
	{
		Capture *capture = dlist_container(Capture, link, each.cur);

		if (capture->subtransaction != GetCurrentSubTransactionId() || capture->is_busy)
			continue;
		own = lappend(own, capture);
		memory += MemoryContextMemAllocated(capture->intake_memory, true);
		capture->is_busy = true;
	}
	foreach (item, own)
	{
		feed(lfirst(item), memory > memory_limit());
		((Capture *) lfirst(item))->is_busy = true;
	}
	foreach (item, own)
		((Capture *) lfirst(item))->is_busy = false;
	list_free(own);
}

bool
bk_has_captured_rows(void)
{
	dlist_iter each;

	dlist_foreach (each, &captures)
		if (!dlist_container(Capture, link, each.cur)->is_busy)
			return true;
	return false;
}

bool
bk_sees_unwritten_rows(const List *tables, Snapshot snapshot)
{
	dlist_iter each;

	dlist_foreach (each, &captures)
	{
		const Capture *capture = dlist_container(Capture, link, each.cur);

		if (capture->command < snapshot->curcid && list_member_oid(tables, capture->table))
			return true;
	}
	for (int i = list_length(lags) - 1; i >= 0; i--)
	{
		const Lag *lag = list_nth(lags, i);

		if (lag->until < snapshot->curcid)
			break;
		if (lag->after < snapshot->curcid && list_member_oid(tables, lag->table))
			return true;
	}
	return false;
}

static Preview *
preview_for(Capture *capture, Oid viewer)
{
	ListCell *item;

	foreach (item, capture->previews)
		if (((Preview *) lfirst(item))->viewer == viewer)
			return lfirst(item);

	if (capture->preview_memory == NULL)
		capture->preview_memory =
			AllocSetContextCreate(capture->memory, "bitkit previews", ALLOCSET_SMALL_SIZES);

	MemoryContext caller = MemoryContextSwitchTo(capture->preview_memory);
	Preview *preview = palloc0(sizeof(Preview));

	preview->viewer = viewer;
	capture->previews = lappend(capture->previews, preview);
	MemoryContextSwitchTo(caller);
	return preview;
}

static void
catch_up(Capture *capture, Preview *preview, Change change, BkFollower *follower,
		 BkRowsVisitor visit)
{
	Relation table = table_open(capture->table, NoLock);
	BkPlaceCursor cursor = preview->cursors[change];
	int count = (int) Min(capture->places[change].count - cursor.done, BK_BATCH_ROWS);
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit preview", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	BkBatch rows = bk_places_read(&capture->places[change], &cursor, count, table,
								  bk_table_layout(RelationGetDescr(table)));

	visit(table, &rows, &preview->kept, capture->preview_memory, follower);
	preview->cursors[change] = cursor;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	table_close(table, NoLock);
}

List *
bk_preview_captured_rows(BkFollower *follower, BkRowsVisitor visit)
{
	List *kept = NIL;
	dlist_iter each;

	dlist_foreach (each, &captures)
	{
		Capture *capture = dlist_container(Capture, link, each.cur);

		if (!list_member_oid(bk_followed_tables(follower), capture->table))
			continue;

		Preview *preview = preview_for(capture, follower->relation);

		for (Change change = INSERTED; change <= UPDATED_TO; change++)
			while (preview->cursors[change].done < capture->places[change].count)
				catch_up(capture, preview, change, follower, visit);
		if (preview->kept != NULL)
			kept = lappend(kept, preview->kept);
	}
	return kept;
}

static void
on_transaction_event(XactEvent event, pg_attribute_unused() void *argument)
{
	/* Each statement's trigger has written its rows, except in logical replication. */
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		bk_write_captured_rows();
	else if (event != XACT_EVENT_PARALLEL_PRE_COMMIT)
	{
		dlist_init(&captures);
		lags = NIL;
		version++;
	}
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId own, SubTransactionId parent,
						pg_attribute_unused() void *argument)
{
	dlist_mutable_iter each;

	dlist_foreach_modify (each, &captures)
	{
		Capture *capture = dlist_container(Capture, link, each.cur);

		if (capture->subtransaction == own && event == SUBXACT_EVENT_COMMIT_SUB)
			capture->subtransaction = parent;
		else if (capture->subtransaction == own && event == SUBXACT_EVENT_ABORT_SUB)
			forget_capture(capture);
	}
}

void
bk_capture_init(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}

static Capture *
new_capture(Oid table)
{
	MemoryContext memory =
		AllocSetContextCreate(TopTransactionContext, "bitkit capture", ALLOCSET_SMALL_SIZES);
	Capture *capture = MemoryContextAlloc(memory, sizeof(Capture));

	*capture = (Capture){
		.table = table,
		.subtransaction = GetCurrentSubTransactionId(),
		.command = ActiveSnapshotSet() ? GetActiveSnapshot()->curcid : GetCurrentCommandId(false),
		.memory = memory,
		.intake_memory = AllocSetContextCreate(memory, "bitkit intakes", ALLOCSET_DEFAULT_SIZES)};
	dlist_push_tail(&captures, &capture->link);
	return capture;
}

/* Only in a trigger's WHEN clause does OLD or NEW have system columns, so nobody can forge rows. */
static Handle *
new_handle(FunctionCallInfo fcinfo)
{
	const FuncExpr *call = (FuncExpr *) fcinfo->flinfo->fn_expr;
	bool is_in_when_clause = call != NULL && IsA(call, FuncExpr);

	for (int i = 0; is_in_when_clause && i < list_length(call->args); i++)
	{
		const Var *column = list_nth(call->args, i);

		is_in_when_clause =
			IsA(column, Var) && (column->varno == INNER_VAR || column->varno == OUTER_VAR) &&
			column->varattno == (i == 0 ? TableOidAttributeNumber : SelfItemPointerAttributeNumber);
	}
	if (!is_in_when_clause)
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("%s() serves only the triggers that bitkit makes",
					   get_func_name(fcinfo->flinfo->fn_oid)));
	return fcinfo->flinfo->fn_extra =
			   MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(Handle));
}

/* Returns whether the trigger must fire. */
static pg_attribute_always_inline Datum
capture_row(FunctionCallInfo fcinfo, Change change)
{
	Handle *handle =
		likely(fcinfo->flinfo->fn_extra) ? fcinfo->flinfo->fn_extra : new_handle(fcinfo);
	bool must_fire = handle->capture == NULL;

	if (unlikely(handle->version != version))
	{
		handle->capture = find_capture(PG_GETARG_OID(0));
		if (handle->capture == NULL)
		{
			bk_stamp_if_new_chunk(PG_GETARG_OID(0));
			handle->capture = new_capture(PG_GETARG_OID(0));
			must_fire = true;
		}
		handle->version = version;
	}

	Capture *capture = handle->capture;
	ItemPointer last = (ItemPointer) PG_GETARG_POINTER(PG_NARGS() - 1);

	if (bk_places_add(&capture->places[change], last, capture->memory) && change == UPDATED_TO &&
		!bk_places_add(&capture->places[UPDATED_FROM], (ItemPointer) PG_GETARG_POINTER(1),
					   capture->memory))
		elog(ERROR, "a row was updated twice");

	/* A subscriber waits for the commit, by when the dictionaries have their new keys too. */
	if (unlikely(++rows_since_feed >= ROWS_BETWEEN_FEEDS) && !IsLogicalWorker())
		feed_all();
	PG_RETURN_BOOL(must_fire);
}

BK_FUNCTION(bk_bitkit_inserted)
{
	return capture_row(fcinfo, INSERTED);
}

BK_FUNCTION(bk_bitkit_updated)
{
	return capture_row(fcinfo, UPDATED_TO);
}

BK_FUNCTION(bk_bitkit_deleted)
{
	return capture_row(fcinfo, DELETED);
}

static void
follow_truncate(Oid leaf)
{
	List *followers = bk_followers_of(leaf);
	ListCell *item;

	bk_after_truncating(leaf);
	foreach (item, followers)
	{
		BkFollower *follower = bk_lock_follower(lfirst_oid(item), NULL, RowExclusiveLock);

		if (follower == NULL || !list_member_oid(bk_followed_tables(follower), leaf))
			continue;
		if (follower->kind->leaf_emptied != NULL)
			follower->kind->leaf_emptied(follower, leaf);

		/* A compressed chunk may still have rows, so it is left to be verified. */
		if (!OidIsValid(bk_compressed_table(leaf)))
			bk_restamp_leaves(follower, list_make1_oid(leaf));
	}
}

BK_FUNCTION(bk_bitkit_capture)
{
	const TriggerData *event = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("bitkit_capture() serves only the triggers that bitkit makes"));
	if (TRIGGER_FIRED_BY_TRUNCATE(event->tg_event) && TRIGGER_FIRED_AFTER(event->tg_event))
		follow_truncate(RelationGetRelid(event->tg_relation));
	else if (TRIGGER_FIRED_BY_TRUNCATE(event->tg_event) || !IsLogicalWorker())
		bk_write_captured_rows();
	if (TRIGGER_FIRED_BY_TRUNCATE(event->tg_event) && TRIGGER_FIRED_BEFORE(event->tg_event))
		bk_before_truncating(RelationGetRelid(event->tg_relation));
	return PointerGetDatum(NULL);
}

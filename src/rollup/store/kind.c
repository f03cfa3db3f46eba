/* Rollups as followers: their records, their proof, and what they do as leaves come and go. */
#include "prelude.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "follow/records.h"
#include "rollup/store/compact.h"
#include "rollup/store/fill.h"
#include "rollup/store/intake.h"
#include "rollup/store/mend.h"
#include "rollup/store/sweep.h"
#include "scan/read/heap.h"
#include "server/attempt.h"
#include "server/catalog.h"

static const char *const record_names[BK_RECORD_KINDS] = {"problem",   "loss",   "unfilled",
														  "unchecked", "leaf",   "detached",
														  "functions", "source", "own keys"};

enum
{
	KIND,
	TABLE,
	LABEL,
	STAMP,
	DETAIL,
	STATE_COLUMNS
};

/* A kind from a later version counts as a problem. */
static BkRecordKind
kind_named(Datum name)
{
	const text *stored = DatumGetTextPP(name);

	for (BkRecordKind kind = 0; kind < BK_RECORD_KINDS; kind++)
		if (VARSIZE_ANY_EXHDR(stored) == strlen(record_names[kind]) &&
			memcmp(VARDATA_ANY(stored), record_names[kind], strlen(record_names[kind])) == 0)
			return kind;
	return BK_RECORD_PROBLEM;
}

static bool
read_page(const BkBatch *rows, BlockNumber page, const OffsetNumber *places, void *argument)
{
	BkRecord *records = palloc0(rows->count * sizeof(BkRecord));
	BkVector columns[STATE_COLUMNS];

	for (int c = 0; c < STATE_COLUMNS; c++)
		columns[c] = bk_batch_column(rows, (AttrNumber) (c + 1));
	for (int i = 0; i < rows->count; i++)
	{
		records[i] = (BkRecord){
			bk_vector_is_null(columns[KIND], i) ? BK_RECORD_PROBLEM
												: kind_named(columns[KIND].values[i]),
			DatumGetObjectId(columns[TABLE].values[i]), DatumGetInt64(columns[LABEL].values[i]),
			DatumGetUInt64(columns[STAMP].values[i]),
			.detail = bk_vector_is_null(columns[DETAIL], i)
						  ? ""
						  : TextDatumGetCString(columns[DETAIL].values[i])};
		ItemPointerSet(&records[i].row, page, places[i]);
		*(List **) argument = lappend(*(List **) argument, &records[i]);
	}
	return true;
}

static List *
read_records(const BkFollower *follower, Snapshot snapshot)
{
	Relation table = table_open(follower->record_table, AccessShareLock);
	List *records = NIL;

	bk_visit_heap(table, snapshot, read_page, &records);
	table_close(table, snapshot == SnapshotSelf ? AccessShareLock : NoLock);
	return records;
}

static void
add_record(const BkFollower *follower, const BkRecord *record)
{
	Relation table = table_open(follower->record_table, RowExclusiveLock);
	Datum values[STATE_COLUMNS] = {CStringGetTextDatum(record_names[record->kind]),
								   ObjectIdGetDatum(record->table), Int64GetDatum(record->label),
								   UInt64GetDatum(record->stamp),
								   CStringGetTextDatum(record->detail)};
	bool nulls[STATE_COLUMNS] = {
		[TABLE] = !OidIsValid(record->table), [DETAIL] = *record->detail == '\0'};

	heap_insert(table, heap_form_tuple(RelationGetDescr(table), values, nulls),
				GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL, NULL);
	table_close(table, NoLock);
}

typedef struct Verification
{
	BkRollup *rollup;
	const List *leaves;
	const List *records;
	BkProblem problem;
} Verification;

/* A dump of the schema alone has neither the anchor nor the records, and that is in order. */
static void
compare_with_tables(void *argument)
{
	Verification *work = argument;
	List *mismatched;
	BkParts parts;

	bk_parts_open(&parts, work->rollup, AccessShareLock);
	if (work->rollup->mode != BK_FOLLOWS_ALL &&
		bk_has_parts(&parts, BK_ANCHOR_LABEL) !=
			(bk_find_record(work->records, BK_RECORD_FUNCTIONS, 0) != NULL))
		work->problem = (BkProblem){BK_RESTORED_IN_PART, .is_loss = true};
	else if ((mismatched = bk_mismatched_leaves(&parts, work->leaves, work->records)) != NIL)
		work->problem = bk_mismatch_problem(linitial_oid(mismatched));
	bk_parts_close(&parts);
}

static void
match_tables(void *argument)
{
	Verification *work = argument;
	BkParts parts;

	bk_parts_open(&parts, work->rollup, RowExclusiveLock);
	work->problem = bk_mend_leaves(&parts, work->leaves, work->records);
	bk_parts_close(&parts);
}

static BkProblem
attempt(void (*step)(void *), BkFollower *follower, const List *leaves, const List *records,
		Snapshot snapshot)
{
	Verification work = {(BkRollup *) follower, leaves, .records = records};

	PushActiveSnapshot(snapshot);

	const ErrorData *error = bk_attempt(step, &work);

	PopActiveSnapshot();
	if (error != NULL && error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)
		ReThrowError((ErrorData *) error);
	return error != NULL
			   ? (BkProblem){.text = psprintf("A row could not be counted: %s.", error->message)}
			   : work.problem;
}

static BkProblem
verify(BkFollower *follower, const List *leaves, const List *records, Snapshot snapshot)
{
	return attempt(compare_with_tables, follower, leaves, records, snapshot);
}

static BkProblem
mend(BkFollower *follower, const List *leaves, const List *records, Snapshot snapshot)
{
	return attempt(match_tables, follower, leaves, records, snapshot);
}

static void
adopt(BkFollower *follower, const List *records)
{
	BkParts parts;

	if (!follower->keeps_history ||
		bk_find_record(records, BK_RECORD_FUNCTIONS, InvalidOid) != NULL)
		return;
	bk_parts_open(&parts, (BkRollup *) follower, RowExclusiveLock);
	bk_add_anchor(&parts);
	bk_parts_close(&parts);
}

typedef struct Departure
{
	int64 label;
	bool is_kept;
} Departure;

static BkEdit
depart(const BkRollupQuery *query, BkPart part, pg_attribute_unused() ItemPointer row,
	   void *argument)
{
	const Departure *departure = argument;

	if (bk_part_number(query, part, BK_PART_LEAF) != departure->label)
		return BK_LEAVE;
	return departure->is_kept ? bk_retire_part(query, part) : BK_DELETE;
}

static void
sweep_label(BkRollup *rollup, Departure departure)
{
	BkParts parts;

	if (rollup->indexes == NIL)
		return;
	bk_parts_open(&parts, rollup, RowExclusiveLock);
	bk_sweep(&parts, NULL, depart, &departure);
	if (departure.is_kept)
		bk_compact_fully(&parts, BK_HISTORY_LABEL);
	bk_parts_close(&parts);
}

/* A refresh could have mended the leaf's parts for as long as it had its rows. */
static void
notice_loss(BkFollower *follower)
{
	const List *records = bk_latest_records(follower);

	if (bk_find_record(records, BK_RECORD_PROBLEM, InvalidOid) != NULL &&
		bk_find_record(records, BK_RECORD_UNFILLED, InvalidOid) == NULL)
		bk_set_aside(follower,
					 (BkProblem){"Rows became history while it was set aside.", .is_loss = true});
}

static void
leaf_emptied(BkFollower *follower, Oid leaf)
{
	BkRollup *rollup = (BkRollup *) follower;

	sweep_label(rollup, (Departure){bk_leaf_label(bk_latest_records(follower), leaf),
									rollup->mode == BK_KEEPS_DELETED});
	if (rollup->mode == BK_KEEPS_DELETED)
		notice_loss(follower);
}

/* A detached leaf's parts keep its label, in case it comes back. */
static void
leaf_removed(BkFollower *follower, const BkRecord *leaf, bool still_exists)
{
	if (follower->keeps_history && leaf->kind == BK_RECORD_LEAF)
		notice_loss(follower);
	if (follower->keeps_history && still_exists)
		bk_add_record(follower, (BkRecord){BK_RECORD_DETACHED, leaf->table, .label = leaf->label});
	else
		sweep_label((BkRollup *) follower, (Departure){leaf->label, follower->keeps_history});
}

typedef struct Arrival
{
	BkRollup *rollup;
	Oid leaf;
	const List *records;
} Arrival;

static void
fill_leaf(void *argument)
{
	const Arrival *arrival = argument;
	BkParts parts;

	bk_parts_open(&parts, arrival->rollup, RowExclusiveLock);
	bk_fill(&parts, list_make1_oid(arrival->leaf), arrival->records, BK_SUMMARY_WHOLE, false);
	bk_parts_close(&parts);
}

static void
leaf_added(BkFollower *follower, Oid leaf)
{
	Arrival arrival = {(BkRollup *) follower, leaf, bk_latest_records(follower)};
	bool is_back = bk_find_record(arrival.records, BK_RECORD_DETACHED, leaf) != NULL;
	BkProblem problem = {.text = bk_rollup_unrunnable(arrival.rollup)};

	if (problem.text == NULL)
		problem.text = follower->fault;
	if (problem.text == NULL && is_back && arrival.rollup->mode == BK_KEEPS_DROPPED)
		leaf_emptied(follower, leaf);
	CommandCounterIncrement();
	PushActiveSnapshot(GetLatestSnapshot());
	if (problem.text == NULL && is_back && arrival.rollup->mode == BK_KEEPS_DELETED)
		problem = verify(follower, list_make1_oid(leaf), arrival.records, GetActiveSnapshot());
	else if (problem.text == NULL && !bk_is_empty_table(leaf))
		problem.text = bk_try_for_writer(arrival.rollup, fill_leaf, &arrival);
	PopActiveSnapshot();
	if (problem.text != NULL)
		bk_set_aside(follower, problem);
}

BkFollowerKind bk_rollup_kind = {
	.name = "rollup",
	.noun = "rollup",
	.refusal = ERRCODE_FEATURE_NOT_SUPPORTED,
	.consequence =
		"Mend it with CALL bitkit_rollup_refresh(). Until then its view answers from the "
		"table, or fails if it keeps history.",
	.of_holder = bk_guarded_view,
	.load = bk_load_rollup,
	.read_records = read_records,
	.add_record = add_record,
	.open_intake = bk_open_rollup_intake,
	.take = bk_take_rollup_rows,
	.close_intake = bk_close_rollup_intake,
	.verify = verify,
	.mend = mend,
	.leaf_added = leaf_added,
	.leaf_emptied = leaf_emptied,
	.leaf_removed = leaf_removed,
	.adopt = adopt,
};

/* bitkit_rollup_refresh(), bitkit_rollup_rebuild() and bitkit_rollup_resume(). */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat/citus.h"
#include "follow/build.h"
#include "follow/ddl.h"
#include "follow/leaves.h"
#include "follow/records.h"
#include "rollup/commands/alter.h"
#include "rollup/commands/create.h"
#include "rollup/commands/manage.h"
#include "rollup/commands/refresh.h"
#include "rollup/commands/relations.h"
#include "rollup/define/refusals.h"
#include "rollup/measure/measure.h"
#include "rollup/shards/coordinator.h"
#include "rollup/store/compact.h"
#include "rollup/store/fill.h"
#include "rollup/store/sweep.h"
#include "server/attempt.h"

typedef enum Intent
{
	MEND,
	ACCEPT_GAPS,
	DISCARD_HISTORY
} Intent;

static bool
has_record(BkRollup *rollup, BkRecordKind kind)
{
	return bk_find_record(bk_latest_records(&rollup->follower), kind, InvalidOid) != NULL;
}

static bool
has_anchor(BkRollup *rollup)
{
	BkParts parts;

	bk_parts_open(&parts, rollup, AccessShareLock);
	PushActiveSnapshot(GetLatestSnapshot());

	bool is_there = bk_has_parts(&parts, BK_ANCHOR_LABEL);

	PopActiveSnapshot();
	bk_parts_close(&parts);
	return is_there;
}

void
bk_require_history(BkRollup *rollup)
{
	const BkRecord *loss =
		bk_find_record(bk_latest_records(&rollup->follower), BK_RECORD_LOSS, InvalidOid);

	if (rollup->mode != BK_FOLLOWS_ALL &&
		(loss != NULL || has_anchor(rollup) != has_record(rollup, BK_RECORD_FUNCTIONS)))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("rollup \"%s\" has lost some of its history", get_rel_name(rollup->view)),
				errdetail("%s", loss != NULL ? loss->detail : BK_RESTORED_IN_PART),
				errhint("bitkit_rollup_resume() accepts the loss."));
}

static void
set_anchor(BkRollup *rollup)
{
	BkParts parts;

	if (rollup->mode == BK_FOLLOWS_ALL || has_anchor(rollup))
		return;
	bk_parts_open(&parts, rollup, RowExclusiveLock);
	bk_add_anchor(&parts);
	bk_parts_close(&parts);
}

static void
prepare(BkFollower *follower, void *intent)
{
	BkRollup *rollup = (BkRollup *) follower;
	Oid view = rollup->view;
	bool is_disposable = rollup->mode == BK_FOLLOWS_ALL || *(Intent *) intent == DISCARD_HISTORY;

	bk_require_rights(rollup);

	BkRoleSwitch role = bk_enter_rollup(rollup);

	bk_check_query_is_immutable(rollup->query->tree);
	bk_leave_role(role);
	if (rollup->has_altered_tables && is_disposable)
		bk_renew_storage(rollup);
	else
		bk_mend_relations(rollup);
	if (bk_rollup(view)->has_altered_tables)
		return;
	bk_remove_old_leaves(&bk_rollup(view)->follower);
	if (*(Intent *) intent == MEND)
		bk_require_history(bk_rollup(view));
	set_anchor(bk_rollup(view));
}

static BkEdit
delete_all(const BkRollupQuery *query, BkPart part, pg_attribute_unused() ItemPointer row,
		   pg_attribute_unused() void *argument)
{
	return bk_part_number(query, part, BK_PART_LEAF) == BK_ANCHOR_LABEL ? BK_LEAVE : BK_DELETE;
}

static bool
counts_repeats(const BkRollupQuery *query)
{
	ListCell *item;

	foreach (item, query->measures)
		if (((BkMeasure *) lfirst(item))->counts_repeats)
			return true;
	return false;
}

/* Its parts mix rows that the leaf has with rows that it had, so they cannot just be made again. */
static void
close_gaps(BkParts *parts, const List *leaves, const List *records, Intent intent)
{
	List *countable = NIL, *uncountable = NIL;
	ListCell *item;

	foreach (item, bk_mismatched_leaves(parts, leaves, records))
		if (!counts_repeats(parts->query) ||
			!bk_has_parts(parts, bk_leaf_label(records, lfirst_oid(item))))
			countable = lappend_oid(countable, lfirst_oid(item));
		else
			uncountable = lappend_oid(uncountable, lfirst_oid(item));
	if (uncountable != NIL && intent == MEND)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot tell which rows of \"%s\" rollup \"%s\" has missed",
					   get_rel_name(linitial_oid(uncountable)), get_rel_name(parts->rollup->view)),
				errdetail("Counting them all again would count some twice."),
				errhint("bitkit_rollup_resume() goes on without them."));
	bk_refill(parts, countable, records, BK_SUMMARY_WHOLE);
	bk_refill(parts, uncountable, records, BK_SUMMARY_CHECKSUM);
}

static void
fill(BkFollower *follower, const List *leaves, const List *records, Snapshot snapshot,
	 void *argument)
{
	BkRollup *rollup = (BkRollup *) follower;
	Intent intent = *(Intent *) argument;
	BkParts parts;
	ListCell *item;

	bk_parts_open(&parts, rollup, RowExclusiveLock);
	if (rollup->mode == BK_FOLLOWS_ALL || intent == DISCARD_HISTORY ||
		bk_find_record(records, BK_RECORD_UNFILLED, InvalidOid) != NULL)
	{
		bk_sweep_under(&parts, snapshot, delete_all, NULL);
		bk_fill(&parts, leaves, records, BK_SUMMARY_WHOLE, true);
		foreach (item, records)
			if (((BkRecord *) lfirst(item))->kind == BK_RECORD_DETACHED)
				bk_delete_record(follower, lfirst(item));
	}
	else if (rollup->mode == BK_KEEPS_DROPPED)
		bk_refill(&parts, leaves, records, BK_SUMMARY_WHOLE);
	else if (bk_find_record(records, BK_RECORD_UNCHECKED, InvalidOid) != NULL)
		bk_refill(&parts, leaves, records, BK_SUMMARY_CHECKSUM);
	else
		close_gaps(&parts, leaves, records, intent);
	bk_parts_close(&parts);
}

/* The coordinator's own relations hold nothing, so the shards are all that there is to fill. */
static void
build_shards(Oid view, Intent intent, bool may_commit)
{
	Oid table = bk_rollup(view)->source;

	bk_require_shardable(bk_rollup(view)->query);
	bk_lock_politely(list_make1_oid(table), ShareRowExclusiveLock);
	prepare(&bk_rollup(view)->follower, &intent);
	bk_anchor_rollup(view);
	bk_create_shard_rollups(view);
	if (may_commit)
		bk_commit_in_procedure();
	bk_order_shards(view, intent == MEND ? BK_SHARD_MEND : BK_SHARD_REBUILD);
}

static void
build_here(Oid view, Intent intent, bool may_commit, bool is_prepared)
{
	BkBuild work = {view, &bk_rollup_kind, may_commit, intent != MEND, prepare, fill, &intent};

	(is_prepared ? bk_build_prepared : bk_build)(&work);
}

static void
build(Oid view, Intent intent, bool may_commit)
{
	if (bk_is_citus_table(bk_rollup(view)->source))
		build_shards(view, intent, may_commit);
	else
		build_here(view, intent, may_commit, false);
}

static bool
is_new(Oid relation)
{
	HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relation));

	return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data));
}

/* Writers go on, if they are capturing rows for it already. */
void
bk_fill_shard_rollup(Oid view)
{
	BkFollower *follower = &bk_rollup(view)->follower;
	bool is_prepared = follower->fault == NULL && !is_new(view);
	ListCell *item;

	foreach (item, bk_followed_leaves(follower))
		is_prepared &= bk_is_captured(lfirst_oid(item));
	build_here(view, MEND, false, is_prepared);
}

void
bk_anchor_rollup(Oid view)
{
	set_anchor(bk_rollup(view));
	bk_stamp_functions(&bk_rollup(view)->follower, NIL);
}

void
bk_start_rollup(Oid view, bool fills)
{
	bk_anchor_rollup(view);
	if (fills)
		build(view, MEND, false);
	else if (bk_is_citus_table(bk_rollup(view)->source))
		bk_create_shard_rollups(view);
	else
		bk_capture_leaves(&bk_rollup(view)->follower);
}

BK_FUNCTION(bk_bitkit_rollup_refresh)
{
	Oid view = bk_managed_rollup(fcinfo, "bitkit_rollup_refresh()")->view;

	build(view, MEND, bk_begin_procedure(fcinfo));
	if (bk_is_citus_table(bk_rollup(view)->source))
		bk_prune_shard_rollups(bk_rollup(view)->source, get_rel_namespace(view), false);
	bk_end_procedure();
	PG_RETURN_VOID();
}

BK_FUNCTION(bk_bitkit_rollup_rebuild)
{
	const BkRollup *rollup = bk_managed_rollup(fcinfo, "bitkit_rollup_rebuild()");

	bk_require_discard(rollup, fcinfo, "rebuilding", " CALL bitkit_rollup_refresh() keeps it.");
	build(rollup->view, DISCARD_HISTORY, false);
	PG_RETURN_VOID();
}

BK_FUNCTION(bk_bitkit_rollup_resume)
{
	const BkRollup *rollup = bk_managed_rollup(fcinfo, "bitkit_rollup_resume()");

	if (rollup->mode == BK_FOLLOWS_ALL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot resume rollup \"%s\", which keeps no history",
					   get_rel_name(rollup->view)),
				errhint("Mend it with CALL bitkit_rollup_refresh()."));
	build(rollup->view, ACCEPT_GAPS, false);
	PG_RETURN_VOID();
}

/* bitkit_rollup_compact() and bitkit_rollup_drop(). */
#include "prelude.h"

#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "compat/citus.h"
#include "follow/capture.h"
#include "follow/ddl.h"
#include "follow/leaves.h"
#include "follow/records.h"
#include "rollup/commands/keys.h"
#include "rollup/commands/manage.h"
#include "rollup/commands/relations.h"
#include "rollup/shards/coordinator.h"
#include "rollup/shards/status.h"
#include "rollup/store/compact.h"
#include "rollup/store/sweep.h"
#include "server/attempt.h"
#include "server/catalog.h"
#include "server/version.h"

BkRollup *
bk_managed_rollup(FunctionCallInfo fcinfo, const char *function)
{
	bk_require_update();
	if (PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("the rollup must not be null"));
	PreventCommandIfReadOnly(function);
	PreventCommandIfParallelMode(function);
	bk_require_ownership(bk_rollup(PG_GETARG_OID(0))->view);
	bk_write_captured_rows();
	return bk_rollup(PG_GETARG_OID(0));
}

void
bk_require_discard(const BkRollup *rollup, FunctionCallInfo fcinfo, const char *action,
				   const char *more)
{
	if (rollup->mode != BK_FOLLOWS_ALL && (PG_ARGISNULL(1) || !PG_GETARG_BOOL(1)))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("%s rollup \"%s\" would lose its history", action, get_rel_name(rollup->view)),
			errhint("Pass discard_history => true.%s", more));
}

typedef struct Cleaning
{
	BkLabels labels;
	int64 deleted;
} Cleaning;

static BkEdit
delete_unread(const BkRollupQuery *query, BkPart part, pg_attribute_unused() ItemPointer row,
			  void *argument)
{
	Cleaning *cleaning = argument;

	if (bk_has_label(cleaning->labels, bk_part_number(query, part, BK_PART_LEAF)))
		return BK_LEAVE;
	cleaning->deleted++;
	return BK_DELETE;
}

/* No reader looks at the parts of a leaf that went unnoticed, or at those of a rollup that is set
 * aside. */
static int64
delete_unread_parts(BkParts *parts)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());

	/* After the snapshot, so that the list has every leaf whose parts that sees. */
	AcceptInvalidationMessages();

	BkFollower *follower = &bk_rollup(parts->rollup->view)->follower;
	const List *records = bk_latest_records(follower);
	bool is_set_aside = bk_find_record(records, BK_RECORD_PROBLEM, InvalidOid) != NULL;
	Cleaning cleaning = {bk_labels_of(is_set_aside ? NIL : bk_followed_leaves(follower), records),
						 0};

	bk_sweep_under(parts, snapshot, delete_unread, &cleaning);
	UnregisterSnapshot(snapshot);
	return cleaning.deleted;
}

int64
bk_compact_rollup(Oid view)
{
	BkRollup *rollup = bk_lock_rollup(view, RowExclusiveLock);
	int64 saved = 0;
	BkParts parts;

	if (!bk_may_rewrite_rows(&rollup->follower))
		return 0;
	bk_remove_old_leaves(&rollup->follower);
	bk_parts_open(&parts, bk_rollup(view), RowExclusiveLock);

	BkRoleSwitch role = bk_enter_rollup(rollup);

	if (rollup->mode == BK_FOLLOWS_ALL)
		saved += delete_unread_parts(&parts);
	saved += bk_compact_fully(&parts, BK_ALL_LABELS);
	bk_leave_role(role);
	bk_parts_close(&parts);
	bk_free_keys_at_commit(rollup->private_dictionaries);
	return saved;
}

/* An order brings nothing back, so the shards are asked beforehand what they have to save. */
BK_FUNCTION(bk_bitkit_rollup_compact)
{
	const BkRollup *rollup = bk_managed_rollup(fcinfo, "bitkit_rollup_compact()");

	if (!bk_is_citus_table(rollup->source))
		PG_RETURN_INT64(bk_compact_rollup(rollup->view));

	int64 backlog = bk_shards_total(rollup, "backlog");

	bk_order_shards(rollup->view, BK_SHARD_COMPACT);
	PG_RETURN_INT64(backlog);
}

/* The tables come first, as they do for writers. They are locked only if their triggers go too. */
void
bk_drop_rollup(const BkRollup *rollup)
{
	List *tables = list_copy(bk_followed_tables((BkFollower *) &rollup->follower));
	List *helpers = bk_helper_relations(rollup);
	List *locked = equal(bk_followers_of(rollup->source), list_make1_oid(rollup->view))
					   ? list_copy(tables)
					   : NIL;

	bk_lock_politely(list_concat(lappend_oid(locked, rollup->view), helpers), AccessExclusiveLock);
	bk_untie_view(bk_rollup(rollup->view));
	performDeletion(&(ObjectAddress){RelationRelationId, rollup->view, 0}, DROP_RESTRICT, 0);
	bk_drop_unused(helpers);
	bk_end_unused_capture(tables);
}

BK_FUNCTION(bk_bitkit_rollup_drop)
{
	const BkRollup *rollup = bk_managed_rollup(fcinfo, "bitkit_rollup_drop()");

	bk_require_discard(rollup, fcinfo, "dropping", "");

	Oid table = rollup->source, schema = get_rel_namespace(rollup->view);

	bk_lock_out_citus_queries(table);
	bk_drop_rollup(rollup);
	if (bk_is_citus_table(table))
		bk_prune_shard_rollups(table, schema, true);
	PG_RETURN_VOID();
}

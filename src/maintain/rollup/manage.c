/* The functions that rebuild, resume, compact, drop and list rollups. */
#include "prelude.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "funcapi.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "maintain/catalog.h"
#include "maintain/rollup/bulk.h"
#include "maintain/rollup/check.h"
#include "maintain/rollup/compact.h"
#include "maintain/rollup/manage.h"
#include "maintain/rollup/marks.h"
#include "maintain/rollup/refusals.h"
#include "maintain/rollup/triggers.h"

void
bk_require_ownership(Oid relation)
{
	if (!has_privs_of_role(GetUserId(), bk_relation_owner(relation)))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(relation)),
					   get_rel_name(relation));
}

BkRollup *
bk_managed_rollup(FunctionCallInfo fcinfo, const char *function)
{
	if (PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("the rollup must not be null"));
	PreventCommandIfReadOnly(function);

	BkRollup *rollup = bk_rollup(PG_GETARG_OID(0));
	List *relations = bk_rollup_relations(rollup);
	ListCell *item;

	foreach (item, relations)
		bk_require_ownership(lfirst_oid(item));
	return rollup;
}

void
bk_require_followable(const BkRollup *rollup, const List *tables)
{
	const char *fault = NULL;
	ListCell *item;

	foreach (item, tables)
		if ((fault = bk_table_fault(rollup, lfirst_oid(item))) != NULL)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("a rollup cannot follow \"%s\"", get_rel_name(lfirst_oid(item))),
					errdetail("%s", fault),
					errhint("Use an ordinary or partitioned table that is logged, and has no "
							"inheritance children or foreign partitions."));
}

static List *
lock_tree(const BkRollup *rollup, LOCKMODE lock)
{
	List *tables = list_make1_oid(rollup->source);
	ListCell *item;

	LockRelationOid(rollup->source, lock);
	if (rollup->reads_children)
	{
		/* This leaves out a partition that is being detached, which writers can still reach. */
		find_all_inheritors(rollup->source, lock, NULL);
		tables = bk_table_tree(rollup->source);
	}
	foreach (item, tables)
	{
		Relation table = table_open(lfirst_oid(item), lock);

		/* A statement that is still writing to the table would be counted twice, or not at all. */
		CheckTableNotInUse(table, "change the rollups of");
		table_close(table, NoLock);
	}
	return tables;
}

List *
bk_lock_source(const BkRollup *rollup)
{
	bk_require_ownership(rollup->source);

	List *tables = lock_tree(rollup, ShareRowExclusiveLock);
	const char *fault = bk_rights_fault(rollup);

	bk_require_followable(rollup, tables);
	if (fault != NULL)
		ereport(
			ERROR,
			errcode(pg_class_aclmask(rollup->source, rollup->owner, ACL_SELECT | ACL_TRIGGER,
									 ACLMASK_ALL) == (ACL_SELECT | ACL_TRIGGER)
						? ERRCODE_FEATURE_NOT_SUPPORTED
						: ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("a rollup cannot follow \"%s\" for role \"%s\"", get_rel_name(rollup->source),
				   GetUserNameFromId(rollup->owner, false)),
			errdetail("%s", fault),
			errhint("Let a role that sees every row, such as one with BYPASSRLS, own the rollup."));
	return tables;
}

/* Puts the triggers in order, and takes away the gap. Returns the source's tables. */
static List *
follow_again(BkParts *parts, Oid view)
{
	LockRelationOid(view, ShareUpdateExclusiveLock);

	List *tables = bk_lock_source(bk_rollup(view));

	bk_parts_open(parts, view);

	BkRollup *rollup = parts->rollup;
	List *relations = list_concat(bk_rollup_relations(rollup), tables);

	bk_check_query_is_immutable(parts->query->tree);
	bk_drop_triggers(rollup, list_difference_oid(bk_relations_with_triggers(rollup), relations));
	bk_install_triggers(rollup, relations);
	bk_clear_marks(rollup, BK_MARK_GAP);
	if (IsolationUsesXactSnapshot() && bk_read_marks(rollup, &(bool){false}) != NULL)
		bk_mark(rollup, BK_MARK_OUTRUN, InvalidOid);
	return tables;
}

BK_FUNCTION(bk_bitkit_rollup_rebuild)
{
	const BkRollup *rollup = bk_managed_rollup(fcinfo, "bitkit_rollup_rebuild()");
	BkParts parts;

	if (rollup->mode == BK_KEEP && (PG_ARGISNULL(1) || !PG_GETARG_BOOL(1)))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("rebuilding rollup \"%s\" would lose its history", get_rel_name(rollup->view)),
			errdetail("It would hold only the rows that are in \"%s\" now.",
					  get_rel_name(rollup->source)),
			errhint("Pass discard_history => true, or accept a gap with bitkit_rollup_resume()."));

	List *tables = follow_again(&parts, rollup->view);

	bk_clear_marks(parts.rollup, BK_MARK_DETACHED);
	bk_sweep(&parts, (BkPartFilter){0}, NULL, NULL);
	bk_fill(&parts, tables, true);
	bk_mark(parts.rollup, BK_MARK_REFILLED, InvalidOid);
	bk_parts_close(&parts);
	PG_RETURN_VOID();
}

BK_FUNCTION(bk_bitkit_rollup_resume)
{
	const BkRollup *rollup = bk_managed_rollup(fcinfo, "bitkit_rollup_resume()");
	BkParts parts;

	if (rollup->mode != BK_KEEP)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot resume rollup \"%s\", which follows deletes",
					   get_rel_name(rollup->view)),
				errdetail("Deleting a row that it has missed would make its counts wrong."),
				errhint("Call bitkit_rollup_rebuild()."));
	follow_again(&parts, rollup->view);
	bk_parts_close(&parts);
	PG_RETURN_VOID();
}

BK_FUNCTION(bk_bitkit_rollup_compact)
{
	BkParts parts;

	bk_parts_open(&parts, bk_managed_rollup(fcinfo, "bitkit_rollup_compact()")->view);

	int64 saved = bk_compact_fully(&parts, (BkPartFilter){0});

	bk_parts_close(&parts);
	PG_RETURN_INT64(saved);
}

/* The source is locked first, as writers lock it. */
BK_FUNCTION(bk_bitkit_rollup_drop)
{
	const BkRollup *rollup = bk_managed_rollup(fcinfo, "bitkit_rollup_drop()");
	List *relations = bk_rollup_relations(rollup);
	ObjectAddresses *objects = new_object_addresses();
	ListCell *item;

	if (bk_relations_with_triggers(rollup) != NIL)
		lock_tree(rollup, AccessExclusiveLock);
	LockRelationOid(rollup->view, AccessExclusiveLock);
	bk_drop_triggers(bk_rollup(rollup->view), bk_relations_with_triggers(rollup));
	foreach (item, relations)
		add_exact_object_address(&(ObjectAddress){RelationRelationId, lfirst_oid(item), 0},
								 objects);
	performMultipleDeletions(objects, DROP_RESTRICT, 0);
	PG_RETURN_VOID();
}

BK_FUNCTION(bk_bitkit_rollup_list)
{
	if (SRF_IS_FIRSTCALL())
	{
		FuncCallContext *first = SRF_FIRSTCALL_INIT();
		MemoryContext caller = MemoryContextSwitchTo(first->multi_call_memory_ctx);

		first->user_fctx = bk_all_rollups();
		get_call_result_type(fcinfo, NULL, &first->tuple_desc);
		BlessTupleDesc(first->tuple_desc);
		MemoryContextSwitchTo(caller);
	}

	FuncCallContext *call = SRF_PERCALL_SETUP();

	if (call->call_cntr == (uint64) list_length(call->user_fctx))
		SRF_RETURN_DONE(call);

	BkRollup *rollup = list_nth(call->user_fctx, (int) call->call_cntr);
	const char *fault = bk_rollup_fault(rollup, &(bool){false});
	Datum values[] = {ObjectIdGetDatum(rollup->view), ObjectIdGetDatum(rollup->source),
					  CStringGetTextDatum(bk_mode_name(rollup->mode)),
					  ObjectIdGetDatum(rollup->parts),
					  fault != NULL ? CStringGetTextDatum(fault) : 0};
	bool nulls[] = {false, false, false, false, fault == NULL};

	SRF_RETURN_NEXT(call, HeapTupleGetDatum(heap_form_tuple(call->tuple_desc, values, nulls)));
}

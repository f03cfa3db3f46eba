/* bitkit_rollup_alter() and bitkit_widen_column(). */
#include "prelude.h"

#include "access/relation.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "commands/tablecmds.h"
#include "executor/spi.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_type.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat/citus.h"
#include "compat/executor.h"
#include "follow/capture.h"
#include "follow/leaves.h"
#include "follow/proof.h"
#include "follow/records.h"
#include "rollup/commands/alter.h"
#include "rollup/commands/carry.h"
#include "rollup/commands/create.h"
#include "rollup/commands/manage.h"
#include "rollup/commands/refresh.h"
#include "rollup/commands/relations.h"
#include "rollup/shards/coordinator.h"
#include "server/catalog.h"
#include "server/sql.h"

/* Statements that give the view named $2, with the columns $3, the grants and comments of the view
 * $1. */
static const char *const carried_over =
	"WITH object AS (SELECT NULL::name AS name, 0 AS number, coalesce(relacl, acldefault('r', "
	"relowner)) AS acl "
	"FROM pg_class WHERE oid = $1 UNION ALL SELECT attname, attnum, attacl FROM pg_attribute "
	"WHERE attrelid = $1 AND attname = ANY ($3)) "
	"SELECT string_agg(statement, ';') FROM ("
	"SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, '(' || quote_ident(name) || ')', "
	"$2, "
	"CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, "
	"CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END) FROM object, aclexplode(acl) UNION ALL "
	"SELECT format('COMMENT ON %s IS %L', coalesce('COLUMN ' || $2 || '.' || quote_ident(name), "
	"'VIEW ' || $2), "
	"description) FROM object JOIN pg_description ON (objoid, classoid, objsubid) = ($1, "
	"'pg_class'::regclass, number)"
	") statements(statement)";

/* Takes away what ALTER DEFAULT PRIVILEGES has granted. */
static const char *const revocations =
	"SELECT string_agg(DISTINCT format('REVOKE ALL ON %s FROM %s', $2, "
	"CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END), ';') "
	"FROM pg_class, aclexplode(relacl) WHERE oid = $1";

static const char *
statements_for(const char *query, Oid view, const List *columns)
{
	ArrayBuildState *names = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	MemoryContext caller = CurrentMemoryContext;
	int level = bk_begin_exact_text();
	ListCell *item;

	foreach (item, columns)
		accumArrayResult(names, CStringGetTextDatum(lfirst(item)), false, TEXTOID, caller);

	Datum arguments[] = {ObjectIdGetDatum(view), CStringGetTextDatum(bk_relation_sql(view)),
						 makeArrayResult(names, caller)};

	SPI_connect();
	PushActiveSnapshot(GetLatestSnapshot());
	if (SPI_execute_with_args(query, 3, (Oid[]){OIDOID, TEXTOID, TEXTARRAYOID}, arguments, NULL,
							  true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not read the grants of \"%s\"", get_rel_name(view));

	const char *found = SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1);

	found = MemoryContextStrdup(caller, found != NULL ? found : "SELECT");
	PopActiveSnapshot();
	SPI_finish();
	bk_end_exact_text(level);
	return found;
}

static bool
only_adds_columns(Oid view, Oid groups)
{
	Relation old = relation_open(view, AccessExclusiveLock),
			 new = relation_open(groups, AccessShareLock);
	bool fits = RelationGetNumberOfAttributes(old) <= RelationGetNumberOfAttributes(new);

	for (int i = 0; fits && i < RelationGetNumberOfAttributes(old); i++)
	{
		Form_pg_attribute a = TupleDescAttr(RelationGetDescr(old), i),
						  b = TupleDescAttr(RelationGetDescr(new), i);

		fits = namestrcmp(&a->attname, NameStr(b->attname)) == 0 && a->atttypid == b->atttypid &&
			   a->atttypmod == b->atttypmod && a->attcollation == b->attcollation;
	}
	CheckTableNotInUse(old, "bitkit_rollup_alter()");
	relation_close(new, NoLock);
	relation_close(old, NoLock);
	return fits;
}

void
bk_replace_view(Oid view, BkRollup *storage, const BkDesign *design)
{
	const char *name = get_rel_name(view);
	Oid schema = get_rel_namespace(view);

	if (only_adds_columns(view, storage->groups))
	{
		bk_create_view(storage, design, schema, name);
		return;
	}

	const char *grants = statements_for(carried_over, view, design->names);

	performDeletion(&(ObjectAddress){RelationRelationId, view, 0}, DROP_RESTRICT, 0);
	bk_create_view(storage, design, schema, name);
	bk_run_sql(statements_for(revocations, storage->view, NIL));
	bk_run_sql(grants);
}

/* A change of query, from the making of the new relations until they replace the old ones. */
typedef struct Change
{
	BkRollup *old;
	BkDesign design;
	BkRollup *storage;
	BkCarry *carry; /* NULL without history */
	List *records;
} Change;

/* A rollup that follows deletes gets its leaves' parts anew, so only a loss matters to it. */
static void
require_whole_history(Oid view)
{
	BkRollup *rollup = bk_lock_rollup(view, AccessShareLock);

	bk_require_history(rollup);

	Snapshot latest = RegisterSnapshot(GetLatestSnapshot());
	const char *problem = rollup->mode == BK_KEEPS_DELETED
							  ? bk_prove(&rollup->follower, latest, BK_MAY_VERIFY)->problem.text
							  : NULL;

	UnregisterSnapshot(latest);
	if (problem != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot alter rollup \"%s\" while it is set aside", get_rel_name(view)),
				errdetail("%s", problem), errhint("Mend it with CALL bitkit_rollup_refresh()."));
}

static bool
has_history(BkRollup *rollup)
{
	return rollup->mode != BK_FOLLOWS_ALL && bk_find_record(bk_latest_records(&rollup->follower),
															BK_RECORD_UNFILLED, InvalidOid) == NULL;
}

/* Partitions stay as they are, and nobody rewrites a part. Writers go on. */
static Change
begin_change(Oid view)
{
	LockRelationOid(bk_rollup(view)->source, ShareUpdateExclusiveLock);
	LockRelationOid(view, ShareUpdateExclusiveLock);
	bk_pause_rewrites(view, false);
	if (has_history(bk_rollup(view)))
		require_whole_history(view);
	return (Change){.old = bk_rollup(view)};
}

static void
create_storage(Change *change)
{
	const BkRollup *old = change->old;

	change->storage = bk_create_storage(&change->design, get_rel_namespace(old->view),
										get_rel_name(old->view), old->follower.owner, old);
}

static void
copy_history(Change *change, bool is_same_text)
{
	if (!has_history(change->old))
		return;
	change->carry = bk_plan_carry(change->old, &change->design, is_same_text);

	BkRoleSwitch role = bk_enter_rollup(change->old);

	bk_carry_parts(change->carry, change->storage);
	bk_leave_role(role);
}

/* The carried parts of a leaf stand in for it until the fill. */
static void
finish_change(Change *change)
{
	ListCell *item;

	if (change->carry != NULL)
	{
		BkRoleSwitch role = bk_enter_rollup(change->old);

		bk_finish_carry(change->carry, change->storage);
		bk_leave_role(role);
		change->records = bk_rollup_kind.read_records(&change->old->follower, SnapshotSelf);
	}

	List *helpers = bk_helper_relations(change->old);

	bk_untie_view(change->old);
	bk_replace_view(change->old->view, change->storage, &change->design);
	bk_drop_unused(helpers);
	bk_name_helpers(change->storage);
	bk_require_rights(bk_rollup(change->storage->view));

	const BkFollower *follower = &bk_rollup(change->storage->view)->follower;

	foreach (item, change->records)
	{
		BkRecord record = *(BkRecord *) lfirst(item);

		record.stamp = 0;
		if (record.kind == BK_RECORD_LEAF || record.kind == BK_RECORD_DETACHED ||
			record.kind == BK_RECORD_LOSS)
			bk_add_record(follower, record);
	}
	if (change->carry != NULL && change->old->mode == BK_KEEPS_DROPPED)
		bk_add_record(follower,
					  (BkRecord){BK_RECORD_PROBLEM,
								 .detail = "It has not been filled since it was altered."});
	else
		bk_add_record(follower, (BkRecord){.kind = change->carry != NULL ? BK_RECORD_UNCHECKED
																		 : BK_RECORD_UNFILLED});
}

/* History keeps the meaning that it was counted with. */
static List *
with_old_values(List *settings, const List *old)
{
	ListCell *item, *kept;

	foreach (item, settings)
		foreach (kept, old)
			if (strncmp(lfirst(item), lfirst(kept), strcspn(lfirst(item), "=") + 1) == 0)
				lfirst(item) = lfirst(kept);
	return settings;
}

BK_FUNCTION(bk_bitkit_rollup_alter)
{
	BkRollup *rollup = bk_managed_rollup(fcinfo, "bitkit_rollup_alter()");

	if (PG_ARGISNULL(1) || PG_ARGISNULL(2))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("a rollup's query and fill must not be null"));
	bk_lock_out_citus_queries(rollup->source);
	if (PG_GETARG_BOOL(2))
		LockRelationOid(rollup->source, ShareRowExclusiveLock);

	Change change = begin_change(rollup->view);

	change.design =
		bk_design(text_to_cstring(PG_GETARG_TEXT_PP(1)), rollup->mode, rollup->follower.owner);
	if (change.design.query->source != rollup->source)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot move rollup \"%s\" to another table", get_rel_name(rollup->view)),
				errhint("Create a second rollup."));
	if (bk_is_citus_table(rollup->source))
		bk_require_shardable(change.design.query);
	if (has_history(change.old))
		change.design.settings = with_old_values(change.design.settings, rollup->settings);
	create_storage(&change);
	copy_history(&change, false);
	bk_lock_relations(change.old);
	if (change.carry != NULL)
		require_whole_history(rollup->view);
	finish_change(&change);
	bk_start_rollup(change.storage->view, PG_GETARG_BOOL(2));
	if (bk_is_citus_table(rollup->source))
		bk_prune_shard_rollups(rollup->source, get_rel_namespace(change.storage->view), true);
	PG_RETURN_OID(change.storage->view);
}

void
bk_renew_storage(BkRollup *rollup)
{
	int level = bk_begin_exact_text();
	Change change = {rollup, .design = bk_same_design(rollup, bk_rollup_query_text(rollup))};

	create_storage(&change);
	bk_lock_relations(rollup);
	finish_change(&change);
	bk_end_exact_text(level);
}

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

static void
require_widening(Oid source, AttrNumber column, Oid type)
{
	Oid from = getBaseType(get_atttype(source, column)), to = getBaseType(type);

	if (is_integer(from) && is_integer(to) ? get_typlen(to) < get_typlen(from)
										   : from != to && !(from == VARCHAROID && to == TEXTOID))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s is not a wider form of %s", format_type_be(type), format_type_be(from)),
				errhint("Add a column of the new type, and add it to the rollups with "
						"bitkit_rollup_alter()."));
}

static const char *
column_list(const BkRollup *rollup)
{
	const char *list = "";

	for (int i = ExecCleanTargetListLength(rollup->query->tree->targetList); i > 0; i--)
		list = psprintf("%s%s%s", i > 1 ? ", " : "",
						quote_identifier(get_attname(rollup->view, (AttrNumber) i, false)), list);
	return list;
}

/* The inputs' types have changed, so only their places show that they are the same. */
static void
keep_dictionaries(const BkRollup *old, const BkRollupQuery *query)
{
	int next = 0;
	ListCell *item;

	foreach (item, query->inputs)
		if (((BkInput *) lfirst(item))->is_private && next < list_length(old->private_dictionaries))
			((BkInput *) lfirst(item))->dictionary =
				list_nth_oid(old->private_dictionaries, next++);
}

/* PostgreSQL retypes no column that a view reads, so for a moment the views do not. */
BK_FUNCTION(bk_bitkit_widen_column)
{
	Oid source = PG_GETARG_OID(0), type;
	List *changes = NIL;
	int32 typmod;
	ListCell *item;

	PreventCommandIfReadOnly("bitkit_widen_column()");
	bk_require_ownership(source);
	bk_write_captured_rows();
	LockRelationOid(source, AccessExclusiveLock);

	AttrNumber column = bk_find_column(source, text_to_cstring(PG_GETARG_TEXT_PP(1)));

	bk_parse_type(text_to_cstring(PG_GETARG_TEXT_PP(2)), &type, &typmod);
	require_widening(source, column, type);

	int level = bk_begin_exact_text();

	foreach (item, bk_rollups_of_table(source))
	{
		Oid view = ((BkRollup *) lfirst(item))->view;

		if (!list_member_int(bk_rollup(view)->query->columns, column))
			continue;
		bk_require_ownership(view);

		Change *change = palloc(sizeof(Change));

		*change = begin_change(view);
		change->design.text = bk_rollup_query_text(change->old);
		changes = lappend(changes, change);
	}
	foreach (item, changes)
	{
		BkRollup *old = ((Change *) lfirst(item))->old;

		bk_lock_relations(old);
		bk_untie_view(old);

		int local = bk_begin_local_ddl();

		bk_run_sql(psprintf("CREATE OR REPLACE VIEW %s (%s) AS TABLE %s",
							bk_relation_sql(old->view), column_list(old),
							bk_relation_sql(old->groups)));
		bk_end_local_ddl(local);
	}
	if (changes != NIL && bk_is_citus_table(source))
		bk_prune_shard_rollups(source, get_rel_namespace(((Change *) linitial(changes))->old->view),
							   true);
	bk_run_sql(psprintf(
		"ALTER TABLE %s ALTER %s TYPE %s", bk_relation_sql(source),
		quote_identifier(get_attname(source, column, false)),
		format_type_extended(type, typmod, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY)));
	foreach (item, changes)
	{
		Change *change = lfirst(item);

		change->design = bk_same_design(change->old, change->design.text);
		keep_dictionaries(change->old, change->design.query);
		create_storage(change);
		copy_history(change, true);
		finish_change(change);
		bk_start_rollup(change->storage->view, true);
	}
	bk_end_exact_text(level);
	PG_RETURN_VOID();
}

/* bitkit_accelerate() and bitkit_decelerate(). */
#include "prelude.h"

#include "access/stratnum.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_statistic_ext.h"
#include "commands/defrem.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat/citus.h"
#include "follow/ddl.h"
#include "planner/accelerate.h"
#include "planner/accelerated.h"
#include "server/catalog.h"
#include "server/own.h"
#include "server/role.h"
#include "server/sql.h"

#define MARK_FUNCTION "bitkit_accelerated_mark"

static List *
marks_among(const List *objects)
{
	List *marks = NIL;
	ListCell *item;

	foreach (item, objects)
	{
		BkMark *mark = bk_mark_in(lfirst_oid(item));

		marks = mark != NULL ? lappend(marks, mark) : marks;
	}
	return marks;
}

static List *
marks_of(Oid table)
{
	List *objects = NIL;
	ListCell *item;

	foreach (item, bk_catalog_rows_by_oid(StatisticExtRelationId, StatisticExtRelidIndexId,
										  Anum_pg_statistic_ext_stxrelid, table))
		objects = lappend_oid(objects,
							  ((Form_pg_statistic_ext) GETSTRUCT((HeapTuple) lfirst(item)))->oid);
	return marks_among(objects);
}

static bool
has_own_mark(Oid table)
{
	ListCell *item;

	foreach (item, marks_of(table))
		if (!((BkMark *) lfirst(item))->is_inherited)
			return true;
	return false;
}

/* The nearest accelerated table that this one is a partition of, or InvalidOid. */
static Oid
accelerated_parent(Oid table)
{
	List *ancestry = get_rel_relispartition(table) ? bk_table_ancestry(table) : NIL;

	for (int i = 1; i < list_length(ancestry); i++)
		if (has_own_mark(list_nth_oid(ancestry, i)))
			return list_nth_oid(ancestry, i);
	return InvalidOid;
}

static List *
with_partitions(Oid table)
{
	return get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE ? bk_table_tree(table)
															   : list_make1_oid(table);
}

static bool
may_create_in(Oid schema)
{
	return DatumGetBool(DirectFunctionCall2(has_schema_privilege_id, ObjectIdGetDatum(schema),
											CStringGetTextDatum("CREATE")));
}

/*
 * A table's owner need not be allowed to create objects in its schema. But Citus repeats the
 * command on the shards, and lets only one role change a shard in a transaction.
 */
static void
change_marks(Oid table, Oid mark_owner, const char *sql)
{
	bool stays_in_role = bk_is_citus_table(table) && has_privs_of_role(GetUserId(), mark_owner) &&
						 may_create_in(get_rel_namespace(table));
	BkRoleSwitch entered = bk_enter_role(stays_in_role ? GetUserId() : BOOTSTRAP_SUPERUSERID);

	bk_run_sql(sql);
	bk_leave_role(entered);
}

/* The name has the table's OID, so that it does not clash with a mark that a dump is about to
 * restore. */
static void
add_mark(Oid table, bool is_inherited)
{
	Oid schema = get_rel_namespace(table), number = table;
	const char *name;

	do
		name = psprintf("bitkit_accelerated_%u", number++);
	while (SearchSysCacheExists2(STATEXTNAMENSP, CStringGetDatum(name), ObjectIdGetDatum(schema)));
	name = quote_qualified_identifier(get_namespace_name(schema), name);
	change_marks(table, bk_relation_owner(table),
				 psprintf("CREATE STATISTICS %1$s ON (%2$s(%3$s)) FROM %4$s; ALTER STATISTICS %1$s "
						  "SET STATISTICS 0; "
						  "ALTER STATISTICS %1$s OWNER TO %5$s",
						  name, bk_extension_sql(MARK_FUNCTION), is_inherited ? "false" : "true",
						  bk_relation_sql(table),
						  quote_identifier(GetUserNameFromId(bk_relation_owner(table), false))));
}

static void
remove_mark(const BkMark *mark)
{
	HeapTuple row = SearchSysCacheCopy1(STATEXTOID, ObjectIdGetDatum(mark->object));

	change_marks(mark->table, mark->owner,
				 psprintf("DROP STATISTICS IF EXISTS %s",
						  quote_qualified_identifier(
							  get_namespace_name(mark->schema),
							  NameStr(((Form_pg_statistic_ext) GETSTRUCT(row))->stxname))));
}

/* Leaves a table the one mark that it should have, in its schema and of its owner, or else none. */
static void
settle_marks(Oid table, bool is_accelerated)
{
	bool is_missing = is_accelerated || OidIsValid(accelerated_parent(table));
	ListCell *item;

	foreach (item, marks_of(table))
	{
		const BkMark *mark = lfirst(item);

		if (is_missing && mark->is_inherited != is_accelerated &&
			mark->schema == get_rel_namespace(table) && mark->owner == bk_relation_owner(table))
			is_missing = false;
		else
			remove_mark(mark);
	}
	if (is_missing)
		add_mark(table, !is_accelerated);
}

static void
settle_tree(Oid root)
{
	ListCell *item;

	foreach (item, with_partitions(root))
		settle_marks(lfirst_oid(item), has_own_mark(lfirst_oid(item)));
}

/*
 * Citus keeps the marks of shards, and of other nodes' copies of a table, in step with the
 * coordinator's. It has yet to repeat the command there, so no mark can change on that either.
 */
static bool
is_left_to_citus(Oid table)
{
	return bk_serves_citus() || bk_is_citus_table(table) || bk_shard_id(table) != 0;
}

/* The command does not say which partition it has detached. */
static void
after_change(Oid relation)
{
	Oid function = bk_own_function_named(MARK_FUNCTION);
	bool may_detach =
		get_rel_relkind(relation) == RELKIND_PARTITIONED_TABLE && marks_of(relation) != NIL;
	ListCell *item;

	if ((marks_of(relation) == NIL && !OidIsValid(accelerated_parent(relation))) ||
		is_left_to_citus(relation))
		return;
	settle_tree(relation);
	foreach (item, may_detach ? marks_among(bk_dependents(ProcedureRelationId, function,
														  StatisticExtRelationId))
							  : NIL)
	{
		const BkMark *mark = lfirst(item);

		if (mark->is_inherited && !OidIsValid(accelerated_parent(mark->table)) &&
			!is_left_to_citus(mark->table))
			remove_mark(mark);
	}
}

void
bk_accelerate_init(void)
{
	bk_listen_to_ddl((BkDdlListener){.after_change = after_change});
}

/* The lock lets reads and writes go on. */
static void
lock_own_table(Oid table)
{
	bk_require_relation(table);
	bk_require_ownership(table);
	LockRelationOid(table, ShareUpdateExclusiveLock);
	bk_require_relation(table);

	char kind = get_rel_relkind(table);

	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE && kind != RELKIND_MATVIEW &&
		kind != RELKIND_FOREIGN_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a table or a materialized view", get_rel_name(table)),
				kind == RELKIND_VIEW ? errhint("Accelerate the tables that the view reads.") : 0);
}

void
bk_accelerate(Oid table)
{
	lock_own_table(table);
	settle_marks(table, true);
	settle_tree(table);
}

BK_FUNCTION(bk_bitkit_accelerate)
{
	bk_accelerate(PG_GETARG_OID(0));
	PG_RETURN_VOID();
}

BK_FUNCTION(bk_bitkit_decelerate)
{
	Oid table = PG_GETARG_OID(0);
	ListCell *item;

	lock_own_table(table);
	if (OidIsValid(accelerated_parent(table)))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" is a partition of an accelerated table", get_rel_name(table)),
				errhint("Decelerate \"%s\" instead.", get_rel_name(accelerated_parent(table))));
	foreach (item, with_partitions(table))
		settle_marks(lfirst_oid(item), false);
	PG_RETURN_VOID();
}

/* The triggers of a rollup: which each relation needs, making them, and checking them. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "nodes/nodeFuncs.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "maintain/catalog.h"
#include "maintain/role.h"
#include "maintain/rollup/triggers.h"
#include "maintain/sql.h"

#define BIT(purpose) (1 << (purpose))

static const struct
{
	const char *name;
	const char *event;
	const char *level;
} purposes[] = {
	[BK_ON_INSERT] = {"insert", "AFTER INSERT", "ROW"},
	[BK_ON_UPDATE] = {"update", "AFTER UPDATE", "ROW"},
	[BK_ON_DELETE] = {"delete", "AFTER DELETE", "ROW"},
	[BK_ON_TRUNCATE] = {"truncate", "AFTER TRUNCATE", "STATEMENT"},
	[BK_ON_MOVE] = {"move", "AFTER DELETE", "ROW"},
	[BK_ON_EXPIRE] = {"expire", "INSTEAD OF DELETE", "ROW"},
	[BK_GUARD] = {"guard", "BEFORE INSERT", "ROW"},
	[BK_ON_TAMPERING] = {"tampering", "AFTER UPDATE OR DELETE OR TRUNCATE", "STATEMENT"},
};

static BkPurpose
purpose_named(const char *name)
{
	BkPurpose purpose = 0;

	while (purpose < BK_NO_PURPOSE && strcmp(name, purposes[purpose].name) != 0)
		purpose++;
	return purpose;
}

BkPurpose
bk_trigger_purpose(const Trigger *trigger)
{
	return trigger->tgnargs == 1 ? purpose_named(trigger->tgargs[0]) : BK_NO_PURPOSE;
}

static bool
find_regclass(Node *node, void *found)
{
	if (node == NULL || !IsA(node, Const) || ((Const *) node)->consttype != REGCLASSOID)
		return expression_tree_walker(node, find_regclass, found);
	*(Oid *) found = DatumGetObjectId(((Const *) node)->constvalue);
	return true;
}

Oid
bk_view_named_in(const char *condition)
{
	Oid view = InvalidOid;

	if (condition != NULL)
		find_regclass(stringToNode(condition), &view);
	return view;
}

static Form_pg_trigger
form_of(HeapTuple trigger)
{
	return (Form_pg_trigger) GETSTRUCT(trigger);
}

static char *
trigger_text(HeapTuple trigger, AttrNumber column)
{
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	bool is_null;
	Datum value = heap_getattr(trigger, column, RelationGetDescr(catalog), &is_null);

	table_close(catalog, AccessShareLock);
	return is_null ? NULL : TextDatumGetCString(value);
}

static BkPurpose
purpose_of_row(HeapTuple trigger)
{
	if (!bk_function_is(form_of(trigger)->tgfoid, "bk_bitkit_rollup_trigger"))
		return BK_NO_PURPOSE;
	return purpose_named(trigger_text(trigger, Anum_pg_trigger_tgargs));
}

static List *
triggers_on(Oid relation)
{
	return bk_catalog_rows_by_oid(TriggerRelationId, TriggerRelidNameIndexId,
								  Anum_pg_trigger_tgrelid, relation);
}

Oid
bk_guarded_view(Oid relation)
{
	List *triggers = triggers_on(relation);
	ListCell *item;

	foreach (item, triggers)
		if (purpose_of_row(lfirst(item)) == BK_GUARD)
			return bk_view_named_in(trigger_text(lfirst(item), Anum_pg_trigger_tgqual));
	return InvalidOid;
}

/* Each depends on the view: through its WHEN clause, or by being on it. */
static List *
triggers_of(const BkRollup *rollup)
{
	List *ids = bk_dependents(RelationRelationId, rollup->view, TriggerRelationId);
	List *triggers = NIL;
	ListCell *item;

	foreach (item, ids)
	{
		List *rows = bk_catalog_rows_by_oid(TriggerRelationId, TriggerOidIndexId,
											Anum_pg_trigger_oid, lfirst_oid(item));

		if (rows != NIL && purpose_of_row(linitial(rows)) != BK_NO_PURPOSE)
			triggers = lappend(triggers, linitial(rows));
	}
	return triggers;
}

static bool
has_hidden_key(BkRollup *rollup)
{
	return ((TargetEntry *) llast(bk_query_of(rollup)->keys))->resjunk;
}

/* The view's own trigger is left out, since no answer depends on it. */
static int
needed_purposes(const BkRollup *rollup, Oid relation)
{
	if (relation == rollup->view || get_rel_relkind(relation) == RELKIND_PARTITIONED_TABLE)
		return 0;
	if (relation == rollup->query_view)
		return BIT(BK_GUARD);
	if (relation == rollup->parts || relation == rollup->marks)
		return BIT(BK_GUARD) | BIT(BK_ON_TAMPERING);
	return BIT(BK_ON_INSERT) | BIT(BK_ON_UPDATE) |
		   (rollup->mode == BK_SUBTRACT ? BIT(BK_ON_DELETE) | BIT(BK_ON_TRUNCATE)
			: rollup->has_partitions    ? BIT(BK_ON_MOVE)
										: 0);
}

static void
append_columns(StringInfo sql, BkRollup *rollup, const char *row)
{
	ListCell *item;

	foreach (item, bk_query_of(rollup)->columns)
		appendStringInfo(
			sql, ", %s.%s", row,
			quote_identifier(get_attname(rollup->source, (AttrNumber) lfirst_int(item), false)));
}

static const char *
when_clause(BkRollup *rollup, BkPurpose purpose)
{
	StringInfoData sql;

	if (purpose == BK_ON_EXPIRE)
		return "";
	if (purpose > BK_ON_DELETE)
		return psprintf("WHEN (%s IS NOT NULL)", bk_regclass_sql(rollup->view));
	initStringInfo(&sql);
	appendStringInfo(&sql, "WHEN (%s(%s, %s.tableoid",
					 bk_extension_sql(psprintf("bitkit_rollup_%s", purposes[purpose].name)),
					 bk_regclass_sql(rollup->view), purpose == BK_ON_INSERT ? "NEW" : "OLD");
	if (purpose != BK_ON_INSERT)
		append_columns(&sql, rollup, "OLD");
	if (purpose != BK_ON_DELETE)
		append_columns(&sql, rollup, "NEW");
	appendStringInfoString(&sql, "))");
	return sql.data;
}

static char *
choose_name(const BkRollup *rollup, Oid relation, BkPurpose purpose)
{
	char *start = psprintf(BK_TRIGGER_PREFIX "%s", purposes[purpose].name);
	char *name =
		purpose > BK_ON_MOVE ? start : makeObjectName(start, get_rel_name(rollup->view), NULL);

	for (int attempt = 1; OidIsValid(get_trigger_oid(relation, name, true)); attempt++)
		name = makeObjectName(start, get_rel_name(rollup->view), psprintf("%d", attempt));
	return name;
}

/* A new partition may belong to anybody, so the rights that count are those on the source. */
static void
create_trigger(BkRollup *rollup, Oid relation, BkPurpose purpose)
{
	bool is_view = get_rel_relkind(relation) == RELKIND_VIEW;
	char *sql = psprintf("CREATE TRIGGER %s %s ON %s FOR EACH %s %s EXECUTE FUNCTION %s('%s')",
						 quote_identifier(choose_name(rollup, relation, purpose)),
						 purposes[purpose].event, bk_relation_sql(relation),
						 is_view && purpose == BK_GUARD ? "STATEMENT" : purposes[purpose].level,
						 when_clause(rollup, purpose), bk_extension_sql("bitkit_rollup_trigger"),
						 purposes[purpose].name);
	Node *statement = linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT))->stmt;
	BkRoleSwitch role = bk_enter_role(BOOTSTRAP_SUPERUSERID);

	CreateTriggerFiringOn(castNode(CreateTrigStmt, statement), sql, relation, InvalidOid,
						  InvalidOid, InvalidOid, InvalidOid, InvalidOid, NULL, false, false,
						  is_view ? TRIGGER_FIRES_ON_ORIGIN : TRIGGER_FIRES_ALWAYS);
	bk_leave_role(role);
	CommandCounterIncrement();
}

/* PostgreSQL cannot enable or disable a view's triggers. */
static bool
always_fires(HeapTuple trigger)
{
	return form_of(trigger)->tgenabled == TRIGGER_FIRES_ALWAYS ||
		   get_rel_relkind(form_of(trigger)->tgrelid) == RELKIND_VIEW;
}

static void
enable_trigger(HeapTuple trigger)
{
	Relation catalog = table_open(TriggerRelationId, RowExclusiveLock);

	form_of(trigger)->tgenabled = TRIGGER_FIRES_ALWAYS;
	CatalogTupleUpdate(catalog, &trigger->t_self, trigger);
	table_close(catalog, RowExclusiveLock);
	CacheInvalidateRelcacheByRelid(form_of(trigger)->tgrelid);
	CommandCounterIncrement();
}

static int
purposes_on(Oid relation, const List *triggers)
{
	int present = 0;
	ListCell *item;

	foreach (item, triggers)
		if (form_of(lfirst(item))->tgrelid == relation)
			present |= BIT(purpose_of_row(lfirst(item)));
	return present;
}

void
bk_install_triggers(BkRollup *rollup, const List *relations)
{
	List *triggers = triggers_of(rollup);
	ListCell *item;

	foreach (item, triggers)
		if (!always_fires(lfirst(item)) &&
			list_member_oid(relations, form_of(lfirst(item))->tgrelid))
			enable_trigger(lfirst(item));
	foreach (item, relations)
	{
		Oid relation = lfirst_oid(item);
		int wanted = needed_purposes(rollup, relation);

		/* A deleted row of the view must say which group it is. */
		if (relation == rollup->view && rollup->mode == BK_KEEP && !has_hidden_key(rollup))
			wanted = BIT(BK_ON_EXPIRE);
		wanted &= ~purposes_on(relation, triggers);
		for (BkPurpose purpose = 0; purpose < BK_NO_PURPOSE; purpose++)
			if (wanted & BIT(purpose))
				create_trigger(rollup, relation, purpose);
	}
}

const char *
bk_trigger_fault(BkRollup *rollup, const List *relations, bool must_exist)
{
	List *triggers = triggers_of(rollup);
	ListCell *item;

	foreach (item, triggers)
	{
		Form_pg_trigger trigger = form_of(lfirst(item));

		if (!always_fires(lfirst(item)) && list_member_oid(relations, trigger->tgrelid))
			return psprintf("Trigger \"%s\" on \"%s\" was not always enabled.",
							NameStr(trigger->tgname), get_rel_name(trigger->tgrelid));
	}
	foreach (item, relations)
		if (must_exist &&
			(needed_purposes(rollup, lfirst_oid(item)) & ~purposes_on(lfirst_oid(item), triggers)))
			return psprintf("A trigger of the rollup was missing from \"%s\".",
							get_rel_name(lfirst_oid(item)));
	return NULL;
}

List *
bk_relations_with_triggers(const BkRollup *rollup)
{
	List *triggers = triggers_of(rollup);
	List *relations = NIL;
	ListCell *item;

	foreach (item, triggers)
		relations = lappend_oid(relations, form_of(lfirst(item))->tgrelid);
	list_sort(relations, list_oid_cmp);
	list_deduplicate_oid(relations);
	return relations;
}

void
bk_drop_triggers(const BkRollup *rollup, const List *relations)
{
	List *triggers = triggers_of(rollup);
	ListCell *item;

	foreach (item, triggers)
		if (list_member_oid(relations, form_of(lfirst(item))->tgrelid))
			performDeletion(&(ObjectAddress){TriggerRelationId, form_of(lfirst(item))->oid, 0},
							DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
}

/* Finding, making, checking and dropping triggers. */
#include "prelude.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "common/hashfn.h"
#include "parser/parser.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "follow/triggers.h"
#include "server/catalog.h"
#include "server/own.h"
#include "server/role.h"
#include "server/sql.h"

List *
bk_triggers_on(Oid relation)
{
	return bk_catalog_rows_by_oid(TriggerRelationId, TriggerRelidNameIndexId,
								  Anum_pg_trigger_tgrelid, relation);
}

List *
bk_triggers_using(Oid catalog, Oid object)
{
	List *ids = bk_dependents(catalog, object, TriggerRelationId);
	List *triggers = NIL;
	ListCell *item;

	foreach (item, ids)
		triggers =
			list_concat(triggers, bk_catalog_rows_by_oid(TriggerRelationId, TriggerOidIndexId,
														 Anum_pg_trigger_oid, lfirst_oid(item)));
	return triggers;
}

List *
bk_triggers_calling(const char *function)
{
	Oid id = bk_own_function_named(function);

	return OidIsValid(id) ? bk_triggers_using(ProcedureRelationId, id) : NIL;
}

void
bk_create_trigger(Oid relation, const char *sql)
{
	Node *statement = linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT))->stmt;
	BkRoleSwitch role = bk_enter_role(BOOTSTRAP_SUPERUSERID);

	/* PostgreSQL cannot enable a view's trigger for replicas. */
	CreateTriggerFiringOn(castNode(CreateTrigStmt, statement), sql, relation, InvalidOid,
						  InvalidOid, InvalidOid, InvalidOid, InvalidOid, NULL, false, false,
						  get_rel_relkind(relation) == RELKIND_VIEW ? TRIGGER_FIRES_ON_ORIGIN
																	: TRIGGER_FIRES_ALWAYS);
	bk_leave_role(role);
	CommandCounterIncrement();
}

void
bk_drop_trigger(Oid trigger)
{
	performDeletion(&(ObjectAddress){TriggerRelationId, trigger, 0}, DROP_RESTRICT,
					PERFORM_DELETION_INTERNAL);
}

static List *
members_on(Oid relation, const BkTriggerSet *set)
{
	Oid function = bk_own_function_named(set->function);
	List *triggers = bk_triggers_on(relation);
	ListCell *item;

	foreach (item, triggers)
		if (bk_trigger_form(lfirst(item))->tgfoid != function)
			triggers = foreach_delete_current(triggers, item);
	return triggers;
}

static int
type_of(const BkTriggerSpec *spec)
{
	return (strstr(spec->event, "BEFORE") ? TRIGGER_TYPE_BEFORE : 0) |
		   (strstr(spec->event, "INSTEAD") ? TRIGGER_TYPE_INSTEAD : 0) |
		   (strstr(spec->event, "INSERT") ? TRIGGER_TYPE_INSERT : 0) |
		   (strstr(spec->event, "UPDATE") ? TRIGGER_TYPE_UPDATE : 0) |
		   (strstr(spec->event, "DELETE") ? TRIGGER_TYPE_DELETE : 0) |
		   (strstr(spec->event, "TRUNCATE") ? TRIGGER_TYPE_TRUNCATE : 0) |
		   (strstr(spec->level, "ROW") ? TRIGGER_TYPE_ROW : 0);
}

/* A trigger is known by when it fires, since it may have been renamed. */
static HeapTuple
find_member(const List *members, const BkTriggerSpec *spec)
{
	ListCell *item;

	foreach (item, members)
		if (bk_trigger_form(lfirst(item))->tgtype == type_of(spec))
			return lfirst(item);
	return NULL;
}

uint64
bk_mix_storage(Oid relation, uint64 stamp)
{
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));

	if (row == NULL)
		return stamp;
	stamp = hash_combine64(hash_combine64(stamp, relation),
						   ((Form_pg_class) GETSTRUCT(row))->relfilenode);
	ReleaseSysCache(row);
	return stamp;
}

static bool
always_fires(HeapTuple trigger)
{
	return bk_trigger_form(trigger)->tgenabled == TRIGGER_FIRES_ALWAYS ||
		   get_rel_relkind(bk_trigger_form(trigger)->tgrelid) == RELKIND_VIEW;
}

const char *
bk_check_triggers(Oid relation, const BkTriggerSet *set, uint64 *stamp)
{
	List *members = members_on(relation, set);
	const char *name = get_rel_name(relation);

	if (name == NULL)
		return "One of its tables has been dropped.";
	*stamp = bk_mix_storage(relation, *stamp);
	for (const BkTriggerSpec *spec = set->triggers; spec->name != NULL; spec++)
	{
		HeapTuple trigger = find_member(members, spec);

		if (trigger == NULL)
			return psprintf("Trigger \"%s\" is missing from \"%s\".", spec->name, name);
		if (!always_fires(trigger))
			return psprintf("Trigger \"%s\" on \"%s\" was not always enabled.",
							NameStr(bk_trigger_form(trigger)->tgname), name);

		/* Disabling and enabling it again leaves a row that another transaction wrote. */
		*stamp = hash_combine64(*stamp, (uint64) bk_trigger_form(trigger)->oid << 32 |
											HeapTupleHeaderGetRawXmin(trigger->t_data));
	}
	return NULL;
}

bool
bk_has_default_row_triggers(Oid relation, const BkTriggerSet *set)
{
	List *members = members_on(relation, set);

	for (const BkTriggerSpec *spec = set->triggers; spec->name != NULL; spec++)
	{
		HeapTuple trigger = find_member(members, spec);

		if (TRIGGER_FOR_ROW(type_of(spec)) &&
			(trigger == NULL || bk_trigger_form(trigger)->tgenabled != TRIGGER_FIRES_ON_ORIGIN))
			return false;
	}
	return true;
}

static void
enable_always(Oid relation, HeapTuple trigger)
{
	Relation catalog = table_open(TriggerRelationId, RowExclusiveLock);

	LockRelationOid(relation, ShareRowExclusiveLock);
	bk_trigger_form(trigger)->tgenabled = TRIGGER_FIRES_ALWAYS;
	CatalogTupleUpdate(catalog, &trigger->t_self, trigger);
	table_close(catalog, RowExclusiveLock);
	CacheInvalidateRelcacheByRelid(relation);
	CommandCounterIncrement();
}

void
bk_install_triggers(Oid relation, const BkTriggerSet *set, const char *argument)
{
	List *members = members_on(relation, set);
	const char *schema = quote_identifier(get_namespace_name(bk_extension_schema()));

	for (const BkTriggerSpec *spec = set->triggers; spec->name != NULL; spec++)
	{
		HeapTuple trigger = find_member(members, spec);
		const char *name = spec->name;

		if (trigger != NULL && !always_fires(trigger))
			enable_always(relation, trigger);
		if (trigger != NULL)
			continue;
		for (int attempt = 2; OidIsValid(get_trigger_oid(relation, name, true)); attempt++)
			name = psprintf("%s_%d", spec->name, attempt);
		bk_create_trigger(relation,
						  psprintf("CREATE TRIGGER %s %s ON %s %s %s EXECUTE FUNCTION %s.%s()",
								   name, spec->event, bk_relation_sql(relation), spec->level,
								   spec->when != NULL ? psprintf(spec->when, argument) : "", schema,
								   set->function));
	}
}

void
bk_remove_triggers(Oid relation, const BkTriggerSet *set)
{
	List *members = members_on(relation, set);
	ListCell *item;

	foreach (item, members)
		bk_drop_trigger(bk_trigger_form(lfirst(item))->oid);
}

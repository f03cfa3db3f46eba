/* Finding and making links. */
#include "prelude.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "common/hashfn.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "follow/links.h"
#include "follow/triggers.h"
#include "server/catalog.h"
#include "server/own.h"
#include "server/sql.h"

BK_FUNCTION(bk_bitkit_link)
{
	return PointerGetDatum(NULL);
}

static bool
find_column(Node *node, void *column)
{
	if (node == NULL || !IsA(node, FieldSelect))
		return expression_tree_walker(node, find_column, column);
	*(AttrNumber *) column = ((FieldSelect *) node)->fieldnum;
	return true;
}

/* `source` is InvalidOid for any. */
static List *
links_among(const List *triggers, Oid source)
{
	List *links = NIL;
	ListCell *item;

	foreach (item, triggers)
	{
		Form_pg_trigger trigger = bk_trigger_form(lfirst(item));

		if (!OidIsValid(trigger->tgconstrrelid) || trigger->tgnargs != 2 ||
			(OidIsValid(source) && trigger->tgconstrrelid != source) ||
			bk_own_function(trigger->tgfoid) != bk_bitkit_link)
			continue;

		const char *arguments =
			bk_catalog_text(TriggerRelationId, lfirst(item), Anum_pg_trigger_tgargs);
		const char *when = bk_catalog_text(TriggerRelationId, lfirst(item), Anum_pg_trigger_tgqual);
		BkLink *link = palloc(sizeof(BkLink));

		*link = (BkLink){trigger->oid, trigger->tgrelid, trigger->tgconstrrelid, .kind = arguments,
						 .number = strtoll(arguments + strlen(arguments) + 1, NULL, 10)};
		if (when != NULL)
			find_column(stringToNode(when), &link->column);
		links = lappend(links, link);
	}
	return links;
}

List *
bk_links_on(Oid holder)
{
	return links_among(bk_triggers_on(holder), InvalidOid);
}

List *
bk_links_to(Oid source)
{
	return links_among(bk_triggers_using(RelationRelationId, source), source);
}

List *
bk_all_links(void)
{
	return links_among(bk_triggers_calling("bitkit_link"), InvalidOid);
}

/* By name, so that data which is restored into a follower that was made anew finds its links. */
static int64
free_number(Oid holder, Oid source, AttrNumber column)
{
	const char *name = psprintf("%s.%s", bk_relation_sql(source),
								column > 0 ? get_attname(source, column, false) : "");
	int64 number =
		(int64) (hash_bytes_extended((const unsigned char *) name, (int) strlen(name), 0) >> 2);
	List *links = bk_links_on(holder);

	for (int i = 0; i < list_length(links); i++)
		if (((BkLink *) list_nth(links, i))->number == number)
		{
			number++;
			i = -1;
		}
	return number;
}

void
bk_loosen_link(Oid trigger)
{
	ListCell *item;

	foreach (item, links_among(bk_catalog_rows_by_oid(TriggerRelationId, TriggerOidIndexId,
													  Anum_pg_trigger_oid, trigger),
							   InvalidOid))
		(void) deleteDependencyRecordsForSpecific(
			TriggerRelationId, trigger, DEPENDENCY_NORMAL, TypeRelationId,
			get_rel_type_id(((BkLink *) lfirst(item))->source));
	CommandCounterIncrement();
}

void
bk_create_link(const BkFollowerKind *kind, Oid holder, Oid source, AttrNumber column)
{
	int64 number = free_number(holder, source, column);
	const char *name = BK_LINK_NAME;
	const char *mention = column == InvalidAttrNumber
							  ? ""
							  : psprintf(" AND (NULL::%s).%s IS NULL", bk_relation_sql(source),
										 quote_identifier(get_attname(source, column, false)));

	for (int attempt = 2; OidIsValid(get_trigger_oid(holder, name, true)); attempt++)
		name = psprintf(BK_LINK_NAME "_%d", attempt);
	bk_create_trigger(holder,
					  psprintf("CREATE CONSTRAINT TRIGGER %s AFTER INSERT ON %s FROM %s FOR "
							   "EACH ROW WHEN (false%s) EXECUTE FUNCTION %s('%s', '%lld')",
							   name, bk_relation_sql(holder), bk_relation_sql(source), mention,
							   bk_extension_sql("bitkit_link"), kind->name, (long long) number));
	bk_loosen_link(get_trigger_oid(holder, name, false));
}

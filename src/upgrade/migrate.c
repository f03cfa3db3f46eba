/* What the update to 1.2 does to users' dictionaries, filter tables and rollups. */
#include "prelude.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "commands/extension.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat/engines.h"
#include "dictionary/create.h"
#include "dictionary/table.h"
#include "server/catalog.h"
#include "server/role.h"
#include "server/sql.h"
#include "upgrade/old_filter.h"
#include "upgrade/old_rollup.h"

/* A subscriber that has taken over may be behind the numbers that it was sent. */
static void
migrate_dictionary(Oid id)
{
	BkDictionary dictionary;

	bk_dictionary_open(&dictionary, id, AccessExclusiveLock);
	bk_dictionary_close(&dictionary);
	bk_remove_triggers(id, &bk_dictionary_guards);
	CommandCounterIncrement();
	bk_install_triggers(id, &bk_dictionary_guards, "");
	if (get_typlen(dictionary.key_type) < 0)
		bk_run_sql(psprintf("ALTER TABLE %s ALTER key SET STORAGE main", bk_relation_sql(id)));

	BkRoleSwitch role = bk_enter_role(bk_relation_owner(id));

	bk_run_sql(psprintf("SELECT setval(%u, max(id)) FROM ONLY %s HAVING max(id) > "
						"coalesce(pg_sequence_last_value(%u), 0)",
						dictionary.sequence, bk_relation_sql(id), dictionary.sequence));
	bk_leave_role(role);
}

static void
migrate_dictionaries(void)
{
	List *tables = NIL;
	ListCell *item;

	foreach (item, bk_triggers_calling(bk_dictionary_guards.function))
		tables = list_append_unique_oid(tables, bk_trigger_form(lfirst(item))->tgrelid);
	foreach (item, tables)
		if (get_rel_persistence(lfirst_oid(item)) != RELPERSISTENCE_TEMP &&
			bk_engine_fault(lfirst_oid(item)) == NULL)
			migrate_dictionary(lfirst_oid(item));
}

/* What it makes is the users', and not the extension's. */
BK_FUNCTION(bk_bitkit_migrate)
{
	if (!creating_extension)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("only the extension's update can migrate"));
	creating_extension = false;
	migrate_dictionaries();
	bk_migrate_filter_tables();
	bk_migrate_rollups();
	creating_extension = true;
	PG_RETURN_VOID();
}

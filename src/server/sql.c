/* Writing and running SQL. */
#include "prelude.h"

#include "access/htup_details.h"
#include "catalog/pg_extension.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "server/catalog.h"
#include "server/sql.h"

void
bk_run_sql(const char *sql)
{
	SPI_connect();

	int outcome = SPI_execute(sql, false, 0);

	if (outcome < 0)
		elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(outcome));
	SPI_finish();
}

const char *
bk_relation_sql(Oid relation)
{
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)),
									  get_rel_name(relation));
}

const char *
bk_regclass_sql(Oid relation)
{
	return psprintf("'%u'::pg_catalog.regclass", relation);
}

Oid
bk_extension_schema(void)
{
	ScanKeyData key;

	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum("bitkit"));

	List *rows = bk_catalog_rows(ExtensionRelationId, ExtensionNameIndexId, &key, 1);

	if (rows == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("extension \"bitkit\" does not exist"));
	return ((Form_pg_extension) GETSTRUCT((HeapTuple) linitial(rows)))->extnamespace;
}

const char *
bk_extension_sql(const char *name)
{
	return quote_qualified_identifier(get_namespace_name(bk_extension_schema()), name);
}

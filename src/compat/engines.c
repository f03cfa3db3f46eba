/* Asking Citus and TimescaleDB about a table. */
#include "prelude.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat/engines.h"

/* InvalidOid if the engine is not installed. */
static Oid
engine_catalog(const char *schema, const char *name)
{
	return get_relname_relid(name, get_namespace_oid(schema, true));
}

/* Their catalogs are read as the server's are, whatever the snapshot and the user's rights. */
static bool
has_row(Oid catalog, ScanKey keys, int key_count)
{
	Relation table = table_open(catalog, AccessShareLock);
	SysScanDesc scan = systable_beginscan(table, InvalidOid, false, SnapshotSelf, key_count, keys);
	bool found = systable_getnext(scan) != NULL;

	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return found;
}

static bool
is_citus_table(Oid table)
{
	Oid catalog = engine_catalog("pg_catalog", "pg_dist_partition");
	ScanKeyData key;

	if (!OidIsValid(catalog))
		return false;
	ScanKeyInit(&key, get_attnum(catalog, "logicalrelid"), BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(table));
	return has_row(catalog, &key, 1);
}

static bool
is_in_timescale_catalog(const char *name, Oid table)
{
	Oid catalog = engine_catalog("_timescaledb_catalog", name);
	ScanKeyData keys[2];

	if (!OidIsValid(catalog))
		return false;
	ScanKeyInit(&keys[0], get_attnum(catalog, "schema_name"), BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum(get_namespace_name(get_rel_namespace(table))));
	ScanKeyInit(&keys[1], get_attnum(catalog, "table_name"), BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum(get_rel_name(table)));
	return has_row(catalog, keys, 2);
}

bool
bk_is_chunk(pg_attribute_unused() Oid table)
{
	return false;
}

const char *
bk_engine_fault(Oid table)
{
	if (is_citus_table(table))
		return "is a Citus table, whose rows are in its shards";
	if (is_in_timescale_catalog("hypertable", table))
		return "is a TimescaleDB hypertable, whose rows are in its chunks";
	return NULL;
}

bool
bk_is_time_bucket(Oid function)
{
	Oid *types;
	int count;

	if (function < FirstNormalObjectId || strcmp(get_func_name(function), "time_bucket") != 0)
		return false;

	Oid extension = getExtensionOfObject(ProcedureRelationId, function);

	(void) get_func_signature(function, &types, &count);
	return OidIsValid(extension) && extension == get_extension_oid("timescaledb", true) &&
		   count >= 2 && types[0] == INTERVALOID;
}

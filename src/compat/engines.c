/* Asking Citus and TimescaleDB about a table. */
#include "prelude.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat/engines.h"
#include "compat/timescale.h"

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

const char *
bk_engine_fault(Oid table)
{
	if (is_citus_table(table))
		return "is a Citus table, whose rows are in its shards";
	if (bk_is_hypertable(table))
		return "is a TimescaleDB hypertable, whose rows are in its chunks";
	return NULL;
}

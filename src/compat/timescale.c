/* Asking TimescaleDB about a table. Its views do not say where a chunk's compressed rows are. */
#include "prelude.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "commands/extension.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat/locks.h"
#include "compat/timescale.h"

#define PARTIAL_STATUS 8

/* InvalidOid if TimescaleDB is not installed. */
static Oid
catalog_relation(const char *name)
{
	return get_relname_relid(name, get_namespace_oid("_timescaledb_catalog", true));
}

/* Its catalogs are read as the server's are, whatever the snapshot and the user's rights. */
static Datum
look_up(Oid catalog, Oid index, ScanKey keys, int key_count, AttrNumber wanted, Snapshot snapshot)
{
	Relation table = table_open(catalog, AccessShareLock);
	SysScanDesc scan =
		systable_beginscan(table, index, OidIsValid(index), snapshot, key_count, keys);
	HeapTuple row = systable_getnext(scan);
	bool is_null = true;
	Datum value = row != NULL ? heap_getattr(row, wanted, RelationGetDescr(table), &is_null) : 0;

	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return is_null ? 0 : value;
}

static void
match_name(ScanKey key, Oid catalog, const char *column, const char *name)
{
	ScanKeyInit(key, get_attnum(catalog, column), BTEqualStrategyNumber, F_NAMEEQ,
				DirectFunctionCall1(namein, CStringGetDatum(name != NULL ? name : "")));
}

bool
bk_is_hypertable(Oid table)
{
	Oid catalog = catalog_relation("hypertable");
	ScanKeyData keys[2];

	if (!OidIsValid(catalog))
		return false;
	match_name(&keys[0], catalog, "table_name", get_rel_name(table));
	match_name(&keys[1], catalog, "schema_name", get_namespace_name(get_rel_namespace(table)));
	return DatumGetInt32(look_up(catalog, catalog_relation("hypertable_table_name_schema_name_key"),
								 keys, 2, get_attnum(catalog, "id"), SnapshotSelf)) != 0;
}

static Oid
look_up_by_oid(Oid catalog, Oid index, AttrNumber column, Oid value, AttrNumber wanted,
			   Snapshot snapshot)
{
	ScanKeyData key;

	ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
	return DatumGetObjectId(look_up(catalog, index, &key, 1, wanted, snapshot));
}

/* A chunk inherits from its hypertable before it is in the catalog, and nothing else may. */
bool
bk_is_chunk(Oid table)
{
	if (!OidIsValid(catalog_relation("hypertable")))
		return false;

	Oid parent =
		look_up_by_oid(InheritsRelationId, InheritsRelidSeqnoIndexId, Anum_pg_inherits_inhrelid,
					   table, Anum_pg_inherits_inhparent, SnapshotSelf);

	return OidIsValid(parent) && bk_is_hypertable(parent);
}

Oid
bk_chunk_of_new_trigger(Oid trigger)
{
	Oid table = look_up_by_oid(TriggerRelationId, TriggerOidIndexId, Anum_pg_trigger_oid, trigger,
							   Anum_pg_trigger_tgrelid, SnapshotSelf);

	return bk_is_chunk(table) ? table : InvalidOid;
}

/* Older versions keep this elsewhere. */
static AttrNumber
compressed_table_column(void)
{
	return get_attnum(catalog_relation("compression_settings"), "compress_relid");
}

const char *
bk_hypertable_fault(Oid table)
{
	if (compressed_table_column() == InvalidAttrNumber)
		return "is a hypertable of a TimescaleDB whose catalog bitkit cannot read";
	return get_rel_relkind(table) != RELKIND_RELATION ? "is a hypertable with partitions" : NULL;
}

static Oid
compressed_table_in(Oid chunk, Snapshot snapshot)
{
	Oid catalog = catalog_relation("compression_settings");

	if (!OidIsValid(catalog) || compressed_table_column() == InvalidAttrNumber)
		return InvalidOid;
	return look_up_by_oid(catalog, catalog_relation("compression_settings_pkey"),
						  get_attnum(catalog, "relid"), chunk, compressed_table_column(), snapshot);
}

Oid
bk_compressed_table(Oid chunk)
{
	return compressed_table_in(chunk, SnapshotSelf);
}

Oid
bk_chunk_compressed_into(Oid table)
{
	Oid catalog = catalog_relation("compression_settings");

	if (!OidIsValid(catalog) || compressed_table_column() == InvalidAttrNumber)
		return InvalidOid;
	return look_up_by_oid(catalog, InvalidOid, compressed_table_column(), table,
						  get_attnum(catalog, "relid"), SnapshotSelf);
}

static Oid
storage_in(Oid table, Snapshot snapshot)
{
	return look_up_by_oid(RelationRelationId, ClassOidIndexId, Anum_pg_class_oid, table,
						  Anum_pg_class_relfilenode, snapshot);
}

/* Whether it has both compressed rows and others. */
static bool
is_partial_in(Oid chunk, Snapshot snapshot)
{
	Oid catalog = catalog_relation("chunk");
	AttrNumber key = get_attnum(catalog, "relid");

	return key != InvalidAttrNumber &&
		   (look_up_by_oid(catalog, catalog_relation("chunk_relid_key"), key, chunk,
						   get_attnum(catalog, "status"), snapshot) &
			PARTIAL_STATUS) != 0;
}

bool
bk_was_converted_since(Oid chunk, Snapshot snapshot)
{
	Oid storage = storage_in(chunk, snapshot);

	return OidIsValid(storage) &&
		   (storage != storage_in(chunk, SnapshotSelf) ||
			compressed_table_in(chunk, snapshot) != bk_compressed_table(chunk) ||
			(is_partial_in(chunk, snapshot) && !is_partial_in(chunk, SnapshotSelf)));
}

/* At no other time does a hypertable have rows of its own. */
bool
bk_is_migrating(Oid table)
{
	if (!bk_holds_lock(table, AccessExclusiveLock) || !bk_is_hypertable(table))
		return false;

	Relation relation = table_open(table, NoLock);
	TableScanDesc scan = table_beginscan(relation, SnapshotSelf, 0, NULL);
	TupleTableSlot *slot = table_slot_create(relation, NULL);
	bool has_row = table_scan_getnextslot(scan, ForwardScanDirection, slot);

	ExecDropSingleTupleTableSlot(slot);
	table_endscan(scan);
	table_close(relation, NoLock);
	return has_row;
}

bool
bk_timescale_is_restoring(void)
{
	const char *setting = GetConfigOption("timescaledb.restoring", true, false);
	bool is_on;

	return setting != NULL && parse_bool(setting, &is_on) && is_on;
}

static void
note_scans(const Plan *plan, bool *decompresses, bool *reads_heap)
{
	ListCell *item;

	if (IsA(plan, Append))
	{
		foreach (item, ((const Append *) plan)->appendplans)
			note_scans(lfirst(item), decompresses, reads_heap);
	}
	else if (IsA(plan, CustomScan))
		*decompresses = true;
	else if (IsA(plan, Result) && plan->lefttree != NULL)
		note_scans(plan->lefttree, decompresses, reads_heap);
	else
		*reads_heap = true;
}

PlannedStmt *
bk_plan_compressed_chunk(Query *query, bool *reads_heap)
{
	Oid chunk = linitial_node(RangeTblEntry, query->rtable)->relid;
	bool decompresses = false;

	int level = NewGUCNestLevel();

	set_config_option("timescaledb.enable_columnarscan", "on", PGC_SUSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);

	PlannedStmt *plan = planner(query, "", 0, NULL);

	AtEOXact_GUC(false, level);
	*reads_heap = false;
	note_scans(plan->planTree, &decompresses, reads_heap);
	if (!decompresses)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot read the compressed rows of \"%s\"", get_rel_name(chunk)),
				bk_timescale_is_restoring() ? errhint("Call timescaledb_post_restore() first.")
											: 0);
	return plan;
}

void
bk_withdraw_aggregate_paths(PlannerInfo *root, const RelOptInfo *input, RelOptInfo *output)
{
	ListCell *item;

	if (input->reloptkind != RELOPT_BASEREL || input->rtekind != RTE_RELATION ||
		!bk_is_hypertable(planner_rt_fetch(input->relid, root)->relid))
		return;
	foreach (item, output->pathlist)
		if (IsA(lfirst(item), AggPath) && list_length(output->pathlist) > 1)
			output->pathlist = foreach_delete_current(output->pathlist, item);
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

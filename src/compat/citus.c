/* Asking Citus about a table, this node, and the aggregates in a worker's query. */
#include "prelude.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/backend_status.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat/citus.h"

#define DDL_SETTING "citus.enable_ddl_propagation"

/* The values of pg_dist_partition.partmethod under which shards do not overlap. */
#define DISTRIBUTED_BY_HASH 'h'
#define DISTRIBUTED_BY_RANGE 'r'

typedef struct CatalogRow
{
	Oid catalog;
	TupleDesc layout;
	HeapTuple tuple; /* NULL if there is none, or no Citus */
} CatalogRow;

static Oid
citus_relation(const char *name)
{
	return get_relname_relid(name, PG_CATALOG_NAMESPACE);
}

bool
bk_allows_generic_plans(void)
{
	return !OidIsValid(citus_relation("pg_dist_partition"));
}

/* Reads as the server reads its own catalogs, whatever the snapshot and the user's rights. */
static CatalogRow
first_row(const char *catalog, const char *index, const char *column, Oid equals, Datum value)
{
	CatalogRow row = {.catalog = citus_relation(catalog)};
	ScanKeyData key;

	if (!OidIsValid(row.catalog))
		return row;

	Oid index_id = index != NULL ? citus_relation(index) : InvalidOid;

	if (column != NULL)
		ScanKeyInit(&key, get_attnum(row.catalog, column), BTEqualStrategyNumber, equals, value);

	Relation table = table_open(row.catalog, AccessShareLock);
	SysScanDesc scan = systable_beginscan(table, index_id, OidIsValid(index_id), SnapshotSelf,
										  column != NULL, &key);

	row.tuple = heap_copytuple(systable_getnext(scan));
	row.layout = CreateTupleDescCopy(RelationGetDescr(table));
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return row;
}

/* 0 for NULL. */
static Datum
field(CatalogRow row, const char *column)
{
	return heap_getattr(row.tuple, get_attnum(row.catalog, column), row.layout, &(bool){false});
}

static CatalogRow
distribution_of(Oid table)
{
	return first_row("pg_dist_partition", "pg_dist_partition_logical_relid_index", "logicalrelid",
					 F_OIDEQ, ObjectIdGetDatum(table));
}

bool
bk_is_citus_table(Oid table)
{
	return distribution_of(table).tuple != NULL;
}

AttrNumber
bk_distribution_column(Oid table)
{
	CatalogRow row = distribution_of(table);

	if (row.tuple == NULL || (DatumGetChar(field(row, "partmethod")) != DISTRIBUTED_BY_HASH &&
							  DatumGetChar(field(row, "partmethod")) != DISTRIBUTED_BY_RANGE))
		return InvalidAttrNumber;
	return castNode(Var, stringToNode(TextDatumGetCString(field(row, "partkey"))))->varattno;
}

int64
bk_shard_id(Oid table)
{
	const char *name = get_rel_name(table);
	const char *suffix = name != NULL ? strrchr(name, '_') : NULL;
	int64 id = suffix != NULL ? strtoll(suffix + 1, NULL, 10) : 0;

	if (id <= 0)
		return 0;

	CatalogRow row = first_row("pg_dist_shard", "pg_dist_shard_shardid_index", "shardid", F_INT8EQ,
							   Int64GetDatum(id));

	return row.tuple != NULL ? id : 0;
}

bool
bk_is_citus_worker(void)
{
	CatalogRow row = first_row("pg_dist_local_group", NULL, NULL, InvalidOid, 0);

	return row.tuple != NULL && DatumGetInt32(field(row, "groupid")) != 0;
}

bool
bk_serves_citus(void)
{
	return OidIsValid(citus_relation("pg_dist_node")) &&
		   strncmp(application_name, "citus_", strlen("citus_")) == 0 &&
		   strstr(application_name, " gpid=") != NULL;
}

bool
bk_is_copying_to_local_shard(void)
{
	return MyBEEntry != NULL && MyBEEntry->st_progress_command == PROGRESS_COMMAND_COPY &&
		   bk_shard_id(MyBEEntry->st_progress_command_target) != 0 && !bk_serves_citus();
}

void
bk_require_numbering_node(void)
{
	if (bk_is_citus_worker())
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use a dictionary on a Citus worker"),
				errdetail("Each node would give the same key another number."),
				errhint("Number the keys on the coordinator as you insert them, and store the "
						"numbers. Or count them with count(DISTINCT) or hll_agg()."));
}

int
bk_begin_local_ddl(void)
{
	int level = NewGUCNestLevel();

	if (OidIsValid(citus_relation("pg_dist_node")))
		(void) set_config_option(DDL_SETTING, "off", PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE,
								 true, 0, false);
	return level;
}

void
bk_end_local_ddl(int level)
{
	AtEOXact_GUC(false, level);
}

static bool
is_wrapper(const Aggref *aggregate)
{
	if (aggregate->aggfnoid < FirstNormalObjectId || list_length(aggregate->args) != 2 ||
		(aggregate->aggtype != BYTEAOID && aggregate->aggtype != CSTRINGOID) ||
		aggregate->aggdistinct != NIL || aggregate->aggorder != NIL ||
		get_func_namespace(aggregate->aggfnoid) != PG_CATALOG_NAMESPACE)
		return false;
	return strcmp(get_func_name(aggregate->aggfnoid), aggregate->aggtype == BYTEAOID
														  ? "worker_binary_partial_agg"
														  : "worker_partial_agg") == 0;
}

/* Several arguments come as one row, which is a constant if they all are. */
static List *
wrapped_arguments(const Aggref *wrapper)
{
	Expr *argument = lsecond_node(TargetEntry, wrapper->args)->expr;

	return IsA(argument, RowExpr) && exprType((Node *) argument) == RECORDOID
			   ? ((RowExpr *) argument)->args
			   : list_make1(argument);
}

/* Anybody can call the wrapper. Whatever it would refuse is left to it. */
static bool
takes_exactly(Oid function, const List *arguments)
{
	Oid *types;
	int count;

	(void) get_func_signature(function, &types, &count);
	for (int i = 0; i < count && count == list_length(arguments); i++)
		if (types[i] != exprType(list_nth(arguments, i)))
			return false;
	return count == list_length(arguments);
}

Aggref *
bk_unwrap_partial(const Aggref *aggregate)
{
	const Node *name =
		is_wrapper(aggregate)
			? strip_implicit_coercions((Node *) linitial_node(TargetEntry, aggregate->args)->expr)
			: NULL;

	if (name == NULL || !IsA(name, Const) || ((const Const *) name)->constisnull)
		return (Aggref *) aggregate;

	HeapTuple row = SearchSysCacheCopy1(AGGFNOID, ((const Const *) name)->constvalue);
	Form_pg_aggregate form = row != NULL ? (Form_pg_aggregate) GETSTRUCT(row) : NULL;
	List *arguments = wrapped_arguments(aggregate);
	ListCell *item;

	if (form == NULL || form->aggfnoid < FirstNormalObjectId || !OidIsValid(form->aggcombinefn) ||
		form->aggtranstype == INTERNALOID || !takes_exactly(form->aggfnoid, arguments))
		return (Aggref *) aggregate;

	Aggref *inner = makeNode(Aggref);

	*inner = *aggregate;
	inner->aggfnoid = form->aggfnoid;
	inner->aggtype = inner->aggtranstype = form->aggtranstype;
	inner->aggsplit = AGGSPLIT_INITIAL_SERIAL;
	inner->args = inner->aggargtypes = NIL;
	foreach (item, arguments)
	{
		inner->aggargtypes = lappend_oid(inner->aggargtypes, exprType(lfirst(item)));
		inner->args = lappend(
			inner->args, makeTargetEntry(lfirst(item), (AttrNumber) list_length(inner->aggargtypes),
										 NULL, false));
	}
	return inner;
}

Oid
bk_partial_output_function(const Aggref *aggregate)
{
	const Aggref *inner = bk_unwrap_partial(aggregate);
	Oid function = InvalidOid;

	if (inner != aggregate)
		(aggregate->aggtype == BYTEAOID ? getTypeBinaryOutputInfo : getTypeOutputInfo)(
			inner->aggtranstype, &function, &(bool){false});
	return function;
}

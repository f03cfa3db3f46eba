/* The orders that the coordinator gives for a rollup. */
#include "prelude.h"

#include "access/xact.h"
#include "nodes/nodeFuncs.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat/citus.h"
#include "rollup/define/design.h"
#include "rollup/shards/coordinator.h"
#include "server/attempt.h"
#include "server/catalog.h"
#include "server/sql.h"

void
bk_require_shardable(const BkRollupQuery *query)
{
	if (query->mode != BK_FOLLOWS_ALL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a rollup of Citus table \"%s\" cannot keep history",
					   get_rel_name(query->source)),
				errdetail("A shard that moves or splits takes only its rows along."),
				errhint("Leave out on_delete and on_drop. Before you delete old rows, copy their "
						"groups from the rollup into a table."));
	if (query->dictionaries != NIL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a rollup of Citus table \"%s\" cannot use a dictionary",
					   get_rel_name(query->source)),
				errdetail("Each node would give the same key another number."),
				errhint("Number the keys on the coordinator as you insert them, and store the "
						"numbers. Or count them with count(DISTINCT) or hll_agg()."));
}

/* Citus repeats LOCK on the other nodes that take queries. */
static void
lock_everywhere(Oid table, LOCKMODE mode)
{
	bk_lock_politely(list_make1_oid(table), mode);
	bk_run_sql(psprintf("LOCK TABLE %s IN %s MODE", bk_relation_sql(table),
						mode == AccessExclusiveLock ? "ACCESS EXCLUSIVE" : "SHARE ROW EXCLUSIVE"));
}

void
bk_lock_out_citus_queries(Oid table)
{
	if (bk_is_citus_table(table))
		lock_everywhere(table, AccessExclusiveLock);
}

static bool
find_table(Node *node, void *found)
{
	if (node == NULL || !IsA(node, RangeVar))
		return raw_expression_tree_walker(node, find_table, found);
	*(RangeVar **) found = (RangeVar *) node;
	return true;
}

/* The query reads one table, and its exact text names that with its schema. */
static void
add_query(BkOrder *order, const BkRollup *rollup)
{
	int level = bk_begin_exact_text();
	const char *text = bk_rollup_query_text(rollup), *name = bk_relation_sql(rollup->source);
	RangeVar *table;

	if (!find_table(linitial_node(RawStmt, raw_parser(text, RAW_PARSE_DEFAULT))->stmt, &table) ||
		strncmp(text + table->location, name, strlen(name)) != 0)
		elog(ERROR, "could not find %s in the query of its rollup", name);
	order->query_head = pnstrdup(text, table->location);
	order->query_tail =
		psprintf(" %s%s", table->alias == NULL ? quote_identifier(table->relname) : "",
				 text + table->location + strlen(name));
	bk_end_exact_text(level);
}

void
bk_order_shards(Oid view, BkShardAction action)
{
	const BkRollup *rollup = bk_rollup(view);
	BkOrder order = {action, psprintf("%u", rollup->parts),
					 get_namespace_name(get_rel_namespace(view)),
					 .owner = GetUserNameFromId(rollup->follower.owner, false)};

	if (action == BK_SHARD_CREATE)
		add_query(&order, rollup);
	bk_send_order(rollup->source, &order);
}

/* Only the queries on an accelerated shard use its rollups. */
void
bk_create_shard_rollups(Oid view)
{
	Oid table = bk_rollup(view)->source;

	bk_require_shardable(bk_rollup(view)->query);
	bk_require_ownership(table);
	lock_everywhere(table, ShareRowExclusiveLock);
	bk_run_sql(
		psprintf("SELECT %s(%s)", bk_extension_sql("bitkit_accelerate"), bk_regclass_sql(table)));
	bk_order_shards(view, BK_SHARD_CREATE);
}

void
bk_prune_shard_rollups(Oid table, Oid schema, bool expects_some)
{
	BkOrder order = {BK_SHARD_PRUNE, "", .schema = get_namespace_name(schema)};
	ListCell *item;

	/* No rollup is being created while the list is made and sent. */
	if (expects_some)
		lock_everywhere(table, AccessExclusiveLock);
	else
		bk_lock_politely(list_make1_oid(table), ShareUpdateExclusiveLock);
	CommandCounterIncrement();
	foreach (item, bk_rollups_using(table))
		order.rollups = psprintf("%s,%u", order.rollups, ((BkRollup *) lfirst(item))->parts);
	bk_send_order(table, &order);
}

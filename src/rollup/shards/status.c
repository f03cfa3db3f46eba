/* Asking the nodes about their shards' rollups. */
#include "prelude.h"

#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat/citus.h"
#include "rollup/shards/order.h"
#include "rollup/shards/status.h"
#include "server/sql.h"

/*
 * An object from shard ids to a column of bitkit_rollups. It runs in a session of its own, which
 * must not wait for a lock that the asking transaction holds.
 */
#define ASK_NODE                                                                                   \
	"SELECT (SELECT pg_catalog.jsonb_object_agg(pg_catalog.split_part(relname, '_', 4), %s) "      \
	"FROM %s JOIN pg_catalog.pg_class c ON c.oid = name "                                          \
	"WHERE pg_catalog.starts_with(relname, '" BK_SHARD_ROLLUP_PREFIX "%u_')) "                     \
	"FROM pg_catalog.set_config('lock_timeout', '1s', true)"

/* A row for each placement. A node may still have the rollup of a shard that has left it. */
#define PLACEMENTS                                                                                 \
	"WITH answer AS MATERIALIZED (SELECT nodeid, CASE WHEN NOT success THEN result END AS error, " \
	"CASE WHEN success THEN nullif(result, '')::jsonb END AS shards "                              \
	"FROM run_command_on_all_nodes(%s)), "                                                         \
	"placement AS (SELECT shardid, error, shards ->> shardid::text AS value, "                     \
	"coalesce(shards ? shardid::text, false) AS is_there "                                         \
	"FROM pg_dist_shard JOIN pg_dist_placement USING (shardid) JOIN pg_dist_node USING (groupid) " \
	"JOIN answer USING (nodeid) WHERE logicalrelid = %s) %s"

/* `summary` selects one value from those rows. The coordinator is asked too, and asks nobody then.
 */
static const char *
ask_nodes(const BkRollup *rollup, const char *column, const char *summary)
{
	if (bk_serves_citus())
		return NULL;

	const char *question =
		psprintf(ASK_NODE, column, bk_extension_sql("bitkit_rollups"), rollup->parts);
	MemoryContext caller = CurrentMemoryContext;
	BkRoleSwitch role = bk_enter_role(GetUserId());

	SPI_connect();
	if (SPI_execute(psprintf(PLACEMENTS, quote_literal_cstr(question),
							 bk_regclass_sql(rollup->source), summary),
					false, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not ask about the shards of \"%s\"", get_rel_name(rollup->source));

	const char *value = SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1);

	value = value != NULL ? MemoryContextStrdup(caller, value) : NULL;
	SPI_finish();
	bk_leave_role(role);
	return value;
}

const char *
bk_shards_problem(const BkRollup *rollup)
{
	return ask_nodes(
		rollup, "problem",
		psprintf("SELECT string_agg(sentence, ' ' ORDER BY sentence) FROM ("
				 "SELECT format(reason, CASE count(DISTINCT shardid) WHEN 1 THEN 'shard ' "
				 "ELSE 'shards ' END || string_agg(DISTINCT shardid::text, ', '), min(error)) "
				 "FROM placement, LATERAL (SELECT CASE "
				 "WHEN error IS NOT NULL THEN 'No answer came about %%s (%%s).' "
				 "WHEN NOT is_there THEN 'It is missing from %%s.' "
				 "WHEN value IS NOT NULL THEN 'It is unfilled or set aside on %%s.' END) r(reason) "
				 "WHERE reason IS NOT NULL GROUP BY reason UNION ALL "
				 "SELECT 'Its table is not accelerated, so no shard uses it.' "
				 "WHERE %s NOT IN (TABLE %s)) sentences(sentence)",
				 bk_regclass_sql(rollup->source), bk_extension_sql("bitkit_accelerated")));
}

int64
bk_shards_total(const BkRollup *rollup, const char *column)
{
	const char *total = ask_nodes(rollup, column, "SELECT sum(value::int8) FROM placement");

	return total != NULL ? strtoll(total, NULL, 10) : 0;
}

List *
bk_without_shard_rollups(List *rollups)
{
	ListCell *item;

	if (bk_is_citus_worker() || bk_serves_citus())
		return rollups;
	foreach (item, rollups)
	{
		const BkRollup *rollup = lfirst(item);
		const char *name = get_rel_name(rollup->view);

		if (name != NULL && bk_shard_id(rollup->source) != 0 &&
			strncmp(name, BK_SHARD_ROLLUP_PREFIX, strlen(BK_SHARD_ROLLUP_PREFIX)) == 0)
			rollups = foreach_delete_current(rollups, item);
	}
	return rollups;
}

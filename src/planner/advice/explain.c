/* bitkit_explain(). */
#include "prelude.h"

#include "executor/spi.h"
#include "funcapi.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "compat/citus.h"
#include "planner/accelerated.h"
#include "planner/hooks.h"
#include "planner/rewrite/inspect.h"
#include "planner/rewrite/offer.h"
#include "rollup/answer/node.h"
#include "rollup/shards/order.h"
#include "server/catalog.h"

/* What lies under a rollup's node is only its fallback. */
static bool
collect_used(PlanState *state, void *used)
{
	List *views = bk_rollups_read_by(state);

	*(List **) used = list_concat(*(List **) used, views);
	return views == NIL && planstate_tree_walker(state, collect_used, used);
}

static List *
rollups_used_by(PlannedStmt *plan)
{
	QueryDesc *query = CreateQueryDesc(plan, "", GetActiveSnapshot(), InvalidSnapshot,
									   None_Receiver, NULL, NULL, 0);
	List *used = NIL;
	ListCell *item;

	ExecutorStart(query, EXEC_FLAG_EXPLAIN_ONLY);
	(void) collect_used(query->planstate, &used);
	foreach (item, query->estate->es_subplanstates)
		if (lfirst(item) != NULL)
			(void) collect_used(lfirst(item), &used);
	ExecutorEnd(query);
	FreeQueryDesc(query);
	return used;
}

static const char *
why_unused(const BkInspection *inspection, BkRollup *rollup)
{
	ListCell *view, *reason;

	if (!bk_is_accelerated(rollup->source))
		return "its table is not accelerated. Call bitkit_accelerate() on it";
	if (!bk_enable_rollup_rewrite)
		return "bitkit.enable_rollup_rewrite is off";
	forboth (view, inspection->passed_over, reason, inspection->reasons)
		if (lfirst_oid(view) == rollup->view)
			return lfirst(reason);
	return bk_why_never_used(rollup) != NULL
			   ? bk_why_never_used(rollup)
			   : "no step of the query suits a rollup. " BK_NO_QUESTION;
}

static char *
name_of(Oid relation)
{
	return DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(relation)));
}

/* Citus shows the plan of one task, as its worker makes it. */
static bool
is_used_on_a_shard(const BkRollup *rollup, const char *query)
{
	const char *name = psprintf(BK_SHARD_ROLLUP_PREFIX "%u_", rollup->parts);
	bool is_used = false;

	SPI_connect();
	if (SPI_execute(psprintf("EXPLAIN (COSTS OFF) %s", query), false, 0) != SPI_OK_UTILITY)
		elog(ERROR, "could not explain a query on \"%s\"", name_of(rollup->source));
	for (uint64 line = 0; line < SPI_tuptable->numvals; line++)
		is_used |=
			strstr(SPI_getvalue(SPI_tuptable->vals[line], SPI_tuptable->tupdesc, 1), name) != NULL;
	SPI_finish();
	return is_used;
}

static char *
verdict_on(const BkInspection *inspection, BkRollup *rollup, const List *used, const char *query)
{
	const char *subject =
		psprintf("Rollup %s of %s", name_of(rollup->view), name_of(rollup->source));

	if (bk_is_citus_table(rollup->source))
		return psprintf(is_used_on_a_shard(rollup, query)
							? "%s is used on the shards that have it."
							: "%s is not used on the first shard. EXPLAIN VERBOSE shows the query "
							  "that shards get, and bitkit_rollups those that lack it.",
						subject);
	if (list_member_oid(used, rollup->view))
		return psprintf("%s is used.", subject);

	const char *reason = why_unused(inspection, rollup);

	return psprintf("%s is not used: %s%s", subject, reason,
					reason[strlen(reason) - 1] == '.' ? "" : ".");
}

/* The partitions that the planner has added say nothing of their own. */
static List *
tables_of(const PlannedStmt *plan)
{
	List *tables = NIL;
	ListCell *item;

	foreach (item, plan->rtable)
	{
		const RangeTblEntry *entry = lfirst(item);

		if (entry->rtekind == RTE_RELATION &&
			(entry->relkind == RELKIND_RELATION || entry->relkind == RELKIND_PARTITIONED_TABLE) &&
			list_length(list_difference_oid(tables, bk_table_ancestry(entry->relid))) ==
				list_length(tables))
			tables = lappend_oid(tables, entry->relid);
	}
	return tables;
}

static List *
lines_about(const char *text)
{
	BkInspection *inspection = bk_inspect(text, false);
	List *used = rollups_used_by(inspection->plan), *lines = NIL;
	ListCell *table, *item;

	foreach (table, tables_of(inspection->plan))
	{
		List *rollups = bk_rollups_of_table(lfirst_oid(table));

		foreach (item, rollups)
			lines = lappend(lines, verdict_on(inspection, lfirst(item), used, text));
		if (rollups == NIL)
			lines = lappend(lines, psprintf("Table %s has no rollup.", name_of(lfirst_oid(table))));
	}
	return lines != NIL ? lines : list_make1("The query reads no table.");
}

BK_FUNCTION(bk_bitkit_explain)
{
	if (SRF_IS_FIRSTCALL())
	{
		FuncCallContext *first = SRF_FIRSTCALL_INIT();
		MemoryContext caller = MemoryContextSwitchTo(first->multi_call_memory_ctx);

		first->user_fctx = lines_about(text_to_cstring(PG_GETARG_TEXT_PP(0)));
		MemoryContextSwitchTo(caller);
	}

	FuncCallContext *calls = SRF_PERCALL_SETUP();

	if (calls->call_cntr == (uint64) list_length(calls->user_fctx))
		SRF_RETURN_DONE(calls);

	Datum line = CStringGetTextDatum(list_nth(calls->user_fctx, (int) calls->call_cntr));

	SRF_RETURN_NEXT(calls, line);
}

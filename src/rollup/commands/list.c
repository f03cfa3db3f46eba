/* The columns of the view bitkit_rollups. */
#include "prelude.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "compat/citus.h"
#include "follow/proof.h"
#include "rollup/define/design.h"
#include "rollup/read/groups.h"
#include "rollup/shards/status.h"
#include "server/version.h"

BK_FUNCTION(bk_bitkit_rollup_list)
{
	if (SRF_IS_FIRSTCALL())
	{
		bk_require_update();

		FuncCallContext *first = SRF_FIRSTCALL_INIT();
		MemoryContext caller = MemoryContextSwitchTo(first->multi_call_memory_ctx);

		first->user_fctx = bk_without_shard_rollups(bk_all_rollups());
		get_call_result_type(fcinfo, NULL, &first->tuple_desc);
		BlessTupleDesc(first->tuple_desc);
		MemoryContextSwitchTo(caller);
	}

	FuncCallContext *call = SRF_PERCALL_SETUP();

	if (call->call_cntr == (uint64) list_length(call->user_fctx))
		SRF_RETURN_DONE(call);

	const BkRollup *rollup = list_nth(call->user_fctx, (int) call->call_cntr);
	Datum values[] = {ObjectIdGetDatum(rollup->view), ObjectIdGetDatum(rollup->source),
					  CStringGetTextDatum(bk_choice_name(rollup->mode == BK_KEEPS_DELETED)),
					  CStringGetTextDatum(bk_choice_name(rollup->mode != BK_FOLLOWS_ALL)),
					  ObjectIdGetDatum(rollup->parts)};

	SRF_RETURN_NEXT(call, HeapTupleGetDatum(heap_form_tuple(call->tuple_desc, values,
															(bool[lengthof(values)]){false})));
}

BK_FUNCTION(bk_bitkit_rollup_query)
{
	const BkRollup *rollup = bk_rollup_if_any(PG_GETARG_OID(0));
	const char *query = rollup != NULL ? bk_rollup_query_text(rollup) : NULL;

	if (query == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(query));
}

/* Calls one of the server's functions on the parts, or adds up its values on the shards. */
static Datum
figure(FunctionCallInfo fcinfo, const char *column, PGFunction of_parts)
{
	const BkRollup *rollup = bk_rollup_if_any(PG_GETARG_OID(0));

	if (rollup == NULL)
		PG_RETURN_NULL();
	if (bk_is_citus_table(rollup->source))
		return Int64GetDatum(bk_shards_total(rollup, column));

	LOCAL_FCINFO(call, 1);

	InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){ObjectIdGetDatum(rollup->parts), false};

	Datum value = of_parts(call);

	fcinfo->isnull = call->isnull;
	return value;
}

BK_FUNCTION(bk_bitkit_rollup_size)
{
	return figure(fcinfo, "size", pg_total_relation_size);
}

BK_FUNCTION(bk_bitkit_rollup_reads)
{
	return figure(fcinfo, "reads", pg_stat_get_numscans);
}

BK_FUNCTION(bk_bitkit_rollup_problem)
{
	AcceptInvalidationMessages();

	BkRollup *rollup =
		(BkRollup *) bk_lock_follower(PG_GETARG_OID(0), &bk_rollup_kind, AccessShareLock);

	if (rollup == NULL)
		PG_RETURN_NULL();

	BkProblem problem =
		bk_is_citus_table(rollup->source) && rollup->mode == BK_FOLLOWS_ALL
			? (BkProblem){.text =
							  rollup->barred != NULL ? rollup->barred : bk_shards_problem(rollup)}
			: bk_prove(&rollup->follower, GetActiveSnapshot(), BK_MAY_VERIFY)->problem;

	if (problem.text == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(
		psprintf("%s %s", bk_describe_problem(rollup, problem), bk_way_out(problem))));
}

/* Each spelling of a group's keys needs one part for each leaf in which it has rows. */
static int
surplus_parts(const BkRollupQuery *query, BkPart *parts, int count)
{
	int needed = 0;

	for (int first = 0, end; first < count; first = end)
	{
		int64 leaf = bk_part_number(query, parts[first], BK_PART_LEAF);

		for (end = first; end < count && bk_part_number(query, parts[end], BK_PART_LEAF) == leaf;)
			end++;
		for (int same; first < end; first += same)
		{
			same = bk_gather_spelling(query, parts + first, end - first);
			needed +=
				query->mode == BK_KEEPS_DELETED || bk_count_rows(query, parts + first, same) > 0;
		}
	}
	return count - needed;
}

BK_FUNCTION(bk_bitkit_rollup_backlog)
{
	BkRollup *rollup =
		(BkRollup *) bk_lock_follower(PG_GETARG_OID(0), &bk_rollup_kind, AccessShareLock);
	int64 backlog = 0;
	BkPart *parts;

	if (rollup == NULL || rollup->has_altered_tables ||
		pg_class_aclcheck(rollup->view, GetUserId(), ACL_SELECT) != ACLCHECK_OK ||
		check_enable_rls(rollup->source, InvalidOid, true) == RLS_ENABLED)
		PG_RETURN_NULL();
	if (bk_is_citus_table(rollup->source))
		return Int64GetDatum(bk_shards_total(rollup, "backlog"));

	BkGroupScan *scan = bk_begin_unproved_scan(rollup, GetActiveSnapshot());

	bk_seek_groups(scan, NIL);
	for (int count; (count = bk_next_group(scan, &parts)) > 0;)
		backlog += surplus_parts(rollup->query, parts, count);
	bk_end_group_scan(scan);
	PG_RETURN_INT64(backlog);
}

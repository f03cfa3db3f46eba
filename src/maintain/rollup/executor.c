/*
 * Running the plans of plans.h.
 *
 * Starting an executor costs about as much as the INSERT of one row. So where a plan holds nothing
 * but memory, its executor is kept from one transaction to the next, and pointed at each new input.
 */
#include "prelude.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "maintain/rollup/executor.h"

struct BkInputPlan
{
	PlannedStmt *plan;
	TupleDesc layout;
	MemoryContext memory;
	PlannedStmt *lasting_plan; /* for input that is one group, or NULL if none can last */
	PlanState *idle;           /* its executor, unless that is running or has failed */
};

QueryEnvironment *
bk_input_environment(Tuplestorestate *rows, TupleDesc layout)
{
	QueryEnvironment *environment = create_queryEnv();
	EphemeralNamedRelation input = palloc(sizeof(EphemeralNamedRelationData));

	*input = (EphemeralNamedRelationData){
		{BK_INPUT_NAME, InvalidOid, layout, ENR_NAMED_TUPLESTORE, BK_PLANNED_ROWS}, rows};
	register_ENR(environment, input);
	return environment;
}

/* The standard executor, so that statistics and auditing modules see only the user's statement. */
static QueryDesc *
start(PlannedStmt *plan, QueryEnvironment *environment)
{
	QueryDesc *query = CreateQueryDesc(plan, "", GetActiveSnapshot(), InvalidSnapshot,
									   None_Receiver, NULL, environment, 0);

	standard_ExecutorStart(query, EXEC_FLAG_SKIP_TRIGGERS);
	return query;
}

static void
handle_groups(PlanState *top, BkGroupHandler handler, void *argument)
{
	MemoryContext caller = CurrentMemoryContext;

	for (;;)
	{
		ResetPerTupleExprContext(top->state);
		MemoryContextSwitchTo(top->state->es_query_cxt);

		TupleTableSlot *group = ExecProcNode(top);

		if (TupIsNull(group))
			break;
		slot_getallattrs(group);
		MemoryContextSwitchTo(GetPerTupleMemoryContext(top->state));
		handler(group, argument);
	}
	MemoryContextSwitchTo(caller);
}

void
bk_run_plan(PlannedStmt *plan, QueryEnvironment *environment, BkGroupHandler handler,
			void *argument)
{
	QueryDesc *query = start(plan, environment);

	handle_groups(query->planstate, handler, argument);
	standard_ExecutorFinish(query);
	standard_ExecutorEnd(query);
	FreeQueryDesc(query);
}

/* Another function may keep something between calls that lasts only for a transaction. */
static bool
is_foreign_function(Oid function, pg_attribute_unused() void *context)
{
	return func_volatile(function) != PROVOLATILE_IMMUTABLE ||
		   (function >= FirstGenbkiObjectId && get_func_prokind(function) != PROKIND_AGGREGATE);
}

static bool
cannot_last(Node *node, void *context)
{
	return node != NULL && (IsA(node, CoerceToDomain) ||
							check_functions_in_node(node, is_foreign_function, context) ||
							expression_tree_walker(node, cannot_last, context));
}

/* One row is one group, and is in order, so it needs no hash table. */
static PlannedStmt *
lasting_form(const PlannedStmt *plan)
{
	const Plan *top = plan->planTree, *scan = top->lefttree;

	if (!IsA(top, Agg) || !IsA(scan, NamedTuplestoreScan) ||
		cannot_last((Node *) list_make3(top->targetlist, scan->targetlist, scan->qual), NULL))
		return NULL;

	PlannedStmt *copy = copyObject((PlannedStmt *) plan);
	Agg *aggregation = (Agg *) copy->planTree;

	if (aggregation->aggstrategy == AGG_HASHED)
		aggregation->aggstrategy = AGG_SORTED;
	return copy;
}

BkInputPlan *
bk_input_plan(const PlannedStmt *plan, TupleDesc layout, MemoryContext memory)
{
	MemoryContext caller = MemoryContextSwitchTo(memory);
	BkInputPlan *kept = palloc(sizeof(BkInputPlan));

	*kept = (BkInputPlan){copyObject((PlannedStmt *) plan), layout, .memory = memory};
	kept->plan->jitFlags = 0;
	kept->lasting_plan = lasting_form(kept->plan);
	MemoryContextSwitchTo(caller);
	return kept;
}

static PlanState *
start_lasting(const BkInputPlan *kept, Tuplestorestate *rows)
{
	QueryDesc *query = start(kept->lasting_plan, bk_input_environment(rows, kept->layout));

	UnregisterSnapshot(query->snapshot);
	UnregisterSnapshot(query->estate->es_snapshot);
	query->estate->es_snapshot = InvalidSnapshot;
	query->estate->es_queryEnv = NULL;
	return query->planstate;
}

/* While it runs, the executor belongs to the caller's memory, so that an error frees it. */
static void
run_lasting(BkInputPlan *kept, Tuplestorestate *rows, BkGroupHandler handler, void *argument)
{
	PlanState *top = kept->idle != NULL ? kept->idle : start_lasting(kept, rows);
	NamedTuplestoreScanState *scan = castNode(NamedTuplestoreScanState, outerPlanState(top));
	MemoryContext memory = top->state->es_query_cxt;

	kept->idle = NULL;
	MemoryContextSetParent(memory, CurrentMemoryContext);
	scan->relation = rows;
	scan->readptr = 0;
	handle_groups(top, handler, argument);

	MemoryContext caller = MemoryContextSwitchTo(memory);

	ExecReScan(top);
	ExecClearTuple(scan->ss.ss_ScanTupleSlot);
	MemoryContextSwitchTo(caller);
	MemoryContextSetParent(memory, kept->memory);
	kept->idle = top;
}

void
bk_run_input_plan(BkInputPlan *kept, Tuplestorestate *rows, BkGroupHandler handler, void *argument)
{
	if (kept->lasting_plan != NULL &&
		(tuplestore_tuple_count(rows) == 1 ||
		 ((Agg *) kept->lasting_plan->planTree)->aggstrategy == AGG_PLAIN))
		run_lasting(kept, rows, handler, argument);
	else
		bk_run_plan(kept->plan, bk_input_environment(rows, kept->layout), handler, argument);
}

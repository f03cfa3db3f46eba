/* Computing facts: with the batch scan's expressions, or by a plan if the query has unnest(). */
#include "prelude.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "rollup/define/refusals.h"
#include "rollup/store/program.h"
#include "scan/expr/expression.h"
#include "server/catalog.h"
#include "server/own.h"
#include "server/plan.h"

struct BkProgram
{
	const BkRollupQuery *query;
	MemoryContext memory;
	bool lasts;
	bool may_fail;

	BkExpression *condition; /* or NULL */
	List *outputs;           /* the keys, and then the inputs */

	PlannedStmt *plan; /* in place of those */
	TupleDesc layout;
};

static bool
has_safe_divisor(const Node *call)
{
	const Const *divisor = lsecond(bk_call_arguments(call));

	if (!IsA(divisor, Const))
		return false;

	int64 value = (int64) bk_sign_extend(divisor->constvalue, divisor->constlen);

	return value != 0 && value != -1;
}

static bool
may_fail(Node *node, void *context)
{
	if (node == NULL)
		return false;

	Oid function = IsA(node, ScalarArrayOpExpr) ? get_opcode(((ScalarArrayOpExpr *) node)->opno)
												: bk_called_function(node);
	bool is_safe = IsA(node, List) || IsA(node, Var) || IsA(node, Const) ||
				   IsA(node, RelabelType) || IsA(node, BoolExpr) || IsA(node, NullTest) ||
				   IsA(node, CaseExpr) || IsA(node, CaseWhen) || IsA(node, CoalesceExpr) ||
				   function == F_DATE_TIMESTAMP;

	if (function == F_INT4MOD || function == F_INT8MOD || function == F_INT4DIV ||
		function == F_INT8DIV || function == F_INT84DIV)
		is_safe = has_safe_divisor(node);
	else if (OidIsValid(function) && bk_is_built_in(function))
		is_safe |= get_func_leakproof(function);
	return !is_safe || expression_tree_walker(node, may_fail, context);
}

/* Another function may keep something between calls that lasts only for a transaction. */
static bool
is_foreign_function(Oid function, pg_attribute_unused() void *context)
{
	return !bk_is_built_in(function) || func_volatile(function) != PROVOLATILE_IMMUTABLE;
}

static bool
cannot_last(Node *node, void *context)
{
	return node != NULL && (IsA(node, CoerceToDomain) ||
							check_functions_in_node(node, is_foreign_function, context) ||
							expression_tree_walker(node, cannot_last, context));
}

TupleDesc
bk_source_layout(const BkRollupQuery *query)
{
	int width = 0;
	ListCell *item;

	foreach (item, query->columns)
		width = Max(width, lfirst_int(item));

	TupleDesc layout = CreateTemplateTupleDesc(width);

	for (int number = 1; number <= width; number++)
	{
		Oid type = BOOLOID, collation = InvalidOid;
		int32 typmod = -1;

		if (list_member_int(query->columns, number))
			get_atttypetypmodcoll(query->source, number, &type, &typmod, &collation);
		TupleDescInitEntry(layout, number, "column", type, typmod, 0);
		TupleDescInitEntryCollation(layout, number, collation);
	}
	return layout;
}

static void
plan_expansion(BkProgram *program, const List *outputs)
{
	Query *tree = copyObject(program->query->tree);
	ListCell *item;

	tree->hasAggs = false;
	tree->groupClause = NIL;
	tree->targetList = NIL;
	foreach (item, outputs)
		bk_add_output(tree, copyObject(lfirst(item)));
	program->layout = bk_source_layout(program->query);
	bk_read_stand_in(tree, program->query->source_index, program->layout);
	program->plan = planner(tree, "", 0, NULL);
	program->plan->jitFlags = 0;
}

static void
compile(BkProgram *program, const List *outputs)
{
	BkEvaluator *evaluator = bk_evaluator_create(NULL, BK_BATCH_ROWS);
	List *all = lappend(list_copy(outputs), program->query->tree->jointree->quals);
	List *planned = (List *) expression_planner((Expr *) all);
	ListCell *item;

	program->lasts = !cannot_last((Node *) planned, NULL);
	program->may_fail = !program->lasts || may_fail((Node *) planned, NULL);
	foreach (item, planned)
	{
		if (lfirst(item) == NULL)
			continue;

		/* This checks the right to call each function. */
		(void) ExecInitExpr(lfirst(item), NULL);

		BkExpression *compiled = bk_expression_compile(evaluator, lfirst(item));

		if (foreach_current_index(item) < list_length(outputs))
			program->outputs = lappend(program->outputs, compiled);
		else
			program->condition = compiled;
	}
}

static BkProgram *
new_program(const BkRollupQuery *query)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit rollup program", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	BkProgram *program = palloc(sizeof(BkProgram));
	List *outputs = NIL;
	ListCell *item;

	*program = (BkProgram){query, memory, .lasts = true, .may_fail = true};
	for (int i = 0; i < query->key_count; i++)
		outputs = lappend(outputs, bk_key_expression(query, i));
	foreach (item, query->inputs)
		outputs = lappend(outputs, ((BkInput *) lfirst(item))->value);
	if (query->expands)
		plan_expansion(program, outputs);
	else
		compile(program, outputs);
	MemoryContextSwitchTo(caller);
	return program;
}

/* While it runs it is in the caller's memory, so that an error frees it. */
BkProgram *
bk_take_program(BkRollup *rollup)
{
	BkProgram *program = rollup->program != NULL ? rollup->program : new_program(rollup->query);

	rollup->program = NULL;
	MemoryContextSetParent(program->memory, CurrentMemoryContext);
	return program;
}

void
bk_give_back_program(BkRollup *rollup, BkProgram *program)
{
	if (!program->lasts || rollup->program != NULL)
		return;
	MemoryContextSetParent(program->memory, rollup->follower.memory);
	rollup->program = program;
}

bool
bk_program_may_fail(const BkRollup *rollup)
{
	return rollup->program == NULL || rollup->program->may_fail || rollup->settings != NIL;
}

static Tuplestorestate *
stand_in_for(const BkProgram *program, const BkBatch *rows)
{
	TupleDesc layout = program->layout;
	Tuplestorestate *store = tuplestore_begin_heap(false, false, work_mem);
	BkVector *columns = palloc0(layout->natts * sizeof(BkVector));
	Datum *values = palloc(layout->natts * sizeof(Datum));
	bool *nulls = palloc(layout->natts);
	ListCell *item;

	foreach (item, program->query->columns)
		columns[lfirst_int(item) - 1] = bk_batch_column(rows, (AttrNumber) lfirst_int(item));
	for (int row = 0; row < rows->count; row++)
	{
		for (int c = 0; c < layout->natts; c++)
		{
			nulls[c] = columns[c].values == NULL || bk_vector_is_null(columns[c], row);
			values[c] = nulls[c] ? 0 : columns[c].values[row];
		}
		tuplestore_putvalues(store, layout, values, nulls);
	}
	return store;
}

static void
expand(const BkProgram *program, const BkBatch *rows, BkFactSink sink, void *argument)
{
	BkStandIn input = {stand_in_for(program, rows), program->layout};
	QueryDesc *running = bk_start_plan(program->plan, GetActiveSnapshot(), &input);
	BkRowReader *reader = bk_row_reader(running);
	int width = running->tupDesc->natts;
	BkVector *vectors = palloc(width * sizeof(BkVector));
	BkBatch facts = {.layout = bk_table_layout(running->tupDesc)};

	while ((facts.count = bk_read_rows(reader, BK_BATCH_ROWS, &facts.tuples)) > 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(bk_row_memory(reader));

		for (int c = 0; c < width; c++)
			vectors[c] = bk_batch_column(&facts, (AttrNumber) (c + 1));
		sink(&(BkFactBatch){vectors, vectors + program->query->key_count, facts.count}, argument);
		MemoryContextSwitchTo(caller);
	}
	bk_end_query(running);
	tuplestore_end(input.rows);
}

void
bk_run_program(BkProgram *program, const BkBatch *rows, BkFactSink sink, void *argument)
{
	BkBatch kept = *rows;

	if (program->plan != NULL)
	{
		expand(program, rows, sink, argument);
		return;
	}
	if (program->condition != NULL)
	{
		kept.tuples = palloc(rows->count * sizeof(HeapTupleHeader));
		kept.count = bk_batch_select(rows, bk_expression_evaluate(program->condition, rows).values,
									 kept.tuples);
	}
	if (kept.count == 0)
		return;

	BkVector *vectors = palloc(list_length(program->outputs) * sizeof(BkVector));

	for (int i = 0; i < list_length(program->outputs); i++)
		vectors[i] = bk_expression_evaluate(list_nth(program->outputs, i), &kept);
	sink(&(BkFactBatch){vectors, vectors + program->query->key_count, kept.count}, argument);
}

const AttrNumber *
bk_renumbering_for(const BkRollup *rollup, Oid leaf)
{
	return bk_column_renumbering(rollup->source, rollup->query->columns, leaf);
}

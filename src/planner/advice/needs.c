/* A rollup must serve any values of the query's constants, so it is keyed by columns if it can be.
 */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/selfuncs.h"
#include "utils/typcache.h"

#include "dictionary/create.h"
#include "planner/advice/needs.h"
#include "planner/rewrite/match.h"
#include "scan/time/steps.h"
#include "server/own.h"

/* With more values than this, a column makes a worse key than an expression of it. */
#define MANY_VALUES 1000

char *
bk_sql_of(const BkNeeds *needs, const void *expression)
{
	Oid table = needs->use->table;

	return deparse_expression((Node *) expression, deparse_context_for(get_rel_name(table), table),
							  false, false);
}

static const char *
name_of(const BkNeeds *needs, Expr *value)
{
	List *columns = pull_var_clause((Node *) value, 0);
	AttrNumber number = columns != NIL ? linitial_node(Var, columns)->varattno : 0;

	return number != 0 ? get_attname(needs->use->table, number, false) : "row";
}

static BkColumn *
add_column(List **columns, BkColumn column)
{
	ListCell *item;

	foreach (item, *columns)
		if (strcmp(((BkColumn *) lfirst(item))->sql, column.sql) == 0)
			return lfirst(item);
	*columns = lappend(*columns, memcpy(palloc(sizeof(column)), &column, sizeof(column)));
	return llast(*columns);
}

static BkColumn *
add_key(BkNeeds *needs, Expr *key)
{
	return add_column(&needs->keys,
					  (BkColumn){bk_sql_of(needs, key), name_of(needs, key), .value = key});
}

static bool
varies_between_runs(Node *node, void *unused)
{
	return node != NULL &&
		   (IsA(node, Param) || IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) ||
			IsA(node, CaseTestExpr) || expression_tree_walker(node, varies_between_runs, unused));
}

static bool
can_be_kept(Node *value)
{
	return bk_reads_only(value, BK_MAIN_TABLE) && contain_var_clause(value) &&
		   !varies_between_runs(value, NULL) && !contain_mutable_functions(value);
}

static bool
reads_wide_column(const BkNeeds *needs, Node *value)
{
	const BkTableUse *use = needs->use;
	ListCell *item;

	foreach (item, pull_var_clause(value, 0))
	{
		Oid type = getBaseType(exprType(lfirst(item)));

		if (type == JSONBOID || !OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr) ||
			estimate_num_groups(
				use->root, list_make1(bk_with_varno(lfirst(item), BK_MAIN_TABLE, use->rel->relid)),
				1e15, NULL, NULL) > MANY_VALUES)
			return true;
	}
	return false;
}

static bool
take_cuts(BkNeeds *needs, Node *value)
{
	Var *time = bk_time_column_of((Expr *) value);

	if (time == NULL || time->varno != BK_MAIN_TABLE || getBaseType(time->vartype) == DATEOID)
		return false;

	BkCuts cuts = {.times = list_make1_int(time->varattno), needs->time, .cuts = needs->cuts};

	if (!bk_add_cuts(&cuts, value))
		return false;
	needs->time = cuts.time;
	needs->cuts = cuts.cuts;
	return true;
}

/* Makes an expression follow from the keys. */
static bool
need_keys(Node *node, void *context)
{
	BkNeeds *needs = context;

	if (!bk_reads_relation(node, BK_MAIN_TABLE))
		return false;
	if (IsA(node, List) || IsA(node, CaseWhen) || IsA(node, RelabelType))
		return expression_tree_walker(node, need_keys, needs);
	if (take_cuts(needs, node))
		return false;
	if (IsA(node, Var) || ((exprType(node) != BOOLOID || IsA(node, NullTest)) &&
						   can_be_kept(node) && reads_wide_column(needs, node)))
		(void) add_key(needs, (Expr *) node);
	else
		return expression_tree_walker(node, need_keys, needs);
	return false;
}

static void
need_conditions(BkNeeds *needs, const BkTableUse *use)
{
	ListCell *item, *key;

	foreach (item, use->conditions)
	{
		Expr *test = ((BkCondition *) lfirst(item))->test;
		const OpExpr *call = (OpExpr *) test;

		(void) need_keys((Node *) test, needs);
		if (needs->time != NULL)
			bk_add_bounds(test, needs->time, &needs->lower_bounds, &needs->upper_bounds);
		foreach (key, IsA(call, OpExpr) && get_oprrest(call->opno) == F_EQSEL ? needs->keys : NIL)
			((BkColumn *) lfirst(key))->is_searched |= equal(
				bk_without_relabeling(linitial(call->args)), ((BkColumn *) lfirst(key))->value);
	}
}

static void
need_ids(BkNeeds *needs, Expr *id)
{
	Oid type = getBaseType(exprType((Node *) id));

	if ((!IsA(id, Var) && bk_time_column_of(id) != NULL) || !can_be_kept((Node *) id) ||
		(!bk_is_own_number(type) && type != BPCHAROID && !OidIsValid(bk_dictionary_key_type(type))))
		(void) need_keys((Node *) id, needs);
	else
		(void) add_column(&needs->measures,
						  (BkColumn){psprintf("count(DISTINCT %s)", bk_sql_of(needs, id)),
									 psprintf("distinct_%s", name_of(needs, id)), id,
									 .holds_ids = true, !bk_is_own_number(type)});
}

static void
need_builder(BkNeeds *needs, const BkWant *want)
{
	Aggref *call = copyObject(want->call);

	call->aggfilter = NULL;
	if (!OidIsValid(want->dictionary))
		linitial_node(TargetEntry, call->args)->expr = linitial(want->arguments);
	(void) add_column(&needs->measures,
					  (BkColumn){bk_sql_of(needs, call),
								 psprintf("%s_%s", get_func_name(call->aggfnoid),
										  name_of(needs, linitial(want->arguments))),
								 linitial(want->arguments), .holds_ids = true});
}

static void
need_want(BkNeeds *needs, const BkWant *want)
{
	List *branches = OidIsValid(want->dictionary) ? NIL : bk_branches_of(want);
	Expr *value = want->arguments != NIL ? linitial(want->arguments) : NULL;
	const char *total = want->kind == BK_ANSWER_COUNT ? "count" : "sum";
	ListCell *item;

	check_stack_depth();
	foreach (item, branches)
		need_want(needs, lfirst(item));
	(void) need_keys((Node *) want->filter, needs);
	if (branches != NIL || value == NULL)
		return;
	if (want->kind == BK_ANSWER_DISTINCT)
		need_ids(needs, value);
	else if (want->kind == BK_ANSWER_BITMAP || want->kind == BK_ANSWER_SLICES)
		need_builder(needs, want);
	else if (want->kind == BK_ANSWER_OF_KEYS || !can_be_kept((Node *) value) ||
			 bk_called_function((Node *) value) == F_INT4_BOOL)
		(void) need_keys((Node *) value, needs);
	else
		(void) add_column(&needs->measures,
						  (BkColumn){psprintf("%s(%s)", total, bk_sql_of(needs, value)),
									 psprintf("%s_%s", total, name_of(needs, value)),
									 .value = value});
}

static void
need_aggregates(BkNeeds *needs, const List *aggregates)
{
	BkWant want;
	ListCell *item;

	foreach (item, aggregates)
	{
		if (!bk_want_of(lfirst(item), &want))
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("no rollup can serve this call of %s()",
						   get_func_name(lfirst_node(Aggref, item)->aggfnoid)),
					errdetail("A rollup serves count, count(DISTINCT), sum and avg of integers and "
							  "numeric, and bitkit's exact builders."),
					errhint("bitkit_accelerate() may still speed the query up."));
		need_want(needs, &want);
	}
}

/* Without aggregates, a key that has many values is kept as a set of ids. */
static Expr *
id_among_keys(const BkNeeds *needs, const BkQuestion *question, const List *keys)
{
	ListCell *item;

	foreach (item, question->aggregates == NIL ? keys : NIL)
		if (IsA(bk_without_widening(lfirst(item)), Var) && can_be_kept(lfirst(item)) &&
			bk_time_column_of(lfirst(item)) == NULL && reads_wide_column(needs, lfirst(item)))
			return lfirst(item);
	return NULL;
}

static void
need_keys_of_join(BkNeeds *needs, const List *keys, Index varno)
{
	ListCell *item;

	foreach (item, keys)
		if (bk_reads_only(lfirst(item), varno))
			(void) need_keys(bk_with_varno(lfirst(item), varno, BK_MAIN_TABLE), needs);
}

static void
need_question(BkNeeds *needs, const BkQuestion *question)
{
	List *keys = bk_with_main_values(question, question->keys);
	List *aggregates =
		question->set_of != NULL ? NIL : bk_with_main_values(question, question->aggregates);
	Expr *id = question->set_of != NULL ? question->set_of : id_among_keys(needs, question, keys);
	ListCell *item;

	if (id != NULL)
		need_ids(needs, id);
	(void) need_keys((Node *) list_make2(list_delete(list_copy(keys), id), question->ungrouped),
					 needs);
	need_conditions(needs, question->main);
	need_aggregates(needs, aggregates);
	id = id != NULL ? id : bk_counted_id(aggregates);
	foreach (item, question->joins)
	{
		const BkJoin *join = lfirst(item);

		if (id == NULL && question->aggregates == NIL && can_be_kept((Node *) join->main_value) &&
			reads_wide_column(needs, (Node *) join->main_value))
			need_ids(needs, id = join->main_value);
		if (id == NULL || !equal(bk_bare_id(id), bk_bare_id(join->main_value)))
			(void) need_keys((Node *) join->main_value, needs);
		else if (join->use != NULL && join->use->table == needs->use->table)
		{
			need_ids(needs, join->use_value);
			need_conditions(needs, join->use);
			need_keys_of_join(needs, keys, BK_FIRST_JOIN + foreach_current_index(item));
		}
	}
}

BkNeeds *
bk_needs_of(const List *questions)
{
	BkNeeds *needs = palloc0(sizeof(BkNeeds));
	ListCell *item;

	needs->use = ((BkQuestion *) linitial(questions))->main;
	foreach (item, questions)
		need_question(needs, lfirst(item));
	return needs;
}

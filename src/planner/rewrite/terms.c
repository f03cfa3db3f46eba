/* Finding a query's aggregates among a rollup's measures and keys. */
#include "prelude.h"

#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat/citus.h"
#include "compat/rewrite.h"
#include "planner/rewrite/terms.h"
#include "scan/group/catalog.h"

/* A user's aggregate may have a builder's transition function, and another final function. */
static bool
want_builder(Aggref *call, BkWant *want)
{
	const BkBuilder *builder = bk_scan_builder(call);

	if (builder == NULL || builder->ids == BK_IDS_NONE || builder->ids == BK_IDS_MAPPED ||
		!OidIsValid(getExtensionOfObject(ProcedureRelationId, call->aggfnoid)))
		return false;
	want->kind = builder->ids == BK_IDS_SET ? BK_ANSWER_BITMAP : BK_ANSWER_SLICES;
	want->width = builder->has_wide_ids ? BK_WIDTH_64 : BK_WIDTH_32;
	return true;
}

static bool
find_kind(Aggref *call, BkWant *want)
{
	if (call->aggdistinct != NIL)
		return bk_distinct_equality(call) != BK_EQUALITY_OTHER;
	switch (bk_scan_total_kind(call))
	{
		case BK_TOTAL_COUNT:
			want->kind = BK_ANSWER_COUNT;
			return true;
		case BK_TOTAL_SUM:
			want->kind = BK_ANSWER_SUM;
			return true;
		case BK_TOTAL_AVERAGE:
			want->kind = BK_ANSWER_AVERAGE;
			return true;
		case BK_TOTAL_NONE:
			return want_builder(call, want);
		default:
			want->kind = BK_ANSWER_OF_KEYS;
			return true;
	}
}

bool
bk_want_of(Aggref *written, BkWant *want)
{
	Aggref *call = bk_unwrap_partial(written);

	*want = (BkWant){BK_ANSWER_DISTINCT, call, get_tlist_exprs(call->args, false),
					 .filter = make_ands_implicit(call->aggfilter)};
	if (call->aggorder != NIL || !find_kind(call, want) ||
		(call != written && want->kind != BK_ANSWER_BITMAP && want->kind != BK_ANSWER_SLICES))
		return false;

	Expr *key = want->kind == BK_ANSWER_SLICES || bk_answers_from_ids(want->kind)
					? bk_numbered_key(linitial(want->arguments), &want->dictionary)
					: NULL;

	if (key != NULL)
		linitial(want->arguments) = key;
	return !contain_volatile_functions((Node *) list_make2(want->arguments, want->filter));
}

/* The same CASE, made to say whether it takes one branch. The ELSE comes last. */
static List *
test_of_branch(const CaseExpr *choice, int branch)
{
	CaseExpr *test = copyObject((CaseExpr *) choice);
	ListCell *item;

	if (branch == 0 && choice->arg == NULL)
		return list_copy(make_ands_implicit(linitial_node(CaseWhen, choice->args)->expr));
	foreach (item, test->args)
		lfirst_node(CaseWhen, item)->result =
			(Expr *) makeBoolConst(foreach_current_index(item) == branch, false);
	test->defresult = (Expr *) makeBoolConst(branch == list_length(choice->args), false);
	test->casetype = BOOLOID;
	test->casecollid = InvalidOid;
	return list_make1(test);
}

List *
bk_branches_of(const BkWant *want)
{
	const CaseExpr *choice = list_length(want->arguments) == 1
								 ? (CaseExpr *) bk_without_widening(linitial(want->arguments))
								 : NULL;
	List *branches = NIL;

	if (choice == NULL || !IsA(choice, CaseExpr) || want->kind == BK_ANSWER_SLICES ||
		want->kind == BK_ANSWER_SET_SIZE ||
		(want->kind == BK_ANSWER_DISTINCT && want->call == NULL))
		return NIL;
	for (int i = 0; i <= list_length(choice->args); i++)
	{
		Expr *result = i < list_length(choice->args)
						   ? list_nth_node(CaseWhen, choice->args, i)->result
						   : choice->defresult;
		BkWant *branch = memcpy(palloc(sizeof(BkWant)), want, sizeof(BkWant));

		branch->arguments = list_make1(result);
		branch->filter = list_concat_copy(want->filter, test_of_branch(choice, i));
		if (!IsA(result, Const) || !((Const *) result)->constisnull)
			branches = lappend(branches, branch);
	}
	return branches;
}

static bool
is_padded(const void *value)
{
	return getBaseType(exprType(value)) == BPCHAROID;
}

Expr *
bk_bare_id(Expr *id)
{
	return is_padded(id) == is_padded(bk_without_widening(id)) ? bk_without_widening(id) : id;
}

Expr *
bk_as_key(Expr *id)
{
	Oid collation = exprCollation((Node *) id);

	return !is_padded(id) ? id
						  : (Expr *) makeFuncExpr(F_TEXT_BPCHAR, TEXTOID, list_make1(id), collation,
												  collation, COERCE_EXPLICIT_CAST);
}

static bool
has_same_arguments(const BkOfferedMeasure *offered, const BkWant *want)
{
	ListCell *own, *wanted;

	forboth (own, offered->arguments, wanted, want->arguments)
		if (!equal(lfirst(own), bk_without_widening(lfirst(wanted))))
			return false;
	return list_length(offered->arguments) == list_length(want->arguments);
}

/* A cast between text and char(n) leaves no call, but changes which values are equal. */
static bool
holds_ids(const BkOfferedMeasure *offered, const BkWant *want)
{
	const BkMeasure *measure = offered->measure;

	if (measure->kind != &bk_ids_kind ||
		(OidIsValid(want->dictionary) && want->dictionary != offered->dictionary) ||
		is_padded(linitial(want->arguments)) !=
			is_padded(linitial_node(TargetEntry, measure->call->args)->expr))
		return false;
	if (want->kind == BK_ANSWER_SLICES)
		return measure->call->aggfnoid == want->call->aggfnoid && !offered->is_numbered;
	return measure->ids != BK_IDS_SUMMED &&
		   (want->kind != BK_ANSWER_BITMAP ||
			(measure->width == want->width &&
			 offered->is_numbered == OidIsValid(want->dictionary)));
}

static bool
holds(const BkOfferedMeasure *offered, const BkWant *want)
{
	const BkMeasure *measure = offered->measure;
	bool is_sum = measure->kind == &bk_integer_sum_kind || measure->kind == &bk_numeric_sum_kind;

	if (!has_same_arguments(offered, want))
		return false;
	if (want->kind == BK_ANSWER_COUNT)
		return measure->kind == &bk_count_kind || is_sum ||
			   (measure->kind == &bk_ids_kind && offered->filter == NIL);
	return want->kind <= BK_ANSWER_AVERAGE ? is_sum : holds_ids(offered, want);
}

static void
add_term(BkDraft *draft, int measure, const BkWant *want, const List *group_filter)
{
	BkReadingPlan *plan = draft->plan;
	BkTerm *term = palloc(sizeof(BkTerm));
	List *arguments = want->arguments;

	*term = (BkTerm){list_length(plan->answers) - 1, measure,
					 arguments != NIL && getBaseType(exprType(linitial(arguments))) == NUMERICOID};
	if (bk_answers_from_ids(want->kind))
		arguments = list_make1(bk_as_key(linitial(arguments)));
	plan->terms = lappend(plan->terms, term);
	plan->rows.terms = lappend(
		plan->rows.terms,
		lcons(want->filter != NIL ? make_ands_explicit(want->filter) : NULL, list_copy(arguments)));
	plan->groups.terms =
		lappend(plan->groups.terms,
				lcons(group_filter != NIL ? make_ands_explicit((List *) group_filter) : NULL,
					  measure < 0 ? list_copy(arguments) : NIL));
}

static bool
numbers_alike(const BkAnswer *answer, const BkOfferedMeasure *offered)
{
	return answer->dictionary == offered->dictionary && answer->width == offered->measure->width;
}

/* The measure's own FILTER must be part of the wanted one, and the rest must be over keys. */
static bool
add_measure_term(BkDraft *draft, const BkWant *want)
{
	BkAnswer *answer = llast(draft->plan->answers);
	bool has_ids = bk_answers_from_ids(want->kind);
	const BkTerm *last = draft->plan->terms != NIL ? llast(draft->plan->terms) : NULL;
	const BkAnswer *numbering = last != NULL && bk_answer_of(draft->plan, last->answer) == answer
									? answer
									: draft->numbering;
	ListCell *item;

	foreach (item, draft->offer->measures)
	{
		const BkOfferedMeasure *offered = lfirst(item);

		if (!holds(offered, want) || list_difference(offered->filter, want->filter) != NIL ||
			(has_ids && numbering != NULL && !numbers_alike(numbering, offered)) ||
			!bk_add_cuts(&draft->cuts, list_difference(want->filter, offered->filter)))
			continue;
		answer->width = offered->measure->width;
		answer->dictionary = offered->dictionary;
		add_term(draft, foreach_current_index(item), want,
				 list_difference(want->filter, offered->filter));
		return true;
	}
	return false;
}

/* A child of plain inheritance may lack its parent's constraint. */
static bool
is_never_null(const BkTableUse *use, Expr *value)
{
	const Var *column = (Var *) bk_without_widening(value);

	if (!IsA(column, Var) || column->varno != BK_MAIN_TABLE || column->varattno <= 0)
		return false;

	Relation table = table_open(use->table, NoLock);
	bool never = bk_is_never_null(RelationGetDescr(table), column->varattno) &&
				 (!use->reads_children || table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE);

	table_close(table, NoLock);
	return never;
}

static bool
add_terms(BkDraft *draft, BkWant want)
{
	ListCell *item;

	check_stack_depth();
	if (want.kind == BK_ANSWER_COUNT && want.arguments != NIL &&
		is_never_null(draft->use, linitial(want.arguments)))
		want.arguments = NIL;
	if (want.kind <= BK_ANSWER_AVERAGE &&
		bk_add_cuts(&draft->cuts, list_make2(want.arguments, want.filter)))
	{
		add_term(draft, -1, &want, want.filter);
		return true;
	}
	if (add_measure_term(draft, &want))
		return true;

	List *branches = bk_branches_of(&want);

	foreach (item, branches)
		if (!add_terms(draft, *(BkWant *) lfirst(item)))
			return false;
	return branches != NIL;
}

static void
start_answer(BkDraft *draft, BkAnswer answer)
{
	draft->plan->answers =
		lappend(draft->plan->answers, memcpy(palloc(sizeof(answer)), &answer, sizeof(answer)));
}

bool
bk_add_answer(BkDraft *draft, BkWant want, Expr *call)
{
	start_answer(draft,
				 (BkAnswer){want.kind, call, .names_dictionary = OidIsValid(want.dictionary)});
	return want.kind != BK_ANSWER_OF_KEYS && add_terms(draft, want);
}

bool
bk_add_answer_of_keys(BkDraft *draft, Expr *output)
{
	const Aggref *call = IsA(output, Aggref) ? (Aggref *) output : NULL;
	BkWant want = {BK_ANSWER_OF_KEYS,
				   .arguments =
					   call != NULL ? get_tlist_exprs(call->args, false) : list_make1(output),
				   call != NULL ? make_ands_implicit(call->aggfilter) : NIL};

	if (!bk_add_cuts(&draft->cuts, list_make2(want.arguments, want.filter)))
		return false;
	start_answer(draft, (BkAnswer){BK_ANSWER_OF_KEYS, .call = output});
	add_term(draft, -1, &want, want.filter);
	return true;
}

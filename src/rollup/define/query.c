/* Taking a rollup's query apart. */
#include "prelude.h"

#include "access/table.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "parser/parse_clause.h"
#include "parser/parse_func.h"
#include "parser/parse_oper.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "compat/executor.h"
#include "dictionary/create.h"
#include "dictionary/functions.h"
#include "rollup/define/query.h"
#include "rollup/define/refusals.h"
#include "scan/time/steps.h"
#include "server/own.h"
#include "server/sql.h"

Expr *
bk_without_widening(Expr *value)
{
	value = (Expr *) bk_without_relabeling((Node *) value);

	Oid function = bk_called_function((Node *) value);

	return function == F_INT8_INT4 || function == F_INT8_INT2 || function == F_INT4_INT2
			   ? bk_without_widening(linitial(bk_call_arguments((Node *) value)))
			   : value;
}

Expr *
bk_numbered_key(Expr *value, Oid *dictionary)
{
	const FuncExpr *call = (FuncExpr *) bk_without_widening(value);

	if (!IsA(call, FuncExpr) || !bk_is_rb_id(call->funcid) || !IsA(linitial(call->args), Const))
		return NULL;
	*dictionary = DatumGetObjectId(linitial_node(Const, call->args)->constvalue);
	return lsecond(call->args);
}

static bool
note_references(Node *node, void *context)
{
	BkRollupQuery *query = context;
	Oid dictionary;

	if (node == NULL)
		return false;
	if (IsA(node, Var) && (Index) ((Var *) node)->varno == query->source_index)
		query->columns = list_append_unique_int(query->columns, ((Var *) node)->varattno);
	else if (IsA(node, FuncExpr) && bk_numbered_key((Expr *) node, &dictionary) != NULL)
		query->dictionaries = list_append_unique_oid(query->dictionaries, dictionary);
	return expression_tree_walker(node, note_references, context);
}

/* A partition may have its own expression, but a query of the whole table uses the table's. */
static void
expand_virtual_columns(BkRollupQuery *query)
{
	Query *tree = query->tree;
	bool has_any = false;
	ListCell *item;

	foreach (item, query->columns)
		has_any |= get_attgenerated(query->source, (AttrNumber) lfirst_int(item)) == 'v';
	if (!has_any)
		return;

	pg_attribute_unused() Relation table = table_open(query->source, AccessShareLock);

	tree->targetList = (List *) bk_expand_virtual_columns((Node *) tree->targetList, table,
														  (int) query->source_index);
	tree->jointree = (FromExpr *) bk_expand_virtual_columns((Node *) tree->jointree, table,
															(int) query->source_index);
	foreach (item, tree->rtable)
	{
		RangeTblEntry *entry = lfirst(item);

		entry->functions = (List *) bk_expand_virtual_columns((Node *) entry->functions, table,
															  (int) query->source_index);
	}
	table_close(table, AccessShareLock);
	query->columns = NIL;
	bk_walk_query(tree, note_references, query);
}

/* An expression of the keys splits no group, so it can be a key too. */
static void
add_key(BkRollupQuery *query, TargetEntry *output)
{
	Oid type = exprType((Node *) output->expr);

	if (contain_agg_clause((Node *) output->expr))
		bk_refuse_query("an expression over an aggregate",
						"Keep the aggregate alone, and compute the rest when you read the view.");
	if (get_typtype(type) == TYPTYPE_PSEUDO ||
		!OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr))
		bk_refuse_query(psprintf("a key of type %s", format_type_be(type)),
						"Group by values that a btree can index, such as their text.");
	if (query->tree->groupClause == NIL)
		bk_refuse_query("a column that is not an aggregate, without GROUP BY", "Leave it out.");
	if (expression_returns_set((Node *) output->expr) &&
		!targetIsInSortList(output, InvalidOid, query->tree->groupClause))
		bk_refuse_query("unnest() outside FROM and GROUP BY", "Add the column to GROUP BY.");
	query->keys = lappend(query->keys, output);
}

static int
add_input(BkRollupQuery *query, BkInput input)
{
	ListCell *item;

	foreach (item, query->inputs)
	{
		const BkInput *known = lfirst(item);

		if (equal(known->value, input.value) && known->is_numbered == input.is_numbered &&
			known->dictionary == input.dictionary)
			return foreach_current_index(item);
	}
	get_typlenbyval(exprType((Node *) input.value), &input.length, &input.by_value);
	query->inputs = lappend(query->inputs, memcpy(palloc(sizeof(input)), &input, sizeof(input)));
	return list_length(query->inputs) - 1;
}

static Expr *
only_where(Expr *condition, Expr *value)
{
	CaseExpr *choice = makeNode(CaseExpr);
	CaseWhen *branch = makeNode(CaseWhen);

	if (condition == NULL)
		return value;
	branch->expr = condition;
	branch->result = value;
	choice->casetype = exprType((Node *) value);
	choice->casecollid = exprCollation((Node *) value);
	choice->args = list_make1(branch);
	choice->defresult = (Expr *) makeNullConst(choice->casetype, -1, choice->casecollid);
	return (Expr *) choice;
}

bool
bk_is_own_number(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID || bk_is_time_type(type);
}

static BkInput
distinct_input(const Aggref *call, Expr *value)
{
	Oid type = getBaseType(exprType((Node *) value));

	if (bk_is_own_number(type))
		return (BkInput){.value = value};
	if (type == BPCHAROID)
		value = (Expr *) makeFuncExpr(F_TEXT_BPCHAR, TEXTOID, list_make1(value), call->inputcollid,
									  call->inputcollid, COERCE_EXPLICIT_CAST);
	else if (!OidIsValid(bk_dictionary_key_type(type)))
		bk_refuse_query(
			psprintf("count(DISTINCT) of type %s", format_type_be(type)),
			"Count integers, uuid or text. Cast the value if equal values have equal text.");
	if (OidIsValid(call->inputcollid) && !get_collation_isdeterministic(call->inputcollid))
		bk_refuse_query("count(DISTINCT) under a nondeterministic collation",
						"Count a normal form of the text, such as lower(x COLLATE \"C\").");
	return (BkInput){value, .is_numbered = true, .is_private = true};
}

static void
add_inputs(BkRollupQuery *query, BkMeasure *measure)
{
	const Aggref *call = measure->call;
	Expr *filter = call->aggfilter;

	for (int i = 0; i < measure->input_count; i++)
	{
		Expr *value = list_nth_node(TargetEntry, call->args, i)->expr;
		BkInput input = {0};

		input.is_numbered = (input.value = bk_numbered_key(value, &input.dictionary)) != NULL;
		if (!input.is_numbered)
			input = call->aggdistinct != NIL ? distinct_input(call, value)
											 : (BkInput){.value = bk_without_widening(value)};
		if (input.is_numbered || !IsA(input.value, Var))
			input.value = only_where(filter, input.value);
		measure->inputs[i] = add_input(query, input);
	}

	/* count(x) counts the rows in which x is not NULL. */
	if (measure->input_count == 0 && call->args != NIL)
	{
		NullTest *test = makeNode(NullTest);

		test->arg = linitial_node(TargetEntry, call->args)->expr;
		test->nulltesttype = IS_NOT_NULL;
		filter = only_where(filter, (Expr *) test);
	}
	if (filter != NULL)
		measure->filter = add_input(query, (BkInput){.value = filter});
}

/* Each session may set other defaults for hll_add_agg, and such sketches could not be merged. */
static Aggref *
with_fixed_parameters(Aggref *call)
{
	static const int64 defaults[] = {11, 5, -1, 1};
	Oid types[] = {InvalidOid, INT4OID, INT4OID, INT8OID, INT4OID};

	if (get_func_namespace(call->aggfnoid) != bk_extension_schema() ||
		strcmp(get_func_name(call->aggfnoid), "hll_add_agg") != 0)
		return call;
	call = copyObject(call);
	types[0] = bk_own_type("hll_hashval");
	for (int i = list_length(call->args); i < (int) lengthof(types); i++)
	{
		Const *value = makeConst(types[i], -1, InvalidOid, get_typlen(types[i]),
								 Int64GetDatum(defaults[i - 1]), false, true);

		call->args =
			lappend(call->args, makeTargetEntry((Expr *) value, (AttrNumber) (i + 1), NULL, false));
		call->aggargtypes = lappend_oid(call->aggargtypes, types[i]);
	}
	call->aggfnoid =
		GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("hll_add_agg"),
						PointerGetDatum(buildoidvector(types, lengthof(types))),
						ObjectIdGetDatum(bk_extension_schema()));
	return call;
}

static void
add_measure(BkRollupQuery *query, const TargetEntry *output)
{
	Aggref *call = with_fixed_parameters((Aggref *) output->expr);
	BkMeasure *measure = bk_measure_of(call, query->mode != BK_KEEPS_DELETED);

	bk_check_measure(call, measure);
	measure->output = output->resno;
	measure->kind->describe(measure);
	add_inputs(query, measure);
	query->measures = lappend(query->measures, measure);
}

static void
add_times(BkRollupQuery *query)
{
	List *keys = NIL, *columns = NIL;
	ListCell *item;

	for (int i = 0; i < query->key_count; i++)
		keys = lappend(keys, bk_key_expression(query, i));
	foreach (item, list_concat_unique(NIL, pull_var_clause((Node *) keys, 0)))
	{
		Oid type = getBaseType(lfirst_node(Var, item)->vartype);

		if ((type == TIMESTAMPOID || type == TIMESTAMPTZOID || type == DATEOID) &&
			!list_member(keys, lfirst(item)))
			columns = lappend(columns, lfirst(item));
	}
	foreach (item, columns)
	{
		BkTimeColumn *time = palloc(sizeof(BkTimeColumn));

		*time = (BkTimeColumn){lfirst_node(Var, item)->varattno,
							   .input = add_input(query, (BkInput){.value = lfirst(item)})};
		query->times = lappend(query->times, time);
	}
}

static void
describe_column(TupleDesc layout, int *next, const char *name, Oid type, Oid collation)
{
	TupleDescInitEntry(layout, (AttrNumber)++ * next, name, getBaseType(type), -1, 0);
	if (OidIsValid(collation) && type_is_collatable(type))
		TupleDescInitEntryCollation(layout, (AttrNumber) *next, collation);
}

static TupleDesc
part_layout(const BkRollupQuery *query)
{
	static const char *const own_names[] = {"leaf", "rows", "checksum", "deleted", "missing"};
	int own_count = query->mode == BK_FOLLOWS_ALL ? BK_PART_DELETED : BK_PART_MISSING + 1;
	int count = query->key_count + own_count + 2 * list_length(query->times);
	int next = 0;
	ListCell *item;

	foreach (item, query->measures)
		count += ((BkMeasure *) lfirst(item))->column_count;

	TupleDesc layout = CreateTemplateTupleDesc(count);

	foreach (item, query->keys)
	{
		const TargetEntry *key = lfirst(item);

		describe_column(layout, &next, psprintf("key_%d", key->resno), exprType((Node *) key->expr),
						exprCollation((Node *) key->expr));
	}
	for (int i = 0; i < own_count; i++)
		describe_column(layout, &next, own_names[i], i == BK_PART_MISSING ? BYTEAOID : INT8OID, 0);
	foreach (item, query->measures)
	{
		BkMeasure *measure = lfirst(item);

		measure->first_column = next;
		for (int i = 0; i < measure->column_count; i++)
			describe_column(layout, &next,
							psprintf("%s_%d", measure->column_names[i], measure->output),
							measure->column_types[i], measure->call->aggcollid);
	}
	foreach (item, query->times)
	{
		((BkTimeColumn *) lfirst(item))->first_column = next;
		describe_column(layout, &next, psprintf("least_%d", foreach_current_index(item) + 1),
						INT8OID, 0);
		describe_column(layout, &next, psprintf("greatest_%d", foreach_current_index(item) + 1),
						INT8OID, 0);
	}
	return layout;
}

BkRollupQuery *
bk_rollup_query(const Query *analyzed, BkRollupMode mode)
{
	BkRollupQuery *query = palloc0(sizeof(BkRollupQuery));
	Query *tree = query->tree = copyObject((Query *) analyzed);
	ListCell *item;

	bk_inline_grouping(tree);
	query->mode = mode;
	query->source_index = bk_check_query_shape(tree);
	query->source = rt_fetch(query->source_index, tree->rtable)->relid;
	query->expands = list_length(tree->rtable) > 1 || tree->hasTargetSRFs;

	/* These list every column of the table, and nothing refers to them. */
	foreach (item, tree->rtable)
		lfirst_node(RangeTblEntry, item)->joinaliasvars = NIL;
	bk_walk_query(tree, note_references, query);
	expand_virtual_columns(query);
	foreach (item, tree->targetList)
		if (IsA(lfirst_node(TargetEntry, item)->expr, Aggref))
			add_measure(query, lfirst(item));
		else
			add_key(query, lfirst(item));
	query->key_count = list_length(query->keys);
	if (query->key_count >= INDEX_MAX_KEYS)
		bk_refuse_query(psprintf("more than %d keys", INDEX_MAX_KEYS - 1), "Group by fewer.");
	if (mode == BK_FOLLOWS_ALL && !query->expands)
		add_times(query);
	query->part_layout = part_layout(query);
	return query;
}

/* Taking a rollup's query apart. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "parser/parse_clause.h"
#include "parser/parse_oper.h"
#include "parser/parse_type.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat/rollup.h"
#include "maintain/dictionary/dictionary.h"
#include "maintain/rollup/query.h"
#include "maintain/rollup/refusals.h"

static bool
note_inputs(Node *node, void *context)
{
	BkRollupQuery *query = context;

	if (node == NULL)
		return false;
	if (IsA(node, Var) && (Index) ((Var *) node)->varno == query->source_index)
		query->columns = list_append_unique_int(query->columns, ((Var *) node)->varattno);
	else if (IsA(node, FuncExpr) && bk_is_rb_id(((FuncExpr *) node)->funcid))
		query->dictionaries = list_append_unique_oid(
			query->dictionaries,
			DatumGetObjectId(linitial_node(Const, ((FuncExpr *) node)->args)->constvalue));
	return expression_tree_walker(node, note_inputs, context);
}

/* An expression of the keys splits no group, so it can be a key too. */
static void
group_by(Query *tree, TargetEntry *output)
{
	SortGroupClause *grouping = makeNode(SortGroupClause);

	if (expression_returns_set((Node *) output->expr))
		bk_refuse_query("unnest() outside FROM and GROUP BY", "Add the column to GROUP BY.");
	get_sort_group_operators(exprType((Node *) output->expr), true, true, false, &grouping->sortop,
							 &grouping->eqop, NULL, &grouping->hashable);
	grouping->tleSortGroupRef = assignSortGroupRef(output, tree->targetList);
	tree->groupClause = lappend(tree->groupClause, grouping);
}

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
	if (!targetIsInSortList(output, InvalidOid, query->tree->groupClause))
		group_by(query->tree, output);
	query->keys = lappend(query->keys, output);
}

static void
sort_outputs(BkRollupQuery *query, BkOnDelete mode)
{
	ListCell *item;

	foreach (item, query->tree->targetList)
	{
		TargetEntry *output = lfirst(item);

		if (IsA(output->expr, Aggref))
		{
			BkMeasure *measure = bk_measure_of((Aggref *) output->expr, mode);

			measure->output = output->resno;
			query->measures = lappend(query->measures, measure);
		}
		else
			add_key(query, output);
	}
	query->key_count = list_length(query->keys);
	if (query->key_count >= INDEX_MAX_KEYS)
		bk_refuse_query(psprintf("more than %d keys", INDEX_MAX_KEYS - 1), "Group by fewer.");
}

static void
describe_column(TupleDesc layout, int column, const char *name, Oid type, int32 typmod,
				Oid collation)
{
	TupleDescInitEntry(layout, (AttrNumber) (column + 1), name, type, typmod, 0);
	if (OidIsValid(collation))
		TupleDescInitEntryCollation(layout, (AttrNumber) (column + 1), collation);
}

static TupleDesc
row_layout(const BkRollupQuery *query)
{
	Oid source = rt_fetch(query->source_index, query->tree->rtable)->relid;
	TupleDesc layout = CreateTemplateTupleDesc(list_length(query->columns));
	ListCell *item;

	if (layout->natts > BK_ROLLUP_MAX_COLUMNS)
		bk_refuse_query(psprintf("more than %d columns of its table", BK_ROLLUP_MAX_COLUMNS),
						"Split it into several rollups.");
	foreach (item, query->columns)
	{
		Oid type, collation;
		int32 typmod;

		get_atttypetypmodcoll(source, (AttrNumber) lfirst_int(item), &type, &typmod, &collation);
		describe_column(layout, foreach_current_index(item), "column", type, typmod, collation);
	}
	return layout;
}

static void
describe_measure(TupleDesc layout, const BkMeasure *measure)
{
	for (int i = 0; i < measure->column_count; i++)
	{
		const char *type_name = measure->kind->columns[i].type;
		Oid type = measure->call->aggtype;

		if (strcmp(type_name, "%") != 0)
			parseTypeString(bk_measure_sql(measure, type_name, NULL), &type, &(int32){0}, 0);
		describe_column(layout, measure->first_column + i,
						psprintf("%s_%d", measure->kind->columns[i].name, measure->output), type,
						-1, measure->call->aggcollid);
	}
}

static TupleDesc
part_layout(const BkRollupQuery *query)
{
	int count = bk_rows_column(query) + 1;
	ListCell *item;

	foreach (item, query->measures)
	{
		BkMeasure *measure = lfirst(item);

		measure->first_column = count;
		count += measure->column_count;
	}

	TupleDesc layout = CreateTemplateTupleDesc(count);

	foreach (item, query->keys)
	{
		const TargetEntry *key = lfirst(item);
		const Node *value = (Node *) key->expr;

		describe_column(layout, foreach_current_index(item), psprintf("key_%d", key->resno),
						exprType(value), exprTypmod(value), exprCollation(value));
	}
	describe_column(layout, bk_partition_column(query), "partition", REGCLASSOID, -1, InvalidOid);
	describe_column(layout, bk_rows_column(query), "rows", INT8OID, -1, InvalidOid);
	foreach (item, query->measures)
		describe_measure(layout, lfirst(item));
	return layout;
}

BkRollupQuery *
bk_rollup_query(const Query *analyzed, BkOnDelete mode)
{
	BkRollupQuery *query = palloc0(sizeof(BkRollupQuery));
	ListCell *item;

	query->tree = copyObject((Query *) analyzed);
	bk_inline_grouping(query->tree);
	query->source_index = bk_check_query_shape(query->tree);

	/* These list every column of the table, and nothing refers to them. */
	foreach (item, query->tree->rtable)
		lfirst_node(RangeTblEntry, item)->joinaliasvars = NIL;
	sort_outputs(query, mode);
	bk_walk_query(query->tree, note_inputs, query);
	query->row_layout = row_layout(query);
	query->part_layout = part_layout(query);
	return query;
}

char *
bk_sql_over_parts(const BkRollupQuery *query, const BkMeasure *measure, const char *template)
{
	const char *columns[BK_MEASURE_COLUMNS] = {0};

	for (int i = 0; i < measure->column_count; i++)
		columns[i] = bk_part_column_name(query, measure->first_column + i);
	return bk_measure_sql(measure, template, columns);
}

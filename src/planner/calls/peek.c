/* A short scan of the rows that a query's filters select, for an estimate only. */
#include "prelude.h"

#include "access/genam.h"
#include "access/relscan.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_class.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "planner/calls/peek.h"

#define MAX_PAGES_WITHOUT_INDEX 128
#define MAX_ROWS_EXAMINED 10000

typedef struct Lookup
{
	Oid index;
	int key_count;
	ScanKeyData keys[INDEX_MAX_KEYS];
} Lookup;

static bool
may_read(const RangeTblEntry *table)
{
	return table->rtekind == RTE_RELATION && !table->inh && table->securityQuals == NIL &&
		   (table->relkind == RELKIND_RELATION || table->relkind == RELKIND_MATVIEW) &&
		   ActiveSnapshotSet() && check_enable_rls(table->relid, InvalidOid, true) != RLS_ENABLED &&
		   pg_class_aclcheck(table->relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
}

/* The column on the left of `column op constant`, or NULL if the arguments are of another shape. */
static const Var *
compared_column(List *arguments)
{
	Node *left = list_length(arguments) == 2 ? linitial(arguments) : NULL;

	if (left == NULL || !IsA(lsecond(arguments), Const) ||
		lsecond_node(Const, arguments)->constisnull)
		return NULL;
	if (IsA(left, RelabelType))
		left = (Node *) ((RelabelType *) left)->arg;
	return IsA(left, Var) && ((Var *) left)->varattno > 0 ? (Var *) left : NULL;
}

/* The filter with a column on its left and a constant on its right, if it is one that cannot fail.
 */
static Node *
simple_filter(PlannerInfo *root, Node *filter)
{
	if (!IsA(filter, OpExpr) && !IsA(filter, ScalarArrayOpExpr))
		return NULL;

	Oid operator= IsA(filter, OpExpr) ? ((OpExpr *) filter)->opno
									  : ((ScalarArrayOpExpr *) filter)->opno;

	if (!get_func_leakproof(get_opcode(operator)))
		return NULL;
	filter = estimate_expression_value(root, filter);
	if (IsA(filter, ScalarArrayOpExpr))
		return compared_column(((ScalarArrayOpExpr *) filter)->args) != NULL ? filter : NULL;
	if (!IsA(filter, OpExpr))
		return NULL;

	OpExpr *comparison = (OpExpr *) filter;

	if (list_length(comparison->args) == 2 && IsA(linitial(comparison->args), Const) &&
		OidIsValid(get_commutator(comparison->opno)))
		CommuteOpExpr(comparison);
	set_opfuncid(comparison);
	return compared_column(comparison->args) != NULL ? filter : NULL;
}

static bool
make_key(ScanKey key, const IndexOptInfo *index, int position, List *filters)
{
	ListCell *item;

	foreach (item, filters)
	{
		const OpExpr *filter = lfirst(item);

		if (!IsA(filter, OpExpr) ||
			compared_column(filter->args)->varattno != index->indexkeys[position] ||
			filter->inputcollid != index->indexcollations[position] ||
			get_op_opfamily_strategy(filter->opno, index->opfamily[position]) !=
				BTEqualStrategyNumber)
			continue;

		Oid left;
		Oid right;

		op_input_types(filter->opno, &left, &right);
		ScanKeyEntryInitialize(key, 0, (AttrNumber) index->indexkeys[position],
							   BTEqualStrategyNumber, right, filter->inputcollid, filter->opfuncid,
							   lsecond_node(Const, filter->args)->constvalue);
		return true;
	}
	return false;
}

/* The btree in which the filters fix the most leading columns. */
static void
choose_index(Lookup *best, const RelOptInfo *rel, List *filters)
{
	ListCell *item;

	best->index = InvalidOid;
	best->key_count = 0;
	foreach (item, rel->indexlist)
	{
		const IndexOptInfo *index = lfirst(item);
		Lookup lookup = {.index = index->indexoid};

		if (index->relam != BTREE_AM_OID || index->indpred != NIL || index->hypothetical)
			continue;
		while (lookup.key_count < index->nkeycolumns &&
			   make_key(&lookup.keys[lookup.key_count], index, lookup.key_count, filters))
			lookup.key_count++;
		if (lookup.key_count > best->key_count)
			*best = lookup;
	}
}

static int
collect(SysScanDesc scan, List *filters, const Var *column, Datum *values, int limit)
{
	ExprState *test = ExecInitQual(filters, NULL);
	ExprContext *row = CreateStandaloneExprContext();
	int count = 0;

	row->ecxt_scantuple = scan->slot;
	for (int i = 0; i < MAX_ROWS_EXAMINED && count < limit && systable_getnext(scan) != NULL; i++)
	{
		bool is_null;

		if (!ExecQualAndReset(test, row))
			continue;

		Datum value = slot_getattr(scan->slot, column->varattno, &is_null);

		if (!is_null)
			values[count++] = datumCopy(value, false, -1);
	}
	FreeExprContext(row, true);
	return count;
}

int
bk_peek_column(PlannerInfo *root, const Var *column, Datum *values, int limit)
{
	const RangeTblEntry *table = root->simple_rte_array[column->varno];
	const RelOptInfo *rel = root->simple_rel_array[column->varno];
	List *filters = NIL;
	ListCell *item;
	Lookup lookup;

	Assert(get_typlen(column->vartype) == -1);
	if (!may_read(table))
		return 0;
	foreach (item, rel->baserestrictinfo)
	{
		Node *filter = simple_filter(root, (Node *) lfirst_node(RestrictInfo, item)->clause);

		filters = filter != NULL ? lappend(filters, filter) : filters;
	}
	choose_index(&lookup, rel, filters);

	/* Under SERIALIZABLE, reading a whole table would conflict with every writer of it. */
	if (lookup.key_count == 0 &&
		(rel->pages > MAX_PAGES_WITHOUT_INDEX || IsolationIsSerializable()))
		return 0;

	Relation relation = table_open(table->relid, NoLock);
	SysScanDesc scan = systable_beginscan(relation, lookup.index, lookup.key_count > 0,
										  GetActiveSnapshot(), lookup.key_count, lookup.keys);
	int count = collect(scan, filters, column, values, limit);

	systable_endscan(scan);
	table_close(relation, NoLock);
	return count;
}

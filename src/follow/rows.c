/* Reading all the rows of a leaf. */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"

#include "compat/timescale.h"
#include "follow/rows.h"
#include "server/plan.h"

/* Each column keeps its number. */
static Query *
select_columns(Relation leaf, const List *columns)
{
	Query *query = bk_select_from(RelationGetRelid(leaf), true);

	for (int number = 1; number <= RelationGetNumberOfAttributes(leaf); number++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(leaf), number - 1);

		bk_add_output(query, list_member_int(columns, number)
								 ? (Expr *) makeVar(1, column->attnum, column->atttypid,
													column->atttypmod, column->attcollation, 0)
								 : (Expr *) makeConst(BOOLOID, -1, InvalidOid, 1, 0, false, true));
	}
	return query;
}

/*
 * Returns whether the heap remains to be read. A plan leaves it out if it is empty now, but the
 * snapshot may still see rows that have been compressed since.
 */
static bool
visit_compressed(Relation leaf, const List *columns, Snapshot snapshot, BkPageVisitor visit,
				 void *argument)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit chunk", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	bool reads_heap, goes_on = true;
	PlannedStmt *plan = bk_plan_compressed_chunk(select_columns(leaf, columns), &reads_heap);
	QueryDesc *running = bk_start_plan(plan, snapshot, NULL);
	BkRowReader *reader = bk_row_reader(running);
	BkBatch rows = {.layout = bk_table_layout(running->tupDesc)};

	MemoryContextSwitchTo(caller);
	while (goes_on && (rows.count = bk_read_rows(reader, MaxHeapTuplesPerPage, &rows.tuples)) > 0)
		goes_on = visit(&rows, 0, NULL, argument);
	bk_end_query(running);
	MemoryContextDelete(memory);
	return goes_on && !reads_heap;
}

void
bk_visit_leaf(Relation leaf, const List *columns, Snapshot snapshot, BkPageVisitor visit,
			  void *argument)
{
	if (!OidIsValid(bk_compressed_table(RelationGetRelid(leaf))) ||
		visit_compressed(leaf, columns, snapshot, visit, argument))
		bk_visit_heap(leaf, snapshot, visit, argument);
}

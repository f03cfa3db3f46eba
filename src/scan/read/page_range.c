/* Filters that choose whole pages by their number. */
#include "prelude.h"

#include "access/heapam.h"
#include "access/sysattr.h"
#include "catalog/pg_operator.h"

#include "scan/read/page_range.h"

static bool
narrow(BkPageRange *range, const Node *filter)
{
	const OpExpr *test = (const OpExpr *) filter;

	if (!IsA(filter, OpExpr) ||
		(test->opno != TIDGreaterEqOperator && test->opno != TIDLessOperator))
		return false;

	const Var *column = linitial(test->args);
	const Const *bound = lsecond(test->args);

	if (!IsA(column, Var) || column->varattno != SelfItemPointerAttributeNumber ||
		!IsA(bound, Const) || bound->constisnull)
		return false;

	ItemPointer place = (ItemPointer) DatumGetPointer(bound->constvalue);

	if (ItemPointerGetOffsetNumberNoCheck(place) > FirstOffsetNumber)
		return false;
	if (test->opno == TIDLessOperator)
		range->end = Min(range->end, ItemPointerGetBlockNumberNoCheck(place));
	else
		range->first = Max(range->first, ItemPointerGetBlockNumberNoCheck(place));
	return true;
}

List *
bk_page_range_extract(const List *filters, BkPageRange *range)
{
	List *others = NIL;
	ListCell *item;

	*range = (BkPageRange){0, InvalidBlockNumber};
	foreach (item, filters)
		if (!narrow(range, lfirst(item)))
			others = lappend(others, lfirst(item));
	return others;
}

BlockNumber
bk_page_range_size(BkPageRange range, BlockNumber table_pages)
{
	BlockNumber end = Min(range.end, table_pages);

	return end > range.first ? end - range.first : 0;
}

void
bk_page_range_apply(BkPageRange range, TableScanDesc scan)
{
	BlockNumber size = bk_page_range_size(range, ((HeapScanDesc) scan)->rs_nblocks);

	Assert(scan->rs_parallel == NULL);
	heap_setscanlimits(scan, size > 0 ? range.first : 0, size);
}

/* Reading a rollup's parts, a group at a time. */
#include "prelude.h"

#include "access/tableam.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"
#include "rewrite/rewriteManip.h"
#include "utils/acl.h"
#include "utils/datum.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "follow/capture.h"
#include "follow/records.h"
#include "rollup/read/groups.h"
#include "server/own.h"

struct BkGroupScan
{
	BkParts parts;
	Snapshot snapshot;
	BkLabels labels;
	MemoryContext memory;
	MemoryContext group_memory;
	BkPartScan scan;
	bool is_open;
	bool has_part;
};

static int
key_standing_as(const List *keys, Node *expression)
{
	for (int i = 0; i < list_length(keys); i++)
		if (list_nth(keys, i) != NULL &&
			equal(bk_without_relabeling(list_nth(keys, i)), bk_without_relabeling(expression)))
			return i;
	return -1;
}

static bool
is_fixed(Node *value)
{
	return !contain_var_clause(value) && !contain_volatile_functions(value) &&
		   !contain_subplans(value) && !checkExprHasSubLink(value);
}

static bool
is_searchable(const BkRollupQuery *query, int key, Oid operator_id, Oid collation)
{
	Form_pg_attribute column = TupleDescAttr(query->part_layout, key);

	return (!OidIsValid(column->attcollation) || column->attcollation == collation) &&
		   op_in_opfamily(operator_id,
						  get_opclass_family(GetDefaultOpClass(column->atttypid, BTREE_AM_OID)));
}

void
bk_find_key_conditions(const BkRollupQuery *query, const List *keys, const List *clauses,
					   List **shapes, List **values)
{
	ListCell *item;

	foreach (item, clauses)
	{
		const OpExpr *test = lfirst(item);
		const ScalarArrayOpExpr *any = lfirst(item);
		bool is_array = IsA(any, ScalarArrayOpExpr) && any->useOr;
		const List *operands = is_array ? any->args : IsA(test, OpExpr) ? test->args : NIL;

		for (int side = 0; side < 2 - is_array && list_length(operands) == 2; side++)
		{
			int key = key_standing_as(keys, list_nth(operands, side));
			Oid operator_id = is_array    ? any->opno
							  : side == 0 ? test->opno
										  : get_commutator(test->opno);

			if (key < 0 || !is_fixed(list_nth(operands, 1 - side)) ||
				!is_searchable(query, key, operator_id, exprInputCollation(lfirst(item))))
				continue;
			*shapes = lappend(*shapes, list_make3_int(key, (int) operator_id, is_array));
			*values = lappend(*values, list_nth(operands, 1 - side));
		}
	}
}

List *
bk_evaluate_key_conditions(const List *shapes, const List *states, ExprContext *context)
{
	List *conditions = NIL;
	ListCell *shape, *state;

	forboth (shape, shapes, state, states)
	{
		BkKeyCondition *condition = palloc(sizeof(BkKeyCondition));
		ExprState *value = lfirst(state);
		int16 length;
		bool by_value;

		*condition = (BkKeyCondition){linitial_int(lfirst(shape)), (Oid) lsecond_int(lfirst(shape)),
									  .is_array = lthird_int(lfirst(shape))};
		condition->value.value = ExecEvalExpr(value, context, &condition->value.isnull);
		get_typlenbyval(exprType((Node *) value->expr), &length, &by_value);
		if (!condition->value.isnull)
			condition->value.value =
				length == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(condition->value.value))
							 : datumCopy(condition->value.value, by_value, length);
		conditions = lappend(conditions, condition);
	}
	return conditions;
}

static BkGroupScan *
begin_scan(BkRollup *rollup, Snapshot snapshot, BkLabels labels)
{
	BkGroupScan *scan = palloc(sizeof(BkGroupScan));

	*scan = (BkGroupScan){.snapshot = snapshot,
						  .labels = labels,
						  .memory = CurrentMemoryContext,
						  .group_memory = AllocSetContextCreate(
							  CurrentMemoryContext, "bitkit rollup group", ALLOCSET_DEFAULT_SIZES)};
	bk_parts_open(&scan->parts, rollup, AccessShareLock);
	return scan;
}

BkGroupScan *
bk_begin_unproved_scan(BkRollup *rollup, Snapshot snapshot)
{
	return begin_scan(
		rollup, snapshot,
		bk_labels_of(bk_followed_leaves(&rollup->follower), bk_latest_records(&rollup->follower)));
}

BkGroupScan *
bk_begin_group_scan(Oid view, Snapshot snapshot, BkEffort effort, BkProblem *problem)
{
	/* Taking a lock does this too, but the transaction may have held its locks for long. */
	AcceptInvalidationMessages();

	BkRollup *rollup = (BkRollup *) bk_lock_follower(view, &bk_rollup_kind, AccessShareLock);

	*problem = (BkProblem){0};
	if (rollup == NULL)
		problem->text = "It has been dropped.";
	else if (bk_sees_unwritten_rows(bk_followed_tables(&rollup->follower), snapshot))
		problem->text = "A statement that writes to its table has not ended.";
	if (problem->text != NULL)
		return NULL;

	const BkVerdict *verdict = bk_prove(&rollup->follower, snapshot, effort);

	if ((*problem = verdict->problem).text != NULL)
		return NULL;

	BkGroupScan *scan =
		begin_scan(rollup, snapshot, bk_labels_of(verdict->leaves, verdict->records));

	/* Writers make no sequential scan, so that figure counts the reads. */
	pgstat_count_heap_scan(scan->parts.table);
	return scan;
}

void
bk_end_group_scan(BkGroupScan *scan)
{
	if (scan->is_open)
		bk_end_part_scan(&scan->scan);
	bk_parts_close(&scan->parts);
	MemoryContextDelete(scan->group_memory);
}

BkRollup *
bk_scanned_rollup(const BkGroupScan *scan)
{
	return scan->parts.rollup;
}

static bool
advance(BkGroupScan *scan)
{
	const BkRollupQuery *query = scan->parts.query;
	MemoryContext caller = MemoryContextSwitchTo(scan->memory);
	int64 label = BK_ANCHOR_LABEL;

	/* A leaf may have gone unnoticed. Its parts are history, if the rollup keeps that. */
	while ((scan->has_part = bk_next_part(&scan->scan)) &&
		   ((label = bk_part_number(query, bk_current_part(&scan->scan), BK_PART_LEAF)) ==
				BK_ANCHOR_LABEL ||
			(query->mode == BK_FOLLOWS_ALL && !bk_has_label(scan->labels, label))))
		continue;
	MemoryContextSwitchTo(caller);
	return scan->has_part;
}

void
bk_seek_groups(BkGroupScan *scan, const List *conditions)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->memory);
	Relation index = scan->parts.index;
	ScanKey keys = palloc(list_length(conditions) * sizeof(ScanKeyData));
	int count = 0;
	ListCell *item;

	for (int column = 0; column < scan->parts.query->key_count; column++)
		foreach (item, conditions)
		{
			const BkKeyCondition *condition = lfirst(item);
			int strategy;
			Oid left, right;

			if (condition->key != index->rd_index->indkey.values[column] - 1)
				continue;
			get_op_opfamily_properties(condition->operator_id, index->rd_opfamily[column], false,
									   &strategy, &left, &right);
			ScanKeyEntryInitialize(&keys[count++],
								   (condition->is_array ? SK_SEARCHARRAY : 0) |
									   (condition->value.isnull ? SK_ISNULL : 0),
								   (AttrNumber) (column + 1), strategy, right,
								   index->rd_indcollation[column],
								   get_opcode(condition->operator_id), condition->value.value);
		}
	if (scan->is_open)
		bk_end_part_scan(&scan->scan);
	scan->is_open = false;
	bk_begin_part_scan(&scan->scan, &scan->parts, scan->snapshot, keys, count);
	scan->is_open = true;
	pfree(keys);
	MemoryContextSwitchTo(caller);
	advance(scan);
}

/* Readers have no use for the checksum, so the copy has the part's address there. */
static BkPart
copy_part(const BkGroupScan *scan, const BkPartScan *at)
{
	BkPart part = bk_copy_current_part(at);

	part.values[scan->parts.query->key_count + BK_PART_CHECKSUM] =
		Int64GetDatum(itemptr_encode(&at->slot->tts_tid));
	return part;
}

BkPart
bk_fetch_part(BkGroupScan *scan, int64 address)
{
	ItemPointerData place;

	itemptr_decode(&place, address);
	if (!table_tuple_fetch_row_version(scan->parts.table, &place, scan->snapshot, scan->scan.slot))
		elog(ERROR, "a part of rollup %u has vanished", scan->parts.rollup->view);
	slot_getallattrs(scan->scan.slot);
	return copy_part(scan, &scan->scan);
}

int
bk_next_group(BkGroupScan *scan, BkPart **parts)
{
	int count = 0, capacity = 8;

	if (!scan->has_part)
		return 0;

	MemoryContext caller = MemoryContextSwitchTo(scan->group_memory);

	MemoryContextReset(scan->group_memory);
	*parts = palloc(capacity * sizeof(BkPart));
	do
	{
		if (count == capacity)
			*parts = repalloc_huge(*parts, (capacity *= 2) * sizeof(BkPart));
		(*parts)[count++] = copy_part(scan, &scan->scan);
	} while (advance(scan) && bk_same_group(&scan->parts, **parts, bk_current_part(&scan->scan)));
	MemoryContextSwitchTo(caller);
	return count;
}

int
bk_gather_spelling(const BkRollupQuery *query, BkPart *parts, int count)
{
	int gathered = 1;

	for (int i = 1; i < count; i++)
		if (bk_same_spelling(query, parts[0], parts[i]))
		{
			BkPart found = parts[i];

			parts[i] = parts[gathered];
			parts[gathered++] = found;
		}
	return gathered;
}

int64
bk_count_rows(const BkRollupQuery *query, const BkPart *parts, int count)
{
	int64 rows = 0;

	for (int i = 0; i < count; i++)
		rows += bk_part_number(query, parts[i], BK_PART_ROWS);
	return rows;
}

const char *
bk_describe_problem(const BkRollup *rollup, BkProblem problem)
{
	const char *colon = strchr(problem.text, ':');

	if (colon == NULL || has_privs_of_role(GetUserId(), rollup->follower.owner))
		return problem.text;
	return psprintf("%.*s.", (int) (colon - problem.text), problem.text);
}

const char *
bk_way_out(BkProblem problem)
{
	return problem.is_old_snapshot ? "Read it in a new transaction."
		   : problem.is_loss       ? "bitkit_rollup_resume() accepts the loss."
								   : "Mend it with CALL bitkit_rollup_refresh().";
}

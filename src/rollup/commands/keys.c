/* Refusing to delete a key that is in use, and freeing private keys that are not. */
#include "prelude.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "replication/logicalworker.h"
#include "rewrite/rewriteHandler.h"
#include "utils/array.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "compat/heap.h"
#include "dictionary/deletion.h"
#include "dictionary/functions.h"
#include "follow/capture.h"
#include "follow/records.h"
#include "rollup/commands/erase.h"
#include "rollup/commands/keys.h"
#include "rollup/define/refusals.h"
#include "rollup/measure/measure.h"
#include "rollup/read/groups.h"
#include "scan/read/heap.h"
#include "server/attempt.h"
#include "server/catalog.h"
#include "server/plan.h"

/* For up to this many keys, a scan of the table may use an index. */
#define MOST_KEYS_IN_CONDITION 1000

#define LONGEST_WAIT "1s"

typedef struct Uses
{
	Oid dictionary;
	List *keys; /* the expressions that it numbers */
	int calls;
} Uses;

static bool
note_use(Node *node, void *context)
{
	Uses *uses = context;
	Oid dictionary;
	Expr *key = node != NULL && IsA(node, FuncExpr) && bk_is_rb_id(((FuncExpr *) node)->funcid)
					? bk_numbered_key((Expr *) node, &dictionary)
					: NULL;

	if (key != NULL && dictionary == uses->dictionary)
	{
		uses->keys = list_append_unique(uses->keys, key);
		uses->calls++;
	}
	return expression_tree_walker(node, note_use, context);
}

static Uses
uses_in(const BkRollupQuery *query, Oid dictionary)
{
	Uses uses = {.dictionary = dictionary};
	ListCell *item;

	bk_walk_query(query->tree, note_use, &uses);
	foreach (item, query->inputs)
		if (((BkInput *) lfirst(item))->is_private &&
			((BkInput *) lfirst(item))->dictionary == dictionary)
			uses.keys = list_append_unique(uses.keys, ((BkInput *) lfirst(item))->value);
	return uses;
}

/* Whether each row that has a key leaves its number in some measure. */
static bool
parts_show_all_uses(const BkRollupQuery *query, Oid dictionary)
{
	int calls = uses_in(query, dictionary).calls;
	Bitmapset *inputs = NULL, *shown = NULL;
	ListCell *item;

	foreach (item, query->measures)
	{
		const BkMeasure *measure = lfirst(item);

		if (measure->input_count == 0 ||
			bk_input(query, measure->inputs[0])->dictionary != dictionary)
			continue;
		calls -= !bk_input(query, measure->inputs[0])->is_private;
		inputs = bms_add_member(inputs, measure->inputs[0]);
		if (measure->kind == &bk_ids_kind && measure->input_count == 1 &&
			measure->width == BK_WIDTH_32)
			shown = bms_add_member(shown, measure->inputs[0]);
	}
	return calls == 0 && bms_equal(inputs, shown);
}

/* Adds the numbers in a rollup's parts. Returns whether they are those of all the rows of its
 * table. */
static bool
unite_numbers(BkRollup *rollup, Oid dictionary, bool wants_history, BkAccumulator *into)
{
	BkGroupScan *scan =
		rollup->mode == BK_FOLLOWS_ALL && parts_show_all_uses(rollup->query, dictionary)
			? bk_begin_group_scan(rollup->view, GetActiveSnapshot(), BK_STAMPS_ONLY,
								  &(BkProblem){0})
			: NULL;
	bool is_complete = scan != NULL;
	BkPart *parts;
	ListCell *item;

	if (!is_complete && !(wants_history && rollup->mode != BK_FOLLOWS_ALL))
		return false;
	if (!is_complete)
		scan = bk_begin_unproved_scan(rollup, GetActiveSnapshot());

	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "bitkit numbers", ALLOCSET_DEFAULT_SIZES);

	rollup = bk_scanned_rollup(scan);
	bk_seek_groups(scan, NIL);
	for (int count; (count = bk_next_group(scan, &parts)) > 0; MemoryContextReset(scratch))
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);

		foreach (item, rollup->query->measures)
			if (bk_holds_numbers(rollup->query, lfirst(item), dictionary) &&
				((BkMeasure *) lfirst(item))->kind == &bk_ids_kind &&
				((BkMeasure *) lfirst(item))->width == BK_WIDTH_32)
				bk_unite_ids(lfirst(item), parts, count, into);
		MemoryContextSwitchTo(caller);
	}
	bk_end_group_scan(scan);
	return is_complete;
}

typedef struct Search
{
	BkRollup *rollup;
	Expr *key;
	const BkKeyTable *keys; /* NULL for any */
	bool *found;            /* for each key; NULL to stop at the first */
	bool has_found;
} Search;

static Node *
is_one_of(Expr *key, const BkKeyTable *keys)
{
	Oid type = getBaseType(exprType((Node *) key));
	int count = (int) bk_key_table_count(keys);
	ScalarArrayOpExpr *any = makeNode(ScalarArrayOpExpr);
	Datum *values = palloc(count * sizeof(Datum));
	const TypeCacheEntry *entry =
		lookup_type_cache(type == VARCHAROID ? TEXTOID : type, TYPECACHE_EQ_OPR);

	for (int i = 0; i < count; i++)
		values[i] = bk_key_table_value(keys, i, 0).value;
	any->opno = entry->eq_opr;
	any->useOr = true;
	any->inputcollid = exprCollation((Node *) key);
	any->args = list_make2(
		key, makeConst(get_array_type(entry->type_id), -1, any->inputcollid, -1,
					   PointerGetDatum(construct_array(values, count, entry->type_id, entry->typlen,
													   entry->typbyval, entry->typalign)),
					   false, false));
	return (Node *) any;
}

static void
search_rows(void *argument)
{
	Search *search = argument;
	Query *tree = copyObject(search->rollup->query->tree);
	BkBatch rows = {0};
	uint32 places[BK_BATCH_ROWS] = {0};

	tree->hasAggs = false;
	tree->groupClause = tree->targetList = NIL;
	tree->hasTargetSRFs = expression_returns_set((Node *) search->key);
	bk_add_output(tree, copyObject(search->key));
	if (search->keys != NULL && bk_key_table_count(search->keys) <= MOST_KEYS_IN_CONDITION &&
		!tree->hasTargetSRFs)
		tree->jointree->quals =
			make_and_qual(tree->jointree->quals, is_one_of(copyObject(search->key), search->keys));
	AcquireRewriteLocks(tree, true, false);

	QueryDesc *running = bk_start_query(tree, GetActiveSnapshot(), NULL);
	BkRowReader *reader = bk_row_reader(running);

	rows.layout = bk_table_layout(running->tupDesc);
	while ((search->found != NULL || !search->has_found) &&
		   (rows.count = bk_read_rows(reader, BK_BATCH_ROWS, &rows.tuples)) > 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(bk_row_memory(reader));
		BkVector values = bk_batch_column(&rows, 1);

		if (search->keys != NULL)
			bk_key_table_find((BkKeyTable *) search->keys, &values, rows.count, places);
		for (int i = 0; i < rows.count; i++)
			if (!bk_vector_is_null(values, i) &&
				(search->keys == NULL || places[i] != BK_KEY_ABSENT))
				*(search->found != NULL ? &search->found[places[i]] : &search->has_found) = true;
		MemoryContextSwitchTo(caller);
	}
	bk_end_query(running);
}

static bool
search_table(BkRollup *rollup, Oid dictionary, const BkKeyTable *keys, bool *found)
{
	Search search = {rollup, .keys = keys, .found = found};
	BkRoleSwitch role = bk_enter_rollup(rollup);
	ListCell *item;

	foreach (item,
			 bk_rollup_unrunnable(rollup) == NULL ? uses_in(rollup->query, dictionary).keys : NIL)
	{
		search.key = lfirst(item);
		bk_without_numbering(search_rows, &search);
	}
	bk_leave_role(role);
	return search.has_found;
}

static BkAccumulator *
new_union(void)
{
	BkAccumulator *numbers = palloc(sizeof(BkAccumulator));

	bk_accumulator_init(numbers, BK_OR);
	return numbers;
}

static bool
is_in_use(BkRollup *rollup, const BkDeletedKeys *deleted)
{
	BkAccumulator *numbers = new_union();

	if (!unite_numbers(rollup, deleted->dictionary, false, numbers))
		return search_table(rollup, deleted->dictionary, deleted->keys, NULL);

	BkSet used = bk_accumulator_view(numbers);

	return deleted->keys == NULL ? used.length > 0 : bk_set_intersects(&used, &deleted->numbers);
}

static void
check_deleted(const BkDeletedKeys *deleted)
{
	ListCell *item;

	bk_write_captured_rows();
	CommandCounterIncrement();
	PushActiveSnapshot(GetLatestSnapshot());
	foreach (item, bk_rollups_using_dictionary(deleted->dictionary))
	{
		BkRollup *rollup = lfirst(item);

		if (!is_in_use(rollup, deleted))
			continue;
		if (!IsLogicalWorker())
			ereport(ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
					errmsg("cannot delete a key from dictionary \"%s\" while \"%s\" has it",
						   get_rel_name(deleted->dictionary), get_rel_name(rollup->source)),
					errdetail("Rollup \"%s\" holds its number.", get_rel_name(rollup->view)),
					errhint("Delete the rows first."));
		bk_set_aside(&rollup->follower,
					 (BkProblem){.text = "A subscription deleted a key that its table still has."});
	}
	PopActiveSnapshot();
}

/* The TOAST rows of a part that is rolled back may be removed at any time, so they are not read. */
static bool
may_have_numbers(const BkRollupQuery *query, BkPart part, Oid dictionary, const BkSet *numbers)
{
	ListCell *item;

	for (int i = 0; i < query->part_layout->natts; i++)
		if (!part.nulls[i] && TupleDescAttr(query->part_layout, i)->attlen == -1 &&
			VARATT_IS_EXTERNAL(DatumGetPointer(part.values[i])))
			return true;
	foreach (item, query->measures)
	{
		BkMeasure *measure = lfirst(item);

		if (bk_holds_numbers(query, measure, dictionary) && measure->width == BK_WIDTH_32 &&
			measure->kind->forget(measure, part, numbers))
			return true;
	}
	return !parts_show_all_uses(query, dictionary);
}

static TransactionId
find_writer(Oid dictionary, const BkSet *numbers)
{
	TransactionId writer = InvalidTransactionId;
	SnapshotData dirty;
	ListCell *item;

	InitDirtySnapshot(dirty);
	foreach (item, bk_rollups_using_dictionary(dictionary))
	{
		BkRollup *rollup = bk_lock_rollup(((BkRollup *) lfirst(item))->view, AccessShareLock);
		BkPartScan scan;
		BkParts parts;

		if (rollup->has_altered_tables)
			continue;
		bk_parts_open(&parts, rollup, AccessShareLock);
		bk_begin_part_scan(&scan, &parts, &dirty, NULL, 0);
		while (!TransactionIdIsValid(writer) && bk_next_part(&scan))
			if (TransactionIdIsValid(dirty.xmin) &&
				may_have_numbers(rollup->query, bk_copy_current_part(&scan), dictionary, numbers))
				writer = dirty.xmin;
		bk_end_part_scan(&scan);
		bk_parts_close(&parts);
	}
	return writer;
}

static void
doubt(Oid dictionary, const char *cause)
{
	ListCell *item;

	foreach (item, bk_rollups_using_dictionary(dictionary))
		bk_set_aside(
			lfirst(item),
			(BkProblem){cause, .is_loss = ((BkRollup *) lfirst(item))->mode != BK_FOLLOWS_ALL});
}

static bool
is_private(Oid dictionary)
{
	return bk_guarding_views(dictionary) != NIL;
}

/* The keys of a private dictionary that no part has. */
typedef struct Pruning
{
	BkDictionary dictionary;
	BkSet used;
	BkKeyTable *keys;
	List *numbers;
	List *rows;
} Pruning;

/* Returns the rollups whose tables may have other keys too. */
static List *
find_used_numbers(Pruning *pruning)
{
	BkAccumulator *numbers = new_union();
	List *doubtful = NIL;
	ListCell *item;

	foreach (item, bk_guarding_views(pruning->dictionary.id))
		if (!unite_numbers(bk_lock_rollup(lfirst_oid(item), AccessShareLock),
						   pruning->dictionary.id, true, numbers))
			doubtful = lappend(doubtful, bk_rollup(lfirst_oid(item)));
	pruning->used = bk_accumulator_view(numbers);
	return doubtful;
}

static bool
note_unused(const BkBatch *rows, BlockNumber page, const OffsetNumber *places, void *argument)
{
	Pruning *pruning = argument;
	BkVector ids = bk_batch_column(rows, pruning->dictionary.id_column);
	BkVector keys = bk_batch_column(rows, pruning->dictionary.key_column);
	uint32 place;

	for (int i = 0; i < rows->count; i++)
	{
		if (bk_set_contains(&pruning->used,
							bk_number_to_member((int32) ids.values[i], BK_WIDTH_32)))
			continue;

		ItemPointer row = palloc(sizeof(ItemPointerData));

		ItemPointerSet(row, page, places[i]);
		bk_key_table_add(pruning->keys, &(BkVector){&keys.values[i], NULL}, 1, &place);
		pruning->numbers = lappend_int(pruning->numbers, (int32) ids.values[i]);
		pruning->rows = lappend(pruning->rows, row);
	}
	pfree(ids.values);
	pfree(keys.values);
	return MemoryContextMemAllocated(CurrentMemoryContext, true) <
		   Max((Size) maintenance_work_mem * 1024, (Size) 1 << 28);
}

static bool *
found_in_use(const Pruning *pruning, const List *doubtful)
{
	bool *found = palloc(list_length(pruning->numbers));
	ListCell *item;

	foreach (item, pruning->numbers)
		found[foreach_current_index(item)] =
			bk_set_contains(&pruning->used, bk_number_to_member(lfirst_int(item), BK_WIDTH_32));
	foreach (item, doubtful)
		search_table(lfirst(item), pruning->dictionary.id, pruning->keys, found);
	return found;
}

/* A writer may bring one of the keys meanwhile. Then this is rolled back, and tried again. */
static void
prune(void *dictionary)
{
	int level = NewGUCNestLevel();
	Pruning pruning = {0};
	ListCell *item;

	bk_set_for_role("lock_timeout", LONGEST_WAIT);
	bk_dictionary_open(&pruning.dictionary, *(Oid *) dictionary, RowExclusiveLock);
	pruning.keys = bk_key_table_create(bk_key_equality(pruning.dictionary.key_type), 1);
	PushActiveSnapshot(GetLatestSnapshot());

	List *doubtful = find_used_numbers(&pruning);

	bk_visit_heap(pruning.dictionary.table, GetActiveSnapshot(), note_unused, &pruning);

	const bool *stays = found_in_use(&pruning, pruning.rows != NIL ? doubtful : NIL);
	BkAccumulator *deleted = new_union();

	foreach (item, pruning.rows)
		if (!stays[foreach_current_index(item)] &&
			bk_delete_row(pruning.dictionary.table, lfirst(item), false))
			bk_accumulator_add_member(
				deleted,
				bk_number_to_member(list_nth_int(pruning.numbers, foreach_current_index(item)),
									BK_WIDTH_32));
	PopActiveSnapshot();

	BkSet numbers = bk_accumulator_view(deleted);

	if (numbers.length > 0)
	{
		bk_outwait_users(pruning.dictionary.id, &numbers);
		PushActiveSnapshot(GetLatestSnapshot());

		const bool *is_used = found_in_use(&pruning, find_used_numbers(&pruning));

		for (int i = 0; i < list_length(pruning.rows); i++)
			if (is_used[i] && !stays[i])
				ereport(ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
						errmsg("a writer has brought a key back"));
		PopActiveSnapshot();
	}
	bk_dictionary_close(&pruning.dictionary);
	AtEOXact_GUC(true, level);
}

static List *awaiting_commit;

void
bk_free_keys_at_commit(const List *dictionaries)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	awaiting_commit = list_concat_unique_oid(awaiting_commit, dictionaries);
	MemoryContextSwitchTo(caller);
}

static void
free_keys(Oid dictionary)
{
	const ErrorData *error = NULL;

	for (int tries = 0;
		 tries < 3 &&
		 (tries == 0 || (error != NULL && error->sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION));
		 tries++)
		error = get_rel_name(dictionary) != NULL ? bk_attempt(prune, &dictionary) : NULL;
	if (error != NULL)
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("could not free the unused keys of \"%s\": %s", get_rel_name(dictionary),
					   error->message),
				errhint("Compact the rollup again later."));
}

/* Late, because a writer that brings a key which is being deleted waits for the commit. */
static void
on_transaction_event(XactEvent event, pg_attribute_unused() void *argument)
{
	List *dictionaries = awaiting_commit;
	ListCell *item;

	awaiting_commit = NIL;
	if (event != XACT_EVENT_PRE_COMMIT || dictionaries == NIL)
		return;
	bk_write_captured_rows();
	CommandCounterIncrement();
	foreach (item, dictionaries)
		free_keys(lfirst_oid(item));
}

void
bk_rollup_keys_init(void)
{
	bk_dictionary_users =
		(BkDictionaryUsers){check_deleted, doubt, is_private, bk_forget_number, find_writer};
	RegisterXactCallback(on_transaction_event, NULL);
}

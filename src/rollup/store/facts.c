/*
 * Collecting facts.
 *
 * Rows are grouped by the bytes of their keys, not by the keys' equality. So 1.0 and 1.00 have
 * parts of their own, no function of the user's decides a group, and a reader can still tell them
 * apart.
 */
#include "prelude.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "bsi/core/index.h"
#include "common/keys.h"
#include "dictionary/deletion.h"
#include "dictionary/numbers.h"
#include "follow/capture.h"
#include "follow/proof.h"
#include "follow/records.h"
#include "roaring/sql/datum.h"
#include "rollup/store/facts.h"
#include "rollup/store/parts.h"
#include "server/attempt.h"
#include "server/own.h"

#define LONG_KEYS_BYTES 2000

typedef struct Column
{
	Datum *values;
	bool *nulls;
	BkKeyTable
		*keys; /* of a numbered input, whose values are places in this until it is numbered */
	bool is_claimed;
	bool has_vetoed;
} Column;

struct BkFacts
{
	BkRollup *rollup;
	const BkRollupQuery *query;
	MemoryContext memory;
	BkEquality *equalities;

	BkKeyTable *groups; /* NULL without keys */
	uint32 count;
	uint32 capacity;
	uint32 *group_of;
	int8 *signs;
	Column *inputs;
	int sign; /* of the rows that are being added */
	bool has_added;
	bool has_removed;

	const BkMeasure *refusing;
	int64 bad_id;
};

static Form_pg_attribute
key_column(const BkFacts *facts, int key)
{
	return TupleDescAttr(facts->query->part_layout, key);
}

BkFacts *
bk_facts_create(BkRollup *rollup)
{
	BkFacts *facts = palloc(sizeof(BkFacts));
	const BkRollupQuery *query = rollup->query;

	*facts = (BkFacts){
		rollup, query,
		AllocSetContextCreate(CurrentMemoryContext, "bitkit rollup facts", ALLOCSET_DEFAULT_SIZES),
		.equalities = palloc(query->key_count * sizeof(BkEquality))};
	for (int i = 0; i < query->key_count; i++)
		facts->equalities[i] = key_column(facts, i)->attbyval             ? BK_EQUALITY_WORD
							   : key_column(facts, i)->attlen == UUID_LEN ? BK_EQUALITY_UUID
																		  : BK_EQUALITY_VARLENA;
	bk_facts_reset(facts);
	return facts;
}

void
bk_facts_reset(BkFacts *facts)
{
	const BkRollupQuery *query = facts->query;
	MemoryContext caller = MemoryContextSwitchTo(facts->memory);

	MemoryContextReset(facts->memory);
	*facts = (BkFacts){facts->rollup, query, facts->memory, facts->equalities,
					   .inputs = palloc0(list_length(query->inputs) * sizeof(Column))};
	if (query->key_count > 0)
		facts->groups = bk_key_table_create(facts->equalities, query->key_count);
	for (int i = 0; i < list_length(query->inputs); i++)
		if (bk_input(query, i)->is_numbered)
			facts->inputs[i].keys = bk_key_table_create(
				bk_key_equality(getBaseType(exprType((Node *) bk_input(query, i)->value))), 1);
	MemoryContextSwitchTo(caller);
}

Size
bk_facts_memory(const BkFacts *facts)
{
	return MemoryContextMemAllocated(facts->memory, false);
}

static void *
resized(const BkFacts *facts, void *array, Size item_size)
{
	return array == NULL ? MemoryContextAllocHuge(facts->memory, facts->capacity * item_size)
						 : repalloc_huge(array, facts->capacity * item_size);
}

static void
make_room(BkFacts *facts, uint32 more)
{
	if (facts->count + more <= facts->capacity)
		return;
	facts->capacity = Max(facts->count + more, facts->capacity + facts->capacity / 2);
	facts->group_of = resized(facts, facts->group_of, sizeof(uint32));
	facts->signs = resized(facts, facts->signs, sizeof(int8));
	for (int i = 0; i < list_length(facts->query->inputs); i++)
	{
		facts->inputs[i].values = resized(facts, facts->inputs[i].values, sizeof(Datum));
		facts->inputs[i].nulls = resized(facts, facts->inputs[i].nulls, sizeof(bool));
	}
}

/* The key table knows no other fixed length than a uuid's. */
static bool
is_wrapped(const BkFacts *facts, int key)
{
	return facts->equalities[key] == BK_EQUALITY_VARLENA && key_column(facts, key)->attlen > 0;
}

static BkVector
wrapped(BkVector keys, int count, int length)
{
	BkVector result = {palloc0(count * sizeof(Datum)), keys.nulls};

	for (int i = 0; i < count; i++)
		if (!bk_vector_is_null(keys, i))
			result.values[i] =
				PointerGetDatum(cstring_to_text_with_len(DatumGetPointer(keys.values[i]), length));
	return result;
}

static void
append_input(BkFacts *facts, const BkInput *input, Column *column, BkVector vector, int count)
{
	Datum *values = column->values + facts->count;
	bool *nulls = column->nulls + facts->count;
	uint32 places[BK_BATCH_ROWS];

	if (vector.nulls != NULL)
		memcpy(nulls, vector.nulls, count);
	else
		memset(nulls, false, count);
	memcpy(values, vector.values, count * sizeof(Datum));
	if (input->is_numbered)
		bk_key_table_add(column->keys, &vector, count, places);
	else if (input->by_value)
		return;

	MemoryContext caller = MemoryContextSwitchTo(facts->memory);

	for (int i = 0; i < count; i++)
		if (!nulls[i])
			values[i] = input->is_numbered    ? places[i]
						: input->length == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(values[i]))
											  : datumCopy(values[i], false, input->length);
	MemoryContextSwitchTo(caller);
}

static void
look_for_bad_id(BkFacts *facts, const BkFactBatch *batch)
{
	ListCell *item;

	foreach (item, facts->query->measures)
	{
		const BkMeasure *measure = lfirst(item);

		if (measure->ids == BK_IDS_NONE || bk_input(facts->query, measure->inputs[0])->is_numbered)
			continue;

		BkVector ids = batch->inputs[measure->inputs[0]];
		int row = bk_first_bad_id(measure, batch->inputs, batch->count);

		if (row >= 0)
		{
			facts->refusing = measure;
			facts->bad_id = (int64) ids.values[row];
		}
	}
}

static void
append(const BkFactBatch *batch, void *argument)
{
	BkFacts *facts = argument;
	const BkRollupQuery *query = facts->query;

	look_for_bad_id(facts, batch);
	make_room(facts, batch->count);
	for (int i = 0; i < query->key_count; i++)
		if (is_wrapped(facts, i))
			batch->keys[i] = wrapped(batch->keys[i], batch->count, key_column(facts, i)->attlen);
	if (facts->groups != NULL)
		bk_key_table_add(facts->groups, batch->keys, batch->count, facts->group_of + facts->count);
	memset(facts->signs + facts->count, facts->sign, batch->count);
	for (int i = 0; i < list_length(query->inputs); i++)
		append_input(facts, bk_input(query, i), &facts->inputs[i], batch->inputs[i], batch->count);
	facts->count += batch->count;
	facts->has_added |= facts->sign > 0;
	facts->has_removed |= facts->sign < 0;
}

bool
bk_facts_add(BkFacts *facts, BkProgram *program, const BkBatch *rows, int sign)
{
	facts->sign = sign;
	bk_run_program(program, rows, append, facts);
	return facts->refusing == NULL;
}

void
bk_refuse_bad_id(void *argument)
{
	const BkFacts *facts = argument;

	if (facts->refusing->ids == BK_IDS_SET)
		bk_member_out_of_range(facts->bad_id);
	bk_bsi_id_out_of_range(facts->bad_id);
}

typedef struct Assignment
{
	const BkRollup *rollup;
	const BkDictionary *dictionary;
	const BkKeyTable *keys;
	int32 *numbers;
} Assignment;

/* Its table may have constraints and triggers. */
static void
assign_as_owner(void *argument)
{
	const Assignment *work = argument;
	BkRoleSwitch role = bk_enter_role(work->rollup->follower.owner);

	bk_assign_numbers(work->dictionary, work->keys, work->numbers);
	bk_leave_role(role);
}

static bool
is_being_filled(BkRollup *rollup)
{
	const List *records = bk_latest_records(&rollup->follower);

	return bk_find_record(records, BK_RECORD_UNFILLED, 0) != NULL ||
		   bk_find_record(records, BK_RECORD_UNCHECKED, 0) != NULL ||
		   bk_find_record(records, BK_RECORD_PROBLEM, 0) != NULL;
}

/* A row may be deleted before its key has a number, if its statement or the rollup's fill has not
 * ended. */
static bool
deletes_unknown_key(const BkFacts *facts, const Column *column, const int32 *numbers)
{
	bool *is_added = palloc0(bk_key_table_count(column->keys));

	for (uint32 i = 0; i < facts->count; i++)
		if (!column->nulls[i] && facts->signs[i] > 0)
			is_added[column->values[i]] = true;
	for (uint32 i = 0; i < facts->count; i++)
		if (!column->nulls[i] && !is_added[column->values[i]] && numbers[column->values[i]] == 0)
			return !bk_has_captured_rows() && !is_being_filled(facts->rollup);
	return false;
}

static const char *
number_for_writer(const BkFacts *facts, const BkInput *input, Column *column, Assignment *work)
{
	const char *name = RelationGetRelationName(work->dictionary->table);
	uint32 count = bk_key_table_count(column->keys), unknown = 0;

	if ((column->is_claimed = facts->has_added))
		unknown =
			bk_claim_numbers(work->dictionary, column->keys, work->numbers, &column->has_vetoed);
	if (!facts->has_added || (unknown > 0 && facts->has_removed))
	{
		int32 *known = palloc(count * sizeof(int32));

		/* A key that this transaction has deleted still has its number for the rows that go with
		 * it. */
		bk_find_numbers(work->dictionary, column->keys, SnapshotSelf, known);
		for (uint32 i = 0; i < count && !facts->has_added; i++)
			work->numbers[i] = 0;
		for (uint32 i = 0; i < facts->count; i++)
			if (!column->nulls[i] && facts->signs[i] < 0 && work->numbers[column->values[i]] == 0)
				unknown += (work->numbers[column->values[i]] = known[column->values[i]]) == 0;
		if (deletes_unknown_key(facts, column, work->numbers))
			return psprintf("A row was deleted after its key had left \"%s\".", name);
	}
	if (unknown == 0)
		return NULL;
	if (!input->is_private && bk_dictionary_awaits_rows(input->dictionary))
		return psprintf("Rows were loaded before \"%s\" had their keys.", name);
	if (!bk_assigning_may_fail(work->dictionary, column->keys, work->numbers))
	{
		bk_assign_numbers(work->dictionary, column->keys, work->numbers);
		return NULL;
	}
	return bk_try_for_writer(facts->rollup, assign_as_owner, work);
}

const char *
bk_facts_number(BkFacts *facts, BkNumbering numbering)
{
	const char *problem = NULL;

	for (int i = 0; i < list_length(facts->query->inputs) && facts->count > 0 && problem == NULL;
		 i++)
	{
		const BkInput *input = bk_input(facts->query, i);
		Column *column = &facts->inputs[i];
		BkDictionary dictionary;

		if (!input->is_numbered)
			continue;

		Assignment work = {
			facts->rollup, &dictionary, column->keys,
			palloc_extended(bk_key_table_count(column->keys) * sizeof(int32), MCXT_ALLOC_HUGE)};

		bk_dictionary_open(&dictionary, input->dictionary,
						   numbering == BK_NUMBERS_AS_SEEN ? AccessShareLock : RowExclusiveLock);
		if (numbering == BK_NUMBERS_AS_SEEN)
			bk_find_numbers(&dictionary, column->keys, GetActiveSnapshot(), work.numbers);
		else if (numbering == BK_NUMBERS_FOR_WRITER)
			problem = number_for_writer(facts, input, column, &work);
		else if (bk_claim_numbers(&dictionary, column->keys, work.numbers, &column->has_vetoed) > 0)
			assign_as_owner(&work);

		/* The parts that the snapshot sees would count such a key once for each number. */
		if (numbering == BK_NUMBERS_FOR_WRITER && problem == NULL && facts->has_added &&
			IsolationUsesXactSnapshot() &&
			bk_sees_freed_numbers(&dictionary, column->keys, GetTransactionSnapshot(),
								  work.numbers))
			bk_outrun_snapshot(&facts->rollup->follower);
		bk_dictionary_close(&dictionary);
		for (uint32 row = 0; row < facts->count; row++)
			if (!column->nulls[row])
				column->values[row] = (Datum) (int64) work.numbers[column->values[row]];
		pfree(work.numbers);
	}
	return problem;
}

void
bk_facts_release_numbers(const BkFacts *facts)
{
	for (int i = 0; i < list_length(facts->query->inputs); i++)
		if (facts->inputs[i].is_claimed)
			bk_end_use(bk_input(facts->query, i)->dictionary, facts->inputs[i].has_vetoed);
}

uint32
bk_facts_group_count(const BkFacts *facts)
{
	return facts->groups != NULL ? bk_key_table_count(facts->groups) : facts->count > 0;
}

bool
bk_facts_have_long_keys(const BkFacts *facts)
{
	for (uint32 group = 0; facts->groups != NULL && group < bk_key_table_count(facts->groups);
		 group++)
	{
		Size bytes = 0;

		for (int i = 0; i < facts->query->key_count; i++)
		{
			NullableDatum key = bk_key_table_value(facts->groups, group, i);

			bytes += facts->equalities[i] == BK_EQUALITY_VARLENA && !key.isnull
						 ? VARSIZE(DatumGetPointer(key.value)) + sizeof(Datum)
						 : UUID_LEN + sizeof(Datum);
		}
		if (bytes > LONG_KEYS_BYTES)
			return true;
	}
	return false;
}

/* The finalizer of MurmurHash3. Checksums are stored, so this can never change. */
static inline uint64
scramble(uint64 word)
{
	word = (word ^ word >> 33) * UINT64CONST(0xff51afd7ed558ccd);
	word = (word ^ word >> 33) * UINT64CONST(0xc4ceb9fe1a85ec53);
	return word ^ word >> 33;
}

/* Leaves out an input whose bytes a dump may change, such as an enum. */
static uint64 *
hash_inputs(const BkFacts *facts)
{
	uint64 *hashes = palloc_extended(facts->count * sizeof(uint64), MCXT_ALLOC_HUGE);

	for (uint32 row = 0; row < facts->count; row++)
		hashes[row] = 1;
	for (int i = 0; i < list_length(facts->query->inputs); i++)
	{
		const BkInput *input = bk_input(facts->query, i);
		const Column *column = &facts->inputs[i];
		bool is_word = input->by_value || input->is_numbered;

		if (!bk_is_built_in(getBaseType(exprType((Node *) input->value))))
			continue;
		for (uint32 row = 0; row < facts->count; row++)
			hashes[row] = scramble(hashes[row] +
								   (column->nulls[row] ? UINT64CONST(0x9E3779B97F4A7C15)
									: is_word          ? column->values[row]
											  : bk_hash_image(column->values[row], input->length)));
	}
	return hashes;
}

/* Lists the facts group by group. The facts of group g end at ends[g]. */
static uint32 *
order_by_group(const BkFacts *facts, uint32 *ends)
{
	uint32 *order = palloc_extended(facts->count * sizeof(uint32), MCXT_ALLOC_HUGE);
	uint32 start = 0;

	for (uint32 row = 0; row < facts->count; row++)
		ends[facts->groups != NULL ? facts->group_of[row] : 0]++;
	for (uint32 group = 0; group < bk_facts_group_count(facts); group++)
	{
		start += ends[group];
		ends[group] = start - ends[group];
	}
	for (uint32 row = 0; row < facts->count; row++)
		order[ends[facts->groups != NULL ? facts->group_of[row] : 0]++] = row;
	return order;
}

static void
summarize_measure(const BkFacts *facts, BkMeasure *measure, const uint32 *order, uint32 count,
				  BkPart part)
{
	const Datum *passes = measure->filter >= 0 ? facts->inputs[measure->filter].values : NULL;
	int8 *signs = palloc_extended(count, MCXT_ALLOC_HUGE);
	BkMeasureRows rows = {.signs = signs};

	for (int c = 0; c < measure->input_count; c++)
		rows.inputs[c] = (BkVector){palloc_extended(count * sizeof(Datum), MCXT_ALLOC_HUGE),
									palloc_extended(count, MCXT_ALLOC_HUGE)};
	for (const uint32 *row = order; row < order + count; row++)
	{
		signs[rows.count] = facts->signs[*row];
		for (int c = 0; c < measure->input_count; c++)
		{
			rows.inputs[c].values[rows.count] = facts->inputs[measure->inputs[c]].values[*row];
			rows.inputs[c].nulls[rows.count] = facts->inputs[measure->inputs[c]].nulls[*row];
		}
		rows.count += (passes == NULL || passes[*row]) &&
					  (measure->follows_deletes || facts->signs[*row] > 0);
	}
	if (rows.count > 0)
		measure->kind->summarize(measure, &rows, part);
}

/* A NULL time has no place between the bounds, so it makes them all-embracing. */
static void
summarize_time(const BkFacts *facts, const BkTimeColumn *time, const uint32 *order, uint32 count,
			   BkPart part)
{
	const Column *column = &facts->inputs[time->input];
	int64 least = PG_INT64_MAX, greatest = PG_INT64_MIN;

	for (const uint32 *row = order; row < order + count; row++)
	{
		least = Min(least, column->nulls[*row] ? PG_INT64_MIN : (int64) column->values[*row]);
		greatest = Max(greatest, column->nulls[*row] ? PG_INT64_MAX : (int64) column->values[*row]);
	}
	part.values[time->first_column] = Int64GetDatum(least);
	part.values[time->first_column + 1] = Int64GetDatum(greatest);
	part.nulls[time->first_column] = part.nulls[time->first_column + 1] = false;
}

static BkPart
summarize_group(const BkFacts *facts, uint32 group, const uint32 *order, uint32 count,
				const uint64 *hashes, BkSummary summary)
{
	const BkRollupQuery *query = facts->query;
	BkPart part = bk_empty_part(query);
	int64 present = 0, added = 0;
	uint64 checksum = 0;
	ListCell *item;

	for (int i = 0; i < query->key_count; i++)
	{
		NullableDatum key = bk_key_table_value(facts->groups, group, i);

		part.nulls[i] = key.isnull;
		part.values[i] = is_wrapped(facts, i) && !key.isnull
							 ? datumCopy(PointerGetDatum(VARDATA(DatumGetPointer(key.value))),
										 false, key_column(facts, i)->attlen)
							 : key.value;
	}
	for (const uint32 *row = order; row < order + count; row++)
	{
		present += facts->signs[*row];
		added += facts->signs[*row] > 0;
		checksum += hashes[*row] * (uint64) (int64) facts->signs[*row];
	}

	int64 rows = summary == BK_SUMMARY_CHECKSUM    ? 0
				 : query->mode == BK_KEEPS_DELETED ? added
												   : present;

	bk_set_part_number(query, part, BK_PART_ROWS, rows);
	bk_set_part_number(query, part, BK_PART_CHECKSUM, (int64) checksum);
	if (query->mode == BK_KEEPS_DELETED)
		bk_set_part_number(query, part, BK_PART_DELETED, rows - present);
	foreach (item, summary == BK_SUMMARY_WHOLE ? query->measures : NIL)
		summarize_measure(facts, lfirst(item), order, count, part);
	foreach (item, query->times)
		summarize_time(facts, lfirst(item), order, count, part);
	return part;
}

void
bk_facts_summarize(BkFacts *facts, BkSummary summary, BkPartSink sink, void *argument)
{
	uint32 group_count = bk_facts_group_count(facts);
	MemoryContext caller = MemoryContextSwitchTo(facts->memory);
	uint32 *ends = palloc_extended(group_count * sizeof(uint32), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	const uint32 *order = order_by_group(facts, ends);
	const uint64 *hashes = hash_inputs(facts);
	MemoryContext scratch =
		AllocSetContextCreate(facts->memory, "bitkit rollup group", ALLOCSET_DEFAULT_SIZES);

	MemoryContextSwitchTo(scratch);
	for (uint32 group = 0, start = 0; group < group_count; start = ends[group++])
	{
		BkPart part =
			summarize_group(facts, group, order + start, ends[group] - start, hashes, summary);

		CHECK_FOR_INTERRUPTS();
		if (!bk_part_adds_nothing(facts->query, part))
			sink(part, argument);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
}

/*
 * Under GROUP BY a set remembers only where its parts are, and unites them when its group is
 * returned. So one group's sets are in memory at a time.
 */
#include "prelude.h"

#include "access/detoast.h"
#include "catalog/pg_type.h"
#include "executor/nodeHash.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/numeric.h"

#include "common/value.h"
#include "rollup/answer/numbering.h"
#include "rollup/answer/states.h"

/* The parts of one group of the rollup. */
typedef struct Deferred
{
	struct Deferred *next;
	int measure;
	int count;
	int64 addresses[FLEXIBLE_ARRAY_MEMBER];
} Deferred;

typedef struct State
{
	int64 count;
	int128 whole;
	Numeric decimal; /* or NULL */

	BkAccumulator *ids;
	bool has_null;
	Deferred *deferred;
	Size deferred_bytes;
	List *made; /* for a bsi: BkParts that were made of the table's rows */
} State;

struct BkStates
{
	const BkReadingPlan *plan;
	BkGroupScan *scan;
	const BkRollupQuery *query;
	Snapshot snapshot;
	MemoryContext memory;
	State *all; /* by group, and then by answer */
	uint32 room;
	List *numberings;
};

BkStates *
bk_states_create(const BkReadingPlan *plan, BkGroupScan *scan, Snapshot snapshot)
{
	BkStates *states = palloc(sizeof(BkStates));

	*states = (BkStates){
		plan,
		scan,
		scan != NULL ? bk_scanned_rollup(scan)->query : NULL,
		snapshot,
		AllocSetContextCreate(CurrentMemoryContext, "bitkit answers", ALLOCSET_DEFAULT_SIZES),
		.all = palloc(0)};
	return states;
}

static void
make_room(BkStates *states, uint32 group)
{
	Size row = list_length(states->plan->answers) * sizeof(State);
	uint32 room = Max(group + 1, 2 * states->room);

	states->all = repalloc_huge(states->all, room * row + 1);
	memset((char *) states->all + states->room * row, 0, (room - states->room) * row);
	states->room = room;
}

static inline State *
state_of(BkStates *states, uint32 group, int answer)
{
	if (unlikely(group >= states->room))
		make_room(states, group);
	return &states->all[(Size) group * list_length(states->plan->answers) + answer];
}

static inline State *
state_of_row(BkStates *states, BkRowGroups groups, int row, int answer)
{
	return state_of(states, groups.numbers != NULL ? groups.numbers[row] : groups.only, answer);
}

Size
bk_states_memory(const BkStates *states)
{
	return MemoryContextMemAllocated(states->memory, true) +
		   (Size) states->room * list_length(states->plan->answers) * sizeof(State);
}

static inline BkAccumulator *
ids_of(BkStates *states, State *state)
{
	if (unlikely(state->ids == NULL))
	{
		MemoryContext caller = MemoryContextSwitchTo(states->memory);

		bk_accumulator_init(state->ids = palloc(sizeof(BkAccumulator)), BK_OR);
		MemoryContextSwitchTo(caller);
	}
	return state->ids;
}

static void
add_decimal(BkStates *states, State *state, Numeric value)
{
	Numeric sum =
		state->decimal != NULL ? numeric_add_opt_error(state->decimal, value, NULL) : value;

	if (state->decimal != NULL)
		pfree(state->decimal);
	state->decimal = memcpy(MemoryContextAlloc(states->memory, VARSIZE(sum)), sum, VARSIZE(sum));
}

static void
defer(BkStates *states, State *state, int measure, const BkPart *parts, int count)
{
	Deferred *deferred =
		MemoryContextAlloc(states->memory, sizeof(Deferred) + count * sizeof(int64));

	deferred->next = state->deferred;
	deferred->measure = measure;
	deferred->count = count;
	for (int i = 0; i < count; i++)
		deferred->addresses[i] = bk_part_address(states->query, parts[i]);
	state->deferred = deferred;
}

/*
 * Scattered 64-bit ids can outgrow any memory. Uniting those at once shows that while the table can
 * still answer instead.
 */
static bool
may_defer(const BkStates *states, State *state, const BkMeasure *measure, const BkPart *parts,
		  int count)
{
	for (int i = 0; i < count && measure->width == BK_WIDTH_64; i++)
		state->deferred_bytes += bk_part_size(states->query, parts[i]);
	return states->plan->groups.keys != NIL && state->deferred_bytes < 4 * get_hash_memory_limit();
}

static int64
count_in(BkMeasure *measure, const BkStates *states, const BkPart *parts, int count)
{
	if (measure->kind == &bk_count_kind)
		return DatumGetInt64(measure->kind->read(measure, parts, count).value);
	if (measure->kind == &bk_ids_kind)
		return bk_count_rows(states->query, parts, count) -
			   bk_count_null_ids(measure, parts, count);
	return bk_count_summed(measure, parts, count);
}

void
bk_states_add_parts(BkStates *states, const BkTerm *term, uint32 group, const BkPart *parts,
					int count)
{
	BkAnswerKind kind = bk_answer_of(states->plan, term->answer)->kind;
	BkMeasure *measure = list_nth(states->query->measures, term->measure);
	State *state = state_of(states, group, term->answer);

	if (kind == BK_ANSWER_SLICES)
		defer(states, state, term->measure, parts, count);
	else if (bk_answers_from_ids(kind))
	{
		state->has_null |=
			!states->plan->skips_null && bk_count_null_ids(measure, parts, count) > 0;
		if (may_defer(states, state, measure, parts, count))
			defer(states, state, term->measure, parts, count);
		else
			bk_unite_ids(measure, parts, count, ids_of(states, state));
	}
	else
	{
		NullableDatum sum = kind == BK_ANSWER_COUNT
								? (NullableDatum){.isnull = true}
								: bk_read_sum(measure, parts, count, NUMERICOID, false);

		state->count += count_in(measure, states, parts, count);
		if (!sum.isnull)
			add_decimal(states, state, DatumGetNumeric(sum.value));
	}
}

static BkNumbering *
numbering_for(BkStates *states, Oid dictionary)
{
	ListCell *item;

	foreach (item, states->numberings)
		if (bk_numbering_dictionary(lfirst(item)) == dictionary)
			return lfirst(item);

	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(states));

	states->numberings =
		lappend(states->numberings, bk_numbering_create(dictionary, states->snapshot));
	MemoryContextSwitchTo(caller);
	return llast(states->numberings);
}

/* A number that the width cannot hold is in no part, so it can match none. */
static void
add_ids(BkStates *states, int place, BkRowGroups groups, BkVector ids, int count)
{
	const BkAnswer *answer = bk_answer_of(states->plan, place);
	BkAccumulator **sets = palloc(count * sizeof(BkAccumulator *));

	for (int i = 0; i < count; i++)
	{
		State *state = state_of_row(states, groups, i, place);

		state->has_null |= bk_vector_is_null(ids, i);
		sets[i] = bk_vector_is_null(ids, i) ? NULL : ids_of(states, state);
	}
	if (OidIsValid(answer->dictionary))
		bk_numbering_add(numbering_for(states, answer->dictionary), ids, sets, count);
	for (int i = 0; i < count && !OidIsValid(answer->dictionary); i++)
		if (sets[i] != NULL && bk_number_fits((int64) ids.values[i], answer->width))
			bk_accumulator_add_member(sets[i],
									  bk_number_to_member((int64) ids.values[i], answer->width));
}

static void
add_part_of_rows(BkStates *states, State *state, BkMeasure *measure, const BkMeasureRows *rows)
{
	BkPart part = bk_empty_part(states->query);

	measure->kind->summarize(measure, rows, part);

	MemoryContext caller = MemoryContextSwitchTo(states->memory);
	BkPart *kept = palloc(sizeof(BkPart));

	*kept = bk_empty_part(states->query);
	for (int c = 0; c < measure->column_count; c++)
	{
		NullableDatum value = bk_column(measure, part, c);

		if (!value.isnull && measure->column_types[c] != INT8OID)
			value.value = datumCopy(value.value, false, -1);
		bk_set_column(measure, *kept, c, value);
	}
	state->made = lappend(state->made, kept);
	MemoryContextSwitchTo(caller);
}

/* Takes the rows of one group after another. */
static void
add_slices(BkStates *states, const BkTerm *term, BkRowGroups groups, const BkVector *arguments,
		   int count)
{
	BkMeasure *measure = list_nth(states->query->measures, term->measure);
	BkMeasureRows rows = {.signs = memset(palloc(count), 1, count)};
	bool *is_taken = palloc0(count);

	for (int c = 0; c < measure->input_count; c++)
		rows.inputs[c] = (BkVector){palloc(count * sizeof(Datum)), palloc(count)};
	for (int first = 0; first < count; first++)
	{
		if (is_taken[first])
			continue;
		rows.count = 0;
		for (int i = first; i < count; i++)
		{
			if (groups.numbers != NULL && groups.numbers[i] != groups.numbers[first])
				continue;
			for (int c = 0; c < measure->input_count; c++)
			{
				rows.inputs[c].values[rows.count] = arguments[c].values[i];
				rows.inputs[c].nulls[rows.count] = bk_vector_is_null(arguments[c], i);
			}
			rows.count++;
			is_taken[i] = true;
		}
		add_part_of_rows(states, state_of_row(states, groups, first, term->answer), measure, &rows);
	}
}

void
bk_states_add_rows(BkStates *states, const BkTerm *term, BkRowGroups groups,
				   const BkVector *arguments, int count, int64 weight)
{
	BkAnswerKind kind = bk_answer_of(states->plan, term->answer)->kind;

	if (arguments != NULL && kind == BK_ANSWER_SLICES)
		add_slices(states, term, groups, arguments, count);
	else if (arguments != NULL && bk_answers_from_ids(kind))
		add_ids(states, term->answer, groups, *arguments, count);
	for (int i = 0; i < count && kind <= BK_ANSWER_AVERAGE; i++)
	{
		if (arguments != NULL && bk_vector_is_null(*arguments, i))
			continue;

		State *state = state_of_row(states, groups, i, term->answer);

		state->count += weight;
		if (kind == BK_ANSWER_COUNT || arguments == NULL)
			continue;
		if (!term->is_numeric)
			state->whole += (int128) (int64) arguments->values[i] * weight;
		else
			add_decimal(states, state,
						numeric_mul_opt_error(DatumGetNumeric(arguments->values[i]),
											  int64_to_numeric(weight), NULL));
	}
}

bool
bk_states_finish(BkStates *states)
{
	bool knows_all = true;
	ListCell *item;

	foreach (item, states->numberings)
		knows_all &= bk_numbering_finish(lfirst(item));
	return knows_all;
}

static void
fetch_parts(BkStates *states, const Deferred *deferred, BkPart *parts)
{
	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < deferred->count; i++)
		parts[i] = bk_fetch_part(states->scan, deferred->addresses[i]);
}

BkIds
bk_states_ids(BkStates *states, uint32 group, int answer)
{
	State *state = state_of(states, group, answer);
	BkSet own = state->ids != NULL ? bk_accumulator_view(state->ids) : (BkSet){0};

	if (state->deferred == NULL)
		return (BkIds){own, state->has_null};

	BkAccumulator *united = palloc(sizeof(BkAccumulator));

	bk_accumulator_init(united, BK_OR);
	bk_accumulator_add(united, &own);

	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "bitkit parts", ALLOCSET_DEFAULT_SIZES));

	for (const Deferred *deferred = state->deferred; deferred != NULL; deferred = deferred->next)
	{
		BkPart *parts = palloc(deferred->count * sizeof(BkPart));

		fetch_parts(states, deferred, parts);
		bk_unite_ids(list_nth(states->query->measures, deferred->measure), parts, deferred->count,
					 united);
		MemoryContextReset(CurrentMemoryContext);
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	return (BkIds){bk_accumulator_view(united), state->has_null};
}

/* A bsi has one term. */
static NullableDatum
read_slices(BkStates *states, const State *state, int answer)
{
	int count = list_length(state->made), measure = 0;
	ListCell *item;

	foreach (item, states->plan->terms)
		if (((BkTerm *) lfirst(item))->answer == answer)
			measure = ((BkTerm *) lfirst(item))->measure;
	for (const Deferred *deferred = state->deferred; deferred != NULL; deferred = deferred->next)
		count += deferred->count;

	BkPart *parts = palloc_extended(count * sizeof(BkPart), MCXT_ALLOC_HUGE), *next = parts;

	foreach (item, state->made)
		*next++ = *(BkPart *) lfirst(item);
	for (const Deferred *deferred = state->deferred; deferred != NULL; deferred = deferred->next)
	{
		fetch_parts(states, deferred, next);
		next += deferred->count;
	}
	return bk_ids_kind.read(list_nth(states->query->measures, measure), parts, count);
}

NullableDatum
bk_states_total(BkStates *states, uint32 group, int place)
{
	const BkAnswer *answer = bk_answer_of(states->plan, place);
	const State *state = state_of(states, group, place);

	if (answer->kind == BK_ANSWER_SLICES)
		return read_slices(states, state, place);
	if (answer->kind == BK_ANSWER_COUNT || state->count == 0)
		return (NullableDatum){Int64GetDatum(state->count), answer->kind != BK_ANSWER_COUNT};

	Datum sum = bk_numeric_of(state->whole);

	if (state->decimal != NULL)
		sum = DirectFunctionCall2(numeric_add, sum, NumericGetDatum(state->decimal));
	if (answer->kind == BK_ANSWER_AVERAGE)
		sum =
			DirectFunctionCall2(numeric_div, sum, NumericGetDatum(int64_to_numeric(state->count)));
	return (NullableDatum){
		exprType((Node *) answer->call) == INT8OID ? DirectFunctionCall1(numeric_int8, sum) : sum,
		false};
}

/*
 * The reducer of a builder.
 *
 * Without GROUP BY, each batch goes straight into the one state. With it, a batch has few rows for
 * any one group, and touching a different state for each would miss the cache. So rows wait in a
 * queue for each group, and reach its state together.
 *
 * A plain row goes to the builder's add_rows(). A special one, which has a NULL or a toasted
 * argument, goes to the transition function.
 */
#include "prelude.h"

#include "executor/executor.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "compat/citus.h"
#include "scan/group/catalog.h"
#include "scan/group/queue.h"
#include "scan/group/spill.h"
#include "scan/group/reducer.h"
#include "scan/group/support.h"
#include "scan/keys/toasted.h"

/* The most waiting rows that one call of add_rows() gets. */
#define RUN_ROWS 4096

#define PREFETCH_ROWS 16

/* A group's rows wait until they take the room that its state would, within these bounds. */
#define LEAST_WAITING_BYTES 4096
#define MOST_WAITING_BYTES 32768

typedef struct Entry
{
	BkQueue plain;
	BkQueue special; /* each row ends in a word that has a bit for each NULL column */
	Datum state;     /* made by the transition function */
	Datum restored;  /* made by the combine function, of states that were spilled */
	bool has_state;
	bool has_restored;
	bool takes_batches; /* the transition function has seen a plain row */
} Entry;

typedef struct BuilderReducer
{
	BkReducer base;
	const BkBuilder *builder;
	BkSupport *support;
	int width;                                 /* the builder's columns */
	int16 lengths[BK_BUILDER_MAX_COLUMNS + 1]; /* 0 for what is passed by value */
	bool all_by_value;
	bool has_null_parameter;
	Datum *run[BK_BUILDER_MAX_COLUMNS];
} BuilderReducer;

static void
add_one_row(BuilderReducer *reducer, Entry *entry, const Datum *row, Datum null_bits)
{
	NullableDatum state = {entry->state, !entry->has_state};

	for (int c = 0; c < reducer->width; c++)
		reducer->support->transition->args[1 + c] = (NullableDatum){row[c], null_bits >> c & 1};
	bk_support_advance(reducer->support, &state);
	entry->state = state.value;
	entry->has_state = !state.isnull;
}

static void
add_plain_rows(BuilderReducer *reducer, Entry *entry, BkRows rows)
{
	ExprContext *scratch = reducer->support->caller->tmpcontext;

	for (; !entry->takes_batches && rows.count > 0; rows.count--)
	{
		Datum row[BK_BUILDER_MAX_COLUMNS] = {0};

		for (int c = 0; c < reducer->width; c++)
			row[c] = *rows.columns[c]++;
		add_one_row(reducer, entry, row, 0);
		entry->takes_batches = entry->has_state;
	}
	if (rows.count == 0)
		return;

	MemoryContext caller = MemoryContextSwitchTo(scratch->ecxt_per_tuple_memory);

	CHECK_FOR_INTERRUPTS();
	reducer->builder->add_rows(entry->state, &rows);
	MemoryContextSwitchTo(caller);
	ResetExprContext(scratch);
}

static void
add_run(BuilderReducer *reducer, Entry *entry, int count)
{
	BkRows rows = {.count = count};

	for (int c = 0; c < BK_BUILDER_MAX_COLUMNS; c++)
		rows.columns[c] = reducer->run[c];
	add_plain_rows(reducer, entry, rows);
}

/* Copies a row's columns and its NULL bits into `row`. Returns whether the row is special. */
static inline bool
read_row(const BuilderReducer *reducer, const BkVector *arguments, int at, Datum *row)
{
	bool is_special = reducer->has_null_parameter;
	Datum null_bits = 0;

	for (int c = 0; c < reducer->width; c++)
	{
		row[c] = arguments[c].values[at];
		if (bk_vector_is_null(arguments[c], at))
			null_bits |= (Datum) 1 << c;
		else if (reducer->lengths[c] == -1)
			is_special |= bk_is_toasted(row[c]);
	}
	row[reducer->width] = null_bits;
	return is_special || null_bits != 0;
}

static void
add_mixed_rows(BuilderReducer *reducer, Entry *entry, const BkVector *arguments, int count)
{
	int plain_count = 0;

	for (int i = 0; i < count; i++)
	{
		Datum row[BK_BUILDER_MAX_COLUMNS + 1];

		if (read_row(reducer, arguments, i, row))
		{
			add_one_row(reducer, entry, row, row[reducer->width]);
			continue;
		}
		for (int c = 0; c < reducer->width; c++)
			reducer->run[c][plain_count] = row[c];
		plain_count++;
	}
	add_run(reducer, entry, plain_count);
}

/* The pages and the batch's memory are gone by the time that a waiting row is used. */
static void
queue_mixed_rows(BuilderReducer *reducer, Entry *entries, const uint32 *numbers,
				 const BkVector *arguments, int count)
{
	MemoryContext caller = MemoryContextSwitchTo(reducer->base.memory->waiting);

	for (int i = 0; i < count; i++)
	{
		Datum row[BK_BUILDER_MAX_COLUMNS + 1];
		bool is_special = read_row(reducer, arguments, i, row);
		Entry *entry = &entries[numbers[i]];
		Datum *room = bk_queue_append(is_special ? &entry->special : &entry->plain,
									  reducer->width + is_special, reducer->base.memory->waiting);

		for (int c = 0; c < reducer->width; c++)
			room[c] = reducer->lengths[c] == 0 || bk_vector_is_null(arguments[c], i)
						  ? row[c]
						  : datumCopy(row[c], false, reducer->lengths[c]);
		if (is_special)
			room[reducer->width] = row[reducer->width];
	}
	MemoryContextSwitchTo(caller);
}

static pg_attribute_always_inline void
queue_plain_rows(MemoryContext memory, int width, Entry *entries, const uint32 *numbers,
				 BkRows rows)
{
	for (int i = 0; i < rows.count; i++)
	{
		if (i + 2 * PREFETCH_ROWS < rows.count)
		{
			__builtin_prefetch(&entries[numbers[i + 2 * PREFETCH_ROWS]], 1);
			__builtin_prefetch(entries[numbers[i + PREFETCH_ROWS]].plain.free, 1);
		}

		Datum *room = bk_queue_append(&entries[numbers[i]].plain, width, memory);

		for (int c = 0; c < width; c++)
			room[c] = rows.columns[c][i];
	}
}

/* The parameters are the same in every row, and last as long as the scan. */
static void
set_parameters(BuilderReducer *reducer, const BkVector *arguments)
{
	FunctionCallInfo transition = reducer->support->transition;

	reducer->has_null_parameter = false;
	for (int a = reducer->width; a < transition->nargs - 1; a++)
	{
		transition->args[1 + a] =
			(NullableDatum){arguments[a].values[0], bk_vector_is_null(arguments[a], 0)};
		reducer->has_null_parameter |= transition->args[1 + a].isnull;
	}
}

static void
add(BkReducer *base, void *entries, const uint32 *numbers, const BkVector *arguments, int count)
{
	BuilderReducer *reducer = (BuilderReducer *) base;
	BkRows rows = {.count = count};

	set_parameters(reducer, arguments);

	/* Rows that must wait are copied, unless they are passed by value. */
	bool is_simple = (reducer->all_by_value || numbers == NULL) && !reducer->has_null_parameter;

	for (int c = 0; c < reducer->width; c++)
	{
		rows.columns[c] = arguments[c].values;
		is_simple = is_simple && arguments[c].nulls == NULL &&
					(reducer->lengths[c] != -1 || !bk_any_is_toasted(arguments[c].values, count));
	}
	if (numbers == NULL && is_simple)
		add_plain_rows(reducer, entries, rows);
	else if (numbers == NULL)
		add_mixed_rows(reducer, entries, arguments, count);
	else if (is_simple && reducer->width == 1)
		queue_plain_rows(reducer->base.memory->waiting, 1, entries, numbers, rows);
	else if (is_simple && reducer->width == 2)
		queue_plain_rows(reducer->base.memory->waiting, 2, entries, numbers, rows);
	else
		queue_mixed_rows(reducer, entries, numbers, arguments, count);
}

static void
catch_up(BkReducer *base, void *pointer)
{
	BuilderReducer *reducer = (BuilderReducer *) base;
	Entry *entry = pointer;
	int width = reducer->width;
	int count = 0;
	const Datum *rows;
	int size;

	while ((size = bk_queue_take(&entry->plain, &rows)) > 0)
	{
		if (width == 1)
			memcpy(reducer->run[0] + count, rows, size * sizeof(Datum));
		else
			for (int c = 0; c < width; c++)
				for (int i = 0; i < size / width; i++)
					reducer->run[c][count + i] = rows[i * width + c];
		count += size / width;
		if (count > RUN_ROWS - BK_QUEUE_CHUNK_DATUMS)
		{
			add_run(reducer, entry, count);
			count = 0;
		}
	}
	add_run(reducer, entry, count);
	while ((size = bk_queue_take(&entry->special, &rows)) > 0)
		for (int at = 0; at < size; at += width + 1)
			add_one_row(reducer, entry, rows + at, rows[at + width]);
}

/* The entry's two states as one. */
static NullableDatum
whole_state(BkSupport *support, const Entry *entry)
{
	NullableDatum state = {entry->restored, false};

	if (!entry->has_restored)
		return (NullableDatum){entry->state, !entry->has_state};
	if (entry->has_state)
		bk_support_combine(support, &state, entry->state);
	return state;
}

static void
save(BkReducer *base, void *pointer, StringInfo bytes)
{
	BuilderReducer *reducer = (BuilderReducer *) base;
	Entry *entry = pointer;

	bk_save_value(bytes, whole_state(reducer->support, entry), reducer->support->state_by_value,
				  reducer->support->state_length);
	bk_queue_save(&entry->plain, reducer->width, reducer->lengths, bytes);
	bk_queue_save(&entry->special, reducer->width + 1, reducer->lengths, bytes);
}

static void
load(BkReducer *base, void *pointer, StringInfo bytes)
{
	BuilderReducer *reducer = (BuilderReducer *) base;
	Entry *entry = pointer;
	NullableDatum saved = bk_load_value(bytes, reducer->support->state_by_value);

	if (!saved.isnull)
	{
		NullableDatum restored = {entry->restored, !entry->has_restored};

		bk_support_combine(reducer->support, &restored, saved.value);
		entry->restored = restored.value;
		entry->has_restored = !restored.isnull;
	}
	bk_queue_load(&entry->plain, reducer->width, reducer->lengths, bytes,
				  reducer->base.memory->waiting);
	bk_queue_load(&entry->special, reducer->width + 1, reducer->lengths, bytes,
				  reducer->base.memory->waiting);
}

static NullableDatum
finish(BkReducer *base, void *entry)
{
	BkSupport *support = ((BuilderReducer *) base)->support;

	catch_up(base, entry);
	return bk_support_output(support, whole_state(support, entry));
}

BkReducer *
bk_builder_reducer(const Aggref *aggregate, AggState *caller)
{
	static const BkReducerMethods methods = {sizeof(Entry), add, catch_up, save, load, finish};
	BuilderReducer *reducer = palloc0(sizeof(BuilderReducer));

	reducer->support = bk_support_create(aggregate, caller);
	aggregate = bk_unwrap_partial(aggregate);
	reducer->base = (BkReducer){
		&methods, .waiting_bytes = Min(Max(reducer->support->declared_size, LEAST_WAITING_BYTES),
									   MOST_WAITING_BYTES)};
	reducer->builder = bk_scan_builder(aggregate);
	if (reducer->builder == NULL)
		elog(ERROR, "aggregate %u is no longer a builder", aggregate->aggfnoid);
	reducer->width = reducer->builder->columns;
	reducer->all_by_value = true;
	for (int c = 0; c < reducer->width; c++)
	{
		Oid type = list_nth_oid(aggregate->aggargtypes, c);

		if (!get_typbyval(type))
			reducer->lengths[c] = get_typlen(type);
		reducer->all_by_value &= reducer->lengths[c] == 0;
		reducer->run[c] = palloc(Max(RUN_ROWS, BK_BATCH_ROWS) * sizeof(Datum));
	}
	return &reducer->base;
}

/*
 * The tally of a builder.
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

#include "scan/catalog.h"
#include "scan/group/queue.h"
#include "scan/group/spill.h"
#include "scan/group/tally.h"
#include "scan/read/strings.h"

/* The most waiting rows that one call of add_rows() gets. */
#define RUN_ROWS 4096

#define PREFETCH_ROWS 16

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

typedef struct BuilderTally
{
	BkTally base;
	const BkBuilder *builder;
	int width;                                 /* the builder's columns */
	int16 lengths[BK_BUILDER_MAX_COLUMNS + 1]; /* 0 for what is passed by value */
	bool all_by_value;
	bool has_null_parameter;
	MemoryContext waiting_memory;
	Datum *run[BK_BUILDER_MAX_COLUMNS];
} BuilderTally;

static void
add_one_row(BuilderTally *tally, Entry *entry, const Datum *row, Datum null_bits)
{
	NullableDatum state = {entry->state, !entry->has_state};

	for (int c = 0; c < tally->width; c++)
		tally->base.support->transition->args[1 + c] = (NullableDatum){row[c], null_bits >> c & 1};
	bk_support_advance(tally->base.support, &state);
	entry->state = state.value;
	entry->has_state = !state.isnull;
}

static void
add_plain_rows(BuilderTally *tally, Entry *entry, BkRows rows)
{
	ExprContext *scratch = tally->base.support->caller->tmpcontext;

	for (; !entry->takes_batches && rows.count > 0; rows.count--)
	{
		Datum row[BK_BUILDER_MAX_COLUMNS] = {0};

		for (int c = 0; c < tally->width; c++)
			row[c] = *rows.columns[c]++;
		add_one_row(tally, entry, row, 0);
		entry->takes_batches = entry->has_state;
	}
	if (rows.count == 0)
		return;

	MemoryContext caller = MemoryContextSwitchTo(scratch->ecxt_per_tuple_memory);

	CHECK_FOR_INTERRUPTS();
	tally->builder->add_rows(entry->state, &rows);
	MemoryContextSwitchTo(caller);
	ResetExprContext(scratch);
}

static void
add_run(BuilderTally *tally, Entry *entry, int count)
{
	BkRows rows = {.count = count};

	for (int c = 0; c < BK_BUILDER_MAX_COLUMNS; c++)
		rows.columns[c] = tally->run[c];
	add_plain_rows(tally, entry, rows);
}

/* Copies a row's columns and its NULL bits into `row`. Returns whether the row is special. */
static inline bool
read_row(const BuilderTally *tally, const BkVector *arguments, int at, Datum *row)
{
	bool is_special = tally->has_null_parameter;
	Datum null_bits = 0;

	for (int c = 0; c < tally->width; c++)
	{
		row[c] = arguments[c].values[at];
		if (bk_vector_is_null(arguments[c], at))
			null_bits |= (Datum) 1 << c;
		else if (tally->lengths[c] == -1)
			is_special |= bk_is_toasted(row[c]);
	}
	row[tally->width] = null_bits;
	return is_special || null_bits != 0;
}

static void
add_mixed_rows(BuilderTally *tally, Entry *entry, const BkVector *arguments, int count)
{
	int plain_count = 0;

	for (int i = 0; i < count; i++)
	{
		Datum row[BK_BUILDER_MAX_COLUMNS + 1];

		if (read_row(tally, arguments, i, row))
		{
			add_one_row(tally, entry, row, row[tally->width]);
			continue;
		}
		for (int c = 0; c < tally->width; c++)
			tally->run[c][plain_count] = row[c];
		plain_count++;
	}
	add_run(tally, entry, plain_count);
}

/* The pages and the batch's memory are gone by the time that a waiting row is used. */
static void
queue_mixed_rows(BuilderTally *tally, Entry *entries, const uint32 *numbers,
				 const BkVector *arguments, int count)
{
	MemoryContext caller = MemoryContextSwitchTo(tally->waiting_memory);

	for (int i = 0; i < count; i++)
	{
		Datum row[BK_BUILDER_MAX_COLUMNS + 1];
		bool is_special = read_row(tally, arguments, i, row);
		Entry *entry = &entries[numbers[i]];
		Datum *room = bk_queue_append(is_special ? &entry->special : &entry->plain,
									  tally->width + is_special, tally->waiting_memory);

		for (int c = 0; c < tally->width; c++)
			room[c] = tally->lengths[c] == 0 || bk_vector_is_null(arguments[c], i)
						  ? row[c]
						  : datumCopy(row[c], false, tally->lengths[c]);
		if (is_special)
			room[tally->width] = row[tally->width];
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
set_parameters(BuilderTally *tally, const BkVector *arguments)
{
	FunctionCallInfo transition = tally->base.support->transition;

	tally->has_null_parameter = false;
	for (int a = tally->width; a < transition->nargs - 1; a++)
	{
		transition->args[1 + a] =
			(NullableDatum){arguments[a].values[0], bk_vector_is_null(arguments[a], 0)};
		tally->has_null_parameter |= transition->args[1 + a].isnull;
	}
}

static void
add(BkTally *base, void *entries, const uint32 *numbers, const BkVector *arguments, int count)
{
	BuilderTally *tally = (BuilderTally *) base;
	BkRows rows = {.count = count};

	set_parameters(tally, arguments);

	bool is_simple = tally->all_by_value && !tally->has_null_parameter;

	for (int c = 0; c < tally->width; c++)
	{
		rows.columns[c] = arguments[c].values;
		is_simple &= arguments[c].nulls == NULL;
	}
	if (numbers == NULL && is_simple)
		add_plain_rows(tally, entries, rows);
	else if (numbers == NULL)
		add_mixed_rows(tally, entries, arguments, count);
	else if (is_simple && tally->width == 1)
		queue_plain_rows(tally->waiting_memory, 1, entries, numbers, rows);
	else if (is_simple && tally->width == 2)
		queue_plain_rows(tally->waiting_memory, 2, entries, numbers, rows);
	else
		queue_mixed_rows(tally, entries, numbers, arguments, count);
}

static void
catch_up(BkTally *base, void *pointer)
{
	BuilderTally *tally = (BuilderTally *) base;
	Entry *entry = pointer;
	int width = tally->width;
	int count = 0;
	const Datum *rows;
	int size;

	while ((size = bk_queue_take(&entry->plain, &rows)) > 0)
	{
		if (width == 1)
			memcpy(tally->run[0] + count, rows, size * sizeof(Datum));
		else
			for (int c = 0; c < width; c++)
				for (int i = 0; i < size / width; i++)
					tally->run[c][count + i] = rows[i * width + c];
		count += size / width;
		if (count > RUN_ROWS - BK_QUEUE_CHUNK_DATUMS)
		{
			add_run(tally, entry, count);
			count = 0;
		}
	}
	add_run(tally, entry, count);
	while ((size = bk_queue_take(&entry->special, &rows)) > 0)
		for (int at = 0; at < size; at += width + 1)
			add_one_row(tally, entry, rows + at, rows[at + width]);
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
save(BkTally *base, void *pointer, BufFile *file)
{
	BuilderTally *tally = (BuilderTally *) base;
	Entry *entry = pointer;

	bk_spill_write_value(file, whole_state(base->support, entry), base->support->state_by_value,
						 base->support->state_length);
	bk_queue_save(&entry->plain, tally->width, tally->lengths, file);
	bk_queue_save(&entry->special, tally->width + 1, tally->lengths, file);
}

static void
load(BkTally *base, void *pointer, BufFile *file)
{
	BuilderTally *tally = (BuilderTally *) base;
	Entry *entry = pointer;
	NullableDatum saved = bk_spill_read_value(file, base->support->state_by_value);

	if (!saved.isnull)
	{
		NullableDatum restored = {entry->restored, !entry->has_restored};

		bk_support_combine(base->support, &restored, saved.value);
		entry->restored = restored.value;
		entry->has_restored = !restored.isnull;
	}
	bk_queue_load(&entry->plain, tally->width, tally->lengths, file, tally->waiting_memory);
	bk_queue_load(&entry->special, tally->width + 1, tally->lengths, file, tally->waiting_memory);
}

static NullableDatum
finish(BkTally *tally, void *entry)
{
	catch_up(tally, entry);
	return bk_support_output(tally->support, whole_state(tally->support, entry));
}

BkTally *
bk_builder_tally(const Aggref *aggregate, BkSupport *support, MemoryContext waiting_memory)
{
	static const BkTallyMethods methods = {sizeof(Entry), add, catch_up, save, load, finish};
	BuilderTally *tally = palloc0(sizeof(BuilderTally));

	tally->base = (BkTally){&methods, support};
	tally->builder = bk_scan_builder(aggregate);
	if (tally->builder == NULL)
		elog(ERROR, "aggregate %u is no longer a builder", aggregate->aggfnoid);
	tally->width = tally->builder->columns;
	tally->waiting_memory = waiting_memory;
	tally->all_by_value = true;
	for (int c = 0; c < tally->width; c++)
	{
		Oid type = list_nth_oid(aggregate->aggargtypes, c);

		if (!get_typbyval(type))
			tally->lengths[c] = get_typlen(type);
		tally->all_by_value &= tally->lengths[c] == 0;
		tally->run[c] = palloc(Max(RUN_ROWS, BK_BATCH_ROWS) * sizeof(Datum));
	}
	return &tally->base;
}

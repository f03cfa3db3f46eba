/*
 * count(DISTINCT x). An integer near the first one is its own number, and needs no lookup. A key
 * table numbers all other values.
 */
#include "prelude.h"

#include "catalog/pg_type.h"
#include "libpq/pqformat.h"

#include "scan/group/distinct.h"
#include "scan/group/number_set.h"
#include "scan/keys/words.h"

/* A wider window would let scattered integers make a bitmap of many nearly empty chunks. */
#define WINDOW (UINT32_C(1) << 29)
#define PREFETCH_ROWS 16

typedef struct Entry
{
	BkNumberSet set;
	int64 counted;
} Entry;

typedef struct Numbering
{
	BkEquality equality;
	bool has_window;
	bool is_placed;
	uint64 window_start;
	BkKeyTable *table; /* its numbers follow the window's */
} Numbering;

typedef struct DistinctReducer
{
	BkReducer base;
	Numbering *numbering;
} DistinctReducer;

static Numbering *
numbering_of(const BkReducer *reducer)
{
	return ((const DistinctReducer *) reducer)->numbering;
}

static BkKeyTable *
table_of(const BkReducer *reducer)
{
	Numbering *numbering = numbering_of(reducer);

	if (numbering->table == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(reducer->memory->pairs);

		numbering->table = bk_key_table_create(&numbering->equality, 1);
		MemoryContextSwitchTo(caller);
	}
	return numbering->table;
}

static void
widen(const uint32 *restrict places, int count, uint64 *restrict numbers)
{
	for (int i = 0; i < count; i++)
		numbers[i] = WINDOW + places[i];
}

static BK_VECTORIZED bool
number_in_window(const Datum *restrict values, int count, uint64 start, uint64 *restrict numbers)
{
	uint64 all_bits = 0;

	for (int i = 0; i < count; i++)
		all_bits |= numbers[i] = values[i] - start;
	return all_bits < WINDOW;
}

static void
number_integers(const BkReducer *reducer, const Datum *values, int count, uint64 *numbers)
{
	Numbering *numbering = numbering_of(reducer);
	Datum others[BK_BATCH_ROWS + 1];
	uint32 places[BK_BATCH_ROWS], rows[BK_BATCH_ROWS + 1];
	int other_count = 0;

	if (!numbering->is_placed)
		numbering->window_start = (values[0] - WINDOW / 2) & ~(uint64) BK_CHUNK_LAST;
	numbering->is_placed = true;
	if (number_in_window(values, count, numbering->window_start, numbers))
		return;
	for (int i = 0; i < count; i++)
	{
		others[other_count] = values[i];
		rows[other_count] = i;
		other_count += numbers[i] >= WINDOW;
	}
	bk_key_table_add(table_of(reducer), &(BkVector){others, NULL}, other_count, places);
	for (int i = 0; i < other_count; i++)
		numbers[rows[i]] = WINDOW + places[i];
}

static void
add_numbers(const BkReducer *reducer, Entry *entries, const uint32 *groups, const uint64 *numbers,
			int count)
{
	MemoryContext memory = reducer->memory->pairs;

	if (groups == NULL)
	{
		bk_number_set_add_all(&entries->set, numbers, count, memory);
		return;
	}
	for (int i = 0; i < count; i++)
	{
		if (i + 2 * PREFETCH_ROWS < count)
		{
			const BkNumberSet *soon = &entries[groups[i + PREFETCH_ROWS]].set;

			__builtin_prefetch(&entries[groups[i + 2 * PREFETCH_ROWS]], 1);
			if (soon->list != NULL)
				__builtin_prefetch(soon->list + soon->length, 1);
		}
		bk_number_set_add(&entries[groups[i]].set, (uint32) numbers[i], memory);
	}
}

static void
add_values(const BkReducer *reducer, Entry *entries, const uint32 *groups, Datum *values, int count)
{
	uint64 numbers[BK_BATCH_ROWS];
	uint32 places[BK_BATCH_ROWS];

	if (count == 0)
		return;
	if (numbering_of(reducer)->has_window)
		number_integers(reducer, values, count, numbers);
	else
	{
		bk_key_table_add(table_of(reducer), &(BkVector){values, NULL}, count, places);
		widen(places, count, numbers);
	}
	add_numbers(reducer, entries, groups, numbers, count);
}

static void
add(BkReducer *reducer, void *entries, const uint32 *groups, const BkVector *arguments, int count)
{
	Datum values[BK_BATCH_ROWS];
	uint32 kept_groups[BK_BATCH_ROWS];
	int kept = 0;

	if (arguments[0].nulls == NULL)
	{
		add_values(reducer, entries, groups, arguments[0].values, count);
		return;
	}
	for (int i = 0; i < count; i++)
	{
		values[kept] = arguments[0].values[i];
		kept_groups[kept] = groups != NULL ? groups[i] : 0;
		kept += !arguments[0].nulls[i];
	}
	add_values(reducer, entries, groups != NULL ? kept_groups : NULL, values, kept);
}

static int64
size_of(BkNumberSet *set)
{
	BkSet large = bk_number_set_settle(set);
	int64 size = (int64) bk_set_count(&large) + set->length;

	if (large.chunks != NULL)
		pfree(large.chunks);
	return size;
}

static void
save(pg_attribute_unused() BkReducer *reducer, void *entry, StringInfo into)
{
	Assert(((Entry *) entry)->set.room == 0);
	appendBinaryStringInfoNT(into, (char *) &((Entry *) entry)->counted, sizeof(int64));
}

static void
load(pg_attribute_unused() BkReducer *reducer, void *entry, StringInfo from)
{
	((Entry *) entry)->counted += (int64) bk_load64(pq_getmsgbytes(from, sizeof(int64)));
}

static NullableDatum
finish(pg_attribute_unused() BkReducer *reducer, void *entry)
{
	return (NullableDatum){
		Int64GetDatum(((Entry *) entry)->counted + size_of(&((Entry *) entry)->set)), false};
}

static const BkReducerMethods methods = {sizeof(Entry), add, NULL, save, load, finish};

BkReducer *
bk_distinct_reducer(BkEquality equality, Oid type, BkReducer *twin)
{
	DistinctReducer *reducer = palloc(sizeof(DistinctReducer));

	*reducer = (DistinctReducer){{.methods = &methods},
								 twin != NULL ? numbering_of(twin) : palloc(sizeof(Numbering))};
	*reducer->numbering =
		(Numbering){equality, .has_window = equality == BK_EQUALITY_WORD && type != TIMESTAMPOID &&
											type != TIMESTAMPTZOID};
	return &reducer->base;
}

bool
bk_is_distinct_reducer(const BkReducer *reducer)
{
	return reducer->methods == &methods;
}

bool
bk_next_pairs(const BkReducer *reducer, void *entries, uint32 group_count, BkPairCursor *cursor,
			  BkPairs *pairs, int room)
{
	MemoryContext caller = MemoryContextSwitchTo(reducer->memory->pairs);
	int count = 0;

	while (count < room && cursor->group < group_count)
	{
		BkNumberSet *set = &((Entry *) entries)[cursor->group].set;
		int first = count;
		uint64 member;

		CHECK_FOR_INTERRUPTS();
		if (!cursor->is_open)
			*cursor = (BkPairCursor){
				cursor->group,
				true,
				0,
				bk_number_set_settle(set),
				{&cursor->large, .lows = cursor->members.lows, .room = cursor->members.room}};
		while (count < room && cursor->listed < set->length)
			pairs->numbers[count++] = set->list[cursor->listed++];
		while (count < room && set->bitmap != NULL && bk_next_member(&cursor->members, &member))
			pairs->numbers[count++] = (uint32) member;
		for (int i = first; i < count; i++)
			pairs->groups[i] = cursor->group;
		cursor->is_open = count == room;
		cursor->group += !cursor->is_open;
	}
	MemoryContextSwitchTo(caller);
	pairs->count = count;
	return count > 0;
}

static inline uint64
integer_of(const Numbering *numbering, uint32 number)
{
	return number < WINDOW ? numbering->window_start + number
						   : bk_key_table_value(numbering->table, number - WINDOW, 0).value;
}

void
bk_hash_values(const BkReducer *reducer, const BkPairs *pairs, uint64 *hashes)
{
	const Numbering *numbering = numbering_of(reducer);

	for (int i = 0; i < pairs->count; i++)
		hashes[i] = numbering->has_window
						? bk_mix_word(integer_of(numbering, pairs->numbers[i]))
						: bk_key_table_hash(numbering->table, pairs->numbers[i] - WINDOW);
}

void
bk_write_values(const BkReducer *reducer, const BkPairs *pairs, StringInfo into)
{
	const Numbering *numbering = numbering_of(reducer);
	uint64 integers[BK_BATCH_ROWS];
	uint32 places[BK_BATCH_ROWS];

	if (numbering->has_window)
	{
		for (int i = 0; i < pairs->count; i++)
			integers[i] = integer_of(numbering, pairs->numbers[i]);
		appendBinaryStringInfoNT(into, (char *) integers, pairs->count * (int) sizeof(uint64));
		return;
	}
	for (int i = 0; i < pairs->count; i++)
		places[i] = pairs->numbers[i] - WINDOW;
	bk_key_table_write(numbering->table, places, pairs->count, into);
}

void
bk_read_values(BkReducer *reducer, void *entries, const uint32 *groups, int count, StringInfo from)
{
	uint64 words[BK_BATCH_ROWS];
	uint32 places[BK_BATCH_ROWS];

	if (numbering_of(reducer)->has_window)
	{
		pq_copymsgbytes(from, (char *) words, count * (int) sizeof(uint64));
		add_values(reducer, entries, groups, (Datum *) words, count);
		return;
	}
	bk_key_table_read(table_of(reducer), from, count, places);
	widen(places, count, words);
	add_numbers(reducer, entries, groups, words, count);
}

void
bk_drop_pairs(BkReducer *reducer, void *entries, uint32 group_count, bool counts)
{
	for (uint32 group = 0; group < group_count; group++)
	{
		Entry *entry = (Entry *) entries + group;

		CHECK_FOR_INTERRUPTS();
		entry->counted += counts ? size_of(&entry->set) : 0;
		entry->set = (BkNumberSet){0};
	}
	numbering_of(reducer)->table = NULL;
	numbering_of(reducer)->is_placed = false;
}

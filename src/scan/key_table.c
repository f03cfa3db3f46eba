/*
 * A hash table that numbers distinct keys. The server's simplehash looks up one key at a time; this
 * one works on a column at a time, and fetches slots into the cache before it probes them.
 */
#include "prelude.h"

#include "utils/datum.h"
#include "utils/uuid.h"

#include "scan/key_table.h"
#include "scan/key_words.h"
#include "scan/read/strings.h"

#define FIRST_SLOT_BITS 4
#define PREFETCH_ROWS 16

/* Words are also indexed directly while they span at most this many times their number. */
#define SPARSEST_INDEX 8

typedef struct Slot
{
	uint64 hash;
	uint32 number_plus_one; /* 0 in an empty slot */
} Slot;

/* One column of a stored key. */
typedef struct Part
{
	uint64 word;
	NullableDatum datum;
} Part;

struct BkKeyTable
{
	MemoryContext memory;
	const BkEquality *columns;
	int column_count;
	uint32 count;
	int slot_bits;
	Slot *slots; /* at most half are in use */
	Part *parts; /* with room for that many keys */
	bool has_null;

	/* For one integer column: the number, plus one, of every key in a range of values. */
	uint32 *index;
	uint64 index_start;
	uint64 index_size;
};

/* A batch's keys. */
typedef struct Lookup
{
	const BkVector *keys;
	const uint64 **words; /* of each column */
	bool hash_is_key;     /* there is one column, and equal words are equal keys */
} Lookup;

static void
allocate(BkKeyTable *table, int slot_bits)
{
	Size slot_count = (Size) 1 << slot_bits;
	Size key_bytes = slot_count / 2 * table->column_count * sizeof(Part);

	table->slot_bits = slot_bits;
	table->slots = MemoryContextAllocExtended(table->memory, slot_count * sizeof(Slot),
											  MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	table->parts = table->parts == NULL ? MemoryContextAllocHuge(table->memory, key_bytes)
										: repalloc_huge(table->parts, key_bytes);
}

BkKeyTable *
bk_key_table_create(const BkEquality *columns, int column_count)
{
	BkKeyTable *table = palloc0(sizeof(BkKeyTable));

	table->memory = CurrentMemoryContext;
	table->columns = columns;
	table->column_count = column_count;
	allocate(table, FIRST_SLOT_BITS);
	return table;
}

static inline Part *
parts_of(const BkKeyTable *table, uint32 number)
{
	return &table->parts[(Size) number * table->column_count];
}

static inline bool
is_same_key(const BkKeyTable *table, uint32 number, const Lookup *lookup, int row)
{
	const Part *stored = parts_of(table, number);

	for (int c = 0; c < table->column_count; c++)
	{
		if (stored[c].word != lookup->words[c][row] ||
			stored[c].datum.isnull != bk_vector_is_null(lookup->keys[c], row))
			return false;
		if (table->columns[c] != BK_EQUALITY_WORD && (stored[c].word & BK_LONG_STRING) &&
			!bk_key_bytes_match(table->columns[c], stored[c].datum.value,
								lookup->keys[c].values[row]))
			return false;
	}
	return true;
}

static Slot *
empty_slot(const BkKeyTable *table, uint64 hash)
{
	uint64 mask = (UINT64CONST(1) << table->slot_bits) - 1;
	uint64 at = hash >> (64 - table->slot_bits);

	while (table->slots[at].number_plus_one != 0)
		at = (at + 1) & mask;
	return &table->slots[at];
}

static void
grow(BkKeyTable *table)
{
	Slot *old = table->slots;
	Size old_count = (Size) 1 << table->slot_bits;

	if (table->slot_bits == 32)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("too many groups in memory for a batch scan"), errhint("Lower work_mem."));
	allocate(table, table->slot_bits + 1);
	for (Size i = 0; i < old_count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (old[i].number_plus_one != 0)
			*empty_slot(table, old[i].hash) = old[i];
	}
	pfree(old);
}

static void
add_to_index(BkKeyTable *table, uint32 number)
{
	const Part *key = parts_of(table, number);

	if (!key->datum.isnull && key->word - table->index_start < table->index_size)
		table->index[key->word - table->index_start] = number + 1;
}

/* Covers the keys so far and a margin on both sides, if they are close enough together. */
static void
rebuild_index(BkKeyTable *table)
{
	int64 least = PG_INT64_MAX;
	int64 greatest = PG_INT64_MIN;

	for (uint32 number = 0; number < table->count; number++)
	{
		if (table->parts[number].datum.isnull)
			continue;
		least = Min(least, (int64) table->parts[number].word);
		greatest = Max(greatest, (int64) table->parts[number].word);
	}

	uint64 span = (uint64) greatest - (uint64) least;
	uint64 margin = table->count / 2 + 128;

	if (table->index != NULL)
		pfree(table->index);
	table->index = NULL;
	table->index_size = 0;
	if (least > greatest || span > SPARSEST_INDEX * (table->count + margin))
		return;
	table->index_start = (uint64) least - margin;
	table->index_size = span + 2 * margin;
	table->index =
		palloc_extended(table->index_size * sizeof(uint32), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	for (uint32 number = 0; number < table->count; number++)
		add_to_index(table, number);
}

static Datum
copy_value(BkEquality equality, Datum value)
{
	if (equality == BK_EQUALITY_WORD)
		return value;
	if (equality == BK_EQUALITY_UUID)
		return datumCopy(value, false, UUID_LEN);
	return PointerGetDatum(PG_DETOAST_DATUM_COPY(value));
}

static pg_noinline uint32
insert(BkKeyTable *table, uint64 hash, const Lookup *lookup, int row)
{
	MemoryContext caller = MemoryContextSwitchTo(table->memory);
	uint32 number = table->count++;

	if (number == UINT64CONST(1) << (table->slot_bits - 1))
		grow(table);
	for (int c = 0; c < table->column_count; c++)
	{
		bool is_null = bk_vector_is_null(lookup->keys[c], row);
		Datum value = is_null ? 0 : copy_value(table->columns[c], lookup->keys[c].values[row]);

		parts_of(table, number)[c] = (Part){lookup->words[c][row], {value, is_null}};
		table->has_null |= is_null;
	}
	*empty_slot(table, hash) = (Slot){hash, number + 1};
	add_to_index(table, number);
	if (table->column_count == 1 && table->columns[0] == BK_EQUALITY_WORD &&
		(table->count & number) == 0) /* at each power of two */
		rebuild_index(table);
	MemoryContextSwitchTo(caller);
	return number;
}

static pg_attribute_always_inline uint32
search(BkKeyTable *table, uint64 hash, const Lookup *lookup, int row, bool may_add)
{
	uint64 at = hash >> (64 - table->slot_bits);
	uint32 number;

	for (;; at = (at + 1) & ((UINT64CONST(1) << table->slot_bits) - 1))
	{
		uint64 difference = table->slots[at].hash ^ hash;

		/* One branch for a match and an empty slot, which are hard to predict in an IN list. */
		number = table->slots[at].number_plus_one - 1;
		if (lookup->hash_is_key ? Min(difference, table->slots[at].number_plus_one) == 0
								: number == BK_KEY_ABSENT ||
									  (difference == 0 && is_same_key(table, number, lookup, row)))
			break;
	}
	return may_add && unlikely(number == BK_KEY_ABSENT) ? insert(table, hash, lookup, row) : number;
}

static pg_attribute_always_inline void
search_index(BkKeyTable *table, const Lookup *lookup, int count, uint32 *restrict numbers,
			 bool may_add)
{
	const uint64 *words = lookup->words[0];

	for (int i = 0; i < count; i++)
	{
		uint64 place = words[i] - table->index_start;
		bool is_covered = place < table->index_size && !bk_vector_is_null(lookup->keys[0], i);

		numbers[i] = is_covered ? table->index[place] - 1 : BK_KEY_ABSENT;
		if (unlikely(!is_covered || (may_add && numbers[i] == BK_KEY_ABSENT)))
			numbers[i] = search(table, bk_mix_word(words[i]), lookup, i, may_add);
	}
}

static pg_attribute_always_inline void
search_slots(BkKeyTable *table, const Lookup *lookup, int count, uint32 *restrict numbers,
			 bool may_add)
{
	uint64 *hashes = palloc0(count * sizeof(uint64));

	for (int c = 0; c < table->column_count; c++)
		for (int i = 0; i < count; i++)
			hashes[i] = bk_mix_word(hashes[i] ^ lookup->words[c][i]);
	for (int i = 0; i < count; i++)
	{
		if (i + PREFETCH_ROWS < count)
			__builtin_prefetch(&table->slots[hashes[i + PREFETCH_ROWS] >> (64 - table->slot_bits)]);
		numbers[i] = search(table, hashes[i], lookup, i, may_add);
	}
}

static pg_attribute_always_inline void
look_up(BkKeyTable *table, const BkVector *keys, int count, uint32 *numbers, bool may_add)
{
	Lookup lookup = {keys, palloc(table->column_count * sizeof(uint64 *)),
					 table->column_count == 1 && !table->has_null && keys[0].nulls == NULL};

	for (int c = 0; c < table->column_count; c++)
		lookup.words[c] = bk_key_words(table->columns[c], keys[c], count, &lookup.hash_is_key);
	if (table->index != NULL)
		search_index(table, &lookup, count, numbers, may_add);
	else
		search_slots(table, &lookup, count, numbers, may_add);
}

void
bk_key_table_add(BkKeyTable *table, const BkVector *keys, int count, uint32 *numbers)
{
	look_up(table, keys, count, numbers, true);
}

void
bk_key_table_find(BkKeyTable *table, const BkVector *keys, int count, uint32 *numbers)
{
	look_up(table, keys, count, numbers, false);
}

uint32
bk_key_table_count(const BkKeyTable *table)
{
	return table->count;
}

NullableDatum
bk_key_table_value(const BkKeyTable *table, uint32 number, int column)
{
	Assert(number < table->count && column < table->column_count);
	return parts_of(table, number)[column].datum;
}

uint64
bk_key_table_hash(const BkKeyTable *table, uint32 number)
{
	uint64 hash = 0;

	for (int c = 0; c < table->column_count; c++)
		hash = bk_mix_word(hash ^ parts_of(table, number)[c].word);
	return hash;
}

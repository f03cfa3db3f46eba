/*
 * A hash table that numbers distinct keys. The server's simplehash looks up one key at a time; this
 * one hashes a column at a time, and fetches a batch's slots into the cache before it probes them.
 */
#include "prelude.h"

#include "utils/datum.h"

#include "common/keys.h"
#include "scan/key_table.h"

#define FIRST_SLOT_BITS 8
#define MULTIPLIER UINT64CONST(0x9E3779B97F4A7C15)
#define WORD_OF_NULL UINT64CONST(0x5851F42D4C957F2D)

typedef struct Slot
{
	uint64 hash;
	uint32 number_plus_one; /* 0 in an empty slot */
} Slot;

struct BkKeyTable
{
	MemoryContext memory;
	const BkEquality *columns;
	int column_count;
	bool hash_is_key; /* while every key is one word, and none is NULL */
	int slot_bits;
	Slot *slots;         /* at most half are in use */
	NullableDatum *keys; /* with room for that many */
	uint32 count;
};

static void
allocate(BkKeyTable *table, int slot_bits)
{
	Size slot_count = (Size) 1 << slot_bits;
	Size key_bytes = slot_count / 2 * table->column_count * sizeof(NullableDatum);

	table->slot_bits = slot_bits;
	table->slots = MemoryContextAllocExtended(table->memory, slot_count * sizeof(Slot),
											  MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	table->keys = table->keys == NULL ? MemoryContextAllocHuge(table->memory, key_bytes)
									  : repalloc_huge(table->keys, key_bytes);
}

BkKeyTable *
bk_key_table_create(const BkEquality *columns, int column_count)
{
	BkKeyTable *table = palloc0(sizeof(BkKeyTable));

	table->memory = CurrentMemoryContext;
	table->columns = columns;
	table->column_count = column_count;
	table->hash_is_key = column_count == 1 && columns[0] == BK_EQUALITY_WORD;
	allocate(table, FIRST_SLOT_BITS);
	return table;
}

/* Every step can be undone, so different words have different hashes. */
static inline uint64
mix(uint64 word)
{
	word *= MULTIPLIER;
	word ^= word >> 32;
	word *= MULTIPLIER;
	return word ^ (word >> 32);
}

static pg_noinline uint64
hash_toasted(Datum value)
{
	struct varlena *bytes = PG_DETOAST_DATUM_PACKED(value);
	uint64 hash = XXH3_64bits(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));

	pfree(bytes);
	CHECK_FOR_INTERRUPTS();
	return hash;
}

static inline uint64
word_of(BkEquality equality, Datum value, bool is_null)
{
	Pointer bytes = DatumGetPointer(value);

	if (is_null)
		return WORD_OF_NULL;
	if (equality == BK_EQUALITY_WORD)
		return value;
	if (equality == BK_EQUALITY_UUID)
		return mix(bk_load64(bytes)) ^ bk_load64(bytes + sizeof(uint64));
	if (unlikely(bk_is_toasted(value)))
		return hash_toasted(value);
	return XXH3_64bits(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
}

static void
hash_keys(const BkKeyTable *table, const BkVector *keys, int count, uint64 *restrict hashes)
{
	memset(hashes, 0, count * sizeof(uint64));
	for (int c = 0; c < table->column_count; c++)
	{
		BkEquality equality = table->columns[c];
		BkVector key = keys[c];

		if (equality == BK_EQUALITY_WORD && key.nulls == NULL)
			for (int i = 0; i < count; i++)
				hashes[i] = mix(hashes[i] ^ key.values[i]);
		else
			for (int i = 0; i < count; i++)
				hashes[i] =
					mix(hashes[i] ^ word_of(equality, key.values[i], bk_vector_is_null(key, i)));
	}
}

static inline bool
is_same_value(BkEquality equality, Datum stored, Datum value)
{
	if (equality == BK_EQUALITY_WORD)
		return stored == value;
	if (equality == BK_EQUALITY_UUID)
		return memcmp(DatumGetPointer(stored), DatumGetPointer(value), UUID_LEN) == 0;
	return unlikely(bk_is_toasted(value)) ? datum_image_eq(stored, value, false, -1)
										  : bk_same_bytes(stored, value);
}

static inline bool
is_same_key(const BkKeyTable *table, uint32 number, const BkVector *keys, int row)
{
	const NullableDatum *stored = &table->keys[(Size) number * table->column_count];

	for (int c = 0; c < table->column_count; c++)
	{
		bool is_null = bk_vector_is_null(keys[c], row);

		if (is_null != stored[c].isnull ||
			(!is_null && !is_same_value(table->columns[c], stored[c].value, keys[c].values[row])))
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
insert(BkKeyTable *table, uint64 hash, const BkVector *keys, int row)
{
	MemoryContext caller = MemoryContextSwitchTo(table->memory);

	if (table->count == UINT64CONST(1) << (table->slot_bits - 1))
		grow(table);

	NullableDatum *stored = &table->keys[(Size) table->count * table->column_count];

	for (int c = 0; c < table->column_count; c++)
	{
		stored[c].isnull = bk_vector_is_null(keys[c], row);
		stored[c].value = stored[c].isnull ? 0 : copy_value(table->columns[c], keys[c].values[row]);
		table->hash_is_key &= !stored[c].isnull;
	}
	*empty_slot(table, hash) = (Slot){hash, table->count + 1};
	MemoryContextSwitchTo(caller);
	return table->count++;
}

static pg_attribute_always_inline uint32
search(const BkKeyTable *table, uint64 hash, const BkVector *keys, int row, bool hash_is_key)
{
	uint64 at = hash >> (64 - table->slot_bits);

	for (;; at = (at + 1) & ((UINT64CONST(1) << table->slot_bits) - 1))
	{
		const Slot *slot = &table->slots[at];
		uint32 number = slot->number_plus_one - 1;

		/* One branch for a match and an empty slot, which are hard to predict in an IN list. */
		if (hash_is_key ? (slot->hash == hash) | (number == BK_KEY_ABSENT)
						: number == BK_KEY_ABSENT ||
							  (slot->hash == hash && is_same_key(table, number, keys, row)))
			return number;
	}
}

static pg_attribute_always_inline void
look_up(BkKeyTable *table, const BkVector *keys, int count, uint32 *restrict numbers, bool may_add)
{
	uint64 hashes[BK_BATCH_ROWS];
	bool hash_is_key = table->hash_is_key && keys[0].nulls == NULL;

	hash_keys(table, keys, count, hashes);
	for (int i = 0; i < count; i++)
	{
		if (i + 16 < count)
			__builtin_prefetch(&table->slots[hashes[i + 16] >> (64 - table->slot_bits)]);
		numbers[i] = hash_is_key ? search(table, hashes[i], keys, i, true)
								 : search(table, hashes[i], keys, i, false);
		if (may_add && unlikely(numbers[i] == BK_KEY_ABSENT))
			numbers[i] = insert(table, hashes[i], keys, i);
	}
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

const NullableDatum *
bk_key_table_key(const BkKeyTable *table, uint32 number)
{
	Assert(number < table->count);
	return &table->keys[(Size) number * table->column_count];
}

uint64
bk_key_table_hash(const BkKeyTable *table, uint32 number)
{
	const NullableDatum *key = bk_key_table_key(table, number);
	uint64 hash = 0;

	for (int c = 0; c < table->column_count; c++)
		hash = mix(hash ^ word_of(table->columns[c], key[c].value, key[c].isnull));
	return hash;
}

/*
 * A hash table that numbers distinct keys. The server's simplehash looks up one key at a time, and
 * so waits for memory and mispredicts a branch for each. This one takes a batch in three passes:
 * it picks each key's likely number from a bucket of four slots, confirms these, and only then
 * searches for the keys that are left. The first two passes prefetch, and have no branches.
 */
#include "prelude.h"

#include "access/detoast.h"
#include "port/pg_bitutils.h"

#include "scan/keys/internal.h"
#include "storage/buffer.h"

#define BUCKET_SLOTS 4
#define FIRST_SLOT_BITS 4
#define MOST_SLOT_BITS 31
#define PREFETCH_ROWS 24

/* So that neither a bucket nor a key of two words lies across two cache lines. */
#define ALIGNMENT 16

#define LARGEST_TEXT_BLOCK ((Size) 64 * 1024)

/* Integers are also indexed directly while they span at most this many times their number. */
#define SPARSEST_INDEX 4

static inline uint64
add_to_hash(uint64 hash, uint64 word, uint64 string_bit)
{
	uint128 product =
		(uint128) (hash ^ (word & string_bit ? 0 : word) ^ UINT64CONST(0x243F6A8885A308D3)) *
		UINT64CONST(0x9E3779B97F4A7C15);

	return (uint64) product ^ (uint64) (product >> 64);
}

uint64
bk_key_table_hash(const BkKeyTable *table, uint32 number)
{
	const uint64 *key = bk_stored_words(table, number);
	uint64 hash = 0;

	for (int w = 0; w < table->width; w++)
		hash = add_to_hash(hash, key[w], table->string_bits[w]);
	return hash;
}

static inline uint32
first_slot(int slot_bits, uint64 hash)
{
	return (uint32) (hash >> (64 - slot_bits)) & ~(BUCKET_SLOTS - 1);
}

/* The highest bit is set, so that no tag matches an empty slot. */
static inline uint32
tag_of(int slot_bits, uint64 hash)
{
	return ((uint32) hash | 1U << 31) >> slot_bits << slot_bits;
}

static inline int
slots_in_use(const uint32 *bucket)
{
	return (bucket[0] != 0) + (bucket[1] != 0) + (bucket[2] != 0) + (bucket[3] != 0);
}

static inline void
fill_slot(BkKeyTable *table, uint64 hash, uint32 number)
{
	uint32 at = first_slot(table->slot_bits, hash);

	while (table->slots[at + BUCKET_SLOTS - 1] != 0)
		at = (at + BUCKET_SLOTS) & ((1U << table->slot_bits) - 1);
	table->slots[at + slots_in_use(&table->slots[at])] = tag_of(table->slot_bits, hash) | number;
}

static void *
allocate_zeros(const BkKeyTable *table, Size bytes)
{
	void *array = MemoryContextAllocHuge(table->memory, bytes);

	bk_prefer_huge_pages(array, bytes);
	return memset(array, 0, bytes);
}

static void
make_slots(BkKeyTable *table, int slot_bits)
{
	uint64 hashes[BK_BATCH_ROWS];

	if (slot_bits > MOST_SLOT_BITS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("too many keys in memory for a batch scan"), errhint("Lower work_mem."));
	if (table->slot_memory != NULL)
		pfree(table->slot_memory);
	table->slot_bits = slot_bits;
	table->slot_memory = allocate_zeros(table, (sizeof(uint32) << slot_bits) + ALIGNMENT);
	table->slots = (uint32 *) TYPEALIGN(ALIGNMENT, table->slot_memory);
	for (uint32 first = 0; first < table->count; first += BK_BATCH_ROWS)
	{
		uint32 count = Min(table->count - first, BK_BATCH_ROWS);

		CHECK_FOR_INTERRUPTS();
		for (uint32 i = 0; i < count; i++)
		{
			hashes[i] = bk_key_table_hash(table, first + i);
			__builtin_prefetch(&table->slots[first_slot(slot_bits, hashes[i])], 1);
		}
		for (uint32 i = 0; i < count; i++)
			fill_slot(table, hashes[i], first + i);
	}
}

BkKeyTable *
bk_key_table_create(const BkEquality *columns, int column_count)
{
	BkKeyTable *table = palloc(sizeof(BkKeyTable));

	if (column_count > BK_MAX_KEY_COLUMNS)
		elog(ERROR, "too many columns for a key table");
	*table = (BkKeyTable){CurrentMemoryContext, columns, column_count,
						  .string_bits = palloc0(sizeof(uint64) * 2 * column_count), .room = 2};
	for (int c = 0; c < column_count; c++)
	{
		table->width += bk_word_count(columns[c]);
		table->string_bits[table->width - 1] = bk_is_string(columns[c]) ? BK_LONG_STRING : 0;
	}
	table->key_memory = palloc0(sizeof(uint64) * table->room * table->width + ALIGNMENT);
	table->keys = (uint64 *) TYPEALIGN(ALIGNMENT, table->key_memory);
	make_slots(table, FIRST_SLOT_BITS);
	return table;
}

static void
make_room(BkKeyTable *table, uint32 more)
{
	uint32 count = table->count + more;

	if (count > table->room)
	{
		table->room = Max(count, table->room + table->room / 2);

		Size key_bytes = sizeof(uint64) * table->width,
			 offset = (char *) table->keys - table->key_memory;

		table->key_memory = repalloc_huge(table->key_memory, key_bytes * table->room + ALIGNMENT);
		bk_prefer_huge_pages(table->key_memory, key_bytes * table->room);
		table->keys = (uint64 *) TYPEALIGN(ALIGNMENT, table->key_memory);
		if ((char *) table->keys != table->key_memory + offset)
			memmove(table->keys, table->key_memory + offset, key_bytes * Max(table->count, 1));
		if (table->null_bits != NULL)
			table->null_bits = repalloc_huge(table->null_bits, table->room * sizeof(uint64));
	}
	if (count > 1U << (table->slot_bits - 1))
		make_slots(table, pg_ceil_log2_32(count) + 1);
}

static inline uint64
stored_null_bits(const BkKeyTable *table, uint32 number)
{
	return table->null_bits != NULL ? table->null_bits[number] : 0;
}

static void
add_to_index(BkKeyTable *table, uint32 number)
{
	uint64 place = table->keys[number] - table->index_start;

	if (place < table->index_size && stored_null_bits(table, number) == 0)
		table->index[place] = number + 1;
}

/* Covers the keys so far and a margin on both sides, if they are close enough together. */
static void
rebuild_index(BkKeyTable *table)
{
	int64 least = PG_INT64_MAX, greatest = PG_INT64_MIN;

	for (uint32 number = 0; number < table->count; number++)
		if (stored_null_bits(table, number) == 0)
		{
			least = Min(least, (int64) table->keys[number]);
			greatest = Max(greatest, (int64) table->keys[number]);
		}

	uint64 span = (uint64) greatest - (uint64) least, margin = table->count / 2 + 128;

	if (table->index != NULL)
		pfree(table->index);
	table->index = NULL;
	table->index_size = 0;
	if (least > greatest || span > SPARSEST_INDEX * (table->count + margin))
		return;
	table->index_start = (uint64) least - margin;
	table->index_size = span + 2 * margin;
	table->index = allocate_zeros(table, table->index_size * sizeof(uint32));
	for (uint32 number = 0; number < table->count; number++)
		add_to_index(table, number);
}

/* Strings are packed into blocks, since a chunk of its own would double the size of each. */
static uint64
copy_long_string(BkKeyTable *table, Datum value)
{
	struct varlena *string = PG_DETOAST_DATUM_PACKED(value);
	Size length = VARSIZE_ANY_EXHDR(string), bytes = INTALIGN(VARHDRSZ + length);

	if (bytes > table->free_bytes)
	{
		table->free_bytes = Max(bytes, Min(table->text_bytes, LARGEST_TEXT_BLOCK));
		table->free_text = MemoryContextAlloc(table->memory, table->free_bytes);
	}

	char *copy = table->free_text;

	bk_store32(copy + bytes - sizeof(uint32), 0);
	SET_VARSIZE(copy, VARHDRSZ + length);
	memcpy(VARDATA(copy), VARDATA_ANY(string), length);
	table->free_text += bytes;
	table->free_bytes -= bytes;
	table->text_bytes += bytes;
	if (PointerGetDatum(string) != value)
		pfree(string);
	return BK_LONG_STRING | PointerGetDatum(copy);
}

static inline uint64
batch_null_bits(const BkKeyWords *batch, int row)
{
	return batch->null_bits != NULL ? batch->null_bits[row] : 0;
}

static pg_attribute_always_inline uint32
insert(BkKeyTable *table, int width, uint64 hash, const BkKeyWords *batch, int row)
{
	uint32 number = table->count++;
	uint64 *key = &table->keys[(Size) number * width];

	for (int w = 0; w < width; w++)
	{
		key[w] = batch->words[w][row];
		if (key[w] & table->string_bits[w])
			key[w] = copy_long_string(table, bk_long_string_of(key[w]));
	}
	if (unlikely(batch_null_bits(batch, row) != 0 && table->null_bits == NULL))
		table->null_bits = allocate_zeros(table, table->room * sizeof(uint64));
	if (table->null_bits != NULL)
		table->null_bits[number] = batch_null_bits(batch, row);
	fill_slot(table, hash, number);
	if (width == 1)
	{
		add_to_index(table, number);
		if ((table->count & number) == 0) /* at each power of two */
			rebuild_index(table);
	}
	return number;
}

static pg_attribute_always_inline bool
has_same_words(const BkKeyTable *table, int width, uint32 number, const BkKeyWords *batch, int row)
{
	const uint64 *key = &table->keys[(Size) number * width];
	uint64 differences = stored_null_bits(table, number) ^ batch_null_bits(batch, row);

	for (int w = 0; w < width; w++)
		differences |= key[w] ^ batch->words[w][row];
	return differences == 0;
}

static bool
has_same_strings(const BkKeyTable *table, uint32 number, const BkKeyWords *batch, int row)
{
	const uint64 *key = bk_stored_words(table, number);

	for (int c = 0, w = 0; c < table->column_count; c++)
		for (int end = w + bk_word_count(table->columns[c]); w < end; w++)
		{
			uint64 word = batch->words[w][row];

			if (key[w] & word & table->string_bits[w]
					? !bk_long_strings_match(table->columns[c], bk_long_string_of(key[w]),
											 bk_long_string_of(word))
					: key[w] != word)
				return false;
		}
	return stored_null_bits(table, number) == batch_null_bits(batch, row);
}

static pg_attribute_always_inline uint32
search(BkKeyTable *table, int width, uint64 hash, const BkKeyWords *batch, int row)
{
	uint32 mask = (1U << table->slot_bits) - 1, tag = tag_of(table->slot_bits, hash);

	for (uint32 at = first_slot(table->slot_bits, hash);; at = (at + BUCKET_SLOTS) & mask)
	{
		for (int s = 0; s < BUCKET_SLOTS; s++)
		{
			uint32 number = table->slots[at + s] ^ tag;

			if (number <= mask &&
				(batch->has_long_strings ? has_same_strings(table, number, batch, row)
										 : has_same_words(table, width, number, batch, row)))
				return number;
		}
		if (table->slots[at + BUCKET_SLOTS - 1] == 0)
			return BK_KEY_ABSENT;
		CHECK_FOR_INTERRUPTS();
	}
}

static pg_attribute_always_inline uint64
hash_of_row(const BkKeyTable *table, int width, const BkKeyWords *batch, int row)
{
	uint64 hash = 0;

	for (int w = 0; w < width; w++)
		hash = add_to_hash(hash, batch->words[w][row], table->string_bits[w]);
	return hash;
}

/* Of a bucket's slots, one with the tag gives the least number. Without one, it gives key 0. */
static pg_attribute_always_inline void
guess_numbers(const BkKeyTable *table, int width, const uint64 *hashes, int count,
			  uint32 *restrict numbers)
{
	const uint32 *slots = table->slots;
	const uint64 *keys = table->keys;
	int bits = table->slot_bits;

	for (int i = 0; i < count; i++)
	{
		const uint32 *bucket = &slots[first_slot(bits, hashes[i])];
		uint32 tag = tag_of(bits, hashes[i]);
		uint32 low = Min(bucket[0] ^ tag, bucket[1] ^ tag),
			   high = Min(bucket[2] ^ tag, bucket[3] ^ tag);
		uint32 least = Min(low, high);

		__builtin_prefetch(&slots[first_slot(bits, hashes[i + PREFETCH_ROWS])]);
		numbers[i] = least & -(uint32) (least >> bits == 0);
		__builtin_prefetch(&keys[(Size) numbers[i] * width]);
	}
}

/* Lists the rows whose guess was wrong, and returns how many. */
static int
confirm_long_strings(const BkKeyTable *table, const BkKeyWords *batch, const uint32 *numbers,
					 uint16 *wrong)
{
	int wrong_count = 0;
	bool is_right = false;

	for (int w = 0; w < table->width; w++)
		for (int i = 0; i < batch->count && table->string_bits[w] != 0; i++)
			__builtin_prefetch(
				DatumGetPointer(bk_long_string_of(bk_stored_words(table, numbers[i])[w])));
	for (int i = 0; i < batch->count; i++)
	{
		bool is_repeat = i > 0 && batch_null_bits(batch, i) == batch_null_bits(batch, i - 1);

		for (int w = 0; w < table->width && is_repeat; w++)
			is_repeat = batch->words[w][i] == batch->words[w][i - 1];
		if (!is_repeat)
			is_right = has_same_strings(table, numbers[i], batch, i);
		wrong[wrong_count] = (uint16) i;
		wrong_count += !is_right;
	}
	return wrong_count;
}

static pg_attribute_always_inline int
look_in_slots(const BkKeyTable *table, int width, const BkKeyWords *batch, uint64 *hashes,
			  uint32 *numbers, uint16 *wrong)
{
	int count = batch->count, wrong_count = 0;

	for (int i = 0; i < count; i++)
		hashes[i] = hash_of_row(table, width, batch, i);
	for (int i = 0; i < PREFETCH_ROWS; i++)
	{
		hashes[count + i] = 0;
		__builtin_prefetch(&table->slots[first_slot(table->slot_bits, hashes[i])]);
	}
	guess_numbers(table, width, hashes, count, numbers);
	if (batch->has_long_strings && table->count > 0)
		return confirm_long_strings(table, batch, numbers, wrong);

	BkKeyTable fixed_table = *table; /* copies, which no store can be thought to change */
	BkKeyWords fixed_batch = *batch;

	for (int i = 0; i < count; i++)
	{
		wrong[wrong_count] = (uint16) i;
		wrong_count += !has_same_words(&fixed_table, width, numbers[i], &fixed_batch, i) |
					   (fixed_table.count == 0);
	}
	return wrong_count;
}

/* A key in the index's range is absent if the index says so. */
static int
look_in_index(const BkKeyTable *table, const BkKeyWords *batch, bool may_add, uint64 *hashes,
			  uint32 *restrict numbers, uint16 *restrict open)
{
	const uint64 *words = batch->words[0];
	const uint32 *index = table->index;
	uint64 start = table->index_start, size = table->index_size;
	int count = batch->count, open_count = 0;

	for (int i = 0; i < count; i++)
	{
		bool is_covered = words[i] - start < size && batch_null_bits(batch, i) == 0;

		numbers[i] = is_covered ? index[words[i] - start] - 1 : BK_KEY_ABSENT;
		if (unlikely(!is_covered || (may_add && numbers[i] == BK_KEY_ABSENT)))
		{
			hashes[i] = hash_of_row(table, 1, batch, i);
			__builtin_prefetch(&table->slots[first_slot(table->slot_bits, hashes[i])]);
			open[open_count++] = (uint16) i;
		}
	}
	return open_count;
}

static pg_attribute_always_inline void
look_up_width(BkKeyTable *table, int width, const BkKeyWords *batch, uint32 *numbers, bool may_add)
{
	uint64 hashes[BK_BATCH_ROWS + PREFETCH_ROWS];
	uint16 open[BK_BATCH_ROWS + 1];
	int open_count = table->index != NULL
						 ? look_in_index(table, batch, may_add, hashes, numbers, open)
						 : look_in_slots(table, width, batch, hashes, numbers, open);

	if (may_add)
		make_room(table, open_count);
	for (int i = 0; i < open_count; i++)
	{
		int row = open[i];

		numbers[row] = search(table, width, hashes[row], batch, row);
		if (may_add && numbers[row] == BK_KEY_ABSENT)
			numbers[row] = insert(table, width, hashes[row], batch, row);
	}
}

static void
look_up(BkKeyTable *table, const BkKeyWords *batch, uint32 *numbers, bool may_add)
{
	Assert(batch->count <= BK_BATCH_ROWS);
	if (table->width == 1)
		look_up_width(table, 1, batch, numbers, may_add);
	else if (table->width == 2)
		look_up_width(table, 2, batch, numbers, may_add);
	else
		look_up_width(table, table->width, batch, numbers, may_add);
}

static BkKeyWords
words_of_batch(const BkKeyTable *table, const BkVector *keys, int count)
{
	BkKeyWords batch = {palloc(table->width * sizeof(uint64 *)), .count = count};
	uint64 *null_bits = NULL;

	for (int c = 0, w = 0; c < table->column_count; w += bk_word_count(table->columns[c++]))
	{
		batch.has_long_strings |= bk_words_of(table->columns[c], keys[c], count, &batch.words[w]);
		if (keys[c].nulls == NULL)
			continue;
		if (null_bits == NULL)
			batch.null_bits = null_bits = palloc0(count * sizeof(uint64));
		for (int i = 0; i < count; i++)
			null_bits[i] |= (uint64) keys[c].nulls[i] << c;
	}
	return batch;
}

void
bk_key_table_add_words(BkKeyTable *table, const BkKeyWords *batch, uint32 *numbers)
{
	look_up(table, batch, numbers, true);
}

void
bk_key_table_add(BkKeyTable *table, const BkVector *keys, int count, uint32 *numbers)
{
	BkKeyWords batch = words_of_batch(table, keys, count);

	look_up(table, &batch, numbers, true);
}

void
bk_key_table_find(BkKeyTable *table, const BkVector *keys, int count, uint32 *numbers)
{
	BkKeyWords batch = words_of_batch(table, keys, count);

	look_up(table, &batch, numbers, false);
}

uint32
bk_key_table_count(const BkKeyTable *table)
{
	return table->count;
}

NullableDatum
bk_key_table_value(const BkKeyTable *table, uint32 number, int column)
{
	const uint64 *words = bk_stored_words(table, number);

	Assert(number < table->count && column < table->column_count);
	if (stored_null_bits(table, number) >> column & 1)
		return (NullableDatum){.isnull = true};
	for (int c = 0; c < column; c++)
		words += bk_word_count(table->columns[c]);
	return (NullableDatum){bk_value_of_words(table->columns[column], words), false};
}

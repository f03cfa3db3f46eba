/* A sketch in memory. It grows with its content: a set of hashes first, then registers. */
#include "prelude.h"

#include "common/sort.h"
#include "hll/registers.h"
#include "hll/sketch.h"

#define MIN_SLOTS 8
#define MAX_PREFETCHES 32
#define SPARE_ROOM 3

/* A hash in a set takes about the memory of this many registers. */
#define REGISTERS_PER_HASH 16

/* The hash is mixed again: users may cast any number to hll_hashval, and it need not be random. */
static inline uint32
first_slot(uint32 capacity, uint64 hash)
{
	return ((hash ^ hash >> 32) * 0x9e3779b97f4a7c15) >> 40 & (capacity - 1);
}

/* The slot that holds a non-zero hash, or else the free one where it belongs. */
static inline uint64 *
find_slot(uint64 *slots, uint32 capacity, uint64 hash)
{
	uint32 at = first_slot(capacity, hash);

	while (slots[at] != 0 && slots[at] != hash)
		at = (at + 1) & (capacity - 1);
	return &slots[at];
}

/* Makes room to insert into a set of `count` hashes. */
static void
reserve(BkHll *sketch, uint32 count)
{
	uint32 capacity = Max(sketch->capacity, MIN_SLOTS);

	while (count > capacity / 4 * 3)
		capacity *= 2;
	if (sketch->slots != NULL && capacity == sketch->capacity)
		return;

	uint64 *slots = MemoryContextAllocZero(sketch->memory, capacity * sizeof(uint64));

	if (sketch->slots != NULL)
	{
		for (uint32 i = 0; i < sketch->capacity; i++)
			if (sketch->slots[i] != 0)
				*find_slot(slots, capacity, sketch->slots[i]) = sketch->slots[i];
		pfree(sketch->slots);
	}
	sketch->slots = slots;
	sketch->capacity = capacity;
}

/* Moving the hashes costs as much as adding them did, so grow fourfold, up to the threshold. */
static void
grow(BkHll *sketch)
{
	uint32 most = Min(bk_hll_threshold(&sketch->shape), 4 * (int64) sketch->count);

	reserve(sketch, Max(most, sketch->count));
}

/* Whether the hash was new. */
static inline bool
insert(BkHll *sketch, uint64 hash)
{
	if (unlikely(hash == 0))
	{
		if (sketch->has_zero)
			return false;
		sketch->has_zero = true;
	}
	else
	{
		if (unlikely(sketch->slots == NULL || sketch->count >= sketch->capacity / 4 * 3))
			grow(sketch);

		uint64 *slot = find_slot(sketch->slots, sketch->capacity, hash);

		if (*slot != 0)
			return false;
		*slot = hash;
	}
	sketch->count++;
	return true;
}

uint64 *
bk_hll_list_hashes(const BkHll *sketch)
{
	/* Writing every slot and keeping only the used ones needs no branch, but one spare place. */
	uint64 *hashes = palloc((sketch->count + 1) * sizeof(uint64));
	uint32 count = sketch->has_zero;

	hashes[0] = 0;
	for (uint32 i = 0; i < sketch->capacity; i++)
	{
		hashes[count] = sketch->slots[i];
		count += sketch->slots[i] != 0;
	}
	return hashes;
}

int64 *
bk_hll_sorted_hashes(const BkHll *sketch)
{
	int64 *hashes = (int64 *) bk_hll_list_hashes(sketch);

	bk_sort_int64(hashes, sketch->count);
	return hashes;
}

uint32
bk_hll_count_shared(const BkHll *a, const BkHll *b)
{
	uint32 shared = a->has_zero && b->has_zero;

	for (uint32 i = 0; i < a->capacity && b->slots != NULL; i++)
		shared += a->slots[i] != 0 && *find_slot(b->slots, b->capacity, a->slots[i]) != 0;
	return shared;
}

/* The shape is passed as a copy, which the compiler knows that writing a register cannot change. */
static void
raise_registers(uint8 *registers, BkHllShape shape, const uint64 *hashes, uint32 count)
{
	for (uint32 i = 0; i < count; i++)
		bk_hll_raise_register(registers, &shape, hashes[i]);
}

static uint8 *
registers_of_set(const BkHll *sketch, MemoryContext memory)
{
	uint8 *registers = MemoryContextAllocZero(memory, bk_hll_register_count(&sketch->shape));
	uint64 *hashes = bk_hll_list_hashes(sketch);

	raise_registers(registers, sketch->shape, hashes, sketch->count);
	pfree(hashes);
	return registers;
}

const uint8 *
bk_hll_borrow_registers(const BkHll *sketch)
{
	return sketch->registers != NULL ? sketch->registers
									 : registers_of_set(sketch, CurrentMemoryContext);
}

void
bk_hll_release(const BkHll *sketch, const uint8 *registers)
{
	if (registers != sketch->registers)
		pfree(unconstify(uint8 *, registers));
}

void
bk_hll_clear(BkHll *sketch)
{
	if (sketch->slots != NULL)
		pfree(sketch->slots);
	if (sketch->registers != NULL)
		pfree(sketch->registers);
	*sketch = bk_hll_empty(sketch->shape, sketch->memory);
}

void
bk_hll_replace_content(BkHll *sketch, BkHllType type, uint8 *registers)
{
	bk_hll_clear(sketch);
	sketch->type = type;
	sketch->registers = registers;
}

uint8 *
bk_hll_make_full(BkHll *sketch)
{
	if (sketch->registers == NULL)
		bk_hll_replace_content(sketch, BK_HLL_FULL, registers_of_set(sketch, sketch->memory));
	return sketch->registers;
}

static inline bool
registers_are_smaller(const BkHll *sketch, uint32 hashes)
{
	return hashes >= bk_hll_register_count(&sketch->shape) / REGISTERS_PER_HASH;
}

void
bk_hll_advance_form(BkHll *sketch)
{
	if (sketch->type == BK_HLL_EXPLICIT && sketch->count > bk_hll_threshold(&sketch->shape))
		sketch->type = BK_HLL_SPARSE;
	if (sketch->type == BK_HLL_SPARSE && registers_are_smaller(sketch, sketch->count))
		bk_hll_make_full(sketch);
}

void
bk_hll_add_to_set(BkHll *sketch, uint64 hash)
{
	if (sketch->type == BK_HLL_UNDEFINED || !insert(sketch, hash))
		return;
	if (sketch->type == BK_HLL_EMPTY)
		sketch->type = BK_HLL_EXPLICIT;
	bk_hll_advance_form(sketch);
}

/* How many hashes the set can hold before it has to grow or to change its form. */
static inline uint32
room_in_set(const BkHll *sketch)
{
	int64 in_this_form =
		sketch->type == BK_HLL_EXPLICIT
			? bk_hll_threshold(&sketch->shape)
			: (int64) bk_hll_register_count(&sketch->shape) / REGISTERS_PER_HASH - 1;

	return Max(Min(sketch->capacity / 4 * 3, in_this_form), 0);
}

bool
bk_hll_has_room(const BkHll *sketch)
{
	return sketch->registers != NULL ||
		   (sketch->slots != NULL && sketch->count < room_in_set(sketch));
}

/* Inserts hashes for as long as that is all that they need, and returns how many. */
static inline uint32
fill_set(BkHll *sketch, const uint64 *hashes, uint32 count)
{
	uint32 room = room_in_set(sketch), used = sketch->count, done = 0;
	uint32 capacity = sketch->capacity;
	uint64 *slots = sketch->slots;

	for (; done < count && used < room && hashes[done] != 0; done++)
	{
		uint64 *slot = find_slot(slots, capacity, hashes[done]);

		used += *slot == 0;
		*slot = hashes[done];
	}
	sketch->count = used;
	return done;
}

void
bk_hll_add_many(BkHll *sketch, const uint64 *hashes, uint32 count)
{
	uint32 done = 0;

	for (uint32 i = 0; sketch->slots != NULL && i < Min(count, MAX_PREFETCHES); i++)
		__builtin_prefetch(&sketch->slots[first_slot(sketch->capacity, hashes[i])]);
	while (done < count && sketch->registers == NULL)
	{
		bk_hll_add_to_set(sketch, hashes[done++]);
		if (sketch->slots != NULL)
			done += fill_set(sketch, hashes + done, count - done);
	}
	if (done < count)
		raise_registers(sketch->registers, sketch->shape, hashes + done, count - done);
}

BkHll
bk_hll_of_hashes(BkHllShape shape, const uint64 *hashes, uint32 count)
{
	BkHll sketch = bk_hll_empty(shape, CurrentMemoryContext);
	uint32 registers = bk_hll_register_count(&shape);

	/* Each filled register has seen a hash of its own, so many of them prove that no set is needed.
	 */
	if (count > bk_hll_threshold(&shape) && registers_are_smaller(&sketch, count))
	{
		raise_registers(bk_hll_make_full(&sketch), shape, hashes, count);
		if (registers - bk_hll_tally(sketch.registers, registers).zeros > bk_hll_threshold(&shape))
			return sketch;
		bk_hll_clear(&sketch);
	}
	/* A table with room to spare has few collisions, each of which is a mispredicted branch. */
	if (count > 0)
		reserve(&sketch, SPARE_ROOM * count);
	bk_hll_add_many(&sketch, hashes, count);
	return sketch;
}

BkHll
bk_hll_copy(const BkHll *sketch, MemoryContext memory)
{
	BkHll copy = *sketch;
	Size slot_bytes = sketch->capacity * sizeof(uint64);
	Size register_bytes = bk_hll_register_count(&sketch->shape);

	copy.memory = memory;
	if (sketch->slots != NULL)
		copy.slots = memcpy(MemoryContextAlloc(memory, slot_bytes), sketch->slots, slot_bytes);
	if (sketch->registers != NULL)
		copy.registers =
			memcpy(MemoryContextAlloc(memory, register_bytes), sketch->registers, register_bytes);
	return copy;
}

void
bk_hll_merge_hashes(BkHll *target, const uint64 *hashes, uint32 count, bool exact)
{
	if (exact && target->type == BK_HLL_EMPTY)
	{
		reserve(target, count);
		target->type = BK_HLL_EXPLICIT;
		for (uint32 i = 0; i < count; i++)
			insert(target, hashes[i]);

		/* A version-1 value that was written above its threshold is exact until it gains a hash. */
		if (bk_hll_is_native(&target->shape))
			bk_hll_advance_form(target);
		return;
	}
	if (!exact && target->type != BK_HLL_FULL)
	{
		target->type = BK_HLL_SPARSE;
		if (registers_are_smaller(target, target->count + count))
			bk_hll_make_full(target);
		else
			reserve(target, count);
	}
	bk_hll_add_many(target, hashes, count);
}

/* A sketch in memory. It grows with its content: a set of hashes first, then registers. */
#include "prelude.h"

#include "hll/registers.h"
#include "hll/sketch.h"

#define ST_SORT sort_hashes
#define ST_ELEMENT_TYPE int64
#define ST_COMPARE(a, b) ((*(a) > *(b)) - (*(a) < *(b)))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

#define MIN_SLOTS 8
#define MAX_PREFETCHES 32

/* A hash in a set takes about the memory of this many registers. */
#define REGISTERS_PER_HASH 16

/* Mixed again, since hll_hashval values and those that stand for registers are not random. */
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
	if (capacity == sketch->capacity)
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

/* Fourfold while the sketch can use that, since moving hashes costs as much as adding them. */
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
		if (unlikely(sketch->count >= sketch->capacity / 4 * 3))
			grow(sketch);

		uint64 *slot = find_slot(sketch->slots, sketch->capacity, hash);

		if (*slot != 0)
			return false;
		*slot = hash;
	}
	sketch->count++;
	return true;
}

/* The set's hashes in no order, in new memory. */
static uint64 *
list_hashes(const BkHll *sketch)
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
	int64 *hashes = (int64 *) list_hashes(sketch);

	sort_hashes(hashes, sketch->count);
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

static uint8 *
registers_of_set(const BkHll *sketch, MemoryContext memory)
{
	uint8 *registers = MemoryContextAllocZero(memory, bk_hll_register_count(&sketch->shape));
	uint64 *hashes = list_hashes(sketch);

	for (uint32 i = 0; i < sketch->count; i++)
		bk_hll_raise_register(registers, &sketch->shape, hashes[i]);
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

static void
replace_content(BkHll *sketch, BkHllType type, uint8 *registers)
{
	bk_hll_clear(sketch);
	sketch->type = type;
	sketch->registers = registers;
}

uint8 *
bk_hll_make_full(BkHll *sketch)
{
	if (sketch->registers == NULL)
		replace_content(sketch, BK_HLL_FULL, registers_of_set(sketch, sketch->memory));
	return sketch->registers;
}

static inline bool
registers_are_smaller(const BkHll *sketch, uint32 hashes)
{
	return hashes >= bk_hll_register_count(&sketch->shape) / REGISTERS_PER_HASH;
}

/* Moves a set that has grown, or lost precision, on to its next form. */
static inline void
settle(BkHll *sketch)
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
	settle(sketch);
}

void
bk_hll_add_many(BkHll *sketch, const uint64 *hashes, uint32 count)
{
	uint32 done = 0;

	if (sketch->type == BK_HLL_EMPTY && count > 0)
		reserve(sketch, count);
	for (uint32 i = 0; sketch->slots != NULL && i < Min(count, MAX_PREFETCHES); i++)
		__builtin_prefetch(&sketch->slots[first_slot(sketch->capacity, hashes[i])]);
	while (done < count && sketch->registers == NULL)
		bk_hll_add_to_set(sketch, hashes[done++]);

	/* Copies, which the compiler knows that writing a register cannot change. */
	BkHllShape shape = sketch->shape;
	uint8 *registers = sketch->registers;

	while (done < count)
		bk_hll_raise_register(registers, &shape, hashes[done++]);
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

/*
 * The index bits that folding drops become the lowest bits of what a rank is read from. Unless
 * they are all zero they alone decide it; otherwise they add to it.
 */
static void
raise_to_folded(uint8 *registers, const BkHllShape *shape, const uint8 *wide, int wide_log2m)
{
	uint32 count = bk_hll_register_count(shape);
	int dropped = wide_log2m - shape->log2m, cap = (1 << shape->regwidth) - 1;

	for (uint32 i = 0; i < count; i++)
		if (wide[i] != 0)
			registers[i] = Max(registers[i], Min(wide[i] + dropped, cap));
	for (uint32 bits = 1; bits < (uint32) 1 << dropped; bits++)
	{
		uint8 rank = Min(pg_rightmost_one_pos32(bits) + 1, cap);

		wide += count;
		for (uint32 i = 0; i < count; i++)
			registers[i] = Max(registers[i], (wide[i] != 0) * rank);
	}
}

void
bk_hll_fold(BkHll *sketch, int log2m)
{
	BkHllShape narrow = sketch->shape;

	if (log2m == sketch->shape.log2m)
		return;
	narrow.log2m = log2m;
	if (sketch->registers != NULL)
	{
		uint8 *registers = MemoryContextAllocZero(sketch->memory, bk_hll_register_count(&narrow));

		raise_to_folded(registers, &narrow, sketch->registers, sketch->shape.log2m);
		replace_content(sketch, BK_HLL_FULL, registers);
	}
	sketch->shape = narrow;
	settle(sketch);
}

bool
bk_hll_begin_merge(BkHll *target, const BkHllShape *shape, BkHllType type)
{
	BkHllShape common = bk_hll_common_shape(&target->shape, target->type == BK_HLL_EMPTY, shape,
											type == BK_HLL_EMPTY);

	if (target->type != BK_HLL_EMPTY)
		bk_hll_fold(target, common.log2m);
	target->shape = common;
	if (type == BK_HLL_UNDEFINED)
		replace_content(target, BK_HLL_UNDEFINED, NULL);
	return target->type != BK_HLL_UNDEFINED && type != BK_HLL_EMPTY;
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
			settle(target);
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

void
bk_hll_merge_registers(BkHll *target, const uint8 *registers, int log2m)
{
	uint8 *own = bk_hll_make_full(target);

	if (log2m == target->shape.log2m)
		bk_hll_raise_to(own, bk_hll_register_count(&target->shape), registers);
	else
		raise_to_folded(own, &target->shape, registers, log2m);
}

void
bk_hll_merge(BkHll *target, const BkHll *source)
{
	if (!bk_hll_begin_merge(target, &source->shape, source->type))
		return;
	if (source->registers != NULL)
	{
		bk_hll_merge_registers(target, source->registers, source->shape.log2m);
		return;
	}

	uint64 *hashes = list_hashes(source);

	bk_hll_merge_hashes(target, hashes, source->count, source->type == BK_HLL_EXPLICIT);
	pfree(hashes);
}

/*
 * Loops over plain bits. Whole blocks go to CRoaring's bitset containers, whose vector code is
 * chosen at run time; what remains goes by words.
 */
#include "prelude.h"

#include "bitset/bits.h"
#include "roaring/core/croaring.h"

#define WORD_BYTES sizeof(uint64)
#define ALL_ONES PG_UINT64_MAX
#define BLOCK_BYTES BK_BITSET_BYTES

/*
 * The routines used here read whole blocks, and assume nothing about how many bits are set. They
 * take words, however, and stored bits are not aligned.
 */
#if defined(__x86_64__) || defined(__aarch64__)
#define HAS_BLOCK(at, size) ((at) + BLOCK_BYTES <= (size))
#else
#define HAS_BLOCK(at, size) false
#endif

/* The word at byte `at`, padded with zeros past the end. */
static inline uint64
load_word(const uint8 *bytes, Size size, Size at)
{
	uint64 word = 0;

	if (likely(at + WORD_BYTES <= size))
		return bk_load64(bytes + at);
	while (size > at)
		word = word << 8 | bytes[--size];
	return word;
}

static inline void
store_word(uint8 *bytes, Size size, Size at, uint64 word)
{
	if (likely(at + WORD_BYTES <= size))
		bk_store64(bytes + at, word);
	else
		for (; at < size; word >>= 8)
			bytes[at++] = (uint8) word;
}

/* For loops that advance `at` by words from 0. */
static inline void
check_interrupts_at(Size at)
{
	if (unlikely(at % BLOCK_BYTES == 0))
		CHECK_FOR_INTERRUPTS();
}

static inline uint64
combine_words(BkBitOp op, uint64 a, uint64 b)
{
	switch (op)
	{
		case BK_BIT_AND:
			return a & b;
		case BK_BIT_OR:
			return a | b;
		case BK_BIT_XOR:
			return a ^ b;
		case BK_BIT_ANDNOT:
			return a & ~b;
	}
	pg_unreachable();
}

void
bk_bits_combine(uint8 *into, BkBitOp op, const uint8 *a, const uint8 *b, Size size)
{
	static const BkSetOp block_ops[] = {[BK_BIT_AND] = BK_AND,
										[BK_BIT_OR] = BK_OR,
										[BK_BIT_XOR] = BK_XOR,
										[BK_BIT_ANDNOT] = BK_ANDNOT};
	Size at = 0;

	for (; HAS_BLOCK(at, size); at += BLOCK_BYTES)
	{
		CHECK_FOR_INTERRUPTS();
		bk_combine_words(block_ops[op], a + at, b + at, into + at);
	}
	for (; at < size; at += WORD_BYTES)
		store_word(into, size, at,
				   combine_words(op, load_word(a, size, at), load_word(b, size, at)));
}

void
bk_bits_combine_range(uint8 *bytes, BkBitOp op, int64 start, int64 end)
{
	Size size = (end + 7) / 8;
	Size last = (end - 1) / 64 * WORD_BYTES;
	uint64 ones = ALL_ONES << start % 64;

	for (Size at = start / 64 * WORD_BYTES; at <= last; at += WORD_BYTES, ones = ALL_ONES)
	{
		check_interrupts_at(at);
		if (at == last)
			ones &= ALL_ONES >> (63 - (end - 1) % 64);
		store_word(bytes, size, at, combine_words(op, load_word(bytes, size, at), ones));
	}
}

/* The first position that combining would set, or BK_NO_POSITION. */
static pg_attribute_always_inline int64
first_combined(BkBitOp op, const uint8 *a, const uint8 *b, Size size)
{
	for (Size at = 0; at < size; at += WORD_BYTES)
	{
		uint64 word = combine_words(op, load_word(a, size, at), load_word(b, size, at));

		if (word != 0)
			return (int64) at * 8 + pg_rightmost_one_pos64(word);
		check_interrupts_at(at);
	}
	return BK_NO_POSITION;
}

bool
bk_bits_overlap(const uint8 *a, const uint8 *b, Size size)
{
	return first_combined(BK_BIT_AND, a, b, size) != BK_NO_POSITION;
}

bool
bk_bits_within(const uint8 *part, const uint8 *whole, Size size)
{
	return first_combined(BK_BIT_ANDNOT, part, whole, size) == BK_NO_POSITION;
}

int64
bk_bits_count(BkBits bits)
{
	return bk_bits_count_common(bits.bytes, bits.bytes, bits.size);
}

int64
bk_bits_count_common(const uint8 *a, const uint8 *b, Size size)
{
	int64 count = 0;
	Size at = 0;

	for (; HAS_BLOCK(at, size); at += BLOCK_BYTES)
	{
		CHECK_FOR_INTERRUPTS();
		count += bk_words_shared_count(a + at, b + at);
	}
	for (; at < size; at += WORD_BYTES)
		count += pg_popcount64(load_word(a, size, at) & load_word(b, size, at));
	return count;
}

int64
bk_bits_next(BkBits bits, int64 from, bool value)
{
	uint64 inversion = value ? 0 : ALL_ONES;
	uint64 wanted = ALL_ONES << from % 64;

	for (Size at = from / 64 * WORD_BYTES; at < bits.size; at += WORD_BYTES, wanted = ALL_ONES)
	{
		uint64 word = (load_word(bits.bytes, bits.size, at) ^ inversion) & wanted;

		if (word != 0)
		{
			int64 found = (int64) at * 8 + pg_rightmost_one_pos64(word);

			return found < bk_bits_end(bits) ? found : BK_NO_POSITION;
		}
		check_interrupts_at(at);
	}
	return BK_NO_POSITION;
}

int64
bk_bits_previous_clear(BkBits bits, int64 from)
{
	uint64 wanted = ALL_ONES >> (63 - from % 64);

	for (int64 index = from / 64; index >= 0; index--, wanted = ALL_ONES)
	{
		uint64 clear = ~load_word(bits.bytes, bits.size, index * WORD_BYTES) & wanted;

		if (clear != 0)
			return index * 64 + pg_leftmost_one_pos64(clear);
		check_interrupts_at(index * WORD_BYTES);
	}
	return BK_NO_POSITION;
}

/* After each step, a bit is set only if a run of `covered` ones starts there. */
static inline bool
has_run(uint64 word, int length)
{
	for (int covered = 1; covered < length;)
	{
		int step = Min(covered, length - covered);

		word &= word >> step;
		covered += step;
	}
	return word != 0;
}

int64
bk_bits_longest_run(BkBits bits)
{
	int64 longest = 0;
	int64 open = 0; /* the run that reaches the end of the previous word */

	for (Size at = 0; at < bits.size; at += WORD_BYTES)
	{
		uint64 word = load_word(bits.bytes, bits.size, at);

		check_interrupts_at(at);
		if (word == ALL_ONES)
		{
			open += 64;
			continue;
		}
		open += pg_rightmost_one_pos64(~word);
		longest = Max(longest, open);
		while (longest < 63 && has_run(word, (int) longest + 1))
			longest++;
		open = 63 - pg_leftmost_one_pos64(~word);
	}
	return Max(longest, open);
}

int64
bk_bits_list(BkBits bits, int64 *positions, int64 limit)
{
	int64 count = 0;

	for (Size at = 0; at < bits.size; at += WORD_BYTES)
	{
		check_interrupts_at(at);
		for (uint64 word = load_word(bits.bytes, bits.size, at); word != 0 && count < limit;
			 word &= word - 1)
			positions[count++] = (int64) at * 8 + pg_rightmost_one_pos64(word);
	}
	return count;
}

BkBits
bk_bits_trim(BkBits bits)
{
	while (bits.size >= WORD_BYTES && bk_load64(bits.bytes + bits.size - WORD_BYTES) == 0)
		bits.size -= WORD_BYTES;
	while (bits.size > 0 && bits.bytes[bits.size - 1] == 0)
		bits.size--;
	return bits;
}

int
bk_bits_compare(BkBits a, BkBits b)
{
	int64 differing = first_combined(BK_BIT_XOR, a.bytes, b.bytes, Min(a.size, b.size));

	if (differing == BK_NO_POSITION)
		return (a.size > b.size) - (a.size < b.size);

	/* The side that lacks this member goes on with a larger one, or has ended and comes first. */
	bool a_has_it = a.bytes[differing / 8] >> differing % 8 & 1;
	BkBits lacking = a_has_it ? b : a;
	bool goes_on = bk_bits_last(lacking) > differing;

	return a_has_it == goes_on ? -1 : 1;
}

void
bk_bits_mirror(uint8 *into, BkBits bits)
{
	const uint64 nibbles = UINT64CONST(0x0f0f0f0f0f0f0f0f);
	const uint64 pairs = UINT64CONST(0x3333333333333333);
	const uint64 singles = UINT64CONST(0x5555555555555555);

	for (Size at = 0; at < bits.size; at += WORD_BYTES)
	{
		uint64 word = load_word(bits.bytes, bits.size, at);

		check_interrupts_at(at);
		word = (word & nibbles) << 4 | (word >> 4 & nibbles);
		word = (word & pairs) << 2 | (word >> 2 & pairs);
		word = (word & singles) << 1 | (word >> 1 & singles);
		store_word(into, bits.size, at, word);
	}
}

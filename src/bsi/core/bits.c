/* The loops of bits.h. Each is written once, and compiled for every set of instructions. */
#include "prelude.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "bsi/core/bits.h"

#define LOOP static pg_attribute_always_inline

typedef uint64 Vector __attribute__((vector_size(32), aligned(1), may_alias));
typedef uint64 Word __attribute__((aligned(1), may_alias));
typedef uint64 (*WordMover)(uint64 bits, uint64 mask);

#define LINE_VECTORS ((int) (BK_LINE_BYTES / sizeof(Vector)))
#define ROUNDS 6 /* a word has 2^6 bits */

BkBitKernels bk_kernels;

const BkBitString bk_no_bits = {{0}};
const BkBitString bk_all_bits = {{[0 ... BK_BITSET_WORDS + BK_LINE_WORDS - 1] = PG_UINT64_MAX}};

LOOP void
combine(BkSetOp op, const Vector *a, const Vector *b, Vector *out, int lines)
{
	int length = lines * LINE_VECTORS;

	if (op == BK_AND)
		for (int i = 0; i < length; i++)
			out[i] = a[i] & b[i];
	else if (op == BK_OR)
		for (int i = 0; i < length; i++)
			out[i] = a[i] | b[i];
	else if (op == BK_XOR)
		for (int i = 0; i < length; i++)
			out[i] = a[i] ^ b[i];
	else
		for (int i = 0; i < length; i++)
			out[i] = a[i] & ~b[i];
}

LOOP void
add(const Vector *a, const Vector *b, bool subtract, Vector *carry, Vector *sum, int lines)
{
	uint64 flip = subtract ? PG_UINT64_MAX : 0;

	for (int i = 0; i < lines * LINE_VECTORS; i++)
	{
		Vector left = a[i];
		Vector differ = left ^ b[i] ^ flip;
		Vector carried = carry[i];

		sum[i] = differ ^ carried;
		carry[i] = (differ & carried) | (~differ & left);
	}
}

LOOP uint32
count_common(const Word *a, const Word *b, int lines)
{
	uint64 count = 0;

#pragma GCC unroll 8
	for (int i = 0; i < lines * BK_LINE_WORDS; i++)
		count += __builtin_popcountll(a[i] & b[i]);
	return (uint32) count;
}

LOOP uint32
count_runs(const Word *mask, int lines)
{
	uint64 starts = 0;
	uint64 before = 0;

	for (int i = 0; i < lines * BK_LINE_WORDS; i++)
	{
		starts += __builtin_popcountll(mask[i] & ~(mask[i] << 1 | before));
		before = mask[i] >> 63;
	}
	return (uint32) starts;
}

LOOP uint32
extract(const Word *bits, const Word *mask, uint64_t *out, int lines, WordMover extract_word)
{
	uint64 unfinished = 0; /* the output word that is being filled */
	uint32 count = 0;

	for (int i = 0; i < lines * BK_LINE_WORDS; i++)
	{
		uint64 packed = extract_word(bits[i], mask[i]);
		uint32 filled = count % 64;
		uint32 added = __builtin_popcountll(mask[i]);

		unfinished |= packed << filled;
		out[count / 64] = unfinished;

		/* No branch, which would be mispredicted about every other word. */
		uint64 has_room = (uint64) ((filled + added) / 64) - 1;

		unfinished = (unfinished & has_room) | packed >> 1 >> (63 - filled);
		count += added;
	}
	if (count % 64 != 0)
		out[count / 64] = unfinished;
	bk_clear_rest_of_line(out, count);
	return count;
}

LOOP void
deposit(const Word *bits, const Word *mask, Word *out, int lines, WordMover deposit_word)
{
	uint32 used = 0;

	for (int i = 0; i < lines * BK_LINE_WORDS; i++)
	{
		uint64 places = mask[i];
		uint64 next = bits[used / 64] >> used % 64 | bits[used / 64 + 1] << 1 << (63 - used % 64);

		out[i] = deposit_word(next, places);
		used += __builtin_popcountll(places);
	}
}

/*
 * Without an instruction for it, a word is packed in rounds. A bit has to move down by the number
 * of gaps below it in the mask, and round r moves it by 2^r if that number has bit r. This finds
 * the bits that move in each round, at the places where that round finds them.
 */
LOOP void
plan_rounds(const Vector *mask, Vector *moving)
{
	Vector places = *mask;
	Vector gaps = ~places << 1;

#pragma GCC unroll 6
	for (int round = 0; round < ROUNDS; round++)
	{
		Vector odd_gaps_below = gaps;

#pragma GCC unroll 6
		for (int step = 0; step < ROUNDS; step++)
			odd_gaps_below ^= odd_gaps_below << (1 << step);
		moving[round] = places & odd_gaps_below;
		places = (places ^ moving[round]) | moving[round] >> (1 << round);
		gaps &= ~odd_gaps_below;
	}
}

static inline uint64
leave_word(uint64 bits, pg_attribute_unused() uint64 mask)
{
	return bits;
}

LOOP uint32
extract_in_rounds(const Vector *bits, const Vector *mask, void *out, int lines)
{
	Vector packed[BK_CHUNK_LINES * LINE_VECTORS];

	Assert(lines <= BK_CHUNK_LINES);
	for (int i = 0; i < lines * LINE_VECTORS; i++)
	{
		Vector moving[ROUNDS];
		Vector words = bits[i] & mask[i];

		plan_rounds(&mask[i], moving);
#pragma GCC unroll 6
		for (int round = 0; round < ROUNDS; round++)
			words = (words & ~moving[round]) | (words & moving[round]) >> (1 << round);
		packed[i] = words;
	}
	return extract((const Word *) packed, (const Word *) mask, out, lines, leave_word);
}

LOOP void
deposit_in_rounds(const void *bits, const Vector *mask, Vector *out, int lines)
{
	Vector packed[BK_CHUNK_LINES * LINE_VECTORS];

	Assert(lines <= BK_CHUNK_LINES);
	deposit(bits, (const Word *) mask, (Word *) packed, lines, leave_word);
	for (int i = 0; i < lines * LINE_VECTORS; i++)
	{
		Vector moving[ROUNDS];
		Vector words = packed[i];

		plan_rounds(&mask[i], moving);
#pragma GCC unroll 6
		for (int round = ROUNDS - 1; round >= 0; round--)
			words = (words & ~moving[round]) | (words << (1 << round) & moving[round]);
		out[i] = words & mask[i];
	}
}

#define KERNELS(set, attributes)                                                                   \
	static attributes void combine_##set(BkSetOp op, const void *a, const void *b, void *out,      \
										 int lines)                                                \
	{                                                                                              \
		combine(op, a, b, out, lines);                                                             \
	}                                                                                              \
	static attributes void add_##set(const void *a, const void *b, bool subtract, void *carry,     \
									 void *sum, int lines)                                         \
	{                                                                                              \
		add(a, b, subtract, carry, sum, lines);                                                    \
	}                                                                                              \
	static attributes uint32 count_common_##set(const void *a, const void *b, int lines)           \
	{                                                                                              \
		return count_common(a, b, lines);                                                          \
	}                                                                                              \
	static attributes uint32 count_runs_##set(const void *mask, int lines)                         \
	{                                                                                              \
		return count_runs(mask, lines);                                                            \
	}                                                                                              \
	static attributes uint32 extract_##set(const void *bits, const void *mask, void *out,          \
										   int lines)                                              \
	{                                                                                              \
		return extract_in_rounds(bits, mask, out, lines);                                          \
	}                                                                                              \
	static attributes void deposit_##set(const void *bits, const void *mask, void *out, int lines) \
	{                                                                                              \
		deposit_in_rounds(bits, mask, out, lines);                                                 \
	}                                                                                              \
	static const BkBitKernels set##_kernels = {                                                    \
		combine_##set,    add_##set,     count_common_##set,                                       \
		count_runs_##set, extract_##set, deposit_##set}

KERNELS(portable, );

#ifdef __x86_64__

#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define AVX512 __attribute__((target("avx512f,avx512vpopcntdq")))

KERNELS(avx2, AVX2);

static inline AVX2 uint64
extract_word_bmi2(uint64 bits, uint64 mask)
{
	return _pext_u64(bits, mask);
}

static inline AVX2 uint64
deposit_word_bmi2(uint64 bits, uint64 mask)
{
	return _pdep_u64(bits, mask);
}

static AVX2 uint32
extract_bmi2(const void *bits, const void *mask, void *out, int lines)
{
	return extract(bits, mask, out, lines, extract_word_bmi2);
}

static AVX2 void
deposit_bmi2(const void *bits, const void *mask, void *out, int lines)
{
	deposit(bits, mask, out, lines, deposit_word_bmi2);
}

static inline AVX512 __m512i
load_line(const void *bits, Size line)
{
	return _mm512_loadu_si512((const char *) bits + line * BK_LINE_BYTES);
}

static AVX512 uint32
count_common_avx512(const void *a, const void *b, int lines)
{
	__m512i counts = _mm512_setzero_si512();

	for (int i = 0; i < lines; i++)
		counts += _mm512_popcnt_epi64(load_line(a, i) & load_line(b, i));
	return (uint32) _mm512_reduce_add_epi64(counts);
}

static AVX512 uint32
count_runs_avx512(const void *mask, int lines)
{
	__m512i starts = _mm512_setzero_si512();
	__m512i last_line = _mm512_setzero_si512();

	for (int i = 0; i < lines; i++)
	{
		__m512i line = load_line(mask, i);
		__m512i before = _mm512_srli_epi64(_mm512_alignr_epi64(line, last_line, 7), 63);

		starts += _mm512_popcnt_epi64(line & ~(_mm512_slli_epi64(line, 1) | before));
		last_line = line;
	}
	return (uint32) _mm512_reduce_add_epi64(starts);
}

#endif

void
bk_choose_kernels(pg_attribute_unused() BkInstructions limit)
{
	bk_kernels = portable_kernels;
#ifdef __x86_64__
	if (limit < BK_INSTRUCTIONS_AVX2 || !__builtin_cpu_supports("avx2") ||
		!__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2"))
		return;
	bk_kernels = avx2_kernels;

	/* Before Zen 3, AMD's pext and pdep take up to 10 times as long as the rounds. */
	bool is_bmi2_slow = __builtin_cpu_is("amdfam15h") || __builtin_cpu_is("amdfam17h");

	if (limit < BK_INSTRUCTIONS_BMI2 || (limit > BK_INSTRUCTIONS_BMI2 && is_bmi2_slow))
		return;
	bk_kernels.extract = extract_bmi2;
	bk_kernels.deposit = deposit_bmi2;
	if (limit < BK_INSTRUCTIONS_AVX512 || !__builtin_cpu_supports("avx512vpopcntdq"))
		return;
	bk_kernels.count_common = count_common_avx512;
	bk_kernels.count_runs = count_runs_avx512;
#endif
}

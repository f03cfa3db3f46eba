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

/* Without an instruction for it, bits move one run of the mask at a time. */
static inline uint64
move_by_runs(uint64 bits, uint64 mask, bool packing)
{
	uint64 moved = 0;
	int done = 0;

	if (mask == PG_UINT64_MAX)
		return bits;
	while (mask != 0)
	{
		int start = __builtin_ctzll(mask);
		int length = __builtin_ctzll(~(mask >> start));
		uint64 run = mask & ~(mask + (mask & -mask));

		moved |= packing ? (bits & run) >> (start - done) : bits << (start - done) & run;
		done += length;
		mask ^= run;
	}
	return moved;
}

static inline uint64
extract_word_portable(uint64 bits, uint64 mask)
{
	return move_by_runs(bits, mask, true);
}

static inline uint64
deposit_word_portable(uint64 bits, uint64 mask)
{
	return move_by_runs(bits, mask, false);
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
		return extract(bits, mask, out, lines, extract_word_##set);                                \
	}                                                                                              \
	static attributes void deposit_##set(const void *bits, const void *mask, void *out, int lines) \
	{                                                                                              \
		deposit(bits, mask, out, lines, deposit_word_##set);                                       \
	}                                                                                              \
	static const BkBitKernels set##_kernels = {                                                    \
		combine_##set,    add_##set,     count_common_##set,                                       \
		count_runs_##set, extract_##set, deposit_##set}

KERNELS(portable, );

#ifdef __x86_64__

#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define AVX512 __attribute__((target("avx512f,avx512vpopcntdq")))

static inline AVX2 uint64
extract_word_avx2(uint64 bits, uint64 mask)
{
	return _pext_u64(bits, mask);
}

static inline AVX2 uint64
deposit_word_avx2(uint64 bits, uint64 mask)
{
	return _pdep_u64(bits, mask);
}

KERNELS(avx2, AVX2);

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
	if (limit < BK_INSTRUCTIONS_AVX512 || !__builtin_cpu_supports("avx512vpopcntdq"))
		return;
	bk_kernels.count_common = count_common_avx512;
	bk_kernels.count_runs = count_runs_avx512;
#endif
}

/*
 * Loops over registers. Where the processor has AVX2, a vector loop takes as many registers as it
 * can, and the portable loop finishes the rest.
 */
#include "prelude.h"

#include <math.h>

#include "port/pg_bswap.h"

#include "hll/registers.h"

/* Eight registers of w bits fill w whole bytes. */
#define GROUP 8

/*
 * Up to this rank, 2^-rank is summed in fixed point. With at most 2^18 registers every partial sum
 * then fits in a double, so the order of adding cannot matter.
 */
#define FIXED_POINT_RANK 31

typedef struct FixedTally
{
	uint32 zeros;
	uint8 highest;
	uint64 sum;
} FixedTally;

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define VECTOR 32
#define IF_AVX2(call) (__builtin_cpu_supports("avx2") ? (call) : 0)

static inline AVX2 __m256i
both_lanes(const void *sixteen_bytes)
{
	return _mm256_broadcastsi128_si256(_mm_loadu_si128(sixteen_bytes));
}

static inline AVX2 void
raise_vector(uint8 *registers, __m256i others)
{
	__m256i *at = (__m256i *) registers;

	_mm256_storeu_si256(at, _mm256_max_epu8(_mm256_loadu_si256(at), others));
}

/*
 * Each lane holds two groups. A shuffle puts the two bytes around each register in a 16-bit word,
 * a multiplication moves the register to the top of it, and a shift to the bottom.
 */
static AVX2 uint32
raise_to_packed_avx2(uint8 *registers, uint32 count, const char *packed, int width,
					 BkBitOrder order)
{
	uint8 bytes[GROUP][2];
	uint16 factors[GROUP];

	for (int i = 0; i < GROUP; i++)
	{
		int byte = i * width / 8, bit = i * width % 8;

		bytes[i][0] = byte + (order == BK_MSB_FIRST);
		bytes[i][1] = byte + (order == BK_LSB_FIRST);
		factors[i] = 1 << (order == BK_MSB_FIRST ? bit : 16 - width - bit);
	}

	__m256i first_group = both_lanes(bytes);
	__m256i second_group = _mm256_add_epi8(first_group, _mm256_set1_epi8((char) width));
	__m256i to_top = both_lanes(factors);
	__m128i to_bottom = _mm_cvtsi32_si128(16 - width);
	Size size = bk_hll_packed_size(count, width), lane = (Size) 2 * width;
	uint32 done = 0;

	for (Size at = 0; at + lane + sizeof(__m128i) <= size; at += 2 * lane, done += VECTOR)
	{
		__m256i input = _mm256_loadu2_m128i((const __m128i *) (packed + at + lane),
											(const __m128i *) (packed + at));
		__m256i first = _mm256_mullo_epi16(_mm256_shuffle_epi8(input, first_group), to_top);
		__m256i second = _mm256_mullo_epi16(_mm256_shuffle_epi8(input, second_group), to_top);

		raise_vector(registers + done, _mm256_packus_epi16(_mm256_srl_epi16(first, to_bottom),
														   _mm256_srl_epi16(second, to_bottom)));
	}
	return done;
}

static AVX2 uint32
raise_to_avx2(uint8 *registers, uint32 count, const uint8 *others)
{
	uint32 done = 0;

	for (; done + VECTOR <= count; done += VECTOR)
		raise_vector(registers + done, _mm256_loadu_si256((const __m256i *) (others + done)));
	return done;
}

static inline AVX2 __m256i
sum_bytes(__m256i bytes)
{
	return _mm256_sad_epu8(bytes, _mm256_setzero_si256());
}

/* The sum of 2^(15 - rank) over the ranks from 0 to 15, looked up as its two bytes. */
static inline AVX2 __m256i
sum_powers(__m256i ranks)
{
	static const uint8 high_bytes[16] = {128, 64, 32, 16, 8, 4, 2, 1};
	static const uint8 low_bytes[16] = {[8] = 128, 64, 32, 16, 8, 4, 2, 1};

	/* Any other rank gets its top bit set, which a shuffle turns into zero. */
	__m256i index = _mm256_adds_epu8(ranks, _mm256_set1_epi8(0x70));
	__m256i high = sum_bytes(_mm256_shuffle_epi8(both_lanes(high_bytes), index));
	__m256i low = sum_bytes(_mm256_shuffle_epi8(both_lanes(low_bytes), index));

	return _mm256_add_epi64(_mm256_slli_epi64(high, 8), low);
}

static AVX2 uint32
tally_avx2(const uint8 *registers, uint32 count, FixedTally *tally)
{
	__m256i zero = _mm256_setzero_si256(), highest = zero, small = zero, large = zero;
	uint32 done = 0, zeros = 0;
	uint8 maxima[VECTOR];
	uint64 sums[4];

	for (; done + VECTOR <= count; done += VECTOR)
	{
		__m256i ranks = _mm256_loadu_si256((const __m256i *) (registers + done));

		zeros += __builtin_popcount(_mm256_movemask_epi8(_mm256_cmpeq_epi8(ranks, zero)));
		highest = _mm256_max_epu8(highest, ranks);
		small = _mm256_add_epi64(small, sum_powers(ranks));
		large = _mm256_add_epi64(large, sum_powers(_mm256_sub_epi8(ranks, _mm256_set1_epi8(16))));
	}
	_mm256_storeu_si256((__m256i *) maxima, highest);
	_mm256_storeu_si256((__m256i *) sums, _mm256_add_epi64(_mm256_slli_epi64(small, 16), large));
	*tally = (FixedTally){.zeros = zeros, .sum = sums[0] + sums[1] + sums[2] + sums[3]};
	for (int i = 0; i < VECTOR; i++)
		tally->highest = Max(tally->highest, maxima[i]);
	return done;
}
#else
#define IF_AVX2(call) 0
#endif

/* Where register i of a group lies in the group's word, which is big-endian for BK_MSB_FIRST. */
static inline int
shift_in_group(int i, int width, BkBitOrder order)
{
	return order == BK_MSB_FIRST ? 64 - (i + 1) * width : i * width;
}

void
bk_hll_raise_to_packed(uint8 *registers, uint32 count, const char *packed, int width,
					   BkBitOrder order)
{
	const char *end = packed + bk_hll_packed_size(count, width);
	uint32 done = IF_AVX2(raise_to_packed_avx2(registers, count, packed, width, order));

	for (packed += done / GROUP * width; done < count; done += GROUP, packed += width)
	{
		uint64 word = 0;

		if (packed + sizeof(word) <= end)
			word = bk_load64(packed);
		else
			memcpy(&word, packed, end - packed);
		if (order == BK_MSB_FIRST)
			word = pg_bswap64(word);
		for (int i = 0; i < (int) Min(count, GROUP); i++)
		{
			uint8 rank = word >> shift_in_group(i, width, order) & ((1 << width) - 1);

			registers[done + i] = Max(registers[done + i], rank);
		}
	}
}

void
bk_hll_raise_to(uint8 *registers, uint32 count, const uint8 *others)
{
	for (uint32 i = IF_AVX2(raise_to_avx2(registers, count, others)); i < count; i++)
		registers[i] = Max(registers[i], others[i]);
}

/* Closes the gaps between eight bytes of `width` bits: in pairs, then fours, then all. */
static inline uint64
squeeze(uint64 bytes, int width)
{
	const uint64 even_bytes = 0x00ff00ff00ff00ff, even_pairs = 0x0000ffff0000ffff;
	uint64 pairs = (bytes & even_bytes) | (bytes >> 8 & even_bytes) << width;
	uint64 fours = (pairs & even_pairs) | (pairs >> 16 & even_pairs) << 2 * width;

	return (uint32) fours | fours >> 32 << 4 * width;
}

void
bk_hll_pack(const uint8 *registers, uint32 count, char *packed, int width, BkBitOrder order)
{
	const char *end = packed + bk_hll_packed_size(count, width);

	for (uint32 done = 0; done < count; done += GROUP, packed += width)
	{
		uint64 word = 0;

		if (count >= GROUP)
			word = bk_load64(registers + done);
		else
			memcpy(&word, registers, count);
		word = order == BK_LSB_FIRST
				   ? squeeze(word, width)
				   : pg_bswap64(squeeze(pg_bswap64(word), width) << (64 - GROUP * width));
		if (packed + sizeof(word) <= end)
			bk_store64(packed, word);
		else
			memcpy(packed, &word, end - packed);
	}
}

static double
sum_in_order(const uint8 *registers, uint32 count, int highest)
{
	double powers[PG_UINT8_MAX + 1], sum = 0;

	for (int rank = 0; rank <= highest; rank++)
		powers[rank] = ldexp(1, -rank);
	for (uint32 i = 0; i < count; i++)
		sum += powers[registers[i]];
	return sum;
}

BkHllTally
bk_hll_tally(const uint8 *registers, uint32 count)
{
	FixedTally fixed = {0};

	for (uint32 i = IF_AVX2(tally_avx2(registers, count, &fixed)); i < count; i++)
	{
		fixed.zeros += registers[i] == 0;
		fixed.highest = Max(fixed.highest, registers[i]);
		fixed.sum += (uint32) 1 << FIXED_POINT_RANK >> Min(registers[i], FIXED_POINT_RANK);
	}
	return (BkHllTally){fixed.zeros, fixed.highest,
						fixed.highest <= FIXED_POINT_RANK
							? ldexp((double) fixed.sum, -FIXED_POINT_RANK)
							: sum_in_order(registers, count, fixed.highest)};
}

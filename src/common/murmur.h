/* Austin Appleby's hash functions, as postgresql-hll, Redis and Guava use them. */
#ifndef BITKIT_COMMON_MURMUR_H
#define BITKIT_COMMON_MURMUR_H

static inline uint64
bk_rotate_left(uint64 word, int bits)
{
	return word << bits | word >> (64 - bits);
}

/* Up to eight bytes as a zero-extended word. Overlapping loads avoid a loop and a call. */
static inline uint64
bk_load_short(const char *data, Size length)
{
	const uint8 *bytes = (const uint8 *) data;

	if (length == 8)
		return bk_load64(data);
	if (length >= 4)
		return bk_load32(data) | (uint64) bk_load32(data + length - 4) << 8 * (length - 4);
	if (length == 0)
		return 0;
	return bytes[0] | (uint64) bytes[length / 2] << 8 * (length / 2) |
		   (uint64) bytes[length - 1] << 8 * (length - 1);
}

static inline uint64
bk_murmur3_scramble(uint64 word)
{
	word = (word ^ word >> 33) * 0xff51afd7ed558ccd;
	word = (word ^ word >> 33) * 0xc4ceb9fe1a85ec53;
	return word ^ word >> 33;
}

typedef struct BkMurmur128
{
	uint64 first, second;
} BkMurmur128;

#define BK_MURMUR3_C1 UINT64CONST(0x87c37b91114253d5)
#define BK_MURMUR3_C2 UINT64CONST(0x4cf5ad432745937f)

/* Ends a hash whose state is `a` and `b`, given the bytes after its last block of 16 as two words.
 */
static pg_attribute_always_inline BkMurmur128
bk_murmur3_finish(uint64 a, uint64 b, uint64 first_word, uint64 second_word, Size length)
{
	a ^= bk_rotate_left(first_word * BK_MURMUR3_C1, 31) * BK_MURMUR3_C2 ^ length;
	b ^= bk_rotate_left(second_word * BK_MURMUR3_C2, 33) * BK_MURMUR3_C1 ^ length;
	a += b;
	b = bk_murmur3_scramble(b + a);
	a = bk_murmur3_scramble(a) + b;
	return (BkMurmur128){a, a + b};
}

/* MurmurHash3_x64_128. A constant length leaves no branch. */
static pg_attribute_always_inline BkMurmur128
bk_murmur3_128(const char *data, Size length, uint32 seed)
{
	uint64 a = seed, b = seed;
	Size left = length;

	for (; left >= 16; left -= 16, data += 16)
	{
		a ^= bk_rotate_left(bk_load64(data) * BK_MURMUR3_C1, 31) * BK_MURMUR3_C2;
		a = (bk_rotate_left(a, 27) + b) * 5 + 0x52dce729;
		b ^= bk_rotate_left(bk_load64(data + 8) * BK_MURMUR3_C2, 33) * BK_MURMUR3_C1;
		b = (bk_rotate_left(b, 31) + a) * 5 + 0x38495ab5;
	}
	return bk_murmur3_finish(a, b, bk_load_short(data, Min(left, 8)),
							 left > 8 ? bk_load_short(data + 8, left - 8) : 0, length);
}

static inline uint64
bk_murmur64a(const char *data, Size length, uint64 seed)
{
	const uint64 factor = 0xc6a4a7935bd1e995;
	uint64 hash = seed ^ length * factor;

	for (; length >= 8; length -= 8, data += 8)
	{
		uint64 word = bk_load64(data) * factor;

		hash = (hash ^ (word ^ word >> 47) * factor) * factor;
	}
	if (length > 0)
		hash = (hash ^ bk_load_short(data, length)) * factor;
	hash = (hash ^ hash >> 47) * factor;
	return hash ^ hash >> 47;
}

#endif

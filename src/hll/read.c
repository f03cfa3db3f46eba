/* Checking and reading stored sketches. */
#include "prelude.h"

#include "hll/format.h"

#define V1_MAX_HASHES 16383

/* Fails the calling function, which has an `escontext`. */
#define REFUSE(sqlstate, ...)                                                                      \
	ereturn(escontext, false, errcode(sqlstate), errmsg("invalid hll value"),                      \
			errdetail(__VA_ARGS__))
#define MALFORMED(...) REFUSE(ERRCODE_DATA_EXCEPTION, __VA_ARGS__)
#define OUT_OF_RANGE(...) REFUSE(ERRCODE_INVALID_PARAMETER_VALUE, __VA_ARGS__)

static bool
parse_v1_shape(const uint8 *bytes, BkHllHeader *header, Node *escontext)
{
	BkHllShape shape = {.version = BK_HLL_V1,
						.log2m = bytes[1] & 31,
						.regwidth = (bytes[1] >> 5) + 1,
						.threshold_code = bytes[2] & 63,
						.sparseon = bytes[2] >> 6 & 1};

	if (shape.log2m > BK_HLL_V1_MAX_LOG2M)
		OUT_OF_RANGE("Its log2m is %d, and the most is %d.", shape.log2m, BK_HLL_V1_MAX_LOG2M);
	if (shape.regwidth > BK_HLL_V1_MAX_REGWIDTH)
		OUT_OF_RANGE("Its regwidth is %d, and the most is %d.", shape.regwidth,
					 BK_HLL_V1_MAX_REGWIDTH);

	/* Once a sketch has registers, its threshold is only a label. */
	if ((header->type == BK_HLL_EMPTY || header->type == BK_HLL_EXPLICIT) &&
		bk_hll_stated_threshold(&shape) > BK_HLL_V1_MAX_EXPTHRESH)
		OUT_OF_RANGE("Its expthresh is %lld, and the most is %d.",
					 (long long) bk_hll_stated_threshold(&shape), BK_HLL_V1_MAX_EXPTHRESH);
	header->shape = shape;
	return true;
}

static bool
parse_native_shape(const uint8 *bytes, BkHllHeader *header, Node *escontext)
{
	int log2m = bytes[1], hash = bytes[2], key_type = bytes[3];

	if (log2m < BK_HLL_MIN_LOG2M || log2m > BK_HLL_MAX_LOG2M)
		OUT_OF_RANGE("Its log2m is %d, and must be between %d and %d.", log2m, BK_HLL_MIN_LOG2M,
					 BK_HLL_MAX_LOG2M);
	if (hash != BK_HASH_XXH3 && hash != BK_HASH_REDIS)
		MALFORMED("Hash %d is unknown.", hash);
	if (key_type > BK_KEY_ROW)
		MALFORMED("Key type %d is unknown.", key_type);
	if (hash == BK_HASH_REDIS ? key_type != BK_KEY_TEXT
							  : (key_type == BK_KEY_NONE) != (header->type == BK_HLL_EMPTY))
		MALFORMED("Key type %d does not go with hash %d and type %d.", key_type, hash,
				  header->type);
	header->shape = bk_hll_native_shape(log2m, hash, key_type);
	return true;
}

/* Sets the header's count. False if no body of its type has this size. */
static bool
count_body(BkHllHeader *header, Size size)
{
	const BkHllShape *shape = &header->shape;
	bool native = bk_hll_is_native(shape);
	uint32 registers = bk_hll_register_count(shape);
	int word_bits = bk_hll_sparse_word_bits(shape);

	switch (header->type)
	{
		case BK_HLL_EXPLICIT:
			header->count = size / sizeof(uint64);
			return size % sizeof(uint64) == 0 &&
				   (native ? size > 0 && header->count <= bk_hll_threshold(shape)
						   : header->count <= V1_MAX_HASHES);
		case BK_HLL_SPARSE:
			header->count = size * 8 / word_bits;
			return size <= bk_hll_packed_size(registers, word_bits) && size * 8 % word_bits < 8 &&
				   (!native || (size > 0 && bk_hll_sparse_is_smaller(shape, header->count)));
		case BK_HLL_FULL:
			header->count = registers;
			return size == bk_hll_packed_size(registers, shape->regwidth);
		default:
			return size == 0;
	}
}

bool
bk_hll_parse_header(const char *data, Size size, BkHllHeader *header, Node *escontext)
{
	static const char *const type_names[] = {"UNDEFINED", "EMPTY", "EXPLICIT", "SPARSE", "FULL"};
	const uint8 *bytes = (const uint8 *) data;
	int version = size > 0 ? bytes[0] >> 4 : BK_HLL_V1;
	bool native = version == BK_HLL_NATIVE;

	*header = (BkHllHeader){.size = native ? BK_HLL_NATIVE_HEADER : BK_HLL_V1_HEADER};
	if (version != BK_HLL_V1 && !native)
		ereturn(escontext, false, errcode(ERRCODE_DATA_EXCEPTION), errmsg("invalid hll value"),
				errdetail("Format version %d is unknown.", version),
				size >= 4 && memcmp(data, "HYLL", 4) == 0
					? errhint("Read a Redis string with hll_from_redis.")
					: errhint("As text, a sketch is \"\\x\" and hex digits. To count keys, use "
							  "hll_agg or hll_insert."));
	if (size < header->size)
		MALFORMED("It has %zu bytes, and the header alone takes %zu.", size, header->size);
	header->type = bytes[0] & 15;
	if (header->type > BK_HLL_FULL || (native && header->type == BK_HLL_UNDEFINED))
		MALFORMED("Type %d is unknown.", header->type);
	if (!(native ? parse_native_shape : parse_v1_shape)(bytes, header, escontext))
		return false;
	if (!count_body(header, size - header->size))
		MALFORMED("A body of %zu bytes is wrong for type %s with log2m %d and regwidth %d.",
				  size - header->size, type_names[header->type], header->shape.log2m,
				  header->shape.regwidth);
	return true;
}

/*
 * Loads the four bytes that end with the word's last. No word is longer than 24 bits, and the
 * header lies before the body, so they cover it and lie inside the value.
 */
static inline uint32
sparse_word_at(const BkHllShape *shape, const char *body, uint32 i)
{
	int bits = bk_hll_sparse_word_bits(shape);
	uint32 end = (i + 1) * bits;
	uint32 bytes = bk_load32(body + (end + 7) / 8 - sizeof(uint32));

	return bk_hll_is_native(shape) ? bytes >> 8
								   : pg_bswap32(bytes) >> (-end % 8) & (((uint32) 1 << bits) - 1);
}

static uint8 *
unpack(const BkHllHeader *header, const char *body)
{
	uint8 *registers = palloc0(header->count);

	bk_hll_raise_to_packed(registers, header->count, body, header->shape.regwidth,
						   bk_hll_bit_order(&header->shape));
	return registers;
}

static bool
validate_hashes(const BkHllHeader *header, const char *body, Node *escontext)
{
	for (uint32 i = 1; i < header->count; i++)
		if (bk_hll_stored_hash(&header->shape, body, i - 1) >=
			bk_hll_stored_hash(&header->shape, body, i))
			MALFORMED("Its hashes do not ascend at position %u.", i);
	return true;
}

static bool
validate_native_words(const BkHllHeader *header, const char *body, Node *escontext)
{
	const BkHllShape *shape = &header->shape;
	uint32 lowest_index = 0;

	for (uint32 i = 0; i < header->count; i++)
	{
		uint32 word = sparse_word_at(shape, body, i), index = word >> BK_HLL_NATIVE_REGWIDTH;
		int rank = word & ((1 << BK_HLL_NATIVE_REGWIDTH) - 1);

		if (index < lowest_index || index >= bk_hll_register_count(shape))
			MALFORMED("Register %u is out of order or out of range.", index);
		if (rank < 1 || rank > bk_hll_top_rank(shape))
			MALFORMED("Register %u holds %d, outside 1 to %d.", index, rank,
					  bk_hll_top_rank(shape));
		lowest_index = index + 1;
	}
	return true;
}

static bool
validate_native_registers(const BkHllHeader *header, const char *body, Node *escontext)
{
	uint8 *registers = unpack(header, body);
	BkHllTally tally = bk_hll_tally(registers, header->count);

	pfree(registers);
	if (tally.highest > bk_hll_top_rank(&header->shape))
		MALFORMED("A register holds %d, and the most is %d.", tally.highest,
				  bk_hll_top_rank(&header->shape));
	if (bk_hll_sparse_is_smaller(&header->shape, header->count - tally.zeros))
		MALFORMED("It is FULL with only %u registers filled.", header->count - tally.zeros);
	return true;
}

bool
bk_hll_validate(const char *data, Size size, BkHllHeader *header, Node *escontext)
{
	if (!bk_hll_parse_header(data, size, header, escontext))
		return false;

	const char *body = data + header->size;

	if (header->type == BK_HLL_EXPLICIT)
		return validate_hashes(header, body, escontext);

	/* In version 1 any bits are valid registers. A native sketch has just one valid stored form. */
	if (bk_hll_is_native(&header->shape) && header->type == BK_HLL_SPARSE)
		return validate_native_words(header, body, escontext);
	if (bk_hll_is_native(&header->shape) && header->type == BK_HLL_FULL)
		return validate_native_registers(header, body, escontext);
	return true;
}

static void
merge_explicit(BkHll *target, const BkHllHeader *header, const char *body)
{
	uint64 *hashes = palloc(header->count * sizeof(uint64));

	for (uint32 i = 0; i < header->count; i++)
		hashes[i] = bk_hll_stored_hash(&header->shape, body, i);
	bk_hll_merge_hashes(target, hashes, header->count, true);
	pfree(hashes);
}

/*
 * Merges sparse words as hashes, which keeps a small target small. False, with nothing done, for
 * words that only version 1 allows: out of order, or with a rank that no hash has.
 */
static bool
merge_words_as_hashes(BkHll *target, const BkHllHeader *header, const char *body)
{
	BkHllShape shape = header->shape;
	int highest_rank = 64 - shape.log2m + bk_hll_is_native(&shape);
	uint64 *hashes = palloc(header->count * sizeof(uint64));
	uint32 count = 0, lowest_index = 0, i;

	for (i = 0; i < header->count; i++)
	{
		uint32 word = sparse_word_at(&shape, body, i), index = word >> shape.regwidth;
		int rank = word & ((1 << shape.regwidth) - 1);

		/* Padding can look like a word of rank 0. */
		if (rank == 0)
			continue;
		if (index < lowest_index || rank > highest_rank)
			break;
		hashes[count++] = bk_hll_hash_of_rank(&shape, index, rank);
		lowest_index = index + 1;
	}
	if (i == header->count)
		bk_hll_merge_hashes(target, hashes, count, false);
	pfree(hashes);
	return i == header->count;
}

/* Of two words for one register the later counts, as it does in postgresql-hll. */
static uint8 *
scatter_words(const BkHllHeader *header, const char *body)
{
	const BkHllShape *shape = &header->shape;
	uint8 *registers = palloc0(bk_hll_register_count(shape));

	for (uint32 i = 0; i < header->count; i++)
	{
		uint32 word = sparse_word_at(shape, body, i);
		int rank = word & ((1 << shape->regwidth) - 1);

		if (rank != 0)
			registers[word >> shape->regwidth & (bk_hll_register_count(shape) - 1)] = rank;
	}
	return registers;
}

void
bk_hll_merge_stored(BkHll *target, const BkHllHeader *header, const char *data)
{
	const BkHllShape *shape = &header->shape;
	const char *body = data + header->size;

	if (!bk_hll_begin_merge(target, shape, header->type))
		return;
	if (header->type == BK_HLL_EXPLICIT)
		merge_explicit(target, header, body);
	else if (header->type == BK_HLL_FULL && shape->log2m == target->shape.log2m)
		bk_hll_raise_to_packed(bk_hll_make_full(target), header->count, body, shape->regwidth,
							   bk_hll_bit_order(shape));
	else if (header->type == BK_HLL_FULL || !merge_words_as_hashes(target, header, body))
	{
		uint8 *registers =
			header->type == BK_HLL_FULL ? unpack(header, body) : scatter_words(header, body);

		bk_hll_merge_registers(target, registers, shape->log2m);
		pfree(registers);
	}
}

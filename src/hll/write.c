/* Writing sketches in their stored form. */
#include "prelude.h"

#include "common/value.h"
#include "hll/format.h"

/* How a sketch is to be stored, and its registers if it has any. */
typedef struct Layout
{
	BkHllType type;
	Size header_size;
	Size body_size;
	const uint8 *registers;
	uint32 filled;
} Layout;

static bool
prefers_sparse(const BkHllShape *shape, uint32 filled, int max_sparse)
{
	if (max_sparse == -1 || bk_hll_is_native(shape))
		return shape->sparseon && bk_hll_sparse_is_smaller(shape, filled);
	return shape->sparseon && filled <= (uint32) max_sparse;
}

static Layout
choose_layout(const BkHll *sketch, int max_sparse)
{
	const BkHllShape *shape = &sketch->shape;
	uint32 count = bk_hll_register_count(shape);
	Layout layout = {
		.type = sketch->type,
		.header_size = bk_hll_is_native(shape) ? BK_HLL_NATIVE_HEADER : BK_HLL_V1_HEADER,
		.body_size = sketch->count * sizeof(uint64),
	};

	if (sketch->type < BK_HLL_SPARSE)
		return layout;

	layout.registers = bk_hll_borrow_registers(sketch);
	layout.filled = count - bk_hll_tally(layout.registers, count).zeros;
	layout.type = prefers_sparse(shape, layout.filled, max_sparse) ? BK_HLL_SPARSE : BK_HLL_FULL;
	layout.body_size = layout.type == BK_HLL_SPARSE
						   ? bk_hll_packed_size(layout.filled, bk_hll_sparse_word_bits(shape))
						   : bk_hll_packed_size(count, shape->regwidth);
	return layout;
}

Size
bk_hll_stored_size(const BkHll *sketch, int max_sparse)
{
	Layout layout = choose_layout(sketch, max_sparse);

	if (layout.registers != NULL)
		bk_hll_release(sketch, layout.registers);
	return layout.header_size + layout.body_size;
}

static void
write_header(const BkHllShape *shape, BkHllType type, uint8 *bytes)
{
	bytes[0] = shape->version << 4 | type;
	if (bk_hll_is_native(shape))
	{
		bytes[1] = shape->log2m;
		bytes[2] = shape->hash;
		bytes[3] = shape->key_type;
	}
	else
	{
		bytes[1] = (shape->regwidth - 1) << 5 | shape->log2m;
		bytes[2] = shape->sparseon << 6 | shape->threshold_code;
	}
}

static void
write_hashes(const BkHll *sketch, char *body)
{
	int64 *hashes = bk_hll_sorted_hashes(sketch);

	for (uint32 i = 0; i < sketch->count; i++)
		bk_store64(body + i * sizeof(uint64), bk_hll_swap_hash(&sketch->shape, hashes[i]));
	pfree(hashes);
}

/* A bit for each of up to 64 registers that is not zero. */
static inline uint64
filled_mask(const uint8 *registers, uint32 count)
{
	uint64 mask = 0;
	uint32 i = 0;

	/* Ranks are below 128, so adding 127 sets their top bit; a multiplication gathers those. */
	for (; i + 8 <= count; i += 8)
	{
		uint64 tops = (bk_load64(registers + i) + 0x7f7f7f7f7f7f7f7f) & 0x8080808080808080;

		mask |= tops * 0x0002040810204081 >> 56 << i;
	}
	for (; i < count; i++)
		mask |= (uint64) (registers[i] != 0) << i;
	return mask;
}

/* The sparse word of each filled register, in new memory. */
static uint32 *
list_words(const BkHllShape *shape, const Layout *layout)
{
	uint32 *words = palloc(layout->filled * sizeof(uint32));
	uint32 span = Min(bk_hll_register_count(shape), 64);

	for (uint32 start = 0, count = 0; count < layout->filled; start += span)
		for (uint64 mask = filled_mask(layout->registers + start, span); mask; mask &= mask - 1)
		{
			uint32 index = start + pg_rightmost_one_pos64(mask);

			words[count++] = index << shape->regwidth | layout->registers[index];
		}
	return words;
}

/* Words of `bits` bits without gaps, from the top bit of each byte down. */
static void
pack_words(const uint32 *words, uint32 count, int bits, char *body)
{
	uint64 pending = 0;
	int pending_bits = 0;

	for (uint32 i = 0; i < count; i++)
	{
		pending = pending << bits | words[i];
		pending_bits += bits;
		if (pending_bits >= 32)
		{
			pending_bits -= 32;
			bk_store32(body, pg_bswap32((uint32) (pending >> pending_bits)));
			body += sizeof(uint32);
		}
	}

	uint32 last = pg_bswap32((uint32) (pending << (32 - pending_bits)));

	memcpy(body, &last, (pending_bits + 7) / 8);
}

static void
write_words(const BkHllShape *shape, const Layout *layout, char *body)
{
	uint32 *words = list_words(shape, layout);

	if (bk_hll_is_native(shape))
		for (uint32 i = 0; i < layout->filled; i++)
			memcpy(body + 3 * (Size) i, &words[i], 3);
	else
		pack_words(words, layout->filled, bk_hll_sparse_word_bits(shape), body);
	pfree(words);
}

void
bk_hll_write(const BkHll *sketch, int max_sparse, char *data)
{
	const BkHllShape *shape = &sketch->shape;
	Layout layout = choose_layout(sketch, max_sparse);
	char *body = data + layout.header_size;

	write_header(shape, layout.type, (uint8 *) data);
	if (layout.type == BK_HLL_EXPLICIT)
		write_hashes(sketch, body);
	if (layout.registers == NULL)
		return;
	if (layout.type == BK_HLL_SPARSE)
		write_words(shape, &layout, body);
	else
		bk_hll_pack(layout.registers, bk_hll_register_count(shape), body, shape->regwidth,
					bk_hll_bit_order(shape));
	bk_hll_release(sketch, layout.registers);
}

bytea *
bk_hll_unite_explicit(const BkHllHeader *header, const char *data, const char *hashes, uint32 count)
{
	BkHllShape shape = header->shape;
	uint32 own_count = header->count, i = 0, j = 0;

	if (own_count + count > bk_hll_threshold(&shape))
		return NULL;

	bytea *value = bk_value_alloc("hll", header->size + (own_count + count) * sizeof(uint64));
	const char *own = data + header->size;
	char *end = VARDATA(value) + header->size;

	write_header(&shape, BK_HLL_EXPLICIT, (uint8 *) VARDATA(value));
	for (; i < own_count && j < count; end += sizeof(uint64))
	{
		int64 a = bk_hll_stored_hash(&shape, own, i), b = bk_hll_stored_hash(&shape, hashes, j);

		bk_store64(end, bk_hll_swap_hash(&shape, Min(a, b)));
		i += a <= b;
		j += b <= a;
	}

	const char *rest = i < own_count ? own + i * sizeof(uint64) : hashes + j * sizeof(uint64);
	Size rest_size = (own_count - i + count - j) * sizeof(uint64);

	memcpy(end, rest, rest_size);
	SET_VARSIZE(value, end + rest_size - (char *) value);
	return value;
}

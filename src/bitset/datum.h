/* Bitsets as SQL values: reading arguments, and making expanded results and aggregate states. */
#ifndef BITKIT_BITSET_DATUM_H
#define BITKIT_BITSET_DATUM_H

#include "bitset/format.h"
#include "bitset/set.h"
#include "common/expanded.h"
#include "common/pending.h"
#include "storage/reader.h"

typedef struct BkExpandedBitset
{
	ExpandedObjectHeader header;
	BkBitset set;
	BkPending pending; /* members that bitset_agg has yet to add to its state; results have none */
} BkExpandedBitset;

/* The set, with its pending members added. */
static inline BkBitset *
bk_bitset_flush(BkExpandedBitset *object)
{
	for (uint32 i = 0; i < object->pending.count; i++)
		bk_bitset_add(&object->set, (int64) object->pending.items[i]);
	object->pending.count = 0;
	return &object->set;
}

extern const ExpandedObjectMethods bk_bitset_result_methods;
extern const ExpandedObjectMethods bk_bitset_state_methods;

/* An argument, of which only the parts asked for are read. See storage/reader.h for how long they
 * last. */
typedef struct BkBitsetReader
{
	const BkBitset *expanded; /* or NULL, and `flat` reads it */
	BkReader flat;
	Size size; /* of the bits */
} BkBitsetReader;

static inline void
bk_bitset_open(BkBitsetReader *reader, Datum datum)
{
	BkExpandedBitset *object = bk_expanded_get(datum, &bk_bitset_result_methods);

	if (object == NULL)
		object = bk_expanded_get(datum, &bk_bitset_state_methods);
	if (object != NULL)
	{
		*reader = (BkBitsetReader){.expanded = bk_bitset_flush(object)};
		reader->size = reader->expanded->size;
		return;
	}
	reader->expanded = NULL;
	bk_reader_open(&reader->flat, datum);
	reader->size = Max(reader->flat.size, BK_BITSET_HEADER_BYTES) - BK_BITSET_HEADER_BYTES;
}

/* Up to `length` bytes of the bits: fewer, or none, where the value ends first. */
static inline BkBits
bk_bitset_read(BkBitsetReader *reader, Size offset, Size length)
{
	if (offset >= reader->size || length == 0)
		return (BkBits){(const uint8 *) "", 0};
	length = Min(length, reader->size - offset);
	if (reader->expanded != NULL)
		return (BkBits){reader->expanded->bytes + offset, length};
	return (BkBits){
		(const uint8 *) bk_reader_slice(&reader->flat, BK_BITSET_HEADER_BYTES + offset, length),
		length};
}

static inline bool
bk_bitset_look_up(Datum set, int64 position)
{
	BkBitsetReader reader;

	bk_bitset_open(&reader, set);

	BkBits byte = bk_bitset_read(&reader, position / 8, 1);

	return byte.size > 0 && (byte.bytes[0] >> position % 8 & 1) != 0;
}

static inline bool
bk_bitset_has(Datum set, int64 position)
{
	return BK_PROBING(bk_bitset_look_up(set, position));
}

/* The start of a value's bits: at most `length` bytes. */
extern BkBits bk_bitset_read_start(Datum datum, Size length);

#define bk_bitset_read_all(datum) bk_bitset_read_start(datum, SIZE_MAX)

extern int64 bk_bitset_read_count(BkBitsetReader *reader);

/* The highest member, or BK_NO_POSITION. */
extern int64 bk_bitset_read_last(BkBitsetReader *reader);

/* A new, empty result. */
extern BkExpandedBitset *bk_bitset_result(void);

/* As much of an operand as can matter to `set op operand`. */
extern BkBits bk_bitset_read_operand(const BkBitset *set, BkBitOp op, Datum operand);

/* A position that is only looked at or cleared may be any size, but not negative (22003). */
static inline int64
bk_bitset_position_arg(FunctionCallInfo fcinfo, int argument)
{
	int64 position = PG_GETARG_INT64(argument);

	if (unlikely(position < 0))
		bk_bitset_check_storable(position, NULL);
	return position;
}

#endif

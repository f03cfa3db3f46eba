/*
 * A cursor over another system's bytes, which collects the members that it passes.
 *
 * The first fault is kept, and every later read gives zero and consumes nothing. A format's reader
 * therefore needs to look for a fault only in its loops.
 */
#ifndef BITKIT_INTERCHANGE_IMPORT_H
#define BITKIT_INTERCHANGE_IMPORT_H

#include "roaring/core/accumulator.h"

typedef struct BkImport
{
	const char *data;
	Size size;
	Size at;
	BkWidth width;     /* of the type asked for; only ClickHouse's layout depends on it */
	bool check_only;   /* the caller wants no set */
	bool has_magic;    /* the bytes name their format, whether or not the rest is valid */
	const char *fault; /* a sentence, or NULL */
	const char *hint;  /* a way out of the fault, or NULL */
	uint64 greatest;   /* of the members so far */
	BkSet chunks;      /* of the bitmaps so far; they borrow from `data` */
	BkAccumulator *listed;
} BkImport;

extern void bk_import_fail(BkImport *in, const char *format, ...)
	__attribute__((format(__printf__, 2, 3)));

static inline Size
bk_import_left(const BkImport *in)
{
	return in->size - in->at;
}

/* Unsigned numbers of up to 8 bytes. A varint has 7 bits a byte, lowest first. */
extern uint64 bk_import_little_endian(BkImport *in, int bytes);
extern uint32 bk_import_big_endian32(BkImport *in);
extern uint64 bk_import_varint(BkImport *in);

/* Members of `bytes` bytes each, in any order. `high` supplies the upper half of 4-byte ones. */
extern void bk_import_list(BkImport *in, uint64 count, int bytes, uint32 high);

/* Reads one 32-bit bitmap, whose members get `high` as their upper half. */
typedef void (*BkBitmapReader)(BkImport *in, uint32 high);

extern void bk_import_portable(BkImport *in, uint32 high);

typedef enum BkBucketKeys
{
	BK_KEYS_LITTLE_ENDIAN,
	BK_KEYS_BIG_ENDIAN,
	BK_KEYS_BIG_ENDIAN_SIGNED /* the negative ones come first */
} BkBucketKeys;

/* Pairs of an ascending 32-bit key and a bitmap: the body of every 64-bit format. */
extern void bk_import_buckets(BkImport *in, uint64 count, BkBucketKeys keys, BkBitmapReader read);

/* The members of valid input. The set borrows from the input and its bytes. */
extern BkSet bk_import_set(BkImport *in);

#endif

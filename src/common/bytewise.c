/* Indexes and hash partitions store what these return, so it can never change. */
#include "prelude.h"

#include "common/bytewise.h"
#include "common/keys.h"
#include "storage/reader.h"

int
bk_compare_bytewise(Datum left, Datum right)
{
	BkReader a, b;

	bk_reader_open(&a, left);
	bk_reader_open(&b, right);
	if (a.size != b.size)
		return a.size < b.size ? -1 : 1;

	int order = memcmp(bk_reader_whole(&a), bk_reader_whole(&b), a.size);

	return (order > 0) - (order < 0);
}

uint64
bk_hash_bytewise(Datum value, uint64 seed)
{
	BkReader reader;

	bk_reader_open(&reader, value);
	return XXH3_64bits_withSeed(bk_reader_whole(&reader), reader.size, seed);
}

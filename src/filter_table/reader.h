/* Probing and scanning the rows of a filter table that one snapshot sees. */
#ifndef BITKIT_FILTER_TABLE_READER_H
#define BITKIT_FILTER_TABLE_READER_H

#include "bloom/census.h"
#include "filter_table/parts/cursor.h"

typedef struct BkTableReader
{
	BkFilterTable *table;
	Snapshot snapshot;
	BkRowCursor cursor;
	TransactionId header_author;
	bool has_shape;
	const char *doubt; /* a sentence on why it may lack keys, or NULL */
} BkTableReader;

/* Reads the table's shape. */
extern void bk_reader_begin(BkTableReader *reader, BkFilterTable *table, Snapshot snapshot);
extern void bk_reader_end(BkTableReader *reader);

/* Sets found[i] where hashes[i] may be present. It is quickest when the hashes are sorted. */
extern void bk_reader_probe(BkTableReader *reader, const uint64 *hashes, Size count, bool *found);

typedef struct BkTableCensus
{
	BkBloomCensus all;    /* level 0, with every listed and loose key set as bits */
	BkBloomCensus stored; /* its bits alone */
	int64 other_keys;     /* those that are not in these */
	double print_rate;    /* the false positives of the other levels */
	bool has_grown;
} BkTableCensus;

/* Takes account of the sorted hashes in `more`. If `cells` is not NULL, it gets what `all` counts.
 */
extern BkTableCensus bk_reader_census(BkTableReader *reader, const uint64 *more, Size more_count,
									  uint8 *cells);

/* About how many more keys level 0 is sized for, going by its first parts. */
extern double bk_reader_room(BkTableReader *reader);

#endif

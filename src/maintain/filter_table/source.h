/* A column whose values are the keys of a filter table. */
#ifndef BITKIT_MAINTAIN_FILTER_TABLE_SOURCE_H
#define BITKIT_MAINTAIN_FILTER_TABLE_SOURCE_H

#include "catalog/pg_type.h"
#include "utils/relcache.h"

#include "common/keys.h"

typedef struct BkKeySource
{
	Oid table;
	AttrNumber column;
	Oid base_type; /* beneath any domains */
	BkKeyType key_type;
} BkKeySource;

/* Takes the name as it stands, or failing that as SQL would read it. */
extern AttrNumber bk_find_column(Oid table, const char *name);

/* Raises 42804 unless equal values of the column always make equal keys. */
extern BkKeySource bk_key_source(Relation relation, AttrNumber column);

static inline uint64
bk_source_hash(const BkKeySource *source, Datum value)
{
	if (source->base_type == INT4OID)
		value = Int64GetDatum(DatumGetInt32(value));
	else if (source->base_type == INT2OID)
		value = Int64GetDatum(DatumGetInt16(value));
	return bk_key_hash(source->key_type, value);
}

#endif

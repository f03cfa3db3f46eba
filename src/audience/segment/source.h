/* A table or view that segments and retention read. */
#ifndef BITKIT_AUDIENCE_SEGMENT_SOURCE_H
#define BITKIT_AUDIENCE_SEGMENT_SOURCE_H

#include "utils/jsonb.h"

#include "audience/segment/tags.h"

/* A column of bitmaps or of bit-sliced indexes. */
typedef struct BkSourceColumn
{
	const char *sql_name;
	Oid type;
	BkWidth width;
} BkSourceColumn;

typedef struct BkSegmentSource
{
	Oid relation;
	const char *name;     /* for messages */
	const char *sql_name; /* qualified and quoted */
	Oid schema;           /* of bitkit's types */
	BkSourceColumn bitmap;
	BkTagType tag;
	Oid day_type;     /* InvalidOid if there is no column `day` */
	const char *keys; /* the condition that restricts its rows, or NULL */
	bool has_immutable_keys;
	struct BkDayDefinition *day; /* found when it is first needed */
} BkSegmentSource;

/*
 * Locks the relation and finds its columns. Among bitmaps it prefers those of `width`. `function`
 * is the one of bitkit's that reads it, and `keys` may be a null pointer.
 */
extern BkSegmentSource *bk_segment_source(Oid relation, Oid function, BkWidth width, Jsonb *keys);

/* False if it has no column `day`. Raises 42804 if that is not a date or a timestamp. */
extern bool bk_source_has_days(const BkSegmentSource *source);

/* False if it has no such column. Raises 42804 if that is not a bsi or a bsi64. */
extern bool bk_find_bsi_column(const BkSegmentSource *source, const char *name,
							   BkSourceColumn *column);

#endif

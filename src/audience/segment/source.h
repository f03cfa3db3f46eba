/* The table or view that rb_segment reads. */
#ifndef BITKIT_AUDIENCE_SEGMENT_SOURCE_H
#define BITKIT_AUDIENCE_SEGMENT_SOURCE_H

#include "roaring/core/width.h"

typedef enum BkTagKind
{
	BK_TAGS_TEXT,
	BK_TAGS_INTEGER,
	BK_TAGS_ENUM
} BkTagKind;

typedef struct BkSegmentSource
{
	const char *name;          /* for messages */
	const char *sql_name;      /* qualified and quoted */
	const char *bitmap_column; /* quoted */
	Oid bitmap_type;
	BkWidth width;
	BkTagKind tag_kind;
	Oid tag_type; /* the type of the values that the column `tag` is compared with */
	Oid day_type; /* InvalidOid if there is no column `day` */
} BkSegmentSource;

/* Locks the relation and finds its columns. `function` is rb_segment or rb64_segment. */
extern BkSegmentSource bk_segment_source(Oid relation_id, Oid function, BkWidth width);

/* Raises an error unless the source has a column `day` of type date. */
extern void bk_require_day_column(const BkSegmentSource *source);

/* The value of type tag_type that a tag stands for. False if that type has no such value. */
extern bool bk_tag_value(const BkSegmentSource *source, const char *tag, Datum *value);

#endif

/* Matches the tags of rows with those of an expression, by the column's own equality. */
#ifndef BITKIT_AUDIENCE_SEGMENT_TAGS_H
#define BITKIT_AUDIENCE_SEGMENT_TAGS_H

#include "audience/segment/expression.h"

#define BK_UNKNOWN_TAG_HINT                                                                        \
	"Check its spelling and letter case. If it may be missing, write a question mark after it."

/* How the values of a column are compared. */
typedef struct BkTagType
{
	Oid type; /* the column's own, or text for varchar and name */
	Oid collation;
	FmgrInfo *compare;
} BkTagType;

/* False unless the type is a string, an integer or an enum. */
extern bool bk_tag_type(Oid column_type, Oid collation, BkTagType *type);

typedef struct BkTagEntry
{
	Datum value;
	int position; /* in the list that the index was made from */
} BkTagEntry;

/* Sorted by value. It leaves out a tag that is no value of the type, such as a word for integer. */
typedef struct BkTagIndex
{
	BkTagType type;
	BkTagEntry *entries;
	int count;
} BkTagIndex;

/* `tags` is a list of BkTags. */
extern BkTagIndex bk_index_tags(BkTagType type, const List *tags);

/* How many entries equal the value. They start at `*first`. */
extern int bk_match_tag(const BkTagIndex *index, Datum value, const BkTagEntry **first);

#endif

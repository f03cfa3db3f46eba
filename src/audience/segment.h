/* Segment expressions: tags joined by and, or, not and parentheses. */
#ifndef BITKIT_AUDIENCE_SEGMENT_H
#define BITKIT_AUDIENCE_SEGMENT_H

#include "nodes/pg_list.h"

#include "roaring/core/accumulator.h"

typedef struct BkSegmentNode
{
	List *operands; /* all of which must hold; NIL for a tag */
	bool negated;
	bool is_complement; /* true of someone who is in no tag */
	const char *name;   /* of a tag */
	int tag;            /* the index of that name */
} BkSegmentNode;

typedef struct BkSegment
{
	BkSegmentNode *root;
	List *mentions;    /* the tag nodes, in the order written */
	const char **tags; /* distinct and sorted */
	int tag_count;
} BkSegment;

/* Raises an error for a malformed expression, and for one that names no universe. */
extern BkSegment *bk_segment_parse(const char *expression);

/* The index of a tag, or -1. */
extern int bk_segment_find_tag(const BkSegment *segment, const char *name);

/* The members, given the union for each tag. The result may borrow from `tags`. */
extern BkSet bk_segment_evaluate(const BkSegment *segment, BkAccumulator *tags);

#endif

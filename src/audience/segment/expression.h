/* Segment expressions: terms joined by and, or, not and parentheses. */
#ifndef BITKIT_AUDIENCE_SEGMENT_EXPRESSION_H
#define BITKIT_AUDIENCE_SEGMENT_EXPRESSION_H

#include "nodes/pg_list.h"

#include "audience/segment/window.h"
#include "roaring/core/set.h"

/* Which of a tag's rows count, and how. It is all zeros for a tag alone. */
typedef struct BkDayCondition
{
	bool has_window;
	BkDayWindow window;
	int32 min_days; /* the n of ">= n", or 0 */
} BkDayCondition;

/* A tag with its condition, such as buy[30d] >= 3. */
typedef struct BkTerm
{
	const char *tag;
	BkDayCondition days;
} BkTerm;

/* A term, or the conjunction of other nodes. */
typedef struct BkSegmentNode
{
	List *operands;     /* NIL for a term */
	bool is_complement; /* true of someone who is in no tag */
	BkTerm term;
	int term_number; /* its position in BkSegment.terms */
} BkSegmentNode;

typedef struct BkSegment
{
	BkSegmentNode *root;
	List *mentions; /* the nodes that are terms, in the order written */
	BkTerm *terms;  /* distinct, and sorted by condition and then by tag */
	int term_count;
} BkSegment;

/* What the grammar of rb_segment needs beyond that of rb_eval_agg. */
typedef struct BkSegmentOptions
{
	DateADT as_of;
	bool integer_tags; /* so that 007 is the tag 7 */
} BkSegmentOptions;

/*
 * Without `options`, the grammar is that of rb_eval_agg. Raises an error for a malformed
 * expression, and for one that is true of someone who is in no tag.
 */
extern BkSegment *bk_segment_parse(const char *expression, const BkSegmentOptions *options);

extern int bk_compare_day_conditions(const BkDayCondition *a, const BkDayCondition *b);

/* The position of a tag among sorted terms that have one condition, or -1. */
extern int bk_find_tag(const BkTerm *terms, int count, const char *tag);

/* The members of a term. They must stay valid for as long as the current memory context. */
typedef BkSet (*BkTermMembers)(void *argument, int term_number);

/* The members of the segment, as a set that owns its chunks. */
extern BkSet bk_segment_evaluate(const BkSegment *segment, BkTermMembers members, void *argument);

#endif

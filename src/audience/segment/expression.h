/* Segment expressions: terms joined by and, or, not and parentheses. */
#ifndef BITKIT_AUDIENCE_SEGMENT_EXPRESSION_H
#define BITKIT_AUDIENCE_SEGMENT_EXPRESSION_H

#include "nodes/pg_list.h"

#include "audience/segment/window.h"
#include "roaring/core/set.h"

typedef struct BkTag
{
	const char *name;
	const char *where;   /* in the expression */
	bool may_be_missing; /* it is written with a question mark */
} BkTag;

/* What a term finds out about each person. */
typedef enum BkTermKind
{
	BK_TERM_PRESENCE,
	BK_TERM_DAYS,
	BK_TERM_TOTAL /* count() is the total of the column `times` */
} BkTermKind;

/* What is read from a tag's rows. Terms that agree on this share one query. */
typedef struct BkTermQuery
{
	BkTermKind kind;
	const char *column; /* of a total; otherwise empty */
	bool has_window;
	BkDayWindow window;
} BkTermQuery;

/*
 * Such as buy[7d], or count(buy or click) >= 3. The term's members are those whose number is on the
 * other side of the comparison from 0, so that nobody is a member without having a row.
 */
typedef struct BkTerm
{
	BkTermQuery query;
	List *tags;     /* BkTags; only a measure has several */
	int64 least;    /* the comparison holds from here... */
	int64 greatest; /* ...to here */
} BkTerm;

static inline bool
bk_term_admits_zero(const BkTerm *term)
{
	return term->least <= 0 && term->greatest >= 0;
}

/* A term, or the conjunction of other nodes. */
typedef struct BkSegmentNode
{
	List *operands;     /* NIL for a term */
	bool is_complement; /* true of someone who is in no tag */
	bool is_union;      /* written as tags joined by "or", or as one tag */
	const char *where;  /* the part of the expression that decides `is_complement` */
	BkTerm term;
	int term_number; /* its position in BkSegment.terms */
} BkSegmentNode;

typedef struct BkSegment
{
	const char *text;
	BkSegmentNode *root;
	List *mentions; /* the nodes that are terms, in the order written */
	BkTerm *terms;  /* distinct, and sorted by their queries */
	int term_count;
} BkSegment;

/*
 * With `tags_only`, windows and measures are refused. Raises an error for a malformed expression,
 * and for one that is true of someone who is in no tag. The result points into the text.
 */
extern BkSegment *bk_segment_parse(const char *text, bool tags_only);

extern int bk_compare_term_queries(const BkTermQuery *a, const BkTermQuery *b);

/* The members of a term. They must stay valid for as long as the current memory context. */
typedef BkSet (*BkTermMembers)(void *argument, int term_number);

/* The members of the segment, as a set that owns its chunks. */
extern BkSet bk_segment_evaluate(const BkSegment *segment, BkTermMembers members, void *argument);

#endif

/* Choosing a structure: the smallest that can answer the question within the error allowed. */
#ifndef BITKIT_ADVISE_CHOICE_H
#define BITKIT_ADVISE_CHOICE_H

typedef enum BkQuestion
{
	BK_ASK_MEMBERSHIP,
	BK_ASK_COUNT,
	BK_ASK_SET_OPERATIONS,
	BK_ASK_VALUES /* sums, ranges and ranks of a number that each key has */
} BkQuestion;

typedef struct BkNeed
{
	BkQuestion question;
	double n;
	double universe; /* 0 if the keys are not integers */
	double error;    /* 0 if the answer must be exact */
} BkNeed;

typedef struct BkAdvice
{
	const char *structure;
	double bytes; /* 0 if it cannot hold such keys */
	double error;
	bool suitable;
	bool recommended;
	const char *reason;
} BkAdvice;

#define BK_MAX_STRUCTURES 5

/* Weighs the structures that bear on the question, and returns how many there are. */
extern int bk_advise(const BkNeed *need, BkAdvice advice[BK_MAX_STRUCTURES]);

#endif

/*
 * The buckets of a flat 64-bit value have no index, so a probe must walk them from the first. That
 * makes a join to a computed value, such as an aggregate's result, quadratic.
 *
 * Signposts remember where every few buckets of a recently probed value begin. A value in memory
 * has no identity: another may take its address between two calls. So nothing about members is
 * remembered, and a signpost is followed only if the value in hand has the same size and bucket
 * count, and the same bucket headers at that signpost and at the next. The answer is always read
 * from the value in hand.
 */
#ifndef BITKIT_ROARING_FORMAT_SIGNPOSTS_H
#define BITKIT_ROARING_FORMAT_SIGNPOSTS_H

/* Fewer buckets than this are quicker to walk. */
#define BK_SIGNPOSTED_BUCKETS 16

typedef struct BkSignposts BkSignposts;

/* NULL the first time that a value is seen, since one probe would not repay the work. */
extern BkSignposts *bk_signposts_for(const char *data, Size size);

/* If they are blank, the caller notes the start of each bucket of the value, in order. */
extern bool bk_signposts_are_blank(const BkSignposts *signposts);
extern void bk_signposts_note(BkSignposts *signposts, const char *data, Size start);

/*
 * Finds the number and the start of a bucket shortly before the one with these high bits. Returns
 * false, and forgets the signposts, if they turn out to be those of another value.
 */
extern bool bk_signposts_follow(BkSignposts *signposts, const char *data, uint32 high,
								uint64 *bucket, Size *start);

#endif

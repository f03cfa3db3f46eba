/* What differs between roaringbitmap and roaringbitmap64. */
#ifndef BITKIT_ROARING_CORE_WIDTH_H
#define BITKIT_ROARING_CORE_WIDTH_H

typedef enum BkWidth
{
	BK_WIDTH_32,
	BK_WIDTH_64
} BkWidth;

static inline const char *
bk_width_type_name(BkWidth width)
{
	return width == BK_WIDTH_32 ? "roaringbitmap" : "roaringbitmap64";
}

static inline uint64
bk_width_last_member(BkWidth width)
{
	return width == BK_WIDTH_32 ? PG_UINT32_MAX : PG_UINT64_MAX;
}

/* Members are unsigned, and SQL shows the signed number that has the same bits. */
static inline int64
bk_member_to_number(uint64 member, BkWidth width)
{
	return width == BK_WIDTH_32 ? (int32) member : (int64) member;
}

static inline uint64
bk_number_to_member(int64 number, BkWidth width)
{
	return (uint64) number & bk_width_last_member(width);
}

static inline bool
bk_number_fits(int64 number, BkWidth width)
{
	return width == BK_WIDTH_64 || number == (int32) number;
}

#endif

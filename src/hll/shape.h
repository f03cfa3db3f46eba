/* What a sketch is made of, apart from its content: its parameters, hash and key type. */
#ifndef BITKIT_HLL_SHAPE_H
#define BITKIT_HLL_SHAPE_H

#include "common/keys.h"

#define BK_HLL_V1 1
#define BK_HLL_NATIVE 15

#define BK_HLL_V1_MAX_LOG2M 17
#define BK_HLL_V1_MAX_REGWIDTH 7
#define BK_HLL_V1_MAX_EXPTHRESH 8192
#define BK_HLL_AUTO_THRESHOLD_CODE 63

#define BK_HLL_MIN_LOG2M 4
#define BK_HLL_MAX_LOG2M 18
#define BK_HLL_DEFAULT_LOG2M 14
#define BK_HLL_NATIVE_REGWIDTH 6

typedef struct BkHllShape
{
	uint8 version;
	uint8 log2m;
	uint8 regwidth;
	uint8 threshold_code; /* 0 for 0, k + 1 for 2^k, or BK_HLL_AUTO_THRESHOLD_CODE */
	bool sparseon;
	uint8 hash;     /* a BkHash; 0 in version 1, whose users hash for themselves */
	uint8 key_type; /* a BkKeyType */
} BkHllShape;

/* The parameters of version 1, in the order that SQL takes them. */
enum
{
	BK_HLL_LOG2M,
	BK_HLL_REGWIDTH,
	BK_HLL_EXPTHRESH,
	BK_HLL_SPARSEON,
	BK_HLL_PARAMETERS
};

static inline bool
bk_hll_is_native(const BkHllShape *shape)
{
	return shape->version == BK_HLL_NATIVE;
}

static inline uint32
bk_hll_register_count(const BkHllShape *shape)
{
	return (uint32) 1 << shape->log2m;
}

/* The threshold as SQL states it: -1 for automatic. */
static inline int64
bk_hll_stated_threshold(const BkHllShape *shape)
{
	return shape->threshold_code == BK_HLL_AUTO_THRESHOLD_CODE
			   ? -1
			   : ((int64) 1 << shape->threshold_code) >> 1;
}

/* How many hashes a sketch holds exactly. Automatic is as many as fit in the registers' space. */
static inline int64
bk_hll_threshold(const BkHllShape *shape)
{
	return shape->threshold_code == BK_HLL_AUTO_THRESHOLD_CODE
			   ? (bk_hll_register_count(shape) * shape->regwidth + 7) / 64
			   : bk_hll_stated_threshold(shape);
}

/* The rank that stands for itself and all above it: q + 1 in Ertl's paper. */
static inline int
bk_hll_top_rank(const BkHllShape *shape)
{
	return Min(65 - shape->log2m, (1 << shape->regwidth) - 1);
}

extern bool bk_hll_is_valid_expthresh(int64 expthresh);

/* These raise 22023 for a parameter that is out of range. */
extern BkHllShape bk_hll_v1_shape(const int64 parameters[BK_HLL_PARAMETERS]);
extern BkHllShape bk_hll_native_shape(int log2m, BkHash hash, BkKeyType key_type);
extern void bk_hll_check_log2m(int log2m);

/* Version 1 only. Two shapes have the same parameters if they have the same typmod. */
extern int32 bk_hll_typmod(const BkHllShape *shape);
extern BkHllShape bk_hll_typmod_shape(int32 typmod);

/* "(11,5,-1,1)" */
extern char *bk_hll_parameters_text(const BkHllShape *shape);

/* "XXH3" or "Redis" */
extern const char *bk_hll_hash_name(const BkHllShape *shape);

/* For messages: "a native sketch of text keys (XXH3 hash)", and so on. */
extern char *bk_hll_describe(const BkHllShape *shape);

/*
 * The shape of the union of two sketches, given which of them are empty. Raises 22000 if they
 * cannot be united.
 */
extern BkHllShape bk_hll_common_shape(const BkHllShape *a, bool a_is_empty, const BkHllShape *b,
									  bool b_is_empty);

/* The shape that a sketch has once it holds a key of this type. Raises 22000 if it cannot. */
extern BkHllShape bk_hll_shape_for_keys(const BkHllShape *shape, bool is_empty, BkKeyType key_type);

/* Raises 22000 unless the sketch takes hll_hashval values. */
extern void bk_hll_check_takes_hashvals(const BkHllShape *shape);

#endif

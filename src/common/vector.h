/*
 * Vector instructions, chosen at run time. Write a loop once, in an always-inline function, and
 * call it both from a function marked BK_AVX512, which may run only if bk_has_avx512(), and
 * plainly.
 */
#ifndef BITKIT_COMMON_VECTOR_H
#define BITKIT_COMMON_VECTOR_H

/* At -O2 compilers vectorize a loop only if its length is a constant, so work in such blocks. */
#define BK_VECTOR_BLOCK 16

#ifdef __x86_64__
/* AVX-512DQ is the first to multiply 64-bit numbers, which is what hash functions do. */
#define BK_AVX512 __attribute__((target("avx512f,avx512dq")))
#define bk_has_avx512() __builtin_cpu_supports("avx512dq")

/* Used in the same way. It brings shifts by a variable amount, of vectors and of single words. */
#define BK_AVX2 __attribute__((target("avx2,bmi2")))
#define bk_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#else
#define BK_AVX512
#define bk_has_avx512() false
#define BK_AVX2
#define bk_has_avx2() false
#endif

/* Runs a statement for each `i` from 0 to `count` - 1, in blocks. */
#define BK_VECTOR_LOOP(i, count, statement)                                                        \
	do                                                                                             \
	{                                                                                              \
		Size block = 0;                                                                            \
                                                                                                   \
		for (; block + BK_VECTOR_BLOCK <= (Size) (count); block += BK_VECTOR_BLOCK)                \
			for (Size lane = 0; lane < BK_VECTOR_BLOCK; lane++)                                    \
			{                                                                                      \
				Size i = block + lane;                                                             \
                                                                                                   \
				statement;                                                                         \
			}                                                                                      \
		for (Size i = block; i < (Size) (count); i++)                                              \
			statement;                                                                             \
	} while (0)

#endif

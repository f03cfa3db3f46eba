/* What every source file includes first. */
#ifndef BITKIT_PRELUDE_H
#define BITKIT_PRELUDE_H

#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "compat.h"

#ifdef WORDS_BIGENDIAN
#error "bitkit reads its little-endian formats in place, and needs a little-endian machine"
#endif

/*
 * Symbols are hidden, so that they cannot clash with the server's or another module's.
 * BK_EXPORT() wraps the declarations that the server must find.
 */
#define BK_EXPORT(declarations)                                                                    \
	_Pragma("GCC visibility push(default)") declarations;                                          \
	_Pragma("GCC visibility pop") extern int no_such_variable

/* Starts the definition of a function that SQL can call. */
#define BK_FUNCTION(name)                                                                          \
	BK_EXPORT(PG_FUNCTION_INFO_V1(name));                                                          \
	Datum name(pg_attribute_unused() FunctionCallInfo fcinfo)

/* Stored values have no alignment, so numbers in them are read and written through these. */
#define BK_UNALIGNED_ACCESSORS(bits)                                                               \
	static inline uint##bits bk_load##bits(const void *from)                                       \
	{                                                                                              \
		uint##bits number;                                                                         \
		memcpy(&number, from, sizeof(number));                                                     \
		return number;                                                                             \
	}                                                                                              \
	static inline void bk_store##bits(void *to, uint##bits number)                                 \
	{                                                                                              \
		memcpy(to, &number, sizeof(number));                                                       \
	}                                                                                              \
	extern int no_such_variable

BK_UNALIGNED_ACCESSORS(16);
BK_UNALIGNED_ACCESSORS(32);
BK_UNALIGNED_ACCESSORS(64);

#endif

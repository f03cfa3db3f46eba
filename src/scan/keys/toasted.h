/* Finding large values in a vector, which go to a function one at a time. */
#ifndef BITKIT_SCAN_KEYS_TOASTED_H
#define BITKIT_SCAN_KEYS_TOASTED_H

#include "scan/keys/strings.h"

/* No value may be NULL. */
static inline bool
bk_any_is_toasted(const Datum *values, int count)
{
	for (int i = 0; i < count; i++)
		if (bk_is_toasted(values[i]))
			return true;
	return false;
}

#endif

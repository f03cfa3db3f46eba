/*
 * Sorting integers, in ascending order. A large array takes as much memory again from the current
 * context while it is sorted, and may be interrupted.
 */
#ifndef BITKIT_COMMON_SORT_H
#define BITKIT_COMMON_SORT_H

extern void bk_sort_uint16(uint16 *items, Size count);
extern void bk_sort_uint32(uint32 *items, Size count);
extern void bk_sort_uint64(uint64 *items, Size count);
extern void bk_sort_int64(int64 *items, Size count);

/* Sorts and removes duplicates. Returns how many are left. */
extern Size bk_sort_unique_uint64(uint64 *items, Size count);

#endif

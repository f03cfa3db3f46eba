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

#define BK_SORT_RECORD_BYTES 20

/*
 * Sorts records by the two uint64 that they start with. It takes little memory however many they
 * are, and loses none if it is cancelled.
 */
extern void bk_sort_records(void *records, Size count);

#endif

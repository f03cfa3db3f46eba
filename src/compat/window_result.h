/* What PostgreSQL does with the result of an aggregate under a window. */
#ifndef BITKIT_COMPAT_WINDOW_RESULT_H
#define BITKIT_COMPAT_WINDOW_RESULT_H

/* Before 16 it flattens an expanded result at once, and then copies the flat value by itself. */
#define BK_WINDOW_KEEPS_EXPANDED_RESULT (PG_VERSION_NUM >= 160000)

#endif
